"""Lets Loadlens profile a server that it started, where Linux has kernel.yama.ptrace_scope = 1.

The server's own Python runs this as it starts. It permits Loadlens and its children, and nobody else, to read
this process and its forks. Then it gives way to any other `sitecustomize`.
"""

import os
import sys

_PR_SET_PTRACER = 0x59616D61


def _permit_reading() -> None:
    import ctypes

    prctl, tracer = ctypes.CDLL(None).prctl, int(os.environ["LOADLENS_PTRACER"])
    arguments = [ctypes.c_ulong(each) for each in (tracer, 0, 0, 0)]

    def permit() -> None:
        prctl(_PR_SET_PTRACER, *arguments)

    permit()
    os.register_at_fork(after_in_child=permit)


def _give_way() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(this.__name__, this)


if __name__ == "sitecustomize":
    try:  # noqa: SIM105
        _permit_reading()
    except Exception:  # the server must start all the same; the run then says that it could not be profiled
        pass
    _give_way()

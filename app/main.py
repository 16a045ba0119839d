"""The `loadlens` command. Light on imports: child processes of a bundle start here too."""

import io
import runpy
import sys

from ..engine.child import CHILD_FLAG


def main() -> None:
    arguments = sys.argv[1:]
    if getattr(sys, "frozen", False) and arguments[:1] == [CHILD_FLAG]:
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        return
    from .cli.application import dispatch

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal's encoding has µ and ≥

    sys.exit(dispatch(arguments))


if __name__ == "__main__":
    main()

"""The `loadlens` command. Light on imports: child processes of a bundle start here too."""

import gc
import os
import runpy
import signal
import sys

from ..engine.child import CHILD_FLAG
from ..engine.runner.hosts.link import RELAY_FLAG
from .cli.exit_codes import INTERRUPTED


def main() -> None:
    arguments = sys.argv[1:]
    if getattr(sys, "frozen", False) and arguments[:1] == [CHILD_FLAG]:
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        return
    if arguments == [RELAY_FLAG]:
        os.environ["OPENBLAS_NUM_THREADS"] = (
            "1"  # numpy would otherwise start a spinning thread for each core
        )
        from ..engine.runner.relay import relay

        relay.main()
    # Like Ctrl+C, so that a command that is ended tidies up: an export would leave its draft.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting garbage among the imports, and again on the way out, would take a fifth of a short command.
    gc.set_threshold(50_000)
    try:
        from .cli.application import dispatch
        from .cli.terminal.streams import prepare_streams

        prepare_streams()
        sys.exit(dispatch(arguments))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

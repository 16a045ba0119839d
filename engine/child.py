"""How Loadlens starts parts of itself as processes, installed or bundled."""

import os
import sys

CHILD_FLAG = "--child-module"


def child_command(module: str) -> list[str]:
    """The command that runs one of our modules as `__main__`.

    Not multiprocessing: that imports the caller's script again and leaves a tracker process.
    """
    if getattr(sys, "frozen", False):
        return [sys.executable, CHILD_FLAG, module]
    # -P keeps the user's working directory, and any `random.py` in it, off the import path.
    return [sys.executable, "-P", "-m", module]


def user_environment() -> dict[str, str]:
    """A bundle points the loader at its own libraries, which would break the user's server and other programs."""
    environment = dict(os.environ)
    if getattr(sys, "frozen", False):
        environment.pop("LD_LIBRARY_PATH", None)
        if original := environment.pop("LD_LIBRARY_PATH_ORIG", None):
            environment["LD_LIBRARY_PATH"] = original
    return environment

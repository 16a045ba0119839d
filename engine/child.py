"""How Loadlens starts parts of itself as processes, installed or bundled."""

import os
import sys

CHILD_FLAG = "--child-module"
_BUNDLE_VARIABLES = ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH", "_PYI_")


def child_command(module: str) -> list[str]:
    """The command that runs one of our modules as `__main__`.

    Not multiprocessing: that imports the caller's script again and leaves a tracker process.
    """
    if getattr(sys, "frozen", False):
        return [sys.executable, CHILD_FLAG, module]
    # -P keeps the user's working directory, and any `random.py` in it, off the import path.
    return [sys.executable, "-P", "-m", module]


def user_environment() -> dict[str, str]:
    """A bundle points the loader and Qt at its own libraries, which would break the user's other programs."""
    if not getattr(sys, "frozen", False):
        return dict(os.environ)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_BUNDLE_VARIABLES)
    }
    if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
        environment["LD_LIBRARY_PATH"] = original
    return environment

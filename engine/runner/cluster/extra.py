"""Dask is an optional extra. This sees that it is there, without importing it."""

import importlib
import importlib.util
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import psutil

from ...model.errors import RunError

_CHECKOUT = Path(__file__).resolve().parents[3]
_START = _CHECKOUT / "packaging" / "start.py"


def will_install_dask() -> bool:
    """Whether it is missing from an environment that the start script made."""
    ours = _START.is_file() and Path(sys.prefix).resolve() == _CHECKOUT / ".venv"
    return ours and not importlib.util.find_spec("distributed")


def require_dask(cancelled: Callable[[], bool]) -> None:
    """Where the start script made this environment, it is asked to install the extra."""
    if importlib.util.find_spec("distributed"):
        return
    if getattr(sys, "frozen", False):
        raise RunError(
            "The bundle has no Dask, so it cannot use a cluster. It can send load from other machines over SSH."
            " For a cluster, start Loadlens from a checkout, or install it with pip and the extra [cluster]."
        )
    if not will_install_dask():
        command = shlex.join([sys.executable, "-m", "pip", "install", "distributed"])
        raise RunError(f"A cluster needs Dask, which is the extra [cluster]. Install it with:\n  {command}")
    install = [sys.executable, str(_START), "--dask", "--version"]
    with psutil.Popen(install, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                process.wait(0.1)
            except psutil.TimeoutExpired:
                if cancelled():
                    for each in (*process.children(recursive=True), process):
                        each.terminate()
    importlib.invalidate_caches()
    if not importlib.util.find_spec("distributed"):
        raise RunError(
            f"A cluster needs Dask, which was not installed. To see why, run:\n  {shlex.join(install)}"
        )

"""The description of this machine that is stored with each run."""

import hashlib
import os
import platform
import uuid
from functools import cache
from pathlib import Path

import psutil

from ..model.run.environment import Environment
from .canaries import quick_canaries
from .system_files import SystemFiles


def describe_machine() -> Environment:
    """Takes about 0.1 s of one core, so call it before the load starts."""
    return Environment(host=platform.node(), facts=machine_facts(SystemFiles()), canaries=quick_canaries())


@cache
def machine_id() -> str:
    """Equal for processes to which 127.0.0.1 means the same. A container has another than its host."""
    try:
        marks = (Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/net"))
    except OSError:
        marks = (platform.node(), uuid.getnode())
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:32]


def machine_facts(files: SystemFiles) -> dict[str, str]:
    """Only what stays the same from run to run, since a comparison reports every difference."""
    turbo = files.turbo()
    facts = {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": files.cpu_field("model name"),
        "cores": psutil.cpu_count(logical=False),
        "threads": psutil.cpu_count(),
        "sockets": files.sockets(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
        "python": platform.python_version(),
        "governor": ", ".join(files.governors()),
        "turbo": _either(turbo[0] if turbo else None, "on", "off"),
        "hyperthreading": _either(files.hyperthreading(), "on", "off"),
        "virtual": _either(files.virtual(), "yes", "no"),
        "power": _either(files.on_battery(), "battery", "mains"),
    }
    return {key: str(value) for key, value in facts.items() if value}


def _either(state: bool | None, yes: str, no: str) -> str | None:
    return None if state is None else yes if state else no

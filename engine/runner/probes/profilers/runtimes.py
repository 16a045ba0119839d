"""Which of a watched tree's processes are the server, and what runs in them."""

import mmap
import os
import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal

import psutil

from ....host.process_list import name_of, title_of
from ....host.processes import family_of

Runtime = Literal["python", "node", "native"]

_PYTHON = re.compile(r"(lib)?python[\d.]*[a-z]?(\.(so|dylib|dll|exe).*)?|uwsgi", re.IGNORECASE)
_NODE = re.compile(r"node(js)?[\d-]*(\.exe)?", re.IGNORECASE)
_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "sudo", "time", "timeout", "make", "uv", "go", "cargo"}


def server_of(top: psutil.Process) -> psutil.Process:
    """The first that listens, beneath wrappers such as a shell or npm. If none does, the first that is no shell."""
    tree = tree_of(top)
    listeners = (each for each in tree if listens(each))
    return next(listeners, None) or next((each for each in tree if name_of(each.pid) not in _SHELLS), top)


def tree_of(top: psutil.Process) -> list[psutil.Process]:
    """Parents before their children. Loadlens, whose child this helper is, may have been started by the server."""
    return family_of(top, apart=(os.getppid(), os.getpid()))


def listens(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if any(each.status == psutil.CONN_LISTEN for each in process.net_connections("tcp")):
            return True
        return psutil.POSIX and any(each.laddr for each in process.net_connections("unix"))
    return False


def runtime_of(process: psutil.Process) -> Runtime:
    """By its program, since servers rename themselves; by its name if that may not be read."""
    program = PurePath(program_of(process)).name or name_of(process.pid).partition(" ")[0]
    if _NODE.fullmatch(program):
        return "node"
    names = (program, *(PurePath(path).name for path in mapped_files(process)))
    return "python" if any(map(_PYTHON.fullmatch, names)) else "native"


def program_of(process: psutil.Process) -> str:
    with suppress(psutil.Error):
        return process.exe()
    return ""


def label_of(process: psutil.Process) -> str:
    return title_of(process.pid)


def mapped_files(process: psutil.Process) -> set[str]:
    """Not psutil's `memory_maps`, which makes the kernel walk the server's pages."""
    with suppress(OSError):
        maps = Path(f"/proc/{process.pid}/maps").read_text(errors="replace")
        return set(re.findall(r" (/.*?)(?: \(deleted\))?$", maps, re.MULTILINE))
    return set()


def shares_namespace(process: psutil.Process, kind: str) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{process.pid}/ns/{kind}").readlink() == Path(f"/proc/self/ns/{kind}").readlink()
    return True


def seen_by(process: psutil.Process, path: str) -> Path:
    """A file as that process sees it, which differs in a container."""
    return Path(path if shares_namespace(process, "mnt") else f"/proc/{process.pid}/root{path}")


def found_in(path: Path, pattern: bytes) -> set[bytes]:
    """The matches in a program's file, without reading it into memory."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return set(re.findall(pattern, data))
    return set()

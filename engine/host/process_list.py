"""This machine's processes, for choosing which to watch, and those among them that only forward a port."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import psutil

from .processes import sockets_of

_FIRST_WORD = re.compile(r"[^\s:]*")
_FORWARDERS = frozenset(
    {
        *("ssh", "sshd", "sshd-session", "autossh", "socat", "ncat", "rinetd", "systemd-socket-proxyd"),
        *("docker-proxy", "dockerd", "com.docker.backend", "com.docker.vpnkit", "vpnkit", "orbstack helper"),
        *("rootlesskit", "rootlessport", "slirp4netns", "pasta", "pasta.avx2", "passt", "conmon", "gvproxy"),
        *("docker", "docker-compose", "nerdctl"),  # the containers that these start are not their children
        *("kubectl", "limactl", "wslrelay", "wslhost"),
    }
)


class ListedProcess(NamedTuple):
    pid: int
    name: str
    command: str  # it may hold a secret: for showing, never for storing
    ports: tuple[int, ...]  # that it listens on
    memory_bytes: int
    is_forwarder: bool


def list_processes() -> list[ListedProcess]:
    """Those that listen first, then the larger. The kernel's threads and this process are left out."""
    ports: defaultdict[int | None, set[int]] = defaultdict(set)
    for pid, each in sockets_of("tcp"):
        if each.status == psutil.CONN_LISTEN:
            ports[pid].add(each.laddr.port)
    found = []
    for process in psutil.process_iter(["cmdline", "memory_info"]):
        command, memory = process.info["cmdline"], process.info["memory_info"]
        if process.pid != os.getpid() and (command or (memory and memory.rss)):
            pid, shown = process.pid, " ".join(" ".join(command or ()).split())
            listening, size = tuple(sorted(ports[pid])), memory.rss if memory else 0
            found.append(ListedProcess(pid, name_of(pid), _text(shown), listening, size, is_forwarder(pid)))
    return sorted(found, key=lambda each: (not each.ports, each.is_forwarder, -each.memory_bytes))


def name_of(pid: int) -> str:
    with suppress(psutil.Error):
        return _text(psutil.Process(pid).name())
    return "process"


def title_of(pid: int) -> str:
    """`nginx (41)`, fit to be stored: a process may have put its arguments, and so a secret, after its name."""
    return f"{_FIRST_WORD.findall(name_of(pid))[0]} ({pid})"


def is_forwarder(pid: int) -> bool:
    """Whether it only passes connections on, so that its work says nothing of the server's."""
    return name_of(pid).lower().removesuffix(".exe") in _FORWARDERS


def docker_proxy_of(port: int) -> int | None:
    """It belongs to root, so other users see its arguments but not its sockets."""
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == "docker-proxy" and ("-host-port", str(port)) in pairwise(
                process.cmdline()
            ):
                return process.pid
    return None


def _text(text: str) -> str:
    """A name need not be UTF-8."""
    return text.encode(errors="replace").decode()

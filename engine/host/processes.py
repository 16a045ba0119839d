"""Finding a local server's processes, and sampling what they use."""

import ipaddress
import os
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import psutil

# Listing children reads every process on the machine. Where that is slow, it is done less often than sampling.
_RELIST_S, _RELIST_CORE_SHARE = 1.0, 0.01


class ProcessSample(NamedTuple):
    """Sums over a process tree. 100% is one core; memory is resident, so shared pages count in each."""

    cpu_percent: float
    memory_bytes: int
    threads: int


class ProcessTree:
    """A process and its descendants, as in `family_of`. Each sample's CPU covers the time since the one before."""

    def __init__(self, pid: int, apart: Collection[int] = ()) -> None:
        self.pid, self._apart = pid, apart
        self._root: psutil.Process | None = None
        self._cpu_s = 0.0
        self._members: list[psutil.Process] = []
        self._relist_s = float("-inf")
        self._sampled_s = time.perf_counter()
        with suppress(psutil.Error, ValueError, OverflowError):
            self._root = psutil.Process(pid)
        self.sample()

    def sample(self) -> ProcessSample | None:
        """None when the process is gone or may not be read."""
        now_s = time.perf_counter()
        if self._root is None or not is_alive(self._root):
            return None
        if now_s >= self._relist_s:
            self._members = family_of(self._root, self._apart)
            self._relist_s = now_s + min((time.perf_counter() - now_s) / _RELIST_CORE_SHARE, _RELIST_S)
        cpu_s, memory_bytes, threads = 0.0, 0, 0
        for process in self._members:
            with suppress(psutil.Error), process.oneshot():
                times = process.cpu_times()
                own_s = _exact_cpu_s(process.pid) or times.user + times.system
                # A finished child's time moves to its parent's account, so the sum keeps it.
                cpu_s += own_s + times.children_user + times.children_system
                memory_bytes += process.memory_info().rss
                threads += process.num_threads()
        if not threads:
            return None
        used_s, elapsed_s = cpu_s - self._cpu_s, now_s - self._sampled_s
        self._cpu_s, self._sampled_s = cpu_s, now_s
        return ProcessSample(max(0.0, 100 * used_s / max(elapsed_s, 1e-6)), memory_bytes, threads)


def family_of(top: psutil.Process, apart: Collection[int] = ()) -> list[psutil.Process]:
    """It and its descendants, parents first. Descendants that are in `apart` are left out, with their own."""
    with suppress(psutil.Error):
        below = top.children(recursive=True)
        others = {other for each in below if each.pid in apart for other in family_of(each)}
        return [top, *(each for each in below if each not in others)]
    return []


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _exact_cpu_s(pid: int) -> float | None:
    """Linux's own account comes in steps of 10 ms, which is hundreds of requests to a quick server."""
    if sys.platform == "linux":
        with suppress(OSError, OverflowError):
            return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
    return None


def find_listener(port: int | None, unix_socket: str | None, host: str = "127.0.0.1") -> int | None:
    """The top process of the server that a connection to this place reaches; None if we may see none."""
    if not unix_socket and port is None:
        return None
    kind = "unix" if unix_socket else "tcp"
    sockets = sockets_of(kind)
    if unix_socket:
        path = os.path.realpath(unix_socket)
        found = [(pid, each) for pid, each in sockets if each.laddr and os.path.realpath(each.laddr) == path]
    else:
        found = [(pid, s) for pid, s in sockets if s.status == psutil.CONN_LISTEN and s.laddr.port == port]
        bound = next((ip for ip in _answering(host) if any(_plain(s.laddr.ip) == ip for _, s in found)), None)
        found = [(pid, each) for pid, each in found if _plain(each.laddr.ip) == bound]
    places = {each.laddr for _, each in found}
    try:
        holders = [psutil.Process(pid) for pid in sorted({pid for pid, _ in found if pid})]
        if not holders:
            return None
        top = holders[0]
        # Workers that each open the port (SO_REUSEPORT) have a master that holds nothing. One that started
        # Loadlens too is only a shell.
        ours = {0, 1, os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
        if len(holders) > 1 and top.ppid() not in ours and len({holder.ppid() for holder in holders}) == 1:
            top = psutil.Process(top.ppid())
        while (parent := top.parent()) and parent.pid > 1:
            if not any(each.laddr in places for each in _connections(parent, kind)):
                break
            top = parent
    except psutil.Error:
        return None
    return top.pid


def _plain(host: str) -> str:
    address = ipaddress.ip_address(host)
    return str(getattr(address, "ipv4_mapped", None) or address)


def _answering(host: str) -> tuple[str, ...]:
    """The addresses that a listener may be bound to, in the order in which the kernel prefers them."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host) or _plain(host)
    return (host, "::") if ":" in host else (host, "0.0.0.0", "::")


def sockets_of(kind: Literal["tcp", "unix"]) -> list[tuple[int | None, Any]]:
    try:
        return [(each.pid, each) for each in psutil.net_connections(kind)]
    except psutil.AccessDenied:  # macOS shows the whole table only to root.
        return [
            (process.pid, each) for process in psutil.process_iter() for each in _connections(process, kind)
        ]


def _connections(process: psutil.Process, kind: Literal["tcp", "unix"]) -> Iterable[Any]:
    try:
        return process.net_connections(kind)
    except psutil.Error:
        return ()

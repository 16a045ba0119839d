"""Finding a local server's processes, and sampling what they use."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import psutil

# Listing children reads every process on the machine, so it is done less often than sampling.
_RELIST_S = 1.0


class ProcessSample(NamedTuple):
    """Sums over a process tree. 100% is one core; memory is resident, so shared pages count in each."""

    cpu_percent: float
    memory_bytes: int
    threads: int


class ProcessTree:
    """A process and its descendants. Each sample's CPU covers the time since the one before."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._root: psutil.Process | None = None
        self._cpu_s: dict[psutil.Process, float] = {}
        self._members: list[psutil.Process] = []
        self._listed_s = float("-inf")
        self._sampled_s = time.perf_counter()
        with suppress(psutil.Error, ValueError, OverflowError):
            self._root = psutil.Process(pid)
        self.sample()

    def sample(self) -> ProcessSample | None:
        """None when the process is gone or may not be read."""
        now_s = time.perf_counter()
        try:
            if self._root is None or self._root.status() == psutil.STATUS_ZOMBIE:
                return None
            if now_s - self._listed_s >= _RELIST_S:
                self._members = [self._root, *self._root.children(recursive=True)]
                self._listed_s = now_s
        except psutil.Error:
            return None

        cpu_s: dict[psutil.Process, float] = {}
        memory_bytes = threads = 0
        for process in self._members:
            with suppress(psutil.Error), process.oneshot():
                times = process.cpu_times()
                memory_bytes += process.memory_info().rss
                threads += process.num_threads()
                cpu_s[process] = times.user + times.system + times.children_user + times.children_system
        if not cpu_s:
            return None
        # A finished child's time moves to its parent's account; what was already counted is taken off.
        used_s = sum(cpu_s.get(process, 0.0) - before_s for process, before_s in self._cpu_s.items())
        elapsed_s = now_s - self._sampled_s
        self._cpu_s, self._sampled_s = cpu_s, now_s
        return ProcessSample(max(0.0, 100 * used_s / max(elapsed_s, 1e-6)), memory_bytes, threads)


def find_listener(port: int | None, unix_socket: str | None) -> int | None:
    """The top process of the server that listens there, or None if there is none that we may see."""
    kind = "unix" if unix_socket else "tcp"

    def listens(connection: Any) -> bool:
        if unix_socket:
            return bool(connection.laddr) and os.path.realpath(connection.laddr) == path
        return connection.status == psutil.CONN_LISTEN and connection.laddr.port == port

    if not unix_socket and port is None:
        return None
    path = os.path.realpath(unix_socket or "")
    try:
        holders = [psutil.Process(pid) for pid in sorted(_holders(kind, listens))]
        if not holders:
            return None
        top = holders[0]
        # Workers that each open the port (SO_REUSEPORT) have a master that holds nothing.
        if len(holders) > 1 and top.ppid() > 1 and len({holder.ppid() for holder in holders}) == 1:
            top = psutil.Process(top.ppid())
        while (parent := top.parent()) and parent.pid > 1 and any(map(listens, _connections(parent, kind))):
            top = parent
    except psutil.Error:
        return None
    return top.pid


def _holders(kind: Literal["tcp", "unix"], listens: Callable[[Any], bool]) -> set[int]:
    try:
        return {each.pid for each in psutil.net_connections(kind) if each.pid and listens(each)}
    except psutil.AccessDenied:  # macOS shows the whole table only to root.
        return {each.pid for each in psutil.process_iter() if any(map(listens, _connections(each, kind)))}


def _connections(process: psutil.Process, kind: Literal["tcp", "unix"]) -> Iterable[Any]:
    try:
        return process.net_connections(kind)
    except psutil.Error:
        return ()

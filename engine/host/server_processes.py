"""Which of this machine's processes are the server, and what each uses."""

import os
from collections.abc import Sequence

import psutil

from ..model.errors import InputError
from ..model.run.records import FORWARDER_SERIES, PROCESS_SERIES
from .process_list import docker_proxy_of, is_forwarder, title_of
from .processes import ProcessSample, ProcessTree, find_listener


class ServerProcesses:
    """The first process that is no forwarder is the series `server`. Each other has a series by its name.

    Our own work is not the server's: a listener in this process is passed over, and one above it is read without us.
    """

    def __init__(
        self, named_pids: Sequence[int] = (), started_pid: int | None = None, listener: int | None = None
    ) -> None:
        listener = None if listener == os.getpid() else listener
        forwarded = listener is not None and is_forwarder(listener)
        # Behind a forwarder, a command that we started is likely no more than `docker run` or `ssh` itself.
        found = None if forwarded else started_pid or (None if named_pids else listener)
        pids = list(dict.fromkeys([*named_pids, *filter(None, [found])]))
        servers = [pid for pid in pids if not is_forwarder(pid)]
        self._trees = {
            "server" if pid in servers[:1] else (PROCESS_SERIES if pid in servers else FORWARDER_SERIES) + title_of(pid):
            ProcessTree(pid, apart=(*pids, os.getpid()))
            for pid in pids
        }  # fmt: skip
        forwarders = [listener] if listener and forwarded else pids
        self.name = title_of(servers[0]) if servers else ""
        self.forwarder = title_of(forwarders[0]) if forwarders and not servers else ""

    @property
    def pids(self) -> list[int]:
        """The top of each tree of processes that is watched; the server's is first."""
        return [tree.pid for series, tree in self._trees.items() if not series.startswith(FORWARDER_SERIES)]

    def sample(self) -> dict[str, ProcessSample]:
        """By series, since the last call."""
        return {series: reading for series, tree in self._trees.items() if (reading := tree.sample())}


def check_pids(pids: Sequence[int]) -> None:
    for pid in pids:
        if not psutil.pid_exists(pid):
            raise InputError(f"no process has the id {pid}", "engine.watch_pid")


def listener_at(host: str, port: int) -> int | None:
    """Without a port, `host` is the path of a Unix socket."""
    if not port:
        return find_listener(None, host)
    return find_listener(port, None, host) or docker_proxy_of(port)

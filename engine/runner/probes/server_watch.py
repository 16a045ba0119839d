"""Records the CPU, memory and threads of a local server's processes beside its latency."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import psutil

from ...host.process_list import docker_proxy_of, is_forwarder, name_of
from ...host.processes import ProcessTree, find_listener
from ...load.protocol import Address, Plan
from ...model.errors import InputError
from ...model.run.records import FORWARDER_SERIES, PROCESS_SERIES, SERVER
from ...model.run.run import ClockAnchor
from ...model.scenario.address import is_loopback
from ...store.run.recorder import Recorder

_EVERY_S = 0.45  # where CPU time is counted in 10 ms steps, shorter readings would be mostly rounding


class ServerWatch:
    """The first process that is no forwarder is the series `server`. Each other has a series by its name."""

    def __init__(self, named_pids: Sequence[int], started_pid: int | None, plan: Plan) -> None:
        """Unless some are named, it looks for the local process that gets the most load, while the workers start."""
        for pid in named_pids:
            if not psutil.pid_exists(pid):
                raise InputError(f"no process has the id {pid}", "engine.watch_pid")
        weights: defaultdict[int, float] = defaultdict(float)
        for request in plan.requests:
            if any(map(_is_local, plan.targets[request.target].addresses)):
                weights[request.target] += request.weight
        self._target = max(weights, key=weights.__getitem__, default=0)
        self._named_pids, self._started_pid = list(dict.fromkeys(named_pids)), started_pid
        self._listeners = {address: _listener(address) for address in plan.targets[self._target].addresses}
        self._trees: dict[str, ProcessTree] = {}  # by series
        self._sampled_s = 0.0
        self._recorder: Recorder | None = None
        self._name = self._forwarder = ""

    @property
    def pids(self) -> list[int]:
        """Once prepared, the top of each tree of processes that is watched; the server's is first."""
        return [tree.pid for series, tree in self._trees.items() if not series.startswith(FORWARDER_SERIES)]

    def prepare(self, reached: Sequence[Address]) -> None:
        """A name may have several addresses, with a server on each."""
        listener = self._listeners[reached[self._target]]
        forwarded = listener is not None and is_forwarder(listener)
        # Behind a forwarder, a command that we started is likely no more than `docker run` or `ssh` itself.
        found = None if forwarded else self._started_pid or (None if self._named_pids else listener)
        pids = list(dict.fromkeys([*self._named_pids, *filter(None, [found])]))
        servers = [pid for pid in pids if not is_forwarder(pid)]
        self._trees = {
            "server" if pid in servers[:1] else (PROCESS_SERIES if pid in servers else FORWARDER_SERIES) + _title(pid):
            ProcessTree(pid, apart=pids)
            for pid in pids
        }  # fmt: skip
        if servers:
            self._name = _title(servers[0])
        elif forwarders := [listener] if listener and forwarded else pids:
            self._forwarder = _title(forwarders[0])

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        self._recorder = recorder
        recorder.file.update(server_name=self._name, forwarder=self._forwarder)
        for tree in self._trees.values():
            tree.sample()  # so that the first reading covers the time from 0

    def sample(self, at_s: float) -> None:
        if not self._recorder or at_s - self._sampled_s < _EVERY_S:
            return
        self._sampled_s = at_s
        for series, tree in self._trees.items():
            if not (reading := tree.sample()):
                continue
            if series == "server":
                self._recorder.add_gauge("server", (at_s, *reading))
            else:
                self._recorder.file.add_rows(series, np.array([(at_s, *reading)], SERVER))

    def close(self) -> None:
        self._trees = {}


def _title(pid: int) -> str:
    return f"{name_of(pid)} ({pid})"


def _is_local(address: Address) -> bool:
    return not address.port or is_loopback(address.host)


def _listener(address: Address) -> int | None:
    if not address.port:
        return find_listener(None, address.host)
    if not _is_local(address):
        return None
    return find_listener(address.port, None, address.host) or docker_proxy_of(address.port)

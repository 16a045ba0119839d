"""Records the CPU, memory and threads of a local server beside its latency."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import psutil

from ...host.processes import ProcessTree, find_listener
from ...load.protocol import Address, Plan
from ...model.errors import InputError
from ...model.run.run import ClockAnchor
from ...model.scenario.address import is_loopback
from ...store.run.recorder import Recorder

_EVERY_S = 0.45  # CPU time is counted in 10 ms steps, so shorter readings would be mostly rounding


class ServerWatch:
    def __init__(self, pid: int | None, plan: Plan) -> None:
        """Without a pid, it looks for the local process that gets the most load, while the workers start."""
        if pid and not psutil.pid_exists(pid):
            raise InputError(f"no process has the id {pid}", "engine.watch_pid")
        weights: defaultdict[int, float] = defaultdict(float)
        for request in plan.requests:
            if any(map(_is_local, plan.targets[request.target].addresses)):
                weights[request.target] += request.weight
        self._target = max(weights, key=weights.__getitem__, default=0)
        self._pids = {address: pid or _listener(address) for address in plan.targets[self._target].addresses}
        self._tree: ProcessTree | None = None
        self._sampled_s: float | None = None
        self._recorder: Recorder | None = None
        self._name = ""

    @property
    def pids(self) -> list[int]:
        """Once prepared, the top of each tree of processes that is watched; the server's is first."""
        return [self._tree.pid] if self._tree else []

    def prepare(self, reached: Sequence[Address]) -> None:
        """A name may have several addresses, with a server on each."""
        if pid := self._pids[reached[self._target]]:
            self._tree = ProcessTree(pid)
            with suppress(psutil.Error):
                self._name = f"{psutil.Process(pid).name()} ({pid})"

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        self._recorder = recorder
        recorder.file.update(server_name=self._name)

    def sample(self, at_s: float) -> None:
        if self._recorder and self._tree and (self._sampled_s is None or at_s - self._sampled_s >= _EVERY_S):
            reading = self._tree.sample()
            # The first reading's CPU time would include the wait before the run.
            if reading and self._sampled_s is not None:
                self._recorder.add_gauge("server", (at_s, *reading))
            self._sampled_s = at_s

    def close(self) -> None:
        self._tree = None


def _is_local(address: Address) -> bool:
    return not address.port or is_loopback(address.host)


def _listener(address: Address) -> int | None:
    if not address.port:
        return find_listener(None, address.host)
    return find_listener(address.port, None, address.host) if _is_local(address) else None

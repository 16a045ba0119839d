"""Records the CPU, memory and threads of a local server's processes beside its latency."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ...host.processes import ProcessSample
from ...host.server_processes import ServerProcesses, check_pids, listener_at
from ...load.protocol import Address, Plan
from ...model.run.records import SERVER
from ...model.run.run import ClockAnchor
from ...model.scenario.syntax.address import is_loopback
from ...store.run.recorder import Recorder

_EVERY_S = 0.45  # where CPU time is counted in 10 ms steps, shorter readings would be mostly rounding


class ServerWatch:
    def __init__(self, named_pids: Sequence[int], started_pid: int | None, plan: Plan) -> None:
        """Unless some are named, it looks for the local process that gets the most load, while the workers start."""
        check_pids(named_pids)
        local = (each for each in busiest_targets(plan) if any(map(_is_local, plan.targets[each].addresses)))
        self._target = next(local, 0)
        self._named_pids, self._started_pid = named_pids, started_pid
        self._listeners = {
            address: listener_at(address.host, address.port)
            for address in filter(_is_local, plan.targets[self._target].addresses)
        }
        self._processes = ServerProcesses()
        self._sampled_s = 0.0
        self._recorder: Recorder | None = None

    @property
    def pids(self) -> list[int]:
        """Once prepared, the top of each tree of processes that is watched; the server's is first."""
        return self._processes.pids

    def prepare(self, reached: Sequence[Address]) -> None:
        """A name may have several addresses, with a server on each."""
        listener = self._listeners.get(reached[self._target])
        self._processes = ServerProcesses(self._named_pids, self._started_pid, listener)

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        self._recorder = recorder
        recorder.file.update(server_name=self._processes.name, forwarder=self._processes.forwarder)
        self._processes.sample()  # so that the first reading covers the time from 0

    def sample(self, at_s: float) -> None:
        if self._recorder and at_s - self._sampled_s >= _EVERY_S:
            self._sampled_s = at_s
            record_readings(self._recorder, at_s, self._processes.sample())

    def close(self) -> None:
        self._processes = ServerProcesses()


def busiest_targets(plan: Plan) -> list[int]:
    """Indexes of `plan.targets`, from the one that gets the most load."""
    weights: defaultdict[int, float] = defaultdict(float)
    for request in plan.requests:
        weights[request.target] += request.weight
    return sorted(weights, key=lambda target: -weights[target])


def record_readings(recorder: Recorder, at_s: float, readings: Mapping[str, ProcessSample]) -> None:
    for series, reading in readings.items():
        if series == "server":
            recorder.add_gauge("server", (at_s, *reading))
        else:
            recorder.file.add_rows(series, np.array([(at_s, *reading)], SERVER))


def _is_local(address: Address) -> bool:
    return not address.port or is_loopback(address.host)

"""Records the CPU, memory and threads of a local server beside its latency."""

import psutil

from ...host.processes import ProcessTree, find_listener
from ...load.protocol import Plan
from ...model.errors import InputError
from ...model.scenario.address import is_loopback
from ...store.recorder import Recorder

_EVERY_S = 0.45  # CPU time is counted in 10 ms steps, so shorter readings would be mostly rounding


class ServerWatch:
    def __init__(self, pid: int | None, plan: Plan) -> None:
        """Without a pid, watches whatever listens on the first target's local port."""
        if pid and not psutil.pid_exists(pid):
            raise InputError(f"no process has the id {pid}", "engine.watch_pid")
        address = plan.targets[0].addresses[0]
        if not pid and (not address.port or is_loopback(address.host)):
            pid = find_listener(address.port or None, None if address.port else address.host)
        self._tree = ProcessTree(pid) if pid else None
        self._sampled_s: float | None = None
        try:
            self.name = f"{psutil.Process(pid).name()} ({pid})" if pid else ""
        except psutil.Error:
            self.name = ""

    def sample(self, recorder: Recorder, at_s: float) -> None:
        if self._tree and (self._sampled_s is None or at_s - self._sampled_s >= _EVERY_S):
            reading = self._tree.sample()
            # The first reading's CPU time would include the wait before the run.
            if reading and self._sampled_s is not None:
                recorder.add_gauge("server", (at_s, *reading))
            self._sampled_s = at_s

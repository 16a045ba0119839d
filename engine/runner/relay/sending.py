"""A relay's work in a run: it starts the workers, hands orders on to them, and bins what they report."""

import math
import os
import queue
import threading
import time
from contextlib import nullcontext, suppress

from msgspec.structs import replace

from ...load.protocol import Failed, Plan, Reach, Ready, Report, SendSetup, SetRate, Share, Start, Stop
from ...model.errors import RunError
from ..collecting.giving_way import giving_way
from ..collecting.host_reader import HostReport
from ..hosts.messages import Assignment, Order
from ..hosts.packing import pack
from ..planning.run_plan import for_worker, settled_here
from ..session.workers import Workers
from .binner import HostBinner
from .controller_link import IDLE_S, ControllerLink

_SILENCE_S = 2.3  # from the start of the load on
_LAST_WORDS_S = 0.3  # for the workers' last reports, and again for the link to take them


class LoadSender:
    def __init__(
        self, link: ControllerLink, orders: queue.SimpleQueue[Order | None], given: Assignment, plan: Plan
    ) -> None:
        """Raises InputError or RunError if the plan cannot be followed on this machine."""
        files = {key: _in_memory(key, data) for key, data in given.certificates.items()}
        self._plan = settled_here(replace(plan, connection=replace(plan.connection, **files)))
        self._link, self._orders, self._given = link, orders, given
        self._binner: HostBinner | None = None
        self._leave_s = math.inf

    def serve(self) -> None:
        """Until the controller has gone or fallen silent. No worker outlives it."""
        given, plan, ready = self._given, self._plan, 0
        with Workers(given.workers, plan.cpus[: given.workers]) as workers:
            for number, worker in enumerate(given.own_workers):
                workers.send(for_worker(plan, worker, given.first_worker), number)
            threading.Thread(target=self._watch, args=(workers,), daemon=True).start()
            crowded = workers.take_every_core and not plan.closed_loop
            while time.monotonic() < self._leave_s:
                number, answer = workers.receive(0.02) or (None, None)
                if number is None:
                    continue
                if isinstance(answer, Report) and self._binner:
                    with giving_way(answer.at_ns) if crowded else nullcontext():
                        self._pass_on(self._binner.take(given.first_worker + number, answer))
                elif isinstance(answer, Ready):
                    if (ready := ready + 1) == given.workers:
                        self._link.send(answer)
                elif answer:
                    self._link.send(answer)
                elif self._binner:
                    self._pass_on(self._binner.lose([given.first_worker + number]))
        if self._leave_s:
            self._link.flush(_LAST_WORDS_S)

    def _pass_on(self, report: HostReport | None) -> None:
        if report:
            self._link.send(pack(report))

    def _watch(self, workers: Workers) -> None:
        """On a thread of its own, so that the load ends in time however far behind the binning is."""
        try:
            self._obey(workers)
        finally:
            self._leave_s = min(self._leave_s, time.monotonic() + _LAST_WORDS_S)

    def _obey(self, workers: Workers) -> None:
        clogged = False
        while self._link.silent_s < (_SILENCE_S if self._binner else IDLE_S):
            if self._link.clogged and not clogged:
                clogged = True
                self._give_up(
                    workers, "the link or this machine could not take its results as fast as they came"
                )
            with suppress(queue.Empty):
                if not (order := self._orders.get(timeout=0.05)):
                    self._leave_s = 0.0
                    workers.send(Stop())
                    return
                if isinstance(order, Start):
                    self._binner = HostBinner(self._plan, self._given, order.at_ns)
                if isinstance(order, SendSetup | Reach):
                    workers.send(order, 0)
                elif isinstance(order, Share | Start | SetRate | Stop):
                    workers.send(order)
        if not (self._binner and self._binner.done):
            self._give_up(workers, f"it heard nothing from this machine for {self._link.silent_s:.1f} s")

    def _give_up(self, workers: Workers, reason: str) -> None:
        self._link.send(Failed(f"{reason}, so it ended its load"))
        if self._binner:
            workers.send(Stop())


def _in_memory(key: str, data: bytes) -> str:
    """A path that the workers can open, as OpenSSL wants one. It is on no disk, and goes with this process."""
    if not hasattr(os, "memfd_create"):
        raise RunError(f"connection.{key} needs Linux on the host, where a file can be kept in memory alone")
    descriptor = os.memfd_create(key)
    os.fchmod(descriptor, 0o600)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
    return f"/proc/{os.getpid()}/fd/{descriptor}"

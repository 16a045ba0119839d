"""Sends each request when the schedule says, whatever became of the earlier ones."""

from ...model.scenario.schedule import NEVER_NS
from ..protocol import Plan
from ..requests.mix import Mix
from ..requests.requests import Requests
from ..transports.pool import Channel, Pool
from .backlog import Backlog
from .lanes import Lane, LaneLoop


class _Lane(Lane[Backlog]):
    def __init__(self, loop: "OpenLoop", pool: Pool, backlog: Backlog, requests: Requests) -> None:
        super().__init__(loop, pool, backlog, requests.kinds)
        self._requests = requests
        self._in_bursts = pool.transport.sends_in_bursts
        pool.on_done, pool.on_refused = self._free, lambda *_: self._wake()

    def release(self, now_ns: int) -> int:
        backlog, idle = self.backlog, self.pool.idle
        if backlog.due_ns < now_ns - self._patience_ns:
            self.expire(now_ns)
        while (due_ns := backlog.due_ns) <= now_ns:
            if not idle:
                return self._dial(now_ns)
            queued = self._starved and due_ns > self._loop.engine_late_until_ns
            index = backlog.take()
            idle.pop().send(self._requests.fixed or self._requests.at(index), due_ns, queued)
        self._starved = False
        return due_ns

    def _dial_first(self) -> None:
        due_ns = self.backlog.due_ns
        self.pool.dial(self._requests.at(self.backlog.take()), due_ns)

    def _free(self, channel: Channel, now_ns: int) -> None:
        if not channel.open:
            return
        self.pool.idle.append(channel)
        if not self._in_bursts and self.backlog.due_ns <= now_ns:
            self._send_first(now_ns)
        if self._starved:
            self._wake()

    def _send_first(self, now_ns: int) -> None:
        backlog = self.backlog
        if backlog.due_ns < now_ns - self._patience_ns:
            self.expire(now_ns)
        if (due_ns := backlog.due_ns) <= now_ns:
            queued = self._starved and due_ns > self._loop.engine_late_until_ns
            self.pool.idle.pop().send(self._requests.at(backlog.take()), due_ns, queued)
        if backlog.due_ns > now_ns and self._starved:
            self._starved = False
            self._wake()


class OpenLoop(LaneLoop[_Lane]):
    def __init__(self, plan: Plan, pools: list[Pool], requests: Requests, mix: Mix, start_ns: int) -> None:
        super().__init__(plan, pools, start_ns)
        self._requests = requests
        for target, pool in enumerate(pools):
            if share := mix.share(plan, target, plan.worker):
                self._lanes.append(_Lane(self, pool, Backlog(self._schedule, share, start_ns), requests))
        self._begin(self._lanes[0].release if len(self._lanes) == 1 else self._release)

    def renew(self, plan: Plan, number: int) -> None:
        self._requests.renew(plan, number)

    def take_journeys(self) -> bytes:
        return b""

    def _release(self, now_ns: int) -> int:
        return min([lane.release(now_ns) for lane in self._lanes], default=NEVER_NS)

"""Journeys that arrive when the schedule says. A later step is due when the one before has ended, and its thinking."""

from collections import deque

import numpy as np

from ....model.run.records import Outcome, blank_rows
from ....model.scenario.schedule import NEVER_NS, Schedule
from ...protocol import Plan
from ...requests.mix import Mix
from ...transports.pool import Channel, Pool
from ..backlog import Backlog
from ..driver import Queue
from ..lanes import Lane, LaneLoop
from .steps import Walker
from .walkers import Walkers


class _StepQueue:
    """One target's arrivals and later steps, as one queue by due time. Only the later steps take memory."""

    def __init__(self, arrivals: Backlog | None, walkers: Walkers) -> None:
        self._arrivals, self._walkers = arrivals, walkers
        self.later: deque[Walker] = deque()
        self._look()

    @property
    def position(self) -> int:
        return self._arrivals.position if self._arrivals else 0

    def add(self, walker: Walker) -> None:
        if not self.later and walker.due_ns < self.due_ns:
            self.due_ns = walker.due_ns
        self.later.append(walker)

    def take(self) -> Walker:
        arrivals = self._arrivals
        if arrivals and arrivals.due_ns == self.due_ns:
            walker = self._walkers.begin(arrivals.take(), self.due_ns)
        else:
            walker = self.later.popleft()
        self._look()
        return walker

    def size(self, now_ns: int) -> int:
        """Of the arrivals alone: later steps are reported one by one."""
        return self._arrivals.size(now_ns) if self._arrivals else 0

    def follow(self, schedule: Schedule) -> None:
        if self._arrivals:
            self._arrivals.follow(schedule)
        self._look()

    def give_up(self, before_ns: int, now_ns: int, outcome: Outcome) -> np.ndarray:
        ended = []
        while self.later and self.later[0].due_ns <= before_ns:
            ended.append(self.later.popleft())
            self._walkers.end(ended[-1], now_ns, outcome)
        rows = blank_rows(len(ended))
        rows["due_ns"], rows["request"] = [w.due_ns for w in ended], [w.step.number for w in ended]
        rows["done_ns"], rows["outcome"], rows["queued"] = now_ns, outcome, 1
        if self._arrivals:
            rows = np.concatenate((self._arrivals.give_up(before_ns, now_ns, outcome), rows))
        self._look()
        return rows

    def _look(self) -> None:
        due_ns = self._arrivals.due_ns if self._arrivals else NEVER_NS
        self.due_ns = self.later[0].due_ns if self.later and self.later[0].due_ns < due_ns else due_ns


class _StepLane(Lane[_StepQueue]):
    def release(self, now_ns: int) -> int:
        queue, idle = self.backlog, self.pool.idle
        if queue.due_ns < now_ns - self._patience_ns:
            self.expire(now_ns)
        while (due_ns := queue.due_ns) <= now_ns:
            if not idle:
                return self._dial(now_ns)
            queued = self._starved and due_ns > self._loop.engine_late_until_ns
            channel = idle.pop()
            walker = channel.sender = queue.take()
            channel.send(walker.step.outgoing(walker), due_ns, queued)
        self._starved = False
        return due_ns

    def _dial_first(self) -> None:
        walker = self.backlog.take()
        self.pool.dial(walker.step.outgoing(walker), walker.due_ns, walker)


class OpenJourneys(LaneLoop[_StepLane]):
    def __init__(self, plan: Plan, pools: list[Pool], walkers: Walkers, mix: Mix, start_ns: int) -> None:
        super().__init__(plan, pools, start_ns)
        self._walkers = walkers
        self._in_bursts = pools[0].transport.sends_in_bursts
        kinds = [step.kind for step in walkers.steps]
        for target, pool in enumerate(pools):
            share = mix.share(plan, target, plan.worker)
            arrivals = Backlog(self._schedule, share, start_ns) if share else None
            self._lanes.append(_StepLane(self, pool, _StepQueue(arrivals, walkers), kinds))
            pool.on_done, pool.on_refused = self._done, self._refused
        self._begin(self._release)

    def renew(self, plan: Plan, number: int) -> None:
        self._walkers.renew(plan, number)

    def queue(self, now_ns: int) -> Queue:
        self._wake_thinkers(now_ns)
        steps = [(each.due_ns, each.step.number) for lane in self._lanes for each in lane.backlog.later]
        return super().queue(now_ns)._replace(steps=steps, thinking=self._walkers.thinking)

    def take_journeys(self) -> bytes:
        return self._walkers.take_rows()

    def end_ns(self, now_ns: int) -> int | None:
        return None if self._walkers.thinking else super().end_ns(now_ns)

    def stop(self, now_ns: int) -> int:
        self._wake_thinkers(now_ns)
        self._walkers.stop(now_ns)
        return super().stop(now_ns)

    def _release(self, now_ns: int) -> int:
        self._wake_thinkers(now_ns)
        due_ns = NEVER_NS
        for lane in self._lanes:
            due_ns = min(lane.release(now_ns), due_ns)
        return min(self._walkers.wakes_ns, due_ns)

    def _wake_thinkers(self, now_ns: int) -> None:
        if self._walkers.wakes_ns <= now_ns:
            for walker in self._walkers.woken(now_ns):
                self._lanes[walker.step.target].backlog.add(walker)

    def _done(self, channel: Channel, now_ns: int) -> None:
        walkers, lane = self._walkers, self._lanes[channel.kind.target]
        walker = walkers.advance(channel, now_ns)
        if channel.open:
            lane.pool.idle.append(channel)
        if walker:
            if walker.due_ns > now_ns:
                walkers.think(walker)
            else:
                self._wake_thinkers(now_ns)  # they were due before it
                self._lanes[walker.step.target].backlog.add(walker)
            self.pacer.wake_by(walker.due_ns)
        self.pacer.wake_by(lane.backlog.due_ns if self._in_bursts else lane.release(now_ns))

    def _refused(self, now_ns: int, walker: Walker) -> None:
        self._walkers.refused(walker, now_ns)
        self.pacer.wake_by(self._lanes[walker.step.target].backlog.due_ns)

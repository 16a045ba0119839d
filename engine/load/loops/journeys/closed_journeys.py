"""Users who each make one journey after another. One who thinks holds no connection."""

from ....model.run.records import Outcome
from ....model.scenario.schedule import NEVER_NS
from ...protocol import Plan
from ...transports.pool import Channel, Pool
from ..driver import Queue
from ..pacer import Pacer
from ..users import UserLoop
from .steps import Walker
from .walkers import Walkers


class ClosedJourneys(UserLoop):
    """A first step's thinking is a rest between two journeys, and part of neither."""

    def __init__(self, plan: Plan, pools: list[Pool], walkers: Walkers, start_ns: int) -> None:
        super().__init__(plan, pools, start_ns)
        self._walkers = walkers
        self._ready: list[Walker] = []  # due, and about to be sent
        self._resting: set[Walker] = set()
        self._rests = 0  # that have not run out, also of users who have left since
        self._pacer = Pacer(self._release, pools[0].ledger.rows, precise=plan.precise)
        self._await_start()

    @property
    def spun_ns(self) -> int:
        return self._pacer.spun_ns

    def renew(self, plan: Plan, number: int) -> None:
        self._walkers.renew(plan, number)

    def tend(self, now_ns: int) -> None:
        super().tend(now_ns)
        while self._resting and (self._active > self._users or not self._left):
            self._resting.pop()
            self._active -= 1

    def queue(self, now_ns: int) -> Queue:
        steps = [(walker.due_ns, walker.step.number) for walker in self._ready]
        return Queue(0, now_ns, False, steps=steps, thinking=self._walkers.thinking - self._rests)

    def take_journeys(self) -> bytes:
        return self._walkers.take_rows()

    def stop(self, now_ns: int) -> int:
        due = [*self._ready, *(w for w in self._walkers.woken(now_ns) if not self._is_yet_to_begin(w))]
        for walker in due:
            ledger = self._pools[0].ledger
            ledger.never_left(walker.step.kind, walker.due_ns, now_ns, Outcome.UNFINISHED, None)
            self._walkers.end(walker, now_ns, Outcome.UNFINISHED)
        self._ready.clear()
        self._rests = 0
        self._walkers.stop(now_ns)
        return super().stop(now_ns)

    def _start_user(self, now_ns: int) -> None:
        walker = self._walkers.begin(self._index, now_ns)
        self._index += self._stride
        self._active += 1
        if walker.step.pause_ns:
            walker.began_ns = walker.due_ns = now_ns + walker.step.pause_ns()
            self._resting.add(walker)
            self._rests += 1
            self._think(walker)
        else:
            self._left -= 1
            self._send_soon(walker)

    def _done(self, channel: Channel, now_ns: int) -> None:
        walker = self._walkers.advance(channel, now_ns)
        if channel.open:
            channel.pool.idle.append(channel)
        if walker:
            return self._think(walker) if walker.due_ns > now_ns else self._send_soon(walker)
        self._active -= 1
        self._last_done_ns = now_ns
        return (
            self._start_user(now_ns) if now_ns < self._steady_until_ns and self._left else self.tend(now_ns)
        )

    def _refused(self, now_ns: int, sender: Walker) -> None:
        self._walkers.refused(sender, now_ns)
        super()._refused(now_ns, sender)

    def _think(self, walker: Walker) -> None:
        self._walkers.think(walker)
        self._pacer.wake_by(walker.due_ns)

    def _release(self, now_ns: int) -> int:
        for walker in self._walkers.woken(now_ns):
            if self._is_yet_to_begin(walker):
                self._rests -= 1
                self.tend(now_ns)  # its time may be up
                if walker not in self._resting:
                    continue
                self._resting.remove(walker)
                self._left -= 1
            self._ready.append(walker)
        self._send_ready()
        return self._walkers.wakes_ns if self._active else NEVER_NS

    def _send_soon(self, walker: Walker) -> None:
        self._ready.append(walker)
        if len(self._ready) >= self._burst:
            self._send_ready()
        elif len(self._ready) == 1:
            self._call_soon(self._send_ready)

    def _send_ready(self) -> None:
        ready, self._ready = self._ready, []
        for walker in ready:
            step = walker.step
            pool = self._pools[step.target]
            if pool.idle:
                channel = pool.idle.pop()
                channel.sender = walker
                channel.send(step.outgoing(walker), walker.due_ns, 0)
            else:
                pool.dial(step.outgoing(walker), walker.due_ns, walker)

    @staticmethod
    def _is_yet_to_begin(thinker: Walker) -> bool:
        return thinker.step.number == thinker.step.first

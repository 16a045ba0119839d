"""The journeys that a worker has under way: how each begins, goes from step to step, thinks and ends."""

import struct
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Any

from ....model.run.records import Outcome
from ....model.scenario.schedule import NEVER_NS
from ...captures.cookies import CookieJar
from ...protocol import Plan
from ...requests.mix import Mix
from ...requests.requests import Builder, RequestKind
from ...transports.pool import Channel, Pool
from .steps import Walker, steps_of

_pack = struct.Struct("<qqHB").pack  # records.ENDED_JOURNEY
_OK, _CHECK_FAILED, _NO_REPLY = int(Outcome.OK), int(Outcome.CHECK_FAILED), int(Outcome.CONNECTION_ERROR)


class Walkers:
    """`wakes_ns` is when the first of those that think has its next step due."""

    def __init__(self, plan: Plan, pools: list[Pool], mix: Mix, jar: CookieJar | None) -> None:
        """Plain requests share `jar`. Each journey has its own, which starts with set-up's cookies."""
        self._pools, self._mix, self._ledger = pools, mix, pools[0].ledger
        self._jar, self._cookies = jar, plan.cookies
        self.steps = steps_of(plan, mix, self._prepare)
        self._order = [self.steps[number] for number in mix.cycle.tolist()]
        self._thinking: list[tuple[int, int, Walker]] = []  # a heap
        self._told = {
            number: names
            for number, request in enumerate(plan.requests)
            if plan.tells_secrets and (names := [each.name for each in request.captures if each.secret])
        }
        self._tie_breaks = count()
        self._rows = bytearray()
        self.wakes_ns = NEVER_NS

    @property
    def thinking(self) -> int:
        return len(self._thinking)

    def renew(self, plan: Plan, number: int) -> None:
        """Takes new values and cookies from set-up. Journeys under way keep the cookies that they have."""
        self._cookies = plan.cookies
        self.steps[number].prepare(plan, self._mix, self._prepare)

    def begin(self, index: int, due_ns: int) -> Walker:
        step = self._order[index % len(self._order)]
        return Walker(step, index, due_ns, self._jar if step.first is None else CookieJar(self._cookies))

    def advance(self, channel: Channel, now_ns: int) -> Walker | None:
        """Once the channel's request has ended. Returns its journey, with the next step, if that goes on."""
        walker: Any = channel.sender
        step, outcome = walker.step, self._ledger.last_outcome()
        if outcome < _NO_REPLY and (cause := step.take(channel, walker, ok=outcome == _OK)):
            self._ledger.fail_last_check(cause, channel, channel.kind)
            outcome = _CHECK_FAILED
        if self._told and not outcome:
            values = (walker.values[name] for name in self._told.get(step.number, ()))
            self._ledger.secrets += (value.encode(errors="surrogateescape") for value in values)
        step = step.next
        if outcome or not step:
            self.end(walker, now_ns, outcome)
            return None
        pause_ns = step.pause_ns() if step.pause_ns else 0
        walker.step, walker.due_ns = step, now_ns + pause_ns
        walker.thought_ns += pause_ns
        return walker

    def end(self, walker: Walker, now_ns: int, outcome: int) -> None:
        """A journey that fails at its first step gets no row, as that request's own says all."""
        step = walker.step
        if step.first is not None and (not outcome or step.number != step.first):
            self._rows += _pack(
                walker.began_ns, now_ns - walker.began_ns - walker.thought_ns, step.first, outcome
            )

    def refused(self, walker: Walker, now_ns: int) -> None:
        self.end(walker, now_ns, self._ledger.last_outcome())

    def think(self, walker: Walker) -> None:
        heappush(self._thinking, (walker.due_ns, next(self._tie_breaks), walker))
        self.wakes_ns = self._thinking[0][0]

    def woken(self, now_ns: int) -> Iterator[Walker]:
        """Those whose step has become due, in order."""
        while self.wakes_ns <= now_ns:
            walker = heappop(self._thinking)[2]
            self.wakes_ns = self._thinking[0][0] if self._thinking else NEVER_NS
            yield walker

    def stop(self, now_ns: int) -> None:
        """Those that wait for a reply end at their age. Those that think have no request to show for it."""
        for pool in self._pools:
            senders: list[Any] = [channel.sender for channel in pool.busy()]
            for walker in senders + [sender for *_, sender in pool.dialing.values()]:
                self.end(walker, now_ns, Outcome.UNFINISHED)
        self._thinking.clear()
        self.wakes_ns = NEVER_NS

    def take_rows(self) -> bytes:
        rows = bytes(self._rows)
        self._rows.clear()
        return rows

    def _prepare(self, kind: RequestKind) -> Builder:
        return self._pools[kind.target].transport.prepare(kind)

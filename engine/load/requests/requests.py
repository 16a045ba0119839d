"""A request's parts, apart from any protocol. Each transport prepares them once, in its own form."""

import struct
from collections.abc import Callable
from itertools import count
from typing import Any

from ...model.run.records import UNKNOWN
from ..protocol import Plan, Slot, Text
from ..replies.reply import BodyListener
from ..replies.reply_body import keep_body
from .mix import Mix
from .patterns import Pattern
from .values import Source, source_for

# The end of a records.ROW: bytes sent, request, count, connect and TLS times.
ROW_TAIL = struct.Struct("<IHIqq")


class RequestKind:
    """What every request of one name has in common.

    `checked` has each reply judged, and not only those with an error status. `on_body` gets each piece of a
    reply's body as it comes; without it, no piece is even copied. `inspected` is switched by the inspector,
    and `examined` is either it or `checked`, so that a plain reply tests only one flag.
    """

    __slots__ = (
        *("body", "checked", "closes", "examined", "exact_body", "expect_body", "expect_status", "headers"),
        *("inspected", "is_head", "listen_ns", "method", "number", "on_body", "path", "secret_captures"),
        *("target", "title"),
    )

    def __init__(
        self, plan: Plan, number: int, mix: Mix, captured: Callable[[Slot], Source] | None = None
    ) -> None:
        """`captured` gives the sources of a journey's own values."""
        request = plan.requests[number]
        self.number, self.title, self.target = number, request.title, request.target
        self.method, self.is_head = request.method.encode(), request.method == "HEAD"
        # Each field has a seed of its own, by its place in the head or in the body.
        head, body = (((plan.seed, plan.worker, number, part, n) for n in count()) for part in (0, 1))

        # All steps of a journey take the data row of its arrival.
        arrival = next((journey.steps[0] for journey in plan.journeys if number in journey.steps), number)

        def source(slot: Slot, seed: tuple[int, ...]) -> Source:
            return (
                captured(slot)
                if captured and slot.kind == "captured"
                else source_for(slot, seed, mix, arrival, plan.columns)
            )

        def pattern(text: Text, seeds: Any) -> Pattern:
            return Pattern(text.pieces, tuple(source(slot, next(seeds)) for slot in text.slots))

        self.path = pattern(request.path, head)
        self.headers = [(name.encode(), pattern(value, head)) for name, value in request.headers]
        self.body = pattern(request.body, body)
        self.expect_status, self.expect_body = request.expect_status, request.expect_body
        self.exact_body = request.exact_body
        self.on_body: BodyListener | None = keep_body if request.expect_body or request.exact_body else None
        self.checked = bool(request.expect_status or self.on_body)
        self.inspected = self.examined = True
        self.secret_captures = [capture for capture in request.captures if capture.secret]
        self.listen_ns = round(request.listen_s * 1e9)
        options = b",".join(b"".join(v.pieces) for name, v in self.headers if name.lower() == b"connection")
        self.closes = plan.connection.no_keepalive or b"close" in options.lower()

    @property
    def varies(self) -> bool:
        return any(pattern.sources for pattern in (self.path, self.body, *(v for _, v in self.headers)))

    @property
    def always_sized(self) -> bool:
        """Whether it has a Content-Length even without a body."""
        return self.method in (b"POST", b"PUT", b"PATCH")

    def refuses(self, status: int) -> bool:
        return status not in self.expect_status if self.expect_status else status >= 400

    def keep_body(self) -> None:
        """Has each reply's body kept, whatever else is done with it."""
        self.on_body = keep_body

    def freeze(self, index: int) -> None:
        """Makes all its requests the one with this index."""

        def frozen(pattern: Pattern) -> Pattern:
            return Pattern((pattern.filler()(index),))

        self.path, self.body = frozen(self.path), frozen(self.body)
        self.headers = [(name, frozen(value)) for name, value in self.headers]

    def tail(self, bytes_sent: int) -> bytes:
        return ROW_TAIL.pack(min(bytes_sent, 2**32 - 1), self.number, 1, UNKNOWN, UNKNOWN)


Outgoing = tuple[RequestKind, Any, bytes]  # kind, its transport's form, row tail; a plain tuple for speed
Builder = Callable[[int], Outgoing]  # from a request's index in the run


class Requests:
    """`at(index)` gives the request with that index. `fixed` is set if they are all the same."""

    def __init__(self, plan: Plan, mix: Mix, prepare: Callable[[RequestKind], Builder]) -> None:
        self._mix, self._prepare, cycle = mix, prepare, mix.cycle.tolist()
        self.kinds = [RequestKind(plan, number, mix) for number in range(len(plan.requests))]
        builders = {number: built_once(self.kinds[number], prepare) for number in set(cycle)}
        self._order = [builders[number] for number in cycle]
        self._offer()

    def renew(self, plan: Plan, number: int) -> None:
        """Takes the same plan with other text in this request."""
        self.kinds[number] = kind = RequestKind(plan, number, self._mix)
        build = built_once(kind, self._prepare)
        for place in (self._mix.cycle == number).nonzero()[0].tolist():
            self._order[place] = build
        self._offer()

    def _offer(self) -> None:
        order, period = self._order, len(self._order)
        self.at: Builder = order[0] if period == 1 else lambda index: order[index % period](index)
        self.fixed = self.at(0) if period == 1 and not self.kinds[self._mix.cycle[0]].varies else None


def built_once(kind: RequestKind, prepare: Callable[[RequestKind], Builder]) -> Builder:
    """Unless it varies."""
    build = prepare(kind)
    if kind.varies:
        return build
    outgoing = build(0)
    return lambda _: outgoing

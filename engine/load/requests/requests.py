"""Builds each request's bytes. HTTP/1.1 text is the common form; other transports take it apart."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ...model.run.records import UNKNOWN
from ..protocol import Plan, RequestPlan, Text
from .mix import Mix
from .values import Source, source_for

# The end of a records.ROW: bytes sent, request, count, connect and TLS times.
ROW_TAIL = struct.Struct("<IHIqq")


class RequestKind:
    """What every request of one name has in common."""

    __slots__ = ("checked", "expect_body", "expect_status", "is_head", "number", "plain", "target", "title")

    def __init__(self, number: int, request: RequestPlan) -> None:
        self.number, self.title, self.target = number, request.title, request.target
        self.is_head = request.method == "HEAD"
        self.expect_status, self.expect_body = request.expect_status, request.expect_body
        self.checked = bool(request.expect_status or request.expect_body)
        self.plain = not (self.checked or self.is_head)


Outgoing = tuple[RequestKind, bytes, bytes]  # kind, wire bytes, row tail; a plain tuple for speed


class Parts(NamedTuple):
    method: bytes
    target: bytes
    headers: list[tuple[bytes, bytes]]
    body: bytes


@lru_cache(maxsize=8)
def parts_of(wire: bytes) -> Parts:
    head, _, body = wire.partition(b"\r\n\r\n")
    line, *lines = head.split(b"\r\n")
    method, target, _ = line.split(b" ")
    headers = [(name, value.strip()) for name, _, value in (each.partition(b":") for each in lines)]
    return Parts(method, target, headers, body)


class Requests:
    """`at(index)` gives the request with that index. `fixed` is set if they are all the same."""

    def __init__(self, plan: Plan, mix: Mix) -> None:
        cycle = mix.cycle.tolist()
        self.kinds = [RequestKind(number, request) for number, request in enumerate(plan.requests)]
        builders = [_builder(plan, kind, mix) for kind in self.kinds]
        order, period = [builders[number] for number in cycle], len(cycle)
        self.at: Callable[[int], Outgoing] = order[0] if period == 1 else lambda i: order[i % period](i)
        only = plan.requests[cycle[0]]
        self.fixed = self.at(0) if period == 1 and not (only.head.slots or only.body.slots) else None


def _builder(plan: Plan, kind: RequestKind, mix: Mix) -> Callable[[int], Outgoing]:
    request, number, pack = plan.requests[kind.number], kind.number, ROW_TAIL.pack
    head, body = (
        _filler(text, (plan.seed, plan.worker, number, place), mix, number)
        for place, text in enumerate((request.head, request.body))
    )
    always_sized = request.method in ("POST", "PUT", "PATCH")

    def build(index: int) -> Outgoing:
        content = body(index)
        if content or always_sized:
            wire = b"%bContent-Length: %d\r\n\r\n%b" % (head(index), len(content), content)
        else:
            wire = head(index) + b"\r\n"
        return kind, wire, pack(len(wire), number, 1, UNKNOWN, UNKNOWN)

    if request.head.slots or request.body.slots:
        return build
    built = build(0)
    return lambda _: built


def _filler(text: Text, seed: tuple[int, ...], mix: Mix, request: int) -> Source:
    if not text.slots:
        literal = text.pieces[0]
        return lambda _: literal
    pattern = b"%b".join(piece.replace(b"%", b"%%") for piece in text.pieces)
    sources = [source_for(slot, (*seed, place), mix, request) for place, slot in enumerate(text.slots)]
    if len(sources) == 1:
        source = sources[0]
        return lambda index: pattern % source(index)
    return lambda index: pattern % tuple([source(index) for source in sources])

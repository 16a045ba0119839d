"""Sends requests one at a time, apart from any load and its figures: for set-up and for Send once."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter_ns

import numpy as np
from msgspec.structs import replace

from ...model.errors import RunError
from ...model.run.example_reply import TIMED_OUT
from ...model.run.records import ROW
from ..captures.cookies import CookieJar, beside_typed, name_and_value
from ..captures.extractor import Extractor, NothingCapturedError
from ..ledger import Ledger
from ..protocol import Plan, RequestPlan
from ..replies.causes import Cause
from ..replies.reply import Reply
from ..replies.reply_body import decoded, keep_body
from ..requests.mix import Mix
from ..requests.patterns import Pattern
from ..requests.requests import RequestKind
from ..requests.shared import with_values
from ..transports.http1.text import text_of
from ..transports.pool import Channel, Pool
from ..transports.targets import pool_for, reach, tls_for


@dataclass
class SentRequest:
    """Holds both sides as they were, secrets included."""

    text: bytes  # the request, as HTTP/1 would spell it
    address: str = ""
    reached: bool = False  # whether there was a connection to send it on
    status: int | None = None
    status_line: str = ""
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: bytes = b""  # decoded
    elapsed_ms: float = 0.0
    cause: str = ""  # why it failed, if it did
    example: str = ""
    captured: dict[str, str] = field(default_factory=dict)
    cookie_values: list[bytes] = field(default_factory=list)


@dataclass
class _Visitor:
    jar: CookieJar | None

    def secrets(self) -> list[str]:
        return []


class SingleSender:
    """Each request has a connection of its own: an idle one would block a server that handles one at a time."""

    def __init__(self, plan: Plan) -> None:
        self._plan = replace(plan, worker=0, workers=1, journeys=())
        self._tls = tls_for(plan)

    async def send(
        self, request: RequestPlan, values: Mapping[str, str], jar: CookieJar | None, turn: int = 0
    ) -> SentRequest:
        """`turn` counts how often this request was sent before, for its counters, draws and data rows."""
        plan, ledger = self._plan, Ledger("")
        pool = pool_for(plan, plan.targets[request.target], self._tls, ledger)
        single = replace(
            plan,
            requests=(replace(with_values(request, values, "shared", "captured"), weight=1),),
            seed=plan.seed + turn,
        )
        kind = RequestKind(single, 0, Mix.of(single))
        kind.freeze(turn)
        kind.on_body = keep_body
        origin, path = pool.dialer.origin, kind.path.pieces[0]
        typed = kind.headers
        if jar and (kept := jar.header(origin, path)):
            own = b"; ".join(value.pieces[0] for name, value in typed if name.lower() == b"cookie")
            others = (pair for pair in typed if pair[0].lower() != b"cookie")
            kind.headers = [*others, (b"Cookie", Pattern((beside_typed(kept, own),)))]
        version = (
            b"HTTP/2" if plan.transport == "http2" else b"HTTP/1.0" if plan.connection.http10 else b"HTTP/1.1"
        )
        sent = SentRequest(text_of(kind, version)(0))
        keeps_cookies = plan.transport == "aiohttp"  # itself, and at each redirect
        if keeps_cookies:
            kind.headers = typed
        try:
            channel = await self._exchange(pool, kind, _Visitor(jar))
        except RunError as error:
            sent.cause = str(error)
            return sent
        finally:
            pool.close()
        [row] = np.frombuffer(ledger.take_rows(), ROW)
        sent.address, sent.reached = str(pool.dialer.address), True
        sent.elapsed_ms = int(row["done_ns"] - row["due_ns"]) / 1e6
        for error in ledger.take_errors():
            sent.cause, sent.example = error.cause, error.example
        if row["status"]:
            reply = channel.reply()
            sent.status, sent.status_line, sent.headers = (
                int(row["status"]),
                reply.line(),
                list(reply.fields()),
            )
            sent.body = decoded(reply, channel.body)
            sent.cookie_values = [name_and_value(line)[1] for line in reply.cookies_set()]
            if jar and not keeps_cookies:
                jar.receive(reply, origin, path)
            _capture(request, reply, channel.body, sent)
        return sent

    async def _exchange(self, pool: Pool, kind: RequestKind, visitor: _Visitor) -> Channel:
        await reach(pool, self._plan.targets[kind.target])
        if not pool.idle:
            raise RunError(f"{pool.dialer.address} closed the connection before anything was sent")
        channel, ended = pool.idle.pop(), asyncio.Event()
        pool.on_done = pool.on_refused = lambda *_: ended.set()
        channel.sender = visitor
        channel.send(pool.transport.prepare(kind)(0), perf_counter_ns(), 0)
        timeout_s = self._plan.connection.timeout_s
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), timeout_s)
        if not ended.is_set():
            channel.time_out(Cause(TIMED_OUT, f"no complete reply in {timeout_s:g} s"))
            await ended.wait()
        return channel


def _capture(request: RequestPlan, reply: Reply, body: bytes, sent: SentRequest) -> None:
    """Each by itself, as what was found is a secret even if another was not."""
    for capture in request.captures:
        try:
            sent.captured |= Extractor([(capture.name, capture.kind, capture.expression)]).extract(
                reply, body
            )
        except NothingCapturedError as error:
            sent.cause = sent.cause or str(error)

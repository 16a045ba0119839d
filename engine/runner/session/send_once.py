"""Sends one request with the run's own transport, and shows both sides of the exchange."""

import asyncio
from collections.abc import Mapping
from time import perf_counter_ns

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...load.ledger import Ledger
from ...load.protocol import Plan
from ...load.replies.causes import Cause
from ...load.replies.reply_body import decoded, keep_body
from ...load.requests.mix import Mix
from ...load.requests.requests import RequestKind
from ...load.transports.http1.text import text_of
from ...load.transports.targets import pools_for, reach
from ...model.errors import InputError, RunError
from ...model.run.records import ROW, Outcome
from ...model.scenario.scenario import Scenario
from ...model.scenario.variants import apply_variant, variants_of
from ..planning.run_plan import make_plan

_SHOWN_BYTES = 64 * 1024


class Exchange(Struct, frozen=True, kw_only=True):
    """Holds the request as sent, secrets included: it is for showing, never for storing."""

    request_text: str
    reply_head: str
    reply_body: str
    status: int | None
    elapsed_ms: float
    address: str
    transport: str
    error: str  # why it would not count as ok


def send_once(scenario: Scenario, request: int = 0, secrets: Mapping[str, str] | None = None) -> Exchange:
    """Blocks for the timeout at most. Raises InputError, or RunError if the target cannot be reached."""
    single = apply_variant(scenario, next(iter(variants_of(scenario)), None))
    if single.server and not single.server.port:
        raise InputError("sending once starts no server; start it yourself and give its port", "server.port")
    chosen = tuple(replace(each, weight=int(n == request)) for n, each in enumerate(single.requests))
    values = {"port": single.server.port} if single.server and single.server.port else {}
    return asyncio.run(_exchange(make_plan(replace(single, requests=chosen), values, secrets or {})))


async def _exchange(plan: Plan) -> Exchange:
    ledger, mix = Ledger(""), Mix.of(plan)
    [pool] = pools_for(plan, ledger)
    kind = RequestKind(plan, int(mix.cycle[0]), mix)
    kind.freeze(0)
    kind.on_body = keep_body
    ended = asyncio.Event()
    try:
        await reach(pool, plan.targets[0])
        if not pool.idle:
            raise RunError(f"{pool.dialer.address} closed the connection before anything was sent")
        channel = pool.idle.pop()
        pool.on_done = pool.on_refused = lambda *_: ended.set()
        channel.send(pool.transport.prepare(kind)(0), perf_counter_ns(), 0)
        try:
            await asyncio.wait_for(ended.wait(), plan.connection.timeout_s)
        except TimeoutError:
            channel.fail(
                Outcome.TIMEOUT, Cause("timeout", f"no complete reply in {plan.connection.timeout_s:g} s")
            )
    finally:
        pool.close()
        await asyncio.sleep(0)  # lets the sockets close
    [row] = np.frombuffer(ledger.take_rows(), ROW)
    head = body = b""
    if row["status"]:
        reply = channel.reply()
        head = b"\n".join([reply.line().encode(), *(b"%b: %b" % field for field in reply.fields())])
        body = decoded(reply, channel.body)
    version = (
        b"HTTP/2" if plan.transport == "http2" else b"HTTP/1.0" if plan.connection.http10 else b"HTTP/1.1"
    )
    return Exchange(
        request_text=_shown(text_of(kind, version)(0)),
        reply_head=_shown(head),
        reply_body=_shown(body),
        status=int(row["status"]) or None,
        elapsed_ms=int(row["done_ns"] - row["due_ns"]) / 1e6,
        address=str(pool.dialer.address),
        transport=plan.transport,
        error="".join(f"{error.cause} ({error.example})" for error in ledger.take_errors()),
    )


def _shown(data: bytes) -> str:
    rest = f"\n… cut off after {_SHOWN_BYTES // 1024} KiB" if len(data) > _SHOWN_BYTES else ""
    return data[:_SHOWN_BYTES].decode(errors="replace").replace("\r\n", "\n") + rest

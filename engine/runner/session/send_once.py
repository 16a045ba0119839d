"""Walks through a scenario once with the run's own transport, and shows both sides of each exchange."""

import asyncio
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ...load.captures.cookies import CookieJar
from ...load.protocol import Plan, RequestPlan
from ...load.worker.single_sender import SentRequest, SingleSender
from ...model.errors import InputError
from ...model.scenario.effective import EffectiveRequest, leading_to
from ...model.scenario.scenario import Request, Scenario
from ...model.scenario.variants import apply_variant, variants_of
from ..planning.run_plan import plan_walk

_SHOWN_BYTES = 64 * 1024


class Exchange(Struct, frozen=True, kw_only=True):
    """Holds the request as sent, secrets included: it is for showing, never for storing."""

    request_text: str
    reply_head: str
    reply_body: str
    status: int | None
    elapsed_ms: float
    address: str  # empty if the target could not be reached
    transport: str
    error: str  # why it would not count as ok
    place: str = ""  # such as `setup[1]` or `journey[1].step[2]`
    title: str = ""
    captured: dict[str, str] = {}


class Walk(Struct, frozen=True):
    steps: tuple[Exchange, ...]
    not_sent: tuple[str, ...] = ()  # the places that a failure before them kept from being sent
    failure: str = ""  # why a run would send no load at all: set-up failed, or a target cannot be reached


def walk(
    scenario: Scenario,
    place: str = "",
    secrets: Mapping[str, str] | None = None,
    shown_bytes: int = _SHOWN_BYTES,
) -> Walk:
    """Set-up, then each request and journey that has a weight; or with `place`, all that leads up to that.

    Nobody thinks. Each step blocks for the timeout at most. Raises InputError, or RunError for an unknown name.
    """
    single = apply_variant(scenario, next(iter(variants_of(scenario)), None))
    if single.server and not single.server.port:
        raise InputError("sending once starts no server; start it yourself and give its port", "server.port")
    chosen = leading_to(single, place)
    if single.setup and all(each.field.startswith("setup") for each in chosen):
        # The requests may be yet to be written.
        single = replace(single, requests=(Request(url="localhost"),), require=())
    values = {"port": single.server.port} if single.server and single.server.port else {}
    plan = plan_walk(single, chosen, values, secrets or {})
    return asyncio.run(_walk(plan, chosen, shown_bytes))


async def _walk(plan: Plan, chosen: list[EffectiveRequest], shown_bytes: int) -> Walk:
    sender = SingleSender(plan)
    steps: list[Exchange] = []
    not_sent: list[str] = []
    failure = ended = visiting = ""
    shared, shared_jar = {}, CookieJar()
    values, jar = shared, shared_jar
    for each, request in zip(chosen, plan.requests, strict=True):
        whole, is_setup = each.field.partition(".")[0], each.field.startswith("setup")
        if failure or whole == ended:
            not_sent.append(each.field)
            continue
        if not is_setup and whole != visiting:
            values, jar, visiting = dict(shared), CookieJar(shared_jar.cookies()), whole
        keeps_cookies = plan.connection.cookie_jar or each.journey is not None
        sent = await sender.send(request, values, jar if keeps_cookies else None)
        values.update(sent.captured)
        steps.append(_exchange(sent, request, each.field, plan.transport, shown_bytes))
        if sent.cause:
            ended = whole
        if sent.cause and is_setup:
            failure = f"Set-up step {len(steps)} ({request.title}) failed: {sent.cause}"
        elif not sent.reached:
            failure = sent.cause
    await asyncio.sleep(0)  # lets the sockets close
    return Walk(tuple(steps), tuple(not_sent), failure)


def _exchange(sent: SentRequest, request: RequestPlan, place: str, transport: str, most: int) -> Exchange:
    head = b"\n".join([sent.status_line.encode(), *(b"%b: %b" % field for field in sent.headers)])
    return Exchange(
        request_text=_shown(sent.text, most),
        reply_head=_shown(head, most),
        reply_body=_shown(sent.body, most),
        status=sent.status,
        elapsed_ms=sent.elapsed_ms,
        address=sent.address,
        transport=transport,
        error=f"{sent.cause} ({sent.example})" if sent.example else sent.cause,
        place=place,
        title=request.title,
        captured={
            name: value.encode(errors="surrogateescape").decode(errors="replace")
            for name, value in sent.captured.items()
        },
    )


def _shown(data: bytes, most: int) -> str:
    rest = f"\n… cut off after {most // 1024:,} KiB" if len(data) > most else ""
    return data[:most].decode(errors="replace").replace("\r\n", "\n") + rest

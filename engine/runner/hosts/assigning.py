"""Whether the hosts can send a plan's load, and which part of it each gets."""

import math
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from ...load.protocol import Plan
from ...model import limits
from ...model.errors import InputError, RunError
from ...model.scenario.scenario import Engine
from ...model.scenario.syntax.address import is_loopback
from ...store.run.recorder import fine_ticks_for
from ...store.user_files import read_bytes
from ..planning.worker_count import workers_by_host
from .fleet import Fleet
from .messages import Assignment

_MOST_NAMED = 3
# A report costs the controller as much as ten kinds of request in it. Past this much a tick, reports come less often.
_REPORT_COST, _COST_EACH_TICK = 10, 220
_MOST_EVERY_TICKS = 5


def refuse_unfit(fleet: Fleet, plan: Plan, *, has_secrets: bool) -> None:
    """After the handshake, and before any of the plan leaves this machine."""
    named = list(zip(fleet.names, fleet.contacts, strict=True))
    if problems := [f"Host {name}: {contact.problem}" for name, contact in named if contact.problem]:
        more = len(problems) - _MOST_NAMED
        raise RunError("\n".join([*problems[:_MOST_NAMED], *[f"{more} more hosts failed"] * (more > 0)]))
    addresses = [target.addresses[0] for target in (*plan.targets, *plan.setup_targets)]
    local = next((each for each in addresses if not each.port or is_loopback(each.host)), None)
    if local and (elsewhere := next((name for name, each in named if not each.is_this_machine), None)):
        raise InputError(
            f"the target {local} is on this machine, and {elsewhere} would take it to mean itself. "
            f"Give the server's address as {elsewhere} reaches it"
        )
    exposed = next((name for name, contact in named if not contact.link.private), None)
    if exposed and (has_secrets or _gives_secrets(plan)):
        raise InputError(
            f"this run has secrets, such as credentials or captured values, and the link to {exposed} is "
            "neither encrypted nor loopback. Use a tls:// scheduler, or ssh"
        )


def assignments_for(plan: Plan, engine: Engine, cores: Sequence[int]) -> list[Assignment]:
    """For the first hosts; for all, unless there are fewer users or connections than hosts."""
    counts = [count for count in workers_by_host(plan, engine.workers, cores) if count]
    cost = len(counts) * (_REPORT_COST + len(plan.requests))
    paths = {key: getattr(plan.connection, key) for key in ("cacert", "cert", "key")}
    if plan.connection.insecure:
        del paths["cacert"]
    certificates = {
        key: read_bytes(Path(path), limits.SCENARIO_FILE_BYTES) for key, path in paths.items() if path
    }
    return [
        Assignment(
            first_worker=first,
            workers=count,
            fine_ticks=fine_ticks_for(len(plan.requests), len(counts)),
            every_ticks=min(math.ceil(cost / _COST_EACH_TICK), _MOST_EVERY_TICKS),
            raw=engine.raw,
            certificates=certificates,  # pyright: ignore[reportArgumentType]
        )
        for first, count in zip(accumulate(counts, initial=0), counts, strict=False)
    ]


def _gives_secrets(plan: Plan) -> bool:
    """Beyond those that were typed: a private key, and what replies hand to later requests."""
    from_setup = any(step.captures or plan.connection.cookie_jar for step in plan.setup)
    return (
        bool(plan.connection.cert) or from_setup or any(c.secret for r in plan.requests for c in r.captures)
    )

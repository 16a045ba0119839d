"""A host that sees other latencies than the rest."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.run.finding import Finding
from ...model.run.records import Outcome
from ...model.units import format_ms
from ..run.hosts import HostSelection
from ..run.patterns import Patterns
from .engine import fully_busy, listed
from .examination import Examination

_FACTORS = {50.0: 1.5, 95.0: 2.0}  # by percentile: how far apart two hosts have to be
_SIGMAS = 3.5  # of a percentile's rank, so that chance alone parts no two of 200 hosts
_LEAST_REPLIES = 30


class _Reading(NamedTuple):
    """A percentile of a host's service time, between the least and the most that it may truly be."""

    value_ms: float
    least_ms: float
    most_ms: float
    noise_ms: float
    name: str


class OddHosts(NamedTuple):
    odd: list[_Reading]  # the oddest first
    usual: _Reading
    percent: float
    request: int


def host_differs(run: Examination) -> Iterator[Finding]:
    if not (found := odd_hosts(run)):
        return
    odd, usual, percent, request = found
    figure = "a median" if percent == 50 else f"a p{percent:g}"
    names = run.info.request_names
    which = f" for {names[request]}" if len(names) > 1 else ""
    one = len(odd) == 1
    yield Finding(
        "host_differs",
        "warning",
        f"{listed([each.name for each in odd])} saw {figure} service time of {'' if one else 'up to '}"
        f"{format_ms(odd[0].value_ms)}{which}, against {format_ms(usual.value_ms)} from {usual.name}, so the"
        f" figures mix unlike paths; check {'its' if one else 'their'} route to the server, or read each host apart.",
    )


def odd_hosts(run: Examination) -> OddHosts | None:
    """Against the middle host, or of two the faster. A saturated host reads late, which is said elsewhere."""
    parts = [
        part for part in run.hosts if part.count(Outcome.OK) and not (part.host.failure or fully_busy(part))
    ]
    if len(parts) < 2 or not (kind := _best_shared(parts)):
        return None
    parts = [part.where(lambda group: (group.span, group.request, group.outcome) == kind) for part in parts]
    for percent, factor in _FACTORS.items():
        readings = sorted(_reading(part, percent) for part in parts)
        usual = readings[(len(readings) - 1) // 2]
        odd = [each for each in reversed(readings) if _is_slower(each, usual, factor)]
        if odd := odd or [each for each in readings if _is_slower(usual, each, factor)][:1]:
            return OddHosts(odd, usual, percent, kind[1])
    return None


def _best_shared(parts: Sequence[HostSelection]) -> tuple[int, int, Outcome] | None:
    """The stage and request of which every host has most replies. Hosts may have sent unlike mixes."""
    shared: Counter[tuple[int, int, Outcome]] | None = None
    for part in parts:
        counts = Counter[tuple[int, int, Outcome]]()
        for tally in part.tallies:
            if (group := tally.group).outcome == Outcome.OK:
                counts[group.span, group.request, group.outcome] += tally.count
        shared = counts if shared is None else shared & counts
    return next(
        (kind for kind, count in (shared or Counter()).most_common(1) if count >= _LEAST_REPLIES), None
    )


def _reading(part: HostSelection, percent: float) -> _Reading:
    service = part.histogram("service")
    spread = _SIGMAS * math.sqrt(percent * (100 - percent) / service.count)
    value_ms, least_ms, most_ms = (
        service.percentiles([percent, percent - spread, min(percent + spread, 100)]) / 1e6
    )
    return _Reading(value_ms, least_ms, most_ms, Patterns(part).noise_ms, part.host.name)


def _is_slower(slow: _Reading, fast: _Reading, factor: float) -> bool:
    return slow.least_ms >= max(factor * fast.most_ms, fast.most_ms + slow.noise_ms)

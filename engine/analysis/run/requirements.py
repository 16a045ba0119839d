"""Checks a run against requirements such as `p99<50ms` and `buy/create:errors<1%`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...model.errors import InputError
from ...model.run.records import Outcome
from ...model.run.run import RunInfo
from ...model.scenario.syntax.requirement import NamedPart, Requirement, parse_requirement, part_of
from ...model.units import format_ms, format_rate, format_share
from .figures import (
    Counts,
    Distribution,
    Rates,
    counts_of,
    distribution_of,
    main_figures,
    response_percentile,
    time_taken_s,
)
from .journeys import journeys_in
from .selection import Selected, select
from .streams import stream_latency

Measured = tuple[float | None, bool]  # the figure, and whether it is only a bound


class RequirementResult(Struct, frozen=True, omit_defaults=True):
    """`value` is in the unit of `Requirement.limit`. Requests with no reply can make it only a `bound`."""

    expression: str
    value: float | None
    met: bool
    bound: Literal["lower", "upper"] | None = None  # lower of a latency, upper of errors


def check_names(require: Sequence[str], info: RunInfo) -> None:
    """Raises InputError for a requirement that names what this run does not have."""
    for requirement in map(parse_requirement, require):
        if requirement.part:
            _part_in(requirement, info)


def check_requirement(
    expression: str, selected: Selected, response: Distribution, counts: Counts, rates: Rates
) -> RequirementResult:
    """One that names a part takes only the time from `selected`. The figures given are those of `selected`."""
    requirement = parse_requirement(expression)
    value, bounded = None, False
    if not requirement.part:
        value, bounded = _value(requirement, selected, response, counts, rates)
    else:
        with suppress(InputError):  # a run's own requirements must never keep it from opening
            value, bounded = _of_part(requirement, _part_in(requirement, selected.run.info), selected)
    # An unknown figure meets nothing, and a bound cannot meet an upper limit.
    met = value is not None and requirement.holds(value) and not (bounded and "<" in requirement.operator)
    bound = "lower" if requirement.is_latency else "upper"
    return RequirementResult(requirement.expression, value, met, bound if bounded else None)


def describe_measured(result: RequirementResult) -> str:
    """The figure that a requirement was checked against, with its unit."""
    wanted, value = parse_requirement(result.expression), result.value
    if value is None:
        return "unknown"
    if wanted.metric == "errors":
        text = format_share(value / 100) if wanted.in_percent else f"{value:,.0f} failed"
    else:
        text = format_ms(value) if wanted.is_latency else format_rate(value)
    return {"lower": f"≥ {text}", "upper": f"up to {text}", None: text}[result.bound]


def _part_in(requirement: Requirement, info: RunInfo) -> NamedPart:
    return part_of(requirement, info.request_names, [journey.name for journey in info.journeys])


def _of_part(requirement: Requirement, part: NamedPart, selected: Selected) -> Measured:
    if not part.is_journey:
        selection = replace(selected.selection, request=part.number, outcome=None, label=None)
        own = select(selected.run, selection, ("response",))
        counts, rates, response = main_figures(own)
        return _value(requirement, own, response, counts, rates)
    own = journeys_in(selected)[part.number][2]
    taken_s = selected.duration_s and max(selected.duration_s, time_taken_s(selected.while_arriving()))
    rates = Rates(completed=round(own.count(Outcome.OK) / taken_s, 3) if taken_s else None)
    return _value(requirement, own, distribution_of(own), counts_of(own), rates)


def _value(
    requirement: Requirement, selected: Selected, response: Distribution, counts: Counts, rates: Rates
) -> Measured:
    metric, reported = requirement.metric, selected.run.info.reported
    if requirement.times != "response":
        times = stream_latency(selected, requirement.times)
        if metric.startswith("p"):
            return times.percentile(float(metric[1:]))
        response = times.distribution
    if metric == "throughput":
        return rates.completed, False
    if metric == "errors":
        return _errors(requirement, counts)
    if not metric.startswith("p"):
        return response.figure(metric), metric in response.at_least
    if reported:
        return dict(reported.percentiles_ms).get(float(metric[1:])), False
    return response_percentile(selected, float(metric[1:]))


def _errors(requirement: Requirement, counts: Counts) -> Measured:
    """Unfinished requests may all have failed, and are counted so where that would break an upper limit."""
    if counts.failed is None or counts.ok is None or counts.error_share is None:
        return None, False
    most = counts.failed + (counts.unfinished or 0)
    known, worst = counts.failed, most
    if requirement.in_percent:
        known, worst = (round(100 * share, 9) for share in (counts.error_share, most / (most + counts.ok)))
    return (worst, True) if requirement.holds(known) and not requirement.holds(worst) else (known, False)

"""Checks a run against requirements such as `p99<50ms`."""

from msgspec import Struct

from ...model.scenario.requirement import Requirement, parse_requirement
from .figures import Counts, Distribution, Rates, response_percentile
from .selection import Selected


class RequirementResult(Struct, frozen=True):
    """`value` is in the unit of `Requirement.limit`."""

    expression: str
    value: float | None
    met: bool


def check_requirement(
    expression: str, selected: Selected, response: Distribution, counts: Counts, rates: Rates
) -> RequirementResult:
    requirement = parse_requirement(expression)
    value, at_least = _value(requirement, selected, response, counts, rates)
    # An unknown figure meets nothing, and a lower bound cannot meet an upper limit.
    met = value is not None and requirement.holds(value) and not (at_least and "<" in requirement.operator)
    return RequirementResult(requirement.expression, value, met)


def _value(
    requirement: Requirement, selected: Selected, response: Distribution, counts: Counts, rates: Rates
) -> tuple[float | None, bool]:
    metric, reported = requirement.metric, selected.run.info.reported
    if metric == "throughput":
        return rates.completed, False
    if metric == "errors":
        return _errors(requirement, counts), False
    if not metric.startswith("p"):
        return response.figure(metric), metric in response.at_least
    if reported:
        return dict(reported.percentiles_ms).get(float(metric[1:])), False
    return response_percentile(selected, float(metric[1:]))


def _errors(requirement: Requirement, counts: Counts) -> float | None:
    """Unfinished requests may all have failed, and are counted so where that would break an upper limit."""
    if counts.failed is None or counts.ok is None or counts.error_share is None:
        return None
    most = counts.failed + (counts.unfinished or 0)
    known, worst = counts.failed, most
    if requirement.in_percent:
        known, worst = (round(100 * share, 9) for share in (counts.error_share, most / (most + counts.ok)))
    return worst if requirement.holds(known) and not requirement.holds(worst) else known

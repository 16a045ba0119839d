"""Where a capacity lies, given how each probe of the search ended."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ..scenario.scenario import Stage
from ..scenario.span import describe_stage
from ..units import NO_DATA
from .run import ProbeEnd, RunInfo

By = Literal["rate", "concurrency"]
Outcomes = Sequence[tuple[int, bool]]  # each probe's load and whether it was met, in order


class CapacityRange(Struct, frozen=True, kw_only=True):
    """The answer lies from `capacity`, which is None if no load met the requirements, to `fails_at`."""

    by: By
    capacity: int | None
    at_least: bool
    fails_at: int | None


def has_result(probe: RunInfo) -> bool:
    """One that failed tells of the capacity only if the server died, and not a worker or a host."""
    if probe.status != "failed":
        return probe.status == "complete"
    # Probes of 1.0.0 do not note their end.
    return bool((probe.batch and probe.batch.probe_end) or re.match(r"The (\S+ )?server ", probe.failure))


def failed_loads(outcomes: Outcomes) -> set[int]:
    """Those that failed twice, or when last tried. One failure that a repeat did not bear out is forgiven."""
    failures = Counter(load for load, met in outcomes if not met)
    return {load for load, met in dict(outcomes).items() if not met or failures[load] >= 2}


def bracket(outcomes: Outcomes) -> tuple[int | None, int | None]:
    """The highest load that was met below every failure, and the lowest that failed."""
    high = min(failed_loads(outcomes), default=None)
    return max((load for load, _ in outcomes if high is None or load < high), default=None), high


def is_settled(outcomes: Outcomes) -> bool:
    low, high = bracket(outcomes)
    return outcomes.count((low or 0, True)) >= 2 or high == 1


def range_of(ends: Sequence[tuple[int, ProbeEnd]], by: By) -> CapacityRange:
    """Takes each probe's load and end, in order. A load bounds the server only if the server failed at it."""
    outcomes = [(load, end == "met") for load, end in ends]
    low, high = bracket(outcomes)
    is_bounded = (high, "missed") in ends and is_settled(outcomes)
    return CapacityRange(by=by, capacity=low, at_least=low is not None and not is_bounded, fails_at=high)


def describe_level(by: By, load: int) -> str:
    return describe_stage(Stage(concurrency=load)) if by == "concurrency" else f"{load:,}/s"


def describe_range(result: CapacityRange) -> str:
    """`2,500 to 2,600/s`, `at least 40 users`, `under 1/s`."""
    low, high = result.capacity, result.fails_at
    if low is None:
        return NO_DATA if high is None else f"under {describe_level(result.by, high)}"
    if result.at_least or high is None:
        return f"at least {describe_level(result.by, low)}"
    return f"{low:,} to {describe_level(result.by, high)}"

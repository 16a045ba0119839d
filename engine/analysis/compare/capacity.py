"""What the probes of a capacity search say. Encoded as JSON, a `Capacity` is what `capacity` prints."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...model.run.capacity_range import (
    By,
    CapacityRange,
    bracket,
    describe_level,
    describe_range,
    failed_loads,
    has_result,
    is_settled,
    range_of,
)
from ...model.run.finding import LimitedBy
from ...model.run.records import TICK_S
from ...model.run.run import ProbeEnd, Run
from ...model.units import format_rate, format_seconds
from ..run.selection import select
from ..run.step_growth import medians_by_request
from ..summary import Summary, summarize
from .ranking import SHARED_CORES, lacked_cores

_QUEUE_GROWTH = 0.03  # seconds of waiting gained per second: the share by which load exceeds capacity
_OUR_LIMITS: dict[LimitedBy | None, str] = {
    "engine": "our engine gave out first; add workers",
    "machine": "this machine ran out of descriptors or ports first",
    "connections": "our connection cap was reached first; raise it",
}


class Probe(NamedTuple):
    """One run of the search. `reason` says why it was not met."""

    load: int
    met: bool
    reason: str
    summary: Summary
    run: Run

    @property
    def end(self) -> ProbeEnd:
        return "met" if self.met else "our_limit" if self.summary.limited_by in _OUR_LIMITS else "missed"


class Capacity(CapacityRange, frozen=True, kw_only=True):
    limited_by: LimitedBy | None
    confirmed: bool
    conclusion: str
    runs: tuple[Summary, ...]


def probes_of(runs: Sequence[Run]) -> list[Probe]:
    """The probes of a past search, from its saved runs."""
    ended = [run for run in runs if has_result(run.info)]
    return [probe_of(run) for run in sorted(ended, key=lambda run: run.info.started or datetime.now(UTC))]


def capacity_of(probes: Sequence[Probe], by: By) -> Capacity:
    outcomes = [(probe.load, probe.met) for probe in probes]
    low, high = bracket(outcomes)
    failures = [probe for probe in probes if probe.load == high and not probe.met]
    # If the server failed even once with nothing of ours in the way, the limit is the server's.
    failure = min(reversed(failures), key=lambda probe: probe.summary.limited_by in _OUR_LIMITS, default=None)
    limited_by = (failure.summary.limited_by or "server") if failure else None
    settled = is_settled(outcomes)
    result = Capacity(
        by=by,
        capacity=low,
        at_least=range_of([(probe.load, probe.end) for probe in probes], by).at_least,
        fails_at=high,
        limited_by=limited_by,
        confirmed=settled and low is not None,
        conclusion="",
        runs=tuple(probe.summary for probe in probes),
    )
    if low is None:
        sentences = ["No load that was tried met the requirements."]
    else:
        sentences = [f"Capacity is {describe_range(result)} with {' and '.join(requirements_of(result))}."]
        sentences += _about_journeys(next(probe for probe in probes if probe.load == low), by)
    if failure:
        sentences.append(
            f"At {describe_level(by, failure.load)}, {_OUR_LIMITS.get(limited_by, failure.reason)}."
        )
        if limited_by == "server" and lacked_cores(failure.summary):
            sentences.append(SHARED_CORES)
    elif settled:
        sentences.append("That is the highest load allowed in this search.")
    failed = failed_loads(outcomes)
    if forgiven := sorted({load for load, met in outcomes if not met and load not in failed}):
        levels = ", ".join(describe_level(by, load) for load in forgiven)
        sentences.append(f"A failure at {levels} did not happen again, and does not count.")
    if not settled:
        sentences.append("The search did not finish.")
    return replace(result, conclusion=" ".join(sentences))


def requirements_of(result: Capacity) -> list[str]:
    return [each.expression for each in result.runs[0].requirements] if result.runs else []


def probe_of(run: Run) -> Probe:
    load = int(run.info.batch.value or 0) if run.info.batch else 0
    summary = summarize(run)
    unmet = [result.expression for result in summary.requirements if not result.met]
    if run.info.failure:
        reason = f"the server died: {run.info.failure.rstrip('.')}"
    elif unmet:
        reason = f"{' and '.join(unmet)} failed"
    elif not summary.requests.ok:
        reason = "no request succeeded"
    elif summary.loop == "open" and _queue_grows(run):
        reason = "the queue kept growing"
    else:
        reason = ""
    return Probe(load, not reason, reason, summary, run)


def _queue_grows(run: Run) -> bool:
    """A short probe just above capacity meets a loose limit, but a longer one would not."""
    info = run.info
    medians_ms = run.data.series("ticks")["p50_ms"][
        round(info.warmup_s / TICK_S) : round((info.end_s or 0) / TICK_S)
    ]
    thirds = [third[~np.isnan(third)] for third in np.array_split(medians_ms, 3)]
    if min(map(len, thirds)) < 3:
        return False
    courses = [[float(np.median(third)) for third in thirds]]
    if info.journeys:
        courses = [each for each in medians_by_request(select(run, metrics=()), 3).values() if len(each) == 3]
    step_ms = _QUEUE_GROWTH * len(medians_ms) / 3 * TICK_S * 1000
    return any(
        last - first > 2 * step_ms and first < middle < last and last > 1.5 * first
        for first, middle, last in courses
    )


def _about_journeys(probe: Probe, by: By) -> list[str]:
    """What the load of the probe that is the answer came to."""
    info, sentences = probe.run.info, []
    if not info.journeys or not info.scenario:
        return sentences
    if by == "rate":
        sentences.append(
            f"The rate counts arrivals; with later steps it was {format_rate(probe.summary.rate.sent)}."
        )
    thinking_s = max(
        (
            sum(sum(step.think_s) / 2 for step in each.steps[1:])
            for each in info.scenario.journeys
            if each.weight
        ),
        default=0.0,
    )
    if by == "rate" and thinking_s > info.warmup_s + (probe.summary.duration_s or 0) / 2:
        sentences.append(
            f"A journey thinks for {format_seconds(thinking_s)}, so for most of each probe its last steps had not"
            " begun, and the capacity may be lower; add a warm-up of that length."
        )
    return sentences

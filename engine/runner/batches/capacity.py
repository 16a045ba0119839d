"""The highest load that meets the requirements: bracket, bisect, confirm."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...analysis.compare.ranking import SHARED_CORES, lacked_cores
from ...analysis.summary import Summary, summarize
from ...model import limits
from ...model.errors import InputError, RunError
from ...model.run.finding import LimitedBy
from ...model.run.records import TICK_S
from ...model.run.run import Batch, Run, new_id
from ...model.scenario.requirement import parse_requirement
from ...model.scenario.scenario import DEFAULT_DURATION_S, DEFAULT_RATE_PER_S, Load, Scenario, Stage
from ...model.scenario.span import describe_stage
from ...model.scenario.validation import validate
from ...model.scenario.variants import apply_variant, variants_of
from ...store.library import Library
from ..session.session import default_name
from .batch import BatchProgress, BatchRunner
from .servers import check_server

By = Literal["rate", "concurrency"]

RESOLUTION = 0.05
MAX_PROBES = 40
_QUEUE_GROWTH = 0.03  # seconds of waiting gained per second: the share by which load exceeds capacity
_LONGEST_RECOVERY_S = 30.0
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


class Capacity(Struct, frozen=True, kw_only=True):
    """Encoded as JSON, this is what `capacity` prints. `capacity` is None if no load met the requirements."""

    by: By
    capacity: int | None
    at_least: bool
    fails_at: int | None
    limited_by: LimitedBy | None
    confirmed: bool
    conclusion: str
    runs: tuple[Summary, ...]


def bracket(outcomes: Sequence[tuple[int, bool]]) -> tuple[int | None, int | None]:
    """The highest load that was met below every failure, and the lowest that failed."""
    high = min((load for load, met in outcomes if not met), default=None)
    return max((load for load, met in outcomes if met and (high is None or load < high)), default=None), high


def next_load(outcomes: Sequence[tuple[int, bool]], start: int, most: int) -> int | None:
    """None once the answer has been met twice. A failed confirmation reopens the search below it."""
    low, high = bracket(outcomes)
    if low is None:
        return min(start, most) if high is None else (high // 2 or None)
    if high is None and low < most:
        return min(2 * low, most)
    if high is not None and high - low > max(1, low * RESOLUTION):
        return (low + high) // 2
    return low if outcomes.count((low, True)) < 2 else None


def describe_level(by: By, load: int) -> str:
    return describe_stage(Stage(concurrency=load)) if by == "concurrency" else f"{load:,}/s"


def probes_of(runs: Sequence[Run]) -> list[Probe]:
    """The probes of a past search, from its saved runs."""
    ended = [run for run in runs if run.info.status in ("complete", "failed")]
    return [_judge(run) for run in sorted(ended, key=lambda run: run.info.started or datetime.now(UTC))]


def capacity_of(probes: Sequence[Probe], by: By) -> Capacity:
    outcomes = [(probe.load, probe.met) for probe in probes]
    low, high = bracket(outcomes)
    failure = next((probe for probe in probes if probe.load == high and not probe.met), None)
    limited_by = (failure.summary.limited_by or "server") if failure else None
    settled = outcomes.count((low or 0, True)) >= 2 or high == 1
    at_least = low is not None and (high is None or limited_by in _OUR_LIMITS or not settled)
    if low is None:
        conclusion = "No load that was tried met the requirements."
    else:
        required = " and ".join(result.expression for result in probes[0].summary.requirements)
        amount = f"{'at least ' if at_least else ''}{describe_level(by, low)}"
        conclusion = f"Capacity is {amount} with {required}."
    if failure:
        cause = _OUR_LIMITS.get(limited_by, failure.reason)
        conclusion += f" At {describe_level(by, failure.load)}, {cause}."
        if limited_by == "server" and lacked_cores(failure.summary):
            conclusion += f" {SHARED_CORES}"
    elif settled:
        conclusion += " That is the highest load allowed in this search."
    return Capacity(
        by=by,
        capacity=low,
        at_least=at_least,
        fails_at=high,
        limited_by=limited_by,
        confirmed=settled and low is not None,
        conclusion=conclusion + ("" if settled else " The search did not finish."),
        runs=tuple(probe.summary for probe in probes),
    )


class CapacitySearch(BatchRunner):
    """Starts from the scenario's rate or users and holds each probe for its duration. `probes` grows as it goes."""

    def __init__(
        self,
        scenario: Scenario,
        *,
        by: By | None = None,
        most: int | None = None,
        library: Library | None = None,
        secrets: Mapping[str, str] | None = None,
        allow_commands: bool = False,
    ) -> None:
        super().__init__(validate(scenario), library=library, secrets=secrets, allow_commands=allow_commands)
        _check(scenario)
        load = scenario.load
        self.by: By = by or ("concurrency" if load.loop == "closed" else "rate")
        self.probes: list[Probe] = []
        users = scenario.connection.connections or limits.CONNECTIONS
        ceiling = limits.RATE_PER_S if self.by == "rate" else users
        if most is not None and not 1 <= most <= ceiling:
            raise InputError(f"use 1 to {ceiling:,}", "max")
        self._most = most or ceiling
        self._start = (
            math.ceil(load.rate_per_s or DEFAULT_RATE_PER_S) if self.by == "rate" else load.concurrency or 1
        )
        self._batch = Batch(
            id=new_id(),
            name=default_name(scenario),
            kind="capacity",
            varied="rate" if self.by == "rate" else "users",
        )

    def execute(self) -> Capacity:
        try:
            while len(self.probes) < MAX_PROBES and (load := self._next()):
                if self.probes:
                    self._stop.wait(self._recovery_s(self.probes[-1]))
                earlier = [probe.load for probe in self.probes]
                position = earlier.index(load) if load in earlier else len(earlier)
                batch = replace(
                    self._batch, value=float(load), position=position, trial=earlier.count(load) + 1
                )
                run = self._run(self._at(load), describe_level(self.by, load), batch)
                if run is None or run.info.status == "stopped":
                    break
                if run.info.status == "failed" and not self._server.death():
                    raise RunError(run.info.failure)
                self.probes.append(_judge(run))
        finally:
            self._server.stop()
        return self.result()

    def progress(self) -> BatchProgress:
        """The fraction is of the current probe, as the number of probes is not known ahead."""
        low, high = bracket(self._outcomes())
        load, session = self._next(), self.session
        if load is None:
            return BatchProgress("Done", 1.0)
        doing = "confirming" if load == low else "trying"
        known = f", between {low:,} and {high:,}" if low and high else ""
        text = f"Probe {len(self.probes) + 1}: {doing} {describe_level(self.by, load)}{known}"
        return BatchProgress(text, session.progress().fraction if session else 0.0)

    def result(self) -> Capacity:
        """What is known so far."""
        return capacity_of(list(self.probes), self.by)

    def _outcomes(self) -> list[tuple[int, bool]]:
        return [(probe.load, probe.met) for probe in self.probes]

    def _next(self) -> int | None:
        return next_load(self._outcomes(), self._start, self._most)

    def _at(self, level: int) -> Scenario:
        given = self.scenario.load
        load = Load(
            duration_s=given.duration_s or DEFAULT_DURATION_S, warmup_s=given.warmup_s, seed=given.seed
        )
        if self.by == "rate":
            load = replace(load, rate_per_s=float(level), arrival=given.arrival)
        else:
            load = replace(load, concurrency=level)
        return replace(apply_variant(self.scenario, None), name=self._batch.name, load=load)

    def _recovery_s(self, last: Probe) -> float:
        """A server may still be working on the requests that we gave up on."""
        abandoned_s = self.scenario.connection.timeout_s if last.summary.requests.timeout else 0.0
        return self.scenario.experiment.cooldown_s + min(abandoned_s, _LONGEST_RECOVERY_S)


def _check(scenario: Scenario) -> None:
    if not scenario.require:
        raise InputError("say what must hold, like p95<1s or errors<1%", "require")
    for requirement in map(parse_requirement, scenario.require):
        if ">" in requirement.operator:
            raise InputError(
                f"a search needs upper limits like p95<1s, not {requirement.expression}", "require"
            )
    if variants_of(scenario) or scenario.experiment.repeat > 1:
        raise InputError(
            "a capacity search has no variants or repeats; it chooses its own runs", "experiment"
        )
    if scenario.load.duration_s == math.inf:
        raise InputError("each probe must end by itself", "load.duration")
    check_server(scenario)


def _judge(run: Run) -> Probe:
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
    first, middle, last = (float(np.median(third)) for third in thirds)
    step_ms = _QUEUE_GROWTH * len(medians_ms) / 3 * TICK_S * 1000
    return last - first > 2 * step_ms and first < middle < last and last > 1.5 * first

"""One scenario's runs over time, from the library's headline figures, with the machine's canaries beside."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from ...host.canaries import CANARIES
from ...model.run.finding import Finding, worst_first
from ...model.run.run import MOSTLY_FAILED, RunInfo, Status, describe_commit
from ...stats.change_points import MIN_SEGMENT, find_change_points, suspect_step
from ...store.library import Entry
from .differences import canary_of, differences_between, moved_canaries
from .repeats import same_work
from .trial_groups import format_figure
from .trial_report import Explanation, explain_noise
from .verdicts import describe_change, judge

Tracked = Literal["p50", "p99", "throughput"]
TRACKED: tuple[Tracked, ...] = ("p50", "p99", "throughput")

_LEAST_STEP: dict[Tracked, float] = {"p50": 0.05, "p99": 0.2, "throughput": 0.05}
_NEIGHBOURS = 5  # runs on each side that stand for a level


class HistoryRun(Struct, frozen=True):
    """Latencies in ms, throughput per second."""

    id: str
    name: str
    variant: str | None
    file: str
    started: datetime | None
    status: Status
    p50: float | None
    p99: float | None
    throughput: float | None
    error_share: float | None
    canaries: dict[str, float]
    commit: str | None = None
    branch: str | None = None
    note: str = ""

    @property
    def mostly_failed(self) -> bool:
        return (self.error_share or 0) >= MOSTLY_FAILED

    @property
    def is_evidence(self) -> bool:
        """A run that was cut short or mostly failed is shown, but counts for nothing."""
        return self.status == "complete" and not self.mostly_failed


class Change(Struct, frozen=True):
    """`index` is the first run at the new level. `machine` says what changed with it, if anything did."""

    metric: Tracked
    index: int
    before: float
    after: float
    verdict: Literal["better", "worse"]
    machine: str | None


class History(Struct, frozen=True):
    name: str
    runs: tuple[HistoryRun, ...]  # oldest first
    changes: tuple[Change, ...]
    anova: tuple[Explanation, ...]
    findings: tuple[Finding, ...]

    @property
    def has_commits(self) -> bool:
        return any(run.commit for run in self.runs)


def history_of(info: RunInfo, entries: Sequence[Entry]) -> History:
    """The finished runs with this run's requests and load. `entries` are the library's, newest first."""
    chosen = [
        entry
        for entry in reversed(entries)
        if entry.info.status != "running" and (entry.info.id == info.id or _belongs(info, entry.info))
    ]
    infos, runs = [entry.info for entry in chosen], tuple(map(_point, chosen))
    changes: list[Change] = []
    findings: list[Finding] = []
    for metric in TRACKED:
        values = [getattr(run, metric) or math.nan if run.is_evidence else math.nan for run in runs]
        steps = list(_changes(metric, values, infos))
        changes += steps
        findings += [_step_finding(step, runs) for step in steps]
        creep = _creep(metric, values, steps, infos)
        findings += creep if creep or steps else _unproven(metric, values, runs)
    if failed := [f"{n} (id {run.id[:8]})" for n, run in enumerate(runs, 1) if run.mostly_failed]:
        listed = ", ".join(failed[-5:]) + f" and {len(failed) - 5} earlier" * (len(failed) > 5)
        message = f"Most requests failed in run{'s' * (len(failed) > 1)} {listed}. Such a run says nothing of speed, and is left out."
        findings.append(Finding("failed_trials", "warning", message))
    counted = [(info, run.p50) for info, run in zip(infos, runs, strict=True) if run.is_evidence]
    if len(counted) < 2 * MIN_SEGMENT:
        message = f"Not enough data to find changes: that takes {2 * MIN_SEGMENT} good runs and this has {len(counted)}."
        findings.append(Finding("few_samples", "info", message))
    anova = tuple(explain_noise("p50", counted))
    changes.sort(key=lambda change: change.index)
    return History(info.name, runs, tuple(changes), anova, worst_first(findings))


def _belongs(info: RunInfo, other: RunInfo) -> bool:
    """An imported run has no scenario, so its name and tool stand for one."""
    return same_work(info, other) if info.scenario else (info.name, info.source) == (other.name, other.source)


def _point(entry: Entry) -> HistoryRun:
    info, headline = entry.info, entry.info.headline
    return HistoryRun(
        info.id,
        info.name,
        info.variant,
        str(entry.path),
        info.started and info.started.replace(microsecond=0),
        info.status,
        headline.p50_ms,
        headline.p99_ms,
        headline.completed_per_s,
        headline.error_share,
        {key: value for key in CANARIES if (value := canary_of(info, key))},
        info.commit or None,
        info.branch or None,
        info.note,
    )


def _changes(metric: Tracked, values: list[float], infos: list[RunInfo]) -> Iterator[Change]:
    for step in find_change_points(values, _LEAST_STEP[metric]):
        worse = (step.after > step.before) != (metric == "throughput")
        before, after = (
            infos[max(step.index - _NEIGHBOURS, 0) : step.index],
            infos[step.index :][:_NEIGHBOURS],
        )
        verdict = "worse" if worse else "better"
        yield Change(
            metric,
            step.index,
            step.before,
            step.after,
            verdict,
            _machine_change(before, after, metric, step.after / step.before),
        )


def _machine_change(before: list[RunInfo], after: list[RunInfo], metric: Tracked, ratio: float) -> str | None:
    for difference in differences_between(before[-1], after[0]):
        if difference.area == "machine":
            return f"{difference.key} went from {difference.baseline} to {difference.candidate}"
    along = [c for c in moved_canaries(before, after) if c.could_explain(metric, ratio)]
    return along[0].phrase if along else None


def _step_finding(change: Change, runs: Sequence[HistoryRun]) -> Finding:
    run = runs[change.index]
    earlier = next(each for each in reversed(runs[: change.index]) if each.is_evidence)
    step = (
        f"{change.metric} got {change.verdict} at run {change.index + 1} (id {run.id[:8]}), from "
        f"{_levels(change.metric, change.before, change.after)}"
    )
    if earlier.commit and run.commit and earlier.commit != run.commit:
        step += (
            f", as the commit went from {describe_commit(earlier.commit)} to {describe_commit(run.commit)}"
        )
    if change.machine:
        message = f"{step}, and {change.machine}, so the cause may be the machine."
        return Finding("environment_changed", "warning", message)
    advice = "no canary accounts for it, so look at the server" if run.canaries else "see what changed then"
    return Finding("change_point", "warning" if change.verdict == "worse" else "info", f"{step}; {advice}.")


def _unproven(metric: Tracked, values: list[float], runs: Sequence[HistoryRun]) -> list[Finding]:
    """Finding no step is no proof that there is none."""
    if not (step := suspect_step(values, 2 * _LEAST_STEP[metric])):
        return []
    message = (
        f"{metric} may have changed at run {step.index + 1} (id {runs[step.index].id[:8]}), from "
        f"{_levels(metric, step.before, step.after)}, but runs that vary this much are too few to tell; add more."
    )
    return [Finding("few_samples", "info", message)]


def _creep(metric: Tracked, values: list[float], steps: list[Change], infos: list[RunInfo]) -> list[Finding]:
    """The first runs against the last, when no one step accounts for the loss."""
    known = [index for index, value in enumerate(values) if value > 0]
    size = min(_NEIGHBOURS, len(known) // 3)
    if size < MIN_SEGMENT:
        return []
    first, last = known[:size], known[-size:]
    change = judge(metric, [values[i] for i in first], [values[i] for i in last])
    if change.verdict != "worse" or not (change.baseline and change.candidate and change.ratio):
        return []
    largest = max((abs(math.log(step.after / step.before)) for step in steps), default=0.0)
    if abs(math.log(change.ratio)) < max(1.3 * largest, math.log1p(2 * _LEAST_STEP[metric])):
        return []
    machine = _machine_change([infos[i] for i in first], [infos[i] for i in last], metric, change.ratio)
    advice = f"{machine}, so check the machine" if machine else "compare with the oldest run, not the last"
    return [
        Finding(
            "creep",
            "warning",
            f"Small regressions add up: over {len(known)} runs {metric} went from "
            f"{_levels(metric, change.baseline, change.candidate)}; {advice}.",
        )
    ]


def _levels(metric: Tracked, before: float, after: float) -> str:
    return f"{format_figure(metric, before)} to {format_figure(metric, after)} ({describe_change(metric, after / before)})"

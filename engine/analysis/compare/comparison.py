"""Two sets of trials, compared. Encoded as JSON, a `Comparison` is the public comparison format."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from ...model.errors import InputError
from ...model.figure_names import Figure
from ...model.run.finding import Finding, worst_first
from ...model.run.run import Run
from ...stats.distances import ks_distance
from ...stats.histogram import Histogram
from ...stats.modes import MIN_SAMPLES
from ...stats.trials import DEFAULT_MARGIN, MIN_TRIALS, trials_needed
from ..run.patterns import TURN_MS
from ..run.selection import WHOLE, Selection
from . import caveats
from .by_request import RequestChange, changes_by_request, describe_requests
from .differences import (
    CanaryChange,
    Conditions,
    Difference,
    conditions_of,
    differences_between,
    moved_canaries,
)
from .server_cpu import server_cpu_change
from .trial_groups import TrialSet, figures_of, trial_set
from .trial_report import TrialReport, report_trials
from .verdicts import (
    SERVER_CPU,
    Basis,
    MetricChange,
    at_face_value,
    basis_of,
    describe_change,
    judge,
    judge_sets,
    trusted,
)

_SHAPES_DIFFER = 0.09  # reruns of one server stay below this, once scaled by their medians
_CLOSE_SHAPES_DIFFER = 0.3  # among latencies of microseconds, jitter alone reshapes a narrow peak
_KS_99 = 1.63
_SUGGESTED_TRIALS = 5


class Shape(Struct, frozen=True):
    """The KS distance is largest at `at_ms`, where the two CDFs read `shares`."""

    ks: float | None = None
    ks_scaled: float | None = None
    differs: bool | None = None
    at_ms: float | None = None
    shares: tuple[float, float] | None = None


class Comparison(Struct, frozen=True, kw_only=True):
    baseline: str
    candidate: str
    trials: tuple[int, int]
    metrics: dict[Figure, MetricChange]
    shape: Shape
    findings: tuple[Finding, ...]
    conclusion: str
    margin: float
    basis: Basis  # where the intervals come from
    more_trials: int | None  # to add on each side, if that is likely to settle the result
    differences: tuple[Difference, ...]
    canaries: tuple[CanaryChange, ...]  # those that moved
    noise: tuple[TrialReport, TrialReport]
    by_request: tuple[RequestChange, ...]
    conditions: tuple[Conditions, Conditions]
    failed_trials: tuple[int, int] = (0, 0)  # in which most requests failed; they count for nothing
    server_cpu_ms: MetricChange | None = None  # for each request

    @property
    def changes(self) -> dict[str, MetricChange]:
        """The rows of a table: the metrics, and the server's CPU time."""
        cpu = [(SERVER_CPU, self.server_cpu_ms)] if self.server_cpu_ms else []
        return dict([*self.metrics.items(), *cpu])


def compare(
    baseline: Run | Sequence[Run],
    candidate: Run | Sequence[Run],
    *,
    margin: float = DEFAULT_MARGIN,
    selection: Selection = WHOLE,
    repeats: Sequence[Run] = (),
) -> Comparison:
    """Each side is a run or a set of trials. `repeats` gives the noise when a side has fewer than three."""
    before, after = (
        trial_set([side] if isinstance(side, Run) else side, selection) for side in (baseline, candidate)
    )
    return compare_sets(
        before, after, margin=margin, repeats=trial_set(repeats, selection) if repeats else None
    )


def compare_sets(
    baseline: TrialSet,
    candidate: TrialSet,
    *,
    margin: float = DEFAULT_MARGIN,
    repeats: TrialSet | None = None,
    by_request: bool = True,
) -> Comparison:
    """Like `compare`, for sets that are read once and used again."""
    if not 0 <= margin < 1:
        raise InputError("must be at least 0% and below 100%", "margin")
    sides = baseline, candidate
    trials = len(baseline.trials), len(candidate.trials)
    repeats = next(
        (
            each
            for each in (*sides, repeats)
            if each and len(each.trials) >= MIN_TRIALS and not each.all_failed
        ),
        None,
    )
    basis = basis_of(*trials, len(repeats.trials) if repeats else 0)
    scarce = [side for side in sides if not _has_enough(side)]
    failed = [side for side in sides if side.all_failed]
    no_evidence = bool(scarce or failed)
    metrics: dict[Figure, MetricChange] = {
        name: trusted(name, judge_sets(name, *sides, margin, repeats), *sides) for name in figures_of(*sides)
    }
    requests = changes_by_request(*sides, margin, repeats) if by_request else ()
    shape = Shape() if no_evidence else _shape(baseline, candidate)
    more_trials = None if no_evidence else _more_trials(baseline, candidate, metrics, margin)
    differences = differences_between(baseline.trials[0].info, candidate.trials[0].info)
    canaries = moved_canaries(*([trial.info for trial in side.trials] for side in sides))
    noise = report_trials(baseline), report_trials(candidate)
    withheld = basis == "trials" and candidate.fails_more(baseline)  # which no further trials would change
    found = [
        *(caveats.not_enough_data(side) for side in scarce),
        *caveats.not_comparable(baseline, candidate),
        *caveats.one_side_profiled(baseline, candidate),
        *caveats.failures(baseline, candidate),
        *caveats.environment_changed(differences, canaries, metrics),
        *([] if no_evidence else caveats.stall_changes(baseline, candidate)),
        *noise[0].findings,
        *noise[1].findings,
        *([] if no_evidence or withheld else caveats.evidence(basis, metrics, more_trials)),
        *(
            []
            if no_evidence
            else caveats.pattern_changes(baseline, candidate, shape.differs and shape.ks_scaled)
        ),
        *caveats.throughput_is_rate(baseline, candidate),
    ]
    return Comparison(
        baseline=baseline.name,
        candidate=candidate.name,
        trials=trials,
        metrics=metrics,
        shape=shape,
        findings=worst_first(found),
        conclusion=_conclusion(baseline, candidate, metrics, margin, describe_requests(requests)),
        by_request=requests,
        conditions=(conditions_of(baseline), conditions_of(candidate)),
        margin=margin,
        basis=basis,
        more_trials=more_trials,
        differences=differences,
        canaries=canaries,
        noise=noise,
        failed_trials=(len(baseline.failed), len(candidate.failed)),
        server_cpu_ms=None if scarce else server_cpu_change(baseline, candidate, margin, repeats),
    )


def gate_failures(
    comparison: Comparison, baseline: TrialSet, candidate: TrialSet, gates: Sequence[Figure]
) -> Iterator[str]:
    """Why the candidate may not pass for no worse in these figures. What is not known does not pass."""
    if gates and candidate.failed:
        count = len(candidate.failed)
        yield f"most requests failed in {count} trial{'s' * (count != 1)} of {candidate.name}"
    if gates and baseline.all_failed:
        yield f"most requests failed in {baseline.name}, so there is nothing to hold {candidate.name} to"
    is_tiny = baseline.is_tiny or candidate.is_tiny
    for name in gates:
        change = comparison.metrics.get(name, MetricChange(None, None))
        if change.verdict == "worse":
            yield f"{name} is worse in {candidate.name}"
        elif change.candidate is None or change.baseline is None:
            yield f"{candidate.name if change.candidate is None else baseline.name} has no {name}"
        elif is_tiny and at_face_value(name, baseline, candidate, comparison.margin).verdict == "worse":
            # A closed loop gets few replies from a server that has become very slow.
            yield f"{name} looks worse in {candidate.name}, on too few requests for a verdict"


def _has_enough(side: TrialSet) -> bool:
    return not side.is_tiny and bool(side.values("p50") or side.values("mean"))


def _shape(baseline: TrialSet, candidate: TrialSet) -> Shape:
    first, second = baseline.histogram, candidate.histogram
    if min(first.count, second.count) < MIN_SAMPLES:
        return Shape()
    pair = (first.values_ns, first.counts), (second.values_ns, second.counts)
    gap, scaled = ks_distance(*pair), ks_distance(*pair, scaled=True)
    assert gap
    gap_ms, noise_ms = _shape_gap_ms(first, second), max(baseline.noise_ms, candidate.noise_ms)
    # On a busy machine the scheduler shapes everything within its reach.
    least = _SHAPES_DIFFER if gap_ms > noise_ms else _CLOSE_SHAPES_DIFFER if noise_ms < TURN_MS else 1.0
    by_chance = _KS_99 * math.sqrt(1 / first.count + 1 / second.count)
    return Shape(
        ks=round(gap.distance, 4),
        ks_scaled=round(scaled.distance, 4) if scaled else None,
        differs=scaled.distance > max(least, by_chance) if scaled else None,
        at_ms=gap.at / 1e6,
        shares=(gap.first_share, gap.second_share),
    )


def _shape_gap_ms(first: Histogram, second: Histogram) -> float:
    """How far apart the bodies of two distributions are, once scaled to one median; at most their width."""
    a, b = (np.maximum(histogram.percentiles((50, 5, 25, 75, 95)), 1) for histogram in (first, second))
    return float(min(np.abs(a / a[0] - b / b[0]).max() * max(a[0], b[0]), max(a[-1], b[-1]))) / 1e6


def _more_trials(
    baseline: TrialSet, candidate: TrialSet, metrics: dict[Figure, MetricChange], margin: float
) -> int | None:
    """For the first headline figure that is open and can be settled."""
    fewest = min(len(baseline.trials), len(candidate.trials))
    if fewest < MIN_TRIALS:
        return _SUGGESTED_TRIALS - fewest
    for name in caveats.HEADLINE:
        before, after = baseline.values(name), candidate.values(name)
        if metrics[name].verdict != "inconclusive" or min(len(before), len(after)) < MIN_TRIALS:
            continue
        if min(*before, *after) > 0 and judge(name, before, after, margin).verdict == "inconclusive":
            needed = trials_needed(before, after, margin)
            if needed:
                return max(needed - fewest, 1)
    return None


def _conclusion(
    before: TrialSet, after: TrialSet, metrics: dict[Figure, MetricChange], margin: float, of_requests: str
) -> str:
    overall = _overall(before, after, metrics, margin)
    return f"{of_requests} The mix as a whole: {overall}" if of_requests else overall


def _overall(before: TrialSet, after: TrialSet, metrics: dict[Figure, MetricChange], margin: float) -> str:
    baseline, candidate, parts = before.name, after.name, []
    for verdict in ("worse", "better"):
        changed = [
            f"{name} ({describe_change(name, m.ratio)})"
            for name, m in metrics.items()
            if m.verdict == verdict
        ]
        if changed:
            parts.append(f"{verdict} in {', '.join(changed)}")
    if parts:
        return f"Against {baseline}, {candidate} is {', and '.join(parts)}."
    if failed := [side.name for side in (before, after) if side.all_failed]:
        return f"Most requests failed in {' and '.join(failed)}, so there is no verdict on speed."
    if not (_has_enough(before) and _has_enough(after)):
        return f"Not enough data to compare {candidate} with {baseline}."
    if after.fails_more(before):
        return f"More requests failed in {candidate} than in {baseline}, so it cannot be called faster."
    same = [name for name, change in metrics.items() if change.verdict == "same"]
    if len(same) == len(metrics):
        return f"{candidate} is the same as {baseline}, to within {margin * 100:g}%."
    agreement = f"; they agree to within {margin * 100:g}% in {', '.join(same)}" if same else ""
    return f"No difference between {baseline} and {candidate} stands out from the noise{agreement}."

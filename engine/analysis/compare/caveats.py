"""What a reader of a comparison should know before trusting its verdicts."""

from collections.abc import Iterator, Mapping, Sequence

from ...model.figure_names import Figure
from ...model.run.finding import Finding
from ...model.scenario.span import describe_load
from ...model.units import format_ms, format_share
from ...stats.trials import MAX_TRIALS
from ..run.patterns import describe_modes, describe_steps, notable_modes
from ..run.stalls.effects import stalls_in
from ..run.stalls.search import can_show_stalls
from ..run.stalls.stall import StallFigures, describe_stalls
from ..run.stalls.stall import figures_of as stall_figures
from .differences import CanaryChange, Difference
from .floors import FLOORS
from .repeats import loads_of
from .trial_groups import TrialSet, figures_of
from .verdicts import Basis, MetricChange

HEADLINE: tuple[Figure, ...] = ("p50", "throughput", "p99")
_SHARE_MOVED = 0.05


def not_enough_data(side: TrialSet) -> Finding:
    message = f"Not enough data: {side.name} has too few successful requests for a verdict on latency."
    return Finding("few_samples", "warning", message)


def not_comparable(baseline: TrialSet, candidate: TrialSet) -> Iterator[Finding]:
    """The variants of one experiment or demo differ on purpose, and raise nothing."""
    for side in (baseline, candidate):
        if len({(trial.info.variant, trial.info.source, loads_of(trial.info)) for trial in side.trials}) > 1:
            message = f"The runs in {side.name} are not repeats of one variant and load; compare each apart."
            yield Finding("not_comparable", "warning", message)
    a, b = baseline.trials[0].info, candidate.trials[0].info
    if a.batch and b.batch and a.batch.id == b.batch.id:
        return
    reasons = []
    if a.loop and b.loop and a.loop != b.loop:
        reasons.append(
            f"{baseline.name} is {a.loop}-loop and {candidate.name} is {b.loop}-loop, and a closed loop "
            "leaves out the time that requests would have waited"
        )
    elif a.scenario and b.scenario and loads_of(a) != loads_of(b):
        reasons.append(
            f"their loads differ ({describe_load(a.scenario.load)} against "
            f"{describe_load(b.scenario.load)}), and latency depends on load"
        )
    if a.source != b.source:
        reasons.append(f"{a.source} and {b.source} each add their own delay")
    elif a.transport != b.transport:
        reasons.append(f"the {a.transport} and {b.transport} transports each add their own delay")
    if reasons:
        message = (
            f"These runs are not like for like: {'; '.join(reasons)}. Repeat one with the other's settings."
        )
        yield Finding("not_comparable", "warning", message)


def one_side_profiled(baseline: TrialSet, candidate: TrialSet) -> Iterator[Finding]:
    """A profiler takes some of the machine."""
    for side, other in ((baseline, candidate), (candidate, baseline)):
        if _was_profiled(side) and not _was_profiled(other):
            message = (
                f"Only {side.name} was profiled, which can slow it by a few percent, and there is no profile to "
                "compare with. Run both with --profile, or both without."
            )
            yield Finding("one_side_profiled", "warning", message)


def _was_profiled(side: TrialSet) -> bool:
    return any(trial.info.profiling and trial.info.profiling.has_stacks for trial in side.trials)


def failures(baseline: TrialSet, candidate: TrialSet) -> Iterator[Finding]:
    for side, other in ((baseline, candidate), (candidate, baseline)):
        if side.fails_more(other):
            yield Finding(
                "errors",
                "warning",
                f"{format_share(side.error_share)} of requests failed in {side.name}, against "
                f"{format_share(other.error_share)} in {other.name}; quick failures flatter latency, so "
                "fix them first.",
            )
        if bounded := [name for name in figures_of(side) if side.at_least(name)]:
            yield Finding(
                "lower_bound",
                "info",
                f"Some requests of {side.name} got no reply, so these are only lower bounds and cannot count "
                f"in its favour: {', '.join(bounded)}.",
            )


def environment_changed(
    differences: Sequence[Difference],
    canaries: Sequence[CanaryChange],
    metrics: Mapping[Figure, MetricChange],
) -> Iterator[Finding]:
    facts = [f"{d.key} {d.baseline} → {d.candidate}" for d in differences if d.area == "machine"]
    if facts:
        message = (
            f"The machine differs ({'; '.join(facts[:4])}), which may explain a change; repeat both on one."
        )
        yield Finding("environment_changed", "warning", message)
    for name, change in metrics.items():
        along = [canary for canary in canaries if canary.could_explain(name, change.ratio)]
        if change.decided and along:
            yield Finding(
                "environment_changed",
                "warning",
                f"As {name} got {change.verdict}, {along[0].phrase}, so the cause may be the machine "
                "and not the server; run both again, taking turns.",
            )
            return


def evidence(
    basis: Basis, metrics: Mapping[Figure, MetricChange], more_trials: int | None
) -> Iterator[Finding]:
    if basis != "trials":
        bar = (
            "the noise of this scenario's repeated trials"
            if basis == "repeats"
            else f"{FLOORS['p50']:.0%} (p50, mean, throughput), {FLOORS['p90']:.0%} (p90, p95) or "
            f"{FLOORS['p99']:.0%} (p99), and more where the runs were short or unsteady"
        )
        message = f"This rests on single runs, so a change must exceed {bar}; five trials a side (--repeat 5) show smaller ones."
        yield Finding("single_runs", "info", message)
    elif unsettled := [name for name in HEADLINE if metrics[name].verdict == "inconclusive"]:
        advice = (
            f"about {more_trials} more {'trial' if more_trials == 1 else 'trials'} a side should settle "
            + ("it" if len(unsettled) == 1 else "one of them")
            if more_trials
            else f"even {MAX_TRIALS} trials a side may not settle that, so run for longer or widen the margin"
        )
        yield Finding("more_trials", "info", f"There is no verdict on {', '.join(unsettled)}; {advice}.")


def stall_changes(baseline: TrialSet, candidate: TrialSet) -> Iterator[Finding]:
    """Only where both sides have the times of their requests, in which to look."""
    sides = baseline, candidate
    if not all(can_show_stalls(trial.info) for side in sides for trial in side.trials):
        return
    before, after = (
        [found for trial in side.trials if (found := stall_figures(stalls_in(trial.selected)))]
        for side in sides
    )
    if before or after:
        message = f"In {_stalls(baseline, before)}; in {_stalls(candidate, after)}."
        yield Finding("stalls", "info" if before else "warning", message)


def _stalls(side: TrialSet, found: Sequence[StallFigures]) -> str:
    if not found:
        return f"{side.name} no stall was found"
    trials = f"{len(found)} of {len(side.trials)} trials of " * (len(side.trials) > 1)
    typical = sorted(found, key=lambda each: each.count)[len(found) // 2]
    return f"{trials}{side.name} the server paused{', typically' * (len(found) > 1)} for about {describe_stalls(typical)}"


def pattern_changes(baseline: TrialSet, candidate: TrialSet, shape_gap: float | None) -> Iterator[Finding]:
    """`shape_gap` is the scaled KS distance, if it is large."""
    if shape_gap:
        yield Finding(
            "shape_changed",
            "info",
            f"The shapes differ: scaled by their medians, the distributions are still {shape_gap:.2f} apart "
            "(KS distance); look at the histograms.",
        )
    noise_ms = max(baseline.noise_ms, candidate.noise_ms)
    before, after = notable_modes(baseline.modes, noise_ms), notable_modes(candidate.modes, noise_ms)
    moved = len(before) != len(after) or any(
        abs(a.share - b.share) >= _SHARE_MOVED for a, b in zip(before, after, strict=True)
    )
    if before and after and moved and len(before + after) > 2:
        message = f"The modes changed from {describe_modes(before)} to {describe_modes(after)}."
        yield Finding("multimodal", "info", message)
    if baseline.trend and candidate.trend:
        drifts = [_drift(side) for side in (baseline, candidate)]
        if drifts[0] != drifts[1]:
            message = f"The median {drifts[0]} in {baseline.name} and {drifts[1]} in {candidate.name}."
            yield Finding(
                "trend", "warning" if candidate.trend.drifting or candidate.steps else "info", message
            )


def throughput_is_rate(baseline: TrialSet, candidate: TrialSet) -> Iterator[Finding]:
    rates = [trial.rates for side in (baseline, candidate) for trial in side.trials]
    if all(rate.target and (rate.completed or 0) >= 0.95 * rate.target for rate in rates):
        yield Finding(
            "throughput_is_rate",
            "info",
            "Both sides kept up, so throughput is only the rate that was asked for; "
            "a capacity search finds how much each can take.",
        )


def _drift(side: TrialSet) -> str:
    if side.steps:
        return describe_steps(side.steps)
    if not side.trend or not side.trend.drifting:
        return "is steady"
    slope = side.trend.slope_ms_per_s
    return f"{'rises' if slope > 0 else 'falls'} by {format_ms(abs(slope))} each second"

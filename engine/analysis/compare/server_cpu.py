"""Whether the server's CPU time for each request changed."""

from msgspec.structs import replace

from ..run.server_use import ServerUse, server_use
from .trial_groups import TrialSet
from .verdicts import MetricChange, judge

_BY_CHANCE = 0.5  # between single runs: caches, wake-ups and the core's speed all move CPU time


def server_cpu_change(
    baseline: TrialSet, candidate: TrialSet, margin: float, repeats: TrialSet | None
) -> MetricChange | None:
    """None unless a side has the figure. Failing is cheap, and so is being watched in part: neither is better."""
    before, after = _uses(baseline), _uses(candidate)
    if not before and not after:
        return None
    times_ms = [_times_ms(uses) for uses in (before, after, _uses(repeats) if repeats else [])]
    change = judge("mean", times_ms[0], times_ms[1], margin, times_ms[2], lambda: _BY_CHANCE)
    watched = {len(use.processes) for use in (*before, *after)}
    if len(watched) > 1 or baseline.all_failed or candidate.all_failed:
        return MetricChange(change.baseline, change.candidate)
    flattered = candidate.fails_more(baseline), baseline.fails_more(candidate)
    if {"better": flattered[0], "worse": flattered[1]}.get(change.verdict, any(flattered)):
        return replace(change, verdict="inconclusive")
    return change


def _uses(side: TrialSet) -> list[ServerUse]:
    return [use for trial in side.trials if (use := server_use(trial.selected)) and use.cpu_ms_per_request]


def _times_ms(uses: list[ServerUse]) -> list[float]:
    return [use.cpu_ms_per_request for use in uses if use.cpu_ms_per_request]

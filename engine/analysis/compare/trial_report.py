"""How much a set of trials varies, and what explains that."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal, get_args

from msgspec import Struct

from ...model.figure_names import Figure
from ...model.run.finding import Finding
from ...model.run.run import RunInfo
from ...model.units import format_share
from ...stats.trials import noise, one_way_anova
from .trial_groups import Trial, TrialSet, figures_of, format_figure

Grouping = Literal["tag", "batch", "host"]
_NOISY_ABOVE = 0.10


class Spread(Struct, frozen=True):
    """`noise` is (max − min) / median, and None for a single trial."""

    min: float
    median: float
    max: float
    noise: float | None


class Explanation(Struct, frozen=True):
    """A one-way ANOVA. `explained` is the share of the variance that lies between the groups."""

    by: Grouping
    metric: Figure
    groups: int
    p_value: float
    explained: float

    @property
    def sentence(self) -> str:
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        if self.p_value >= 0.05:
            return f"The {self.by} does not explain the noise in {self.metric} ({p_value})."
        return f"The {self.by} explains {format_share(self.explained)} of the variance in {self.metric} ({p_value})."


class TrialReport(Struct, frozen=True):
    name: str
    trials: int
    metrics: dict[Figure, Spread]  # without the figures that no trial has
    anova: tuple[Explanation, ...]
    findings: tuple[Finding, ...]


def report_trials(trials: TrialSet) -> TrialReport:
    metrics: dict[Figure, Spread] = {
        name: Spread(min(values), median(values), max(values), noise(values))
        for name in figures_of(trials)
        if (values := trials.values(name))
    }
    anova = tuple(
        found
        for name in ("p50", "throughput")
        for found in explain_noise(name, [(trial.info, trial.figure(name)) for trial in trials.trials])
    )
    findings = tuple(
        _noisy(trials, name, spread, anova)
        for name, spread in metrics.items()
        if name in ("p50", "throughput") and (spread.noise or 0) > _NOISY_ABOVE
    )
    if trials.failed:
        findings = (Finding("failed_trials", "warning", describe_failed(trials)), *findings)
    return TrialReport(trials.name, len(trials.trials), metrics, anova, findings)


def describe_failed(trials: TrialSet) -> str:
    """Names the trials in which most requests failed, each with its commonest cause."""

    def named(trial: Trial) -> str:
        info, share = trial.info, format_share(trial.counts.error_share)
        cause = max(info.errors, key=lambda error: error.count, default=None)
        label = f"trial {info.batch.trial}" if info.batch and info.batch.trials > 1 else "run"
        return f"{label} {info.id[:8]} ({share}{f', {cause.cause}' if cause else ''})"

    count = len(trials.failed)
    listed = ", ".join(map(named, trials.failed[:3])) + f" and {count - 3} more" * (count > 3)
    fate = (
        "That is no evidence of speed"
        if trials.all_failed
        else f"{'It is' if count == 1 else 'They are'} left out"
    )
    return f"Most requests of {trials.name} failed in {listed}. {fate}; fix the cause and run again."


def explain_noise(name: Figure, results: Sequence[tuple[RunInfo, float | None]]) -> Iterator[Explanation]:
    """For each grouping that gives two groups or more, and a repeat within one."""
    for by in get_args(Grouping):
        groups: dict[object, list[float]] = {}
        for info, value in results:
            keys = {
                "tag": frozenset(info.tags),
                "batch": info.batch and info.batch.id,
                "host": info.sent_from,
            }
            if value is not None:
                groups.setdefault(keys[by], []).append(value)
        if anova := one_way_anova(list(groups.values())):
            yield Explanation(by, name, len(groups), anova.p_value, anova.explained)


def _noisy(trials: TrialSet, name: Figure, spread: Spread, anova: tuple[Explanation, ...]) -> Finding:
    cause = next((found.by for found in anova if found.metric == name and found.p_value < 0.05), None)
    advice = f"the {cause} explains it, so compare within one {cause}" if cause else "see loadlens doctor"
    return Finding(
        "noisy",
        "warning",
        f"The {name} of {trials.name} varies by {format_share(spread.noise)} over {len(trials.trials)} trials "
        f"({format_figure(name, spread.min)} to {format_figure(name, spread.max)}), which hides small "
        f"changes; {advice}.",
    )

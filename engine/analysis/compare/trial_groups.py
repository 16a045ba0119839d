"""A side of a comparison: a set of trials, and the figures of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from ...model.errors import InputError
from ...model.figure_names import ALL_FIGURES, FIGURES, Figure, is_rate, plain_figure
from ...model.run.records import Outcome
from ...model.run.run import Run, RunInfo
from ...model.units import format_ms, format_rate
from ...stats.histogram import Histogram
from ..run.distributions import Curve, curve_of, latency_curve
from ..run.figures import Counts, Distribution, Rates, distribution_of, main_figures
from ..run.intervals import slices
from ..run.patterns import ModeFigures, Patterns, StepChange, TrendFigures
from ..run.selection import WHOLE, Selected, Selection, request_number, select
from ..run.streams import StreamFigures, stream_figures

MORE_ERRORS = 0.01
_SLICES = 8
_LEAST_REQUESTS = 10


@dataclass(frozen=True)
class Trial:
    selected: Selected
    counts: Counts
    rates: Rates
    response: Distribution
    mix: "Trial | None" = None  # the whole, if this is one of its requests

    @property
    def info(self) -> RunInfo:
        return self.selected.run.info

    @property
    def mostly_failed(self) -> bool:
        """Unless failures are what was picked."""
        return self.counts.mostly_failed and self.selected.selection.outcome is None

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns(self.selected)

    @cached_property
    def stream(self) -> StreamFigures | None:
        return stream_figures(self.selected)

    @cached_property
    def engine_lag(self) -> Distribution:
        return distribution_of(self.selected, "lag_engine")

    @cached_property
    def ok_response(self) -> Distribution:
        return distribution_of(self.selected.where(lambda group: group.outcome == Outcome.OK))

    @cached_property
    def slices(self) -> list["Trial"]:
        """A few equal parts of its time; none if the load changes, for then they are meant to differ."""
        if self.mix and (request := self.selected.selection.request) is not None:
            return [part.of_request(request) for part in self.mix.slices]
        parts = slices(self.selected, _SLICES) if self.selected.has_steady_load else []
        return [Trial(part, *main_figures(part)) for part in parts]

    def of_request(self, request: int) -> "Trial":
        part = self.selected.of_request(request)
        return Trial(part, *main_figures(part), self)

    def figure(self, name: Figure) -> float | None:
        """The latency of a run in which nothing succeeded is no result."""
        if name == "throughput":
            return self.rates.completed if self.counts.scheduled != 0 else None
        if name == "events_per_s":
            return self.stream and self.stream.events_per_s
        failed = self.counts.ok == 0 and self.selected.selection.outcome is None
        unanswered = self.at_least(name)  # a lower bound still shows a change for the worse
        return None if failed and not unanswered else self._times(name).figure(plain_figure(name))

    def at_least(self, name: Figure) -> bool:
        return plain_figure(name) in self._times(name).at_least

    def _times(self, name: Figure) -> Distribution:
        if name in FIGURES:
            return self.response
        if not self.stream:
            return Distribution()
        return self.stream.gap_ms if name.startswith("gap") else self.stream.first_event_ms


@dataclass(frozen=True)
class TrialSet:
    """One side of a comparison: a single run, or repeats of one.

    Those in which most requests failed are in `failed`, and in `trials` too only if there is no other.
    """

    name: str
    trials: tuple[Trial, ...]
    failed: tuple[Trial, ...] = ()

    @property
    def all_failed(self) -> bool:
        return self.trials[0].mostly_failed

    @property
    def every_trial(self) -> tuple[Trial, ...]:
        return self.trials if self.all_failed else self.trials + self.failed

    @property
    def is_tiny(self) -> bool:
        counts = [trial.counts.scheduled for trial in self.trials]
        return None not in counts and sum(count or 0 for count in counts) < _LEAST_REQUESTS

    @property
    def request_names(self) -> list[str]:
        """Of those that were due in the selected time."""
        due = [(t.info, sorted({tally.group.request for tally in t.selected.tallies})) for t in self.trials]
        return list(dict.fromkeys(info.request_names[number] for info, numbers in due for number in numbers))

    def of_request(self, name: str) -> "TrialSet":
        """Of the trials that count. A run without this request gives a trial without data."""
        return _sorted_out(
            [trial.of_request(request_number(trial.info, name)) for trial in self.trials], self.name
        )

    def fails_more(self, other: "TrialSet") -> bool:
        return (self.error_share or 0) > (other.error_share or 0) + MORE_ERRORS

    @property
    def noise_ms(self) -> float:
        return self._typical.patterns.noise_ms

    def values(self, name: Figure) -> list[float]:
        return [value for trial in self.trials if (value := trial.figure(name)) is not None]

    def at_least(self, name: Figure) -> bool:
        return any(trial.at_least(name) for trial in self.trials)

    @property
    def error_share(self) -> float | None:
        shares = [share for trial in self.trials if (share := trial.counts.error_share) is not None]
        return sum(shares) / len(shares) if shares else None

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram.merged(trial.selected.histogram() for trial in self.trials)

    @cached_property
    def curve(self) -> Curve:
        return curve_of(self.histogram) if self.histogram.count else latency_curve(self.trials[0].selected)

    @property
    def modes(self) -> tuple[ModeFigures, ...]:
        """Of one trial: merging would turn noise between trials into modes."""
        return self._typical.patterns.modes

    @property
    def steps(self) -> tuple[StepChange, ...]:
        """Of one trial, if most have any."""
        stepping = [steps for trial in self.trials if (steps := trial.patterns.steps)]
        return stepping[0] if 2 * len(stepping) > len(self.trials) else ()

    @cached_property
    def _typical(self) -> Trial:
        return sorted(self.trials, key=lambda trial: trial.response.p50 or 0)[len(self.trials) // 2]

    @cached_property
    def trend(self) -> TrendFigures | None:
        """The median line, which drifts if most trials do."""
        lines = [line for trial in self.trials if (line := trial.patterns.line)]
        if not lines:
            return None
        slope, intercept = median(line.slope for line in lines), median(line.intercept for line in lines)
        return TrendFigures(slope, intercept, 2 * sum(line.drifting for line in lines) > len(lines))


def trial_set(runs: Sequence[Run], selection: Selection = WHOLE, name: str = "") -> TrialSet:
    """Trials that mostly failed count only when there is no other, and so do those that were cut short."""
    if not runs:
        raise InputError("a set of trials needs at least one run")
    distinct = {run.info.id: run for run in runs}.values()  # a copy of a run is no further evidence
    parts = [select(run, selection, ("response", "lag_engine")) for run in distinct]
    return _sorted_out([Trial(part, *main_figures(part)) for part in parts], name)


def _sorted_out(every: list[Trial], name: str) -> TrialSet:
    good = [trial for trial in every if not trial.mostly_failed] or every
    kept = [trial for trial in good if trial.info.status == "complete"] or good
    failed = tuple(trial for trial in every if trial.mostly_failed)
    return TrialSet(name or kept[0].info.title, tuple(kept), failed)


def figures_of(*sets: TrialSet) -> tuple[Figure, ...]:
    """Those of streams too, if any of them has one."""
    return ALL_FIGURES if any(trial.stream for each in sets for trial in each.trials) else FIGURES


def brief_figures(
    usual: Sequence[Figure], sets: Sequence[TrialSet], rank_by: Figure | None = None
) -> tuple[Figure, ...]:
    """For a table with a column for each: the usual ones, the first event of streams, and what they are ranked by."""
    wanted = (*usual, "first_event.p50", rank_by)
    return tuple(name for name in figures_of(*sets) if name in wanted)


def format_figure(name: str, value: float | None) -> str:
    return format_rate(value) if is_rate(name) else format_ms(value)

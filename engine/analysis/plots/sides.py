"""All that the plots of several runs show, read in one go so that it can be done off the GUI thread."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...model.figure_names import FIGURES, Figure
from ...model.run.run import Run, RunInfo
from ...model.scenario.span import describe_load
from ...stats.robust import Floats
from ...stats.trials import DEFAULT_MARGIN, MIN_TRIALS
from ...store.library import Entry
from ..compare.comparison import Comparison, Shape, compare_sets
from ..compare.repeats import find_repeats
from ..compare.trial_groups import TrialSet, trial_set
from ..compare.trial_report import TrialReport, report_trials
from ..compare.verdicts import MetricChange
from ..run import distributions
from ..run.distributions import Band, Bars, RatioCurve
from ..run.selection import WHOLE, Selection
from ..run.timeline import Timeline, timeline

Group = tuple[int, Sequence[Run]]  # a colour, and the trials that wear it
_POINTS_IN_ALL = 2400


@dataclass(frozen=True)
class Side:
    """A run or a set of trials. The first side is the baseline, and has no comparison or ratio."""

    colour: int
    runs: Sequence[Run]
    trials: TrialSet
    over_time: dict[str, Band]  # p50, p90, p99, max and throughput
    bars: Bars
    band: Band | None  # of the trials' percentiles
    report: TrialReport
    comparison: Comparison | None
    ratio: RatioCurve | None
    of_mix: Comparison | None = None  # the whole comparison, also where the rest is of one request

    @property
    def name(self) -> str:
        return self.trials.name

    @property
    def left_out(self) -> int:
        """Trials that mostly failed, beside others that count."""
        return 0 if self.trials.all_failed else len(self.trials.failed)


_LINES: dict[str, Callable[[Timeline], tuple[Floats, Floats]]] = {
    "p50": lambda line: (line.latency.time_s, line.latency.p50_ms),
    "p90": lambda line: (line.latency.time_s, line.latency.p90_ms),
    "p99": lambda line: (line.latency.time_s, line.latency.p99_ms),
    "max": lambda line: (line.latency.time_s, line.latency.max_ms),
    "throughput": lambda line: (line.rates.time_s, line.rates.ok_per_s),
}


def read_sides(
    groups: Sequence[Group],
    selection: Selection = WHOLE,
    library: Sequence[Entry] = (),
    *,
    names: Sequence[str] = (),
    margin: float = DEFAULT_MARGIN,
    repeats: TrialSet | None = None,
    request: str | None = None,
) -> list[Side]:
    """Repeats of the baseline tell how much single runs vary. They are given, or looked for in `library`.

    With `request`, the plots and figures are of the request of that name.
    """
    names = names or distinct_names([runs[0].info for _, runs in groups])
    sets = [trial_set(runs, selection, name) for (_, runs), name in zip(groups, names, strict=True)]
    first = sets[0]
    needs_repeats = len(sets) > 1 and len(first.trials) < MIN_TRIALS
    repeated = find_repeats(first.trials[0].info, library) if needs_repeats else []
    repeats = trial_set(repeated, selection) if repeated else repeats
    comparisons = [None, *(compare_sets(first, each, margin=margin, repeats=repeats) for each in sets[1:])]
    reports = list(map(report_trials, sets))
    if request is not None:
        sets = [each.of_request(request) for each in sets]
        reports = [replace(report_trials(s), findings=r.findings) for s, r in zip(sets, reports, strict=True)]
        first = sets[0]
    edges_ms = distributions.log_edges([trials.histogram for trials in sets])
    most_points = min(max(_POINTS_IN_ALL // len(sets), 150), 600)
    sides = []
    for (colour, runs), trials, comparison, report in zip(groups, sets, comparisons, reports, strict=True):
        lines = [
            timeline(t.selected.run, t.selected.selection, most_points=most_points) for t in trials.trials
        ]
        histograms = [trial.selected.histogram() for trial in trials.trials] if len(lines) > 1 else []
        sides.append(
            Side(
                colour=colour,
                runs=runs,
                trials=trials,
                over_time={name: _band([pick(line) for line in lines]) for name, pick in _LINES.items()},
                bars=distributions.histogram_bars(trials.histogram, edges_ms),
                band=distributions.percentile_band(histograms) if histograms else None,
                report=report,
                comparison=comparison if request is None else comparison and _of_request(comparison, request),
                of_mix=comparison,
                ratio=None if trials is first else distributions.ratio_curve(first.curve, trials.curve),
            )
        )
    return sides


def _of_request(whole: Comparison, name: str) -> Comparison:
    """With the verdicts that allow for the other requests, so that picking one changes none."""
    unknown: dict[Figure, MetricChange] = dict.fromkeys(FIGURES, MetricChange(None, None))
    metrics = next((each.metrics for each in whole.by_request if each.name == name), unknown)
    return replace(whole, metrics=metrics, shape=Shape(), server_cpu_ms=None)


def _band(lines: list[tuple[Floats, Floats]]) -> Band:
    """A single line keeps its gaps."""
    (x, y), *others = lines
    return distributions.time_band(lines) if others else Band(x, y, y, y)


def distinct_names(infos: Sequence[RunInfo]) -> list[str]:
    """Reruns share a name, so they are told apart by their load, by when they started, or else by number."""
    names = [info.title for info in infos]
    for title in [title for title, uses in Counter(names).items() if uses > 1]:
        alike = {index: info for index, info in enumerate(infos) if info.title == title}
        loads = [describe_load(info.scenario.load) if info.scenario else "" for info in alike.values()]
        times = [f"{info.started.astimezone():%H:%M:%S}" if info.started else "" for info in alike.values()]
        numbers = [str(index + 1) for index in alike]
        tags = next(tags for tags in (loads, times, numbers) if all(tags) and len(set(tags)) == len(tags))
        for index, tag in zip(alike, tags, strict=True):
            names[index] = f"{title} ({tag})"
    return names

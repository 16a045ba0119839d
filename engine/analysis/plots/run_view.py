"""All that the plots of one run show, read in one go so that it can be done off the GUI thread."""

from dataclasses import dataclass
from functools import lru_cache

from ...model.run.finding import Finding
from ...model.run.run import Run, RunInfo
from ...model.scenario.syntax.requirement import Requirement, parse_requirement
from ...stats.trend import TrendLine
from ..briefings import WARMING_UP, Briefing, run_briefing
from ..compare.baseline import BaselineChanges, against_baseline
from ..compare.trial_groups import TrialSet, trial_set
from ..findings.examination import Examination
from ..findings.failing import failing_now
from ..run import distributions
from ..run.distributions import Bars, Curve, Heatmap
from ..run.patterns import cache_parts
from ..run.samples import Samples, samples
from ..run.selection import WHOLE, Selection, select
from ..run.server_timing import timing_curves
from ..run.stalls.search import stalls_of
from ..run.stalls.stall import Stall
from ..run.stream_timeline import StreamSeries, stream_series
from ..run.timeline import GrowingTimeline, Timeline, timeline
from ..summary import Summary, summary_from
from .scales import Range

_MOST_POINTS = 600
_MOST_SAMPLES = 3000
_MOST_PLANNED_S = 120  # a longer plan would leave a live plot nearly empty for minutes


@dataclass(frozen=True)
class Question:
    """`zoom_s` is the part of the time axis on show. The heatmap and the samples are read only if asked for."""

    run: Run
    selection: Selection = WHOLE
    zoom_s: Range | None = None
    baseline: Run | None = None
    heatmap: bool = False
    samples: bool = False


@dataclass(frozen=True)
class Baseline:
    trials: TrialSet
    timeline: Timeline


@dataclass(frozen=True)
class RunView:
    question: Question
    info: RunInfo
    warming_up: bool  # then the figures are of the warm-up
    summary: Summary
    timeline: Timeline
    stalls: tuple[Stall, ...]  # of the whole run
    trend: TrendLine | None
    heatmap: Heatmap | None
    samples: Samples | None
    bars: Bars
    cache_bars: tuple[Bars, Bars] | None  # hits and misses
    response: Curve
    service: Curve
    cache_curves: tuple[Curve, Curve] | None
    stream: StreamSeries | None
    timing_curves: dict[str, Curve]  # of Server-Timing
    alarm: Finding | None  # while most requests fail, or are redirected
    requirements: tuple[Requirement, ...]
    baseline: Baseline | None
    baseline_bars: Bars | None
    against: BaselineChanges

    @property
    def live(self) -> bool:
        return self.info.status == "running"

    @property
    def briefing(self) -> Briefing:
        found = WARMING_UP if self.warming_up else run_briefing(self.info, self.summary)
        alarm = self.alarm
        return (alarm, *(each for each in found if each.code != alarm.code)) if alarm else found

    @property
    def axis_end_s(self) -> float:
        """A live axis reaches ahead and grows in jumps, so that the data does not slide."""
        end_s = self.timeline.end_s
        if not self.live:
            return end_s
        planned_s = self.info.spans[-1].end_s if self.info.spans else end_s
        ahead_s = 15.0
        while ahead_s < end_s:
            ahead_s *= 2
        return max(end_s, planned_s if planned_s <= _MOST_PLANNED_S else min(ahead_s, planned_s))


def timeline_for(question: Question) -> GrowingTimeline:
    return GrowingTimeline(question.run, question.selection, question.zoom_s, _MOST_POINTS)


def read_run(question: Question, before: RunView | None = None) -> RunView:
    """The timeline of the view `before` is kept if it still serves. While a run is live, the caller grows it."""
    run, selection, zoom_s = question.run, question.selection, question.zoom_s
    info = run.info  # first, so that a run seen as ended is seen whole
    selected = select(run, selection)
    warming_up = (
        info.status == "running" and selection == WHOLE and bool(info.warmup_s) and not selected.count()
    )
    if warming_up:  # better than blank figures
        selected = select(run, Selection(from_s=0.0))
    examined = Examination(selected)
    summary, histogram = summary_from(examined), selected.histogram()
    baseline = _baseline(question)
    edges_ms = distributions.log_edges([histogram, *([baseline.trials.histogram] if baseline else [])])
    hits, misses = (part.histogram() for part in cache_parts(selected))
    split = hits.count and misses.count
    return RunView(
        question=question,
        info=info,
        warming_up=warming_up,
        summary=summary,
        timeline=before.timeline
        if before and _same_timeline(before, question, info)
        else timeline_for(question).read(),
        stalls=stalls_of(run),
        trend=examined.patterns.line if summary.trend else None,
        heatmap=distributions.heatmap(run, selection, zoom_s) if question.heatmap else None,
        samples=samples(run, selection, zoom_s, _MOST_SAMPLES) if question.samples else None,
        bars=distributions.histogram_bars(histogram, edges_ms),
        cache_bars=(
            distributions.histogram_bars(hits, edges_ms),
            distributions.histogram_bars(misses, edges_ms),
        )
        if split
        else None,
        response=distributions.latency_curve(selected),
        service=distributions.latency_curve(selected, "service"),
        cache_curves=(distributions.curve_of(hits), distributions.curve_of(misses)) if split else None,
        stream=stream_series(run, selection, zoom_s),
        timing_curves=timing_curves(selected, summary.server_timing_ms, summary.unexplained_ms),
        alarm=_alarm(run, summary) if info.status == "running" else None,
        requirements=tuple(parse_requirement(result.expression) for result in summary.requirements),
        baseline=baseline,
        baseline_bars=baseline and distributions.histogram_bars(baseline.trials.histogram, edges_ms),
        against=against_baseline(baseline.trials, trial_set([run], selection))
        if baseline and not warming_up
        else BaselineChanges({}),
    )


def _alarm(run: Run, summary: Summary) -> Finding | None:
    """Behind a limit, failures are only its symptom, and the limit is told first."""
    if summary.limited_by and summary.findings and summary.findings[0].code != "errors":
        return None
    return failing_now(run) or next((each for each in summary.findings if each.code == "redirected"), None)


def _same_timeline(view: RunView, question: Question, info: RunInfo) -> bool:
    """A time window changes the figures, but not the timeline."""
    old, new = (
        (each.run, each.zoom_s, each.selection.request, each.selection.outcome, each.selection.label)
        for each in (view.question, question)
    )
    return old == new and view.info.status == info.status


def _baseline(question: Question) -> Baseline | None:
    """The same part of the baseline, if it has one."""
    other, selection, info = question.baseline, question.selection, question.run.info
    if not other or other.info.id == info.id or (other.info.reported and selection != WHOLE):
        return None
    for picked, names in (
        (selection.span, "spans"),
        (selection.request, "request_names"),
        (selection.label, "labels"),
    ):
        if picked is not None and getattr(other.info, names) != getattr(info, names):
            return None
    return _read_baseline(other, other.info.status, selection, question.zoom_s)


@lru_cache(maxsize=1)
def _read_baseline(run: Run, _status: str, selection: Selection, zoom_s: Range | None) -> Baseline:
    return Baseline(trial_set([run], selection), timeline(run, selection, zoom_s, _MOST_POINTS))

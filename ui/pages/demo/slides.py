"""What the stage shows of a demo's runs: the one or two plots that make its point, and a few figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....engine.analysis.demo_measures import MEASURES
from ....engine.analysis.demo_story import explain
from ....engine.analysis.plots.chart import BLANK, Chart
from ....engine.analysis.plots.charts.over_time import OVER_TIME
from ....engine.analysis.plots.charts.spread import SPREAD
from ....engine.analysis.plots.frame import extents
from ....engine.analysis.plots.marks import Dots, Line, Mark, Note, Shade
from ....engine.analysis.plots.request_timeline import request_timeline
from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.plots.scales import LATENCY, LATENCY_LINEAR, SECONDS, category_scale
from ....engine.analysis.summary import Summary
from ....engine.runner.batches.demo_scripts import Actor, Script
from . import demo_plots
from .request_bars import lane_charts

_LEAST_WAIT_MS = 250  # a shorter one would only flicker
_MOST_DOTS = 1200


class Score(NamedTuple):
    """A variant's figures; None until it has run."""

    name: str
    colour: int
    summary: Summary | None


@dataclass(frozen=True)
class Slide:
    """A picture with its `question`, or charts and scores. A chart has its title."""

    heading: str
    actors: Sequence[Actor] = ()
    question: str = ""
    charts: Sequence[Chart] = ()
    measures: Sequence[str] = ()
    scores: Sequence[Score] = ()
    caption: str = ""

    def spoken(self) -> str:
        figures = (
            f"{score.name}: "
            + ", ".join(f"{name} {MEASURES[name].text_of(score.summary)}" for name in self.measures)
            for score in self.scores
            if score.summary
        )
        actors = (f"{actor.name}: {actor.does}" for actor in self.actors)
        return "\n".join(filter(None, (*actors, self.question, *figures, self.caption)))


class Played(NamedTuple):
    """`variants` are all that are planned, and `views` the runs so far, in the order that they began."""

    variants: Sequence[str]
    views: Sequence[RunView]

    def of(self, variant: str) -> list[RunView]:
        return [view for view in self.views if (view.info.variant or "") == variant]

    @property
    def latest(self) -> list[RunView | None]:
        return [next(reversed(self.of(variant)), None) for variant in self.variants]


def run_slide(name: str, heading: str, measures: Sequence[str], played: Played) -> Slide:
    charts = _CHARTS[name](played) if played.views else []
    scores = [
        Score(variant, colour, view and view.summary)
        for colour, (variant, view) in enumerate(zip(played.variants, played.latest, strict=True))
        if name not in _UNSCORED
    ]
    return Slide(heading, charts=charts, measures=measures, scores=scores)


def lesson_slide(name: str, script: Script, played: Played) -> Slide:
    story = explain(name, [view.question.run for view in played.views])
    slide = run_slide(name, script.lesson, script.measures, played)
    charts = () if name == "caching" else slide.charts  # its plot is of one run, and its lesson of all four
    return replace(slide, charts=charts, caption=story[min(script.evidence, len(story) - 1)])


def _time_reach(views: Sequence[RunView]) -> tuple[float, float]:
    return 0.0, max(view.axis_end_s if view.live else view.info.end_s or 0 for view in views)


def _lanes(played: Played) -> list[Chart]:
    lanes = request_timeline([view.question.run for view in played.views])
    drawn = {lane.run.info.id: chart for lane, chart in zip(lanes, lane_charts(lanes), strict=True)}
    reach = _time_reach(played.views)
    charts = []
    for colour, (variant, view) in enumerate(zip(played.variants, played.latest, strict=True)):
        chart = drawn.get(view.info.id, BLANK) if view else BLANK
        marks = list(chart.marks)
        if view and view.live:  # more have been sent than have bars
            marks = [replace(mark, name=mark.name.replace(" sent", " answered")) for mark in marks]
            marks += _waiting(view, colour)
        charts.append(replace(chart, marks=marks, x_reach=reach, title=f"Each request of the {variant}"))
    return charts


def _waiting(view: RunView, colour: int) -> list[Mark]:
    """A request gets its bar only with its reply."""
    pending = view.timeline.pending
    if not len(pending.time_s) or not pending.oldest_ms[-1] > _LEAST_WAIT_MS:
        return []
    now_s, count = float(pending.time_s[-1]), int(np.nan_to_num(pending.in_flight[-1]))
    return [Shade(now_s - pending.oldest_ms[-1] / 1000, now_s, f"{count:,} waiting", colour, opacity=0.2)]


def _p99(played: Played) -> list[Chart]:
    lines = [
        Line(view.info.title, view.timeline.latency.time_s, view.timeline.latency.p99_ms, colour, width=2)
        for colour, view in enumerate(played.views)
    ]
    reach = (0.0, max(view.axis_end_s for view in played.views))
    return [Chart(SECONDS, LATENCY_LINEAR, lines, x_reach=reach, title="p99 over time")]


def _dots(view: RunView, colour: int) -> Dots:
    """The slowest of each stretch stay, so that thinning hides no spike."""
    assert view.samples
    time_s, took_ms = view.samples.time_s, view.samples.response_ms
    if (step := len(time_s) // (_MOST_DOTS // 2)) > 2:
        starts = np.arange(0, len(time_s) - step + 1, step)
        slowest = starts + took_ms[: len(starts) * step].reshape(-1, step).argmax(axis=1)
        kept = np.union1d(starts, slowest)
        time_s, took_ms = time_s[kept], took_ms[kept]
    return Dots("", time_s, took_ms, colour, size=4, opacity=0.7)


def _requests(played: Played) -> list[Chart]:
    """On the axis of the runs before it, so that the room sees the dots move."""
    view = played.views[-1]
    dots = [_dots(each, colour) for colour, each in enumerate(played.views)]
    took_ms = np.concatenate([each.y for each in dots])
    reach = (float(took_ms.min()), float(took_ms.max())) if len(took_ms) else None
    title = f"Response times: {view.info.title}"
    x = SECONDS if view.live else replace(SECONDS, least=0.1)  # a cold cache fills in under a second
    return [Chart(x, LATENCY, dots[-1:], x_reach=_time_reach([view]), y_reach=_placed(reach), title=title)]


def _placed(reach_ms: tuple[float, float] | None) -> tuple[float, float] | None:
    return reach_ms and (float(LATENCY.place(reach_ms[0])), float(LATENCY.place(reach_ms[1])))


def _histogram(view: RunView, title: str, colour: int | None = None) -> Chart:
    chart = SPREAD["histogram"].chart(view)
    marks = [
        replace(mark, name="", colour=colour) if colour is not None and mark.name == "requests" else mark
        for mark in chart.marks
        if isinstance(mark, Line | Note)
    ]
    return replace(chart, marks=marks, title=title)


def _hits(played: Played) -> list[Chart]:
    view = played.views[-1]
    histogram = _histogram(view, "Response times", len(played.views) - 1)
    if len(played.views) < len(played.variants):
        return [histogram]
    return [histogram, replace(OVER_TIME["hit_ratio"].chart(view), title="Cache hit ratio")]


def _twins(played: Played) -> list[Chart]:
    """On one axis, which leaves out the slowest 1% so that a hiccup cannot squeeze the shapes."""
    seen = [view.summary.response_ms for view in played.views]
    most_ms = 1.15 * max(each.p99 or 0 for each in seen)
    charts = []
    for colour, (variant, view) in enumerate(zip(played.variants, played.latest, strict=True)):
        chart = _histogram(view, "", colour) if view else BLANK
        lines = [
            replace(line, x=line.x[: shown + 1], y=line.y[:shown])
            for line in chart.marks
            if isinstance(line, Line) and (shown := int((line.x[:-1] < most_ms).sum()))
        ]
        charts.append(
            replace(chart, marks=lines, title=f"Histogram without the tail{f': {variant}' * bool(view)}")
        )
    ends = [end for chart in charts for end in extents(chart)[0] or ()]
    return [replace(chart, x_reach=(min(ends), max(ends))) for chart in charts] if ends else charts


def _trend(played: Played) -> list[Chart]:
    view = played.views[-1]
    full = OVER_TIME["latency"].chart(view, "Samples")
    marks = [_dots(view, 0), *(mark for mark in full.marks if mark.name == "trend")]
    over_time = replace(full, y=LATENCY_LINEAR, marks=marks, title="The same requests over time")
    return [_histogram(view, "Histogram", 0), over_time]


def _engine_limit(played: Played) -> list[Chart]:
    reach = _time_reach(played.views)
    charts = demo_plots.against_target(played.views), demo_plots.engine_busy(played.views)
    return [replace(chart, x_reach=reach) for chart in charts]


def _trials(played: Played) -> list[Chart]:
    marks: list[Mark] = []
    for place, variant in enumerate(played.variants):
        ended = [view for view in played.of(variant) if not view.live]
        planned = max((view.info.batch.trials for view in ended if view.info.batch), default=0)
        across = np.linspace(-0.3, 0.3, max(planned, len(ended)) + 2)[1 : len(ended) + 1]
        p50_ms = np.array([view.summary.response_ms.p50 for view in ended], float)
        marks.append(Dots("", place + across, p50_ms, place, size=12))
    x, y = category_scale(played.variants, played.variants), replace(LATENCY_LINEAR, from_zero=False)
    return [Chart(x, y, marks, x_reach=(-0.5, len(played.variants) - 0.5), title="The median of each trial")]


_UNSCORED = ("noise", "engine-limit")  # one trial, or the mean of a ramp, would mislead
_CHARTS: dict[str, Callable[[Played], list[Chart]]] = {
    "find-the-stall": _p99,
    "coordinated-omission": _lanes,
    "stall": _lanes,
    "caching": _requests,
    "cache-proxy": _hits,
    "same-statistics": _twins,
    "hidden-trend": _trend,
    "blocking-vs-async": lambda _: [],  # the bars of the scores make the point
    "compression": lambda _: [],
    "engine-limit": _engine_limit,
    "noise": _trials,
}

"""Which charts a report has, and what each shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...analysis.compare.ranking import Ranking
from ...analysis.compare.trial_groups import Figure, TrialSet
from ...analysis.run import distributions
from ...analysis.run.selection import select
from ...analysis.run.timeline import Timeline, timeline
from ...model.units import format_count, format_ms, format_rate, format_seconds, format_share
from .svg_chart import Axis, Chart, Mark, Series, chart

_MOST_POINTS = 400
_MOST_MARKERS = 20
_COLOURS = 8
_TIME = Axis(lambda s: format_seconds(s) if s < 100 else f"{s:,.0f} s", "time since the start")
_LATENCY = Axis(lambda ms: format_ms(ms, keep_zeros=False), "response time", log=True)
_RATE = Axis(format_rate)
_NINES = Axis(
    lambda nines: f"{100 - 100 * 10**-nines:.6g}%", "percentile", ticks=(np.log10(2), 1, 2, 3, 4, 5)
)


def colour_of(index: int) -> str:
    return f"c{index % _COLOURS}"


def charts_of_run(side: TrialSet) -> list[Chart]:
    selected = side.trials[0].selected
    run, info = selected.run, selected.run.info
    service = distributions.latency_curve(select(run, selected.selection, ("service",)), "service")
    lines = _percentile_series(side.curve, "response time", "c0")
    lines += _percentile_series(service, "service time", "c1", dashed=True)
    points = "A summary has these points only." if side.curve.points else ""
    charts = [chart("Percentiles", _NINES, _LATENCY, lines, points), _distribution([side])]
    if info.reported:
        return list(filter(None, charts))
    over_time = timeline(run, most_points=_MOST_POINTS)
    time = replace(_TIME, end=over_time.end_s)
    latency, rates = over_time.latency, over_time.rates
    marks = [Mark(marker.text[:30], marker.at_s) for marker in info.markers[:_MOST_MARKERS]]
    if selected.start_s:
        marks.append(
            Mark("warm-up" if selected.start_s == info.warmup_s else "left out", 0, selected.start_s)
        )
    if selected.selection.to_s is not None:
        marks.append(Mark("left out", selected.end_s, over_time.end_s))
    levels = (("max", "muted"), ("p99", "c3"), ("p90", "c1"), ("p50", "c0"))
    lines = [Series(name, colour, latency.time_s, getattr(latency, f"{name}_ms")) for name, colour in levels]
    flows = [
        Series("replies" if "outcomes" in info.unrecorded else "ok", "c2", rates.time_s, rates.ok_per_s),
        Series("asked for", "muted", rates.time_s, rates.target_per_s, "dashed"),
        *(
            Series(name, colour, rates.time_s, values)
            for name, colour, values in (
                ("failed", "bad", rates.failed_per_s),
                ("unsent", "c1", rates.unsent_per_s),
            )
            if values.any()
        ),
    ]
    pending = over_time.pending
    waiting = [
        Series("in flight", "c0", pending.time_s, pending.in_flight),
        Series("waiting to be sent", "c1", pending.time_s, pending.backlog),
    ]
    charts = [
        chart("Response time", time, _LATENCY, lines, "By the time that each request was due.", marks),
        chart("Throughput", time, _RATE, flows, "By the time that each request ended.", marks),
        *charts,
        chart("CPU", time, Axis(lambda percent: f"{percent:g}%"), _cpu(over_time), "Of one core.", marks),
        chart("Pending requests", time, Axis(format_count), waiting, "At the end of each 100 ms.", marks),
    ]
    return list(filter(None, charts))


def charts_of_sets(sides: Sequence[TrialSet]) -> list[Chart]:
    repeated = any(len(side.trials) > 1 for side in sides)
    caption = "A band spans the trials." if repeated else ""
    percentiles = []
    for index, side in enumerate(sides):
        if len(side.trials) > 1:
            band = distributions.percentile_band([trial.selected.histogram() for trial in side.trials])
            percentiles.append(
                Series("", colour_of(index), distributions.nines(band.x), band.low, "band", band.high)
            )
        percentiles += _percentile_series(side.curve, side.name, colour_of(index))
    timelines = [
        [timeline(trial.selected.run, most_points=_MOST_POINTS // 2) for trial in side.trials]
        for side in sides
    ]

    def over_time(part: str, column: str) -> list[Series]:
        series = []
        for index, (side, trials) in enumerate(zip(sides, timelines, strict=True)):
            lines = [(getattr(each, part).time_s, getattr(getattr(each, part), column)) for each in trials]
            if len(lines) > 1:
                band = distributions.time_band(lines)
                series.append(Series("", colour_of(index), band.x, band.low, "band", band.high))
                lines = [(band.x, band.median)]
            series.append(Series(side.name, colour_of(index), *lines[0]))
        return series

    charts = [
        chart("Percentiles", _NINES, _LATENCY, percentiles, caption),
        _distribution(sides),
        chart("Median response time", _TIME, _LATENCY, over_time("latency", "p50_ms"), caption),
        chart("Throughput", _TIME, _RATE, over_time("rates", "ok_per_s"), caption),
    ]
    if repeated or len(sides) > 2:
        charts += [_trials(sides, "p50"), _trials(sides, "p99")]
    return list(filter(None, charts))


def charts_of_sweep(ranking: Ranking | None) -> list[Chart]:
    """Results against the number that was varied, if it was one."""
    values = [variant.value for variant in ranking.variants] if ranking else []
    if not ranking or len(values) < 3 or not all(isinstance(v, int | float) and v >= 0 for v in values):
        return []
    x = np.array(values, float)
    axis = Axis(format_count, ranking.varied, log=bool(x.max() > 30 * x.min() > 0))
    edges = (("knee", ranking.knee), ("levels off", ranking.plateau))
    marks = [Mark(text, float(x[index])) for text, index in edges if index is not None]

    def line(figure: Figure, colour: str) -> list[Series]:
        y = np.array([variant.median(figure) for variant in ranking.variants], float)
        return [Series(figure, colour, x, y), Series("", colour, x, y, "points")]

    caption = "The median of each variant's trials."
    charts = [
        chart(f"Throughput by {ranking.varied}", axis, _RATE, line("throughput", "c2"), caption, marks),
        chart(
            f"Response time by {ranking.varied}",
            axis,
            _LATENCY,
            line("p99", "c3") + line("p50", "c0"),
            caption,
            marks,
        ),
    ]
    return list(filter(None, charts))


def _percentile_series(
    curve: distributions.Curve, name: str, colour: str, dashed: bool = False
) -> list[Series]:
    kind = "points" if curve.points else "dashed" if dashed else "line"
    shown = curve.percent < 100  # the axis never reaches the maximum
    return [Series(name, colour, distributions.nines(curve.percent[shown]), curve.ms[shown], kind)]


def _distribution(sides: Sequence[TrialSet]) -> Chart | None:
    edges = distributions.log_edges([side.histogram for side in sides])
    series = []
    for index, side in enumerate(sides):
        bars = distributions.histogram_bars(side.histogram, edges)
        if len(bars.shares):
            outline = np.concatenate(([0], bars.shares.repeat(2), [0]))
            series.append(
                Series(side.name * (len(sides) > 1), colour_of(index), edges.repeat(2), outline, "area")
            )
    return chart("Distribution", _LATENCY, Axis(format_share), series, "The share of requests in each bar.")


def _trials(sides: Sequence[TrialSet], figure: Figure) -> Chart | None:
    """Each side has a column, in which its trials stand in the order that they ran."""
    series = []
    for index, side in enumerate(sides):
        values = np.array(side.values(figure))
        places = index + 0.5 + (np.arange(len(values)) - (len(values) - 1) / 2) * 0.4 / max(len(values), 1)
        series.append(Series(side.name, colour_of(index), places, values, "points"))
    room = max(60 // len(sides), 2)
    names = [side.name if len(side.name) <= room else side.name[: room - 1] + "…" for side in sides]
    axis = Axis(
        lambda place: names[int(place)], ticks=[index + 0.5 for index in range(len(sides))], end=len(sides)
    )
    return chart(f"{figure} of each trial", axis, Axis(_LATENCY.text), series)


def _cpu(over_time: Timeline) -> list[Series]:
    series = [Series("server", "c2", over_time.server.time_s, over_time.server.cpu_percent)]
    for index, worker in enumerate(over_time.workers):
        series.append(Series("" if index else "engine", "c0", worker.time_s, worker.cpu_percent))
        series.append(Series("" if index else "engine, busy", "c4", worker.time_s, worker.busy_percent))
    return series

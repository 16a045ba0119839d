"""The plots that lay several runs over each other, each in its own colour."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ....model.figure_names import Figure
from ....model.units import format_ms, format_share
from ..chart import Chart, ChartKind
from ..marks import Area, Dots, Line, Mark, Note, Rule, Shade
from ..scales import (
    LATENCY,
    LATENCY_LINEAR,
    PERCENTILE,
    RATE,
    RATIO,
    SECONDS,
    SHARE,
    WHOLE_SHARE,
    category_scale,
)
from ..sides import Side
from .spread import curve_marks

_MOST_FILLED = 4  # more fills than this blur into one
_BAND = " A band spans the least and the greatest of several trials."
_NO_DATA = "These runs hold no data for this plot."


def _width(sides: Sequence[Side]) -> float:
    return 1.8 if len(sides) <= 6 else 1.0


def _over_time(sides: Sequence[Side], name: str) -> Chart:
    bands = [(side, side.over_time[name]) for side in sides]
    infos = [side.trials.trials[0].info for side in sides]
    warmup_s = min((info.warmup_s for info in infos), default=0)
    marks: list[Mark] = [
        *([Shade(0, warmup_s, "warm-up")] if warmup_s else []),
        *(
            Rule("x", marker.at_s, marker.text, side.colour, name=side.name)
            for side, info in zip(sides, infos, strict=True)
            for marker in info.markers
        ),
        *(
            Area(s.name, band.x, band.low, band.high, s.colour)
            for s, band in bands
            if len(s.trials.trials) > 1
        ),
        *(Line(side.name, band.x, band.median, side.colour, width=_width(sides)) for side, band in bands),
    ]
    ends_s = [band.x[-1] for side in sides for band in side.over_time.values() if len(band.x)]
    y = RATE if name == "throughput" else LATENCY
    return Chart(SECONDS, y, marks, x_reach=(0.0, float(max(ends_s, default=1))))


def _histograms(sides: Sequence[Side]) -> Chart:
    fill = 0.25 if len(sides) <= _MOST_FILLED else 0.0
    marks = [
        Line(
            side.name,
            side.bars.edges_ms,
            side.bars.shares,
            side.colour,
            width=min(_width(sides), 1.4),
            fill=fill,
        )
        for side in sides
        if len(side.bars.shares)
    ]
    return Chart(LATENCY, SHARE, marks)


def _cdfs(sides: Sequence[Side]) -> Chart:
    marks: list[Mark] = []
    for side in sides:
        curve = side.trials.curve
        if curve.points:
            marks.append(Dots(side.name, curve.ms, curve.percent / 100, side.colour))
        else:
            marks.append(Line(side.name, curve.ms, curve.percent / 100, side.colour, width=_width(sides)))
    for side in sides[1:] if len(sides) <= _MOST_FILLED else ():
        shape = side.comparison and side.comparison.shape
        if shape and shape.at_ms and shape.shares and shape.ks:
            at_ms, shares = np.full(2, shape.at_ms), np.array(shape.shares)
            marks += [
                Line("", at_ms, shares, side.colour, width=1.2, stroke="dash"),
                Dots("", at_ms, shares, side.colour, size=5),
                Note(None, None, f"KS {shape.ks:.2f}", side.colour, name=side.name),
            ]
    return Chart(LATENCY, WHOLE_SHARE, marks)


def _percentiles(sides: Sequence[Side]) -> Chart:
    marks: list[Mark] = [Area(s.name, s.band.x, s.band.low, s.band.high, s.colour) for s in sides if s.band]
    for side in sides:
        marks += curve_marks(side.name, side.trials.curve, side.colour, _width(sides))
    return Chart(PERCENTILE, LATENCY, marks)


def _ratios(sides: Sequence[Side]) -> Chart:
    marks: list[Mark] = [Rule("y", 1.0, in_view=True)]
    for side in sides:
        if (curve := side.ratio) and curve.points:
            marks.append(Dots(side.name, curve.percent, curve.ratio, side.colour))
        elif curve:
            marks.append(Line(side.name, curve.percent, curve.ratio, side.colour, width=_width(sides)))
    return Chart(PERCENTILE, RATIO, marks)


def _trials(sides: Sequence[Side], figure: Figure) -> Chart:
    marks: list[Mark] = []
    every = [value for side in sides for value in side.trials.values(figure)]
    clearance = 0.03 * float(np.ptp(every or [0]))
    for place, side in enumerate(sides):
        if not (spread := side.report.metrics.get(figure)):
            continue
        values, ends = np.array(side.trials.values(figure)), place + np.array([-0.32, 0.32])
        label = format_ms(spread.median) + (f", range {format_share(spread.noise)}" if spread.noise else "")
        marks += [
            Area("", ends, np.full(2, spread.min), np.full(2, spread.max), side.colour, 0.14),
            Line("", ends, np.full(2, spread.median), side.colour, width=1.4),
            Dots(
                side.name, place + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1], values, side.colour, size=10
            ),
            Note(place, spread.max + clearance, label * (len(sides) <= _MOST_FILLED)),
        ]
    if first := sides[0].report.metrics.get(figure):
        marks.insert(0, Rule("y", first.median))
    x = category_scale([side.name for side in sides], [f"#{n + 1}" for n in range(len(sides))])
    return Chart(x, replace(LATENCY_LINEAR, from_zero=False), marks, title=f"{figure} of each trial")


# In columns of two on the Compare page, and in this order in the report.
OVERLAYS: dict[str, ChartKind[Sequence[Side]]] = {
    "latency": ChartKind(
        "Latency",
        {name: partial(_over_time, name=name) for name in ("p50", "p90", "p99", "max")},
        about="Response time, by when each request was due." + _BAND,
        empty=_NO_DATA,
        reported=("p50", "p99"),
    ),
    "throughput": ChartKind(
        "Throughput",
        partial(_over_time, name="throughput"),
        about="Good replies each second." + _BAND,
        empty=_NO_DATA,
    ),
    "histogram": ChartKind(
        "Histogram", _histograms, about="The share of requests at each response time.", empty=_NO_DATA
    ),
    "cdf": ChartKind(
        "CDF",
        _cdfs,
        about="The share of requests answered within each time. KS, the Kolmogorov–Smirnov distance, is the "
        "largest gap from the baseline's curve: 0 is the same shape, 1 no overlap.",
        empty=_NO_DATA,
    ),
    "percentiles": ChartKind(
        "Percentiles",
        _percentiles,
        about="Response time at each percentile. A dotted line rests on fewer than ten requests." + _BAND,
        empty=_NO_DATA,
    ),
    "ratio": ChartKind(
        "Ratio to baseline",
        _ratios,
        about="Response time over the baseline's, at each percentile. Below 1× is quicker.",
        empty="Takes a second run, with percentiles in common.",
    ),
}

TRIALS: ChartKind[Sequence[Side]] = ChartKind(
    "Each trial",
    {"p50": partial(_trials, figure="p50"), "p99": partial(_trials, figure="p99")},
    about="A dot for each trial, in the order that they ran. The box covers their range, the line is their median.",
    empty=_NO_DATA,
    keyed=False,
    reported=("p50", "p99"),
)

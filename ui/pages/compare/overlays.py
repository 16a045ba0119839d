"""The plots that lay several runs over each other, each in its own colour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...plots.marks import Area, Dots, Line, Mark, Note, Rule, Shade
from ...plots.plot import Plot
from ...plots.scales import LATENCY, PERCENTILE, RATE, RATIO, SECONDS, SHARE, WHOLE_SHARE, Scale
from ...state.overlay import Side
from ..run.percentile_plot import curve_marks

_MOST_FILLED = 4  # more fills than this blur into one


@dataclass(frozen=True)
class OverlayKind:
    title: str
    x: Scale
    y: Scale
    help: str
    marks: Callable[[Sequence[Side], str], list[Mark]]  # of some sides, in the chosen view
    views: tuple[str, ...] = ()
    empty: str = "These runs hold no data for this plot."


class OverlayPlot(Plot):
    """`kind` is a key of `KINDS`."""

    def __init__(self, kind: str) -> None:
        self.kind = chosen = KINDS[kind]
        super().__init__(chosen.title, chosen.x, chosen.y, chosen.empty, chosen.help, chosen.views)
        self.sides: Sequence[Side] = ()
        self.views.changed.connect(self._refill)

    def show_sides(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self._refill()

    def _refill(self) -> None:
        self.draw(self.kind.marks(self.sides, self.views.current))


def _width(sides: Sequence[Side]) -> float:
    return 1.8 if len(sides) <= 6 else 1.0


def _over_time(sides: Sequence[Side], name: str) -> list[Mark]:
    bands = [(side, side.over_time[name]) for side in sides]
    infos = [side.trials.trials[0].info for side in sides]
    warmup_s = min((info.warmup_s for info in infos), default=0)
    return [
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


def _histograms(sides: Sequence[Side], _: str) -> list[Mark]:
    fill = 0.25 if len(sides) <= _MOST_FILLED else 0.0
    return [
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


def _cdfs(sides: Sequence[Side], _: str) -> list[Mark]:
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
                Line("", at_ms, shares, "text", width=1.2, stroke="dash"),
                Dots("", at_ms, shares, "text", size=5),
                Note(shape.at_ms, float(shares.mean()) - 0.06, f"KS {shape.ks:.2f}", name=side.name),
            ]
    return marks


def _percentiles(sides: Sequence[Side], _: str) -> list[Mark]:
    marks: list[Mark] = [Area(s.name, s.band.x, s.band.low, s.band.high, s.colour) for s in sides if s.band]
    for side in sides:
        marks += curve_marks(side.name, side.trials.curve, side.colour, _width(sides))
    return marks


def _ratios(sides: Sequence[Side], _: str) -> list[Mark]:
    marks: list[Mark] = [Rule("y", 1.0, in_view=True)]
    for side in sides:
        if (curve := side.ratio) and curve.points:
            marks.append(Dots(side.name, curve.percent, curve.ratio, side.colour))
        elif curve:
            marks.append(Line(side.name, curve.percent, curve.ratio, side.colour, width=_width(sides)))
    return marks


_BAND = " A band spans the least and the greatest of several trials."
KINDS = {
    "latency": OverlayKind(
        "Latency",
        SECONDS,
        LATENCY,
        "Response time, by when each request was due." + _BAND,
        _over_time,
        ("p50", "p90", "p99", "max"),
    ),
    "throughput": OverlayKind(
        "Throughput",
        SECONDS,
        RATE,
        "Good replies each second." + _BAND,
        lambda s, _: _over_time(s, "throughput"),
    ),
    "histogram": OverlayKind(
        "Histogram", LATENCY, SHARE, "The share of requests at each response time.", _histograms
    ),
    "cdf": OverlayKind(
        "CDF",
        LATENCY,
        WHOLE_SHARE,
        "The share of requests answered within each time. KS, the Kolmogorov–Smirnov distance, is the largest "
        "gap from the baseline's curve: 0 is the same shape, 1 no overlap.",
        _cdfs,
    ),
    "percentiles": OverlayKind(
        "Percentiles",
        PERCENTILE,
        LATENCY,
        "Response time at each percentile. A dotted line rests on fewer than ten requests." + _BAND,
        _percentiles,
    ),
    "ratio": OverlayKind(
        "Ratio to baseline",
        PERCENTILE,
        RATIO,
        "Response time over the baseline's, at each percentile. Below 1× is quicker.",
        _ratios,
        empty="Takes a second run, with percentiles in common.",
    ),
}

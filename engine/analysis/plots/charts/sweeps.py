"""An experiment's variants: a figure against what was varied, and latency against throughput."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....model.figure_names import Figure
from ....stats.robust import Floats
from ...compare.ranking import Ranking, VariantResult
from ..chart import Chart, ChartKind
from ..marks import Area, Dots, Line, Mark, Note, Rule
from ..scales import LATENCY, RATE, category_scale, value_scale
from .limits import limit_rules

_EMPTY = "Results appear as the runs end."
_MEDIAN = "The median of each variant's trials, with the range from the least to the greatest."


class Ranked(NamedTuple):
    ranking: Ranking
    require: Sequence[str] = ()


def _values(variants: Sequence[VariantResult], figure: Figure, part: str = "median") -> Floats:
    """Quick failures say nothing of latency."""
    return np.array(
        [
            None
            if each.mostly_failed and figure not in ("throughput", *each.at_least)
            else getattr(each.figures.get(figure), part, None)
            for each in variants
        ],
        float,
    )


def _spread(
    name: str, x: Floats, variants: Sequence[VariantResult], figure: Figure, colour: int, joined: bool
) -> list[Mark]:
    """The median of each variant's trials, and the range that they cover."""
    low, middle, high = (_values(variants, figure, part) for part in ("min", "median", "max"))
    dots = Dots(name, x, middle, colour)
    if joined:
        return [Area(name, x, low, high, colour), Line(name, x, middle, colour, width=2), dots]
    whiskers = np.column_stack((low, high, np.full(len(x), np.nan))).ravel()
    return [Line("", np.repeat(x, 3), whiskers, colour, opacity=0.6), dots]


def _by_variant(ranked: Ranked, title: str, colours: dict[Figure, int]) -> Chart:
    ranking, variants = ranked.ranking, ranked.ranking.variants
    numbers = [float(each.value) for each in variants if isinstance(each.value, int | float)]
    numeric, of_rate = len(numbers) == len(variants), "throughput" in colours
    x = np.array(numbers if numeric else range(len(variants)), float)
    marks = [
        mark for name, colour in colours.items() for mark in _spread(name, x, variants, name, colour, numeric)
    ]
    if not of_rate:
        marks += limit_rules(ranked.require)
    elif ranking.plateau is not None:
        marks.append(Rule("x", x[ranking.plateau], "levels off"))
    return Chart(
        value_scale(ranking.varied, numbers)
        if numeric
        else category_scale([_label(each) for each in variants], [f"#{each.rank}" for each in variants]),
        RATE if of_rate else LATENCY,
        marks,
        title=f"{title} by {ranking.varied.rpartition('.')[2] or 'variant'}",
        x_reach=None if numeric else (-0.4, len(variants) - 0.6),
        headroom=of_rate and ranking.plateau is not None,
    )


def _knee(ranked: Ranked) -> Chart:
    ranking, require = ranked
    variants = ranking.variants
    x, y = _values(variants, "throughput"), _values(variants, "p50")
    marks: list[Mark] = [Dots("p50", x, y, 0), *limit_rules([r for r in require if "p50" in r])]
    if all(isinstance(each.value, int | float) for each in variants):
        marks.insert(0, Line("p50", x, y, 0, width=2))
    else:
        marks += [
            Note(a, b, _label(each)) for each, a, b in zip(variants, x, y, strict=True) if a > 0 and b > 0
        ]
    if (knee := ranking.knee) is not None:
        here = slice(knee, knee + 1)
        marks.append(Dots("", x[here], y[here], "text", size=16, hollow=True))
        marks.append(Rule("x", x[knee], f"knee: {variants[knee].name}", "text", stroke="dot"))
    return Chart(RATE, LATENCY, marks, headroom=knee is not None)


def _label(variant: VariantResult) -> str:
    return variant.value if isinstance(variant.value, str) else variant.name


# From left to right, on the Experiment page and in the report.
SWEEPS: dict[str, ChartKind[Ranked]] = {
    "throughput": ChartKind(
        "Throughput",
        lambda ranked: _by_variant(ranked, "Throughput", {"throughput": 2}),
        about=_MEDIAN,
        empty=_EMPTY,
        keyed=False,
    ),
    "latency": ChartKind(
        "Latency",
        lambda ranked: _by_variant(ranked, "Latency", {"p50": 0, "p99": 1}),
        about=_MEDIAN,
        empty=_EMPTY,
    ),
    "knee": ChartKind(
        "p50 by throughput",
        _knee,
        about="Each point is a variant. Beyond the knee, more load buys more waiting than work.",
        empty=_EMPTY,
        keyed=False,
    ),
}

"""An experiment's variants: a figure against what was varied, and latency against throughput."""

from collections.abc import Sequence

import numpy as np

from ....engine.analysis.compare.ranking import Ranking, VariantResult
from ....engine.analysis.compare.trial_groups import Figure
from ....engine.model.scenario.requirement import parse_requirement
from ....engine.model.units import format_count
from ....engine.stats.robust import Floats
from ...plots.marks import Area, Dots, Line, Mark, Note, Rule
from ...plots.plot import Plot
from ...plots.scales import LATENCY, RATE, LogScale, Range, Scale, Ticks

_EMPTY = "Results appear as the runs end."
HEADROOM = Note(np.nan, np.nan, "")  # a plot with a note keeps room for labels above its data
_LOG_ABOVE = 12  # the ratio of the largest value to the smallest


class _ValueScale(Scale):
    """Its labels are short, so twice as many fit."""

    def ticks(self, span: Range, most: int) -> Ticks:
        return super().ticks(span, 2 * most)


class _LogValueScale(_ValueScale, LogScale):
    pass


def value_scale(name: str, values: Sequence[float]) -> Scale:
    """With a tick at each value. Values that multiply get even steps."""
    kind = _LogValueScale if min(values) > 0 and max(values) / min(values) > _LOG_ABOVE else _ValueScale
    scale = kind(name, lambda value: f"{name} {format_count(value)}")
    return scale.labelled([(value, format_count(value)) for value in values])


def spread_marks(
    name: str, x: Floats, variants: Sequence[VariantResult], figure: Figure, colour: int, joined: bool = True
) -> list[Mark]:
    """The median of each variant's trials, and the range that they cover."""
    low, middle, high = (
        np.array([getattr(each.figures.get(figure), part, None) for each in variants], float)
        for part in ("min", "median", "max")
    )
    dots = Dots(name, x, middle, colour)
    if joined:
        return [Area(name, x, low, high, colour), Line(name, x, middle, colour, width=2), dots]
    whiskers = np.column_stack((low, high, np.full(len(x), np.nan))).ravel()
    return [Line("", np.repeat(x, 3), whiskers, colour, opacity=0.6), dots]


def limit_rules(require: Sequence[str]) -> list[Mark]:
    return [
        Rule("y", requirement.limit, requirement.expression, "warning", in_view=True)
        for requirement in map(parse_requirement, require)
        if requirement.is_latency
    ]


class SweepPlot(Plot):
    def __init__(self, title: str, figures: Sequence[Figure]) -> None:
        self._figures, self._scale = figures, RATE if "throughput" in figures else LATENCY
        help = "The median of each variant's trials, with the range from the least to the greatest."
        super().__init__(title, Scale("value", format_count), self._scale, _EMPTY, help)
        self._title, self.keyed = title, len(figures) > 1

    def show_ranking(self, ranking: Ranking | None, require: Sequence[str] = ()) -> None:
        self.title.setText(
            f"{self._title} by {ranking.varied.rpartition('.')[2] or 'variant'}" if ranking else self._title
        )
        if not ranking:
            self.draw([])
            return
        variants = ranking.variants
        numbers = [float(each.value) for each in variants if isinstance(each.value, int | float)]
        numeric = len(numbers) == len(variants)
        x = np.array(numbers if numeric else range(len(variants)), float)
        self.set_scales(
            value_scale(ranking.varied, numbers) if numeric else _category_scale(variants), self._scale
        )
        self.canvas.x_reach = None if numeric else (-0.4, len(variants) - 0.6)
        marks: list[Mark] = []
        for place, figure in enumerate(self._figures):
            marks += spread_marks(
                figure, x, variants, figure, 2 if figure == "throughput" else place, numeric
            )
        if self._scale is LATENCY:
            marks += limit_rules(require)
        elif ranking.plateau is not None:
            marks += [Rule("x", x[ranking.plateau], "levels off"), HEADROOM]
        self.draw(marks)


class KneePlot(Plot):
    def __init__(self) -> None:
        help = "Each point is a variant. Beyond the knee, more load buys more waiting than work."
        super().__init__("p50 by throughput", RATE, LATENCY, _EMPTY, help)
        self.keyed = False

    def show_ranking(self, ranking: Ranking | None, require: Sequence[str] = ()) -> None:
        if not ranking:
            self.draw([])
            return
        variants = ranking.variants
        x, y = (np.array([each.median(name) for each in variants], float) for name in ("throughput", "p50"))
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
            marks += [Rule("x", x[knee], f"knee: {variants[knee].name}", "text", stroke="dot"), HEADROOM]
        self.draw(marks)


def _label(variant: VariantResult) -> str:
    return variant.value if isinstance(variant.value, str) else variant.name


def _category_scale(variants: Sequence[VariantResult]) -> Scale:
    """Long names keep their ends, which is where URLs differ. If they still clash, they get their rank."""
    names = [_label(each) for each in variants]
    most = max(34 // len(names), 4)
    short = [name if len(name) <= most else "…" + name[1 - most :] for name in names]
    if len(set(short)) < len(short):
        short = [f"#{each.rank}" for each in variants]
    scale = _ValueScale("variant", lambda place: names[min(max(round(place), 0), len(names) - 1)])
    return scale.labelled(list(enumerate(short)))

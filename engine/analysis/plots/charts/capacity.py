"""Capacity searches: latency at each load that was tried, the order of the tries, and several searches together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ....model.run.capacity_range import describe_range
from ....model.scenario.syntax.requirement import parse_requirement
from ....stats.robust import Floats
from ...compare.capacity import Capacity, Probe, requirements_of
from ..chart import Chart, ChartKind
from ..colours import Colour
from ..marks import Area, Dots, Line, Mark, Rule, Shade
from ..scales import COUNT, LATENCY, RATE, Scale
from ..search_sides import SearchedSide
from .limits import limit_rules

_EMPTY = "Each probe appears here as it ends."
_USERS = replace(COUNT, name="users")
_PROBES = Scale(
    "probe", lambda number: f"Probe {round(number)}", "#{:g}".format, from_zero=False, least=4, whole=True
)
_PERCENTILES = ("p50", "p95", "p99")
_BAND = " The capacity lies in the band, from the highest load that was met to the lowest that failed."


class Probed(NamedTuple):
    probes: Sequence[Probe]  # in the order made; at least one
    result: Capacity


def watched_latency(probe: Probe) -> tuple[str, float | None]:
    """The figure in the first requirement on latency, else the p95. Quick failures have none."""
    summary = probe.summary
    name, value = "p95", summary.response_ms.p95
    for result in reversed(summary.requirements):
        if (requirement := parse_requirement(result.expression)).is_latency:
            name, value = requirement.figure, result.value
    return name, None if summary.requests.mostly_failed and not summary.response_ms.at_least else value


def _load_scale(result: Capacity) -> Scale:
    return RATE if result.by == "rate" else _USERS


def _by_load(figure: str, result: Capacity) -> str:
    return f"{figure} by {'rate' if result.by == 'rate' else 'users'}"


def _limits(result: Capacity, figure: str, colour: Colour = "warning") -> list[Mark]:
    return limit_rules(requirements_of(result), colour, figure)


def _bounds(result: Capacity) -> tuple[int, int] | None:
    """None while nothing says how far above `capacity` the answer may lie."""
    if result.capacity is None or result.fails_at is None or result.at_least:
        return None
    return result.capacity, result.fails_at


def _answer(result: Capacity, colour: Colour, name: str = "") -> list[Mark]:
    if result.capacity is None:
        return []
    rule = Rule("x", result.capacity, describe_range(result), colour, name=name)
    return [Shade(*bounds, colour=colour, name=name), rule] if (bounds := _bounds(result)) else [rule]


def _points(probes: Sequence[Probe], x: Floats, y: Floats) -> list[Mark]:
    met = np.array([probe.met for probe in probes])
    return [
        Line("", x, y, "faint"),
        Dots("met", x[met], y[met], "good", size=9),
        Dots("failed", x[~met], y[~met], "failure", size=9, hollow=True),
    ]


def _latency(search: Probed) -> Chart:
    result, ordered = search.result, sorted(search.probes, key=lambda probe: probe.load)
    figure = watched_latency(ordered[0])[0]
    x = np.array([probe.load for probe in ordered], float)
    y = np.array([watched_latency(probe)[1] for probe in ordered], float)
    return Chart(
        _load_scale(result),
        LATENCY,
        [*_points(ordered, x, y), *_answer(result, "good"), *_limits(result, figure)],
        title=_by_load(figure, result),
        x_reach=(0.0, 1.2 * float(x[-1])),  # room for the labels of the rules
        headroom=True,
    )


def _steps(search: Probed) -> Chart:
    probes, result = search
    reach = (0.7, 1.25 * max(len(probes), 4))
    marks: list[Mark] = []
    if bounds := _bounds(result):
        low, high = (np.full(2, float(load)) for load in bounds)
        marks.append(Area("", np.array(reach), low, high, "good", 0.11))
    marks += _points(
        probes, np.arange(1.0, len(probes) + 1), np.array([probe.load for probe in probes], float)
    )
    if result.capacity is not None:
        marks.append(Rule("y", result.capacity, describe_range(result), "good"))
    return Chart(_PROBES, _load_scale(result), marks, x_reach=reach)


def _curves(sides: Sequence[SearchedSide], figure: str) -> Chart:
    """A search that raised something else than the first did has no place on this axis."""
    first, marks, most = sides[0].search.result, list[Mark](), 1
    for side in sides:
        name, points, result = side.search.name, side.search.points, side.search.result
        if result.by == first.by and points:
            x, y = (np.array([getattr(point, key) for point in points], float) for key in ("load", figure))
            met, most = np.array([point.met for point in points]), max(most, points[-1].load)
            marks += [
                Line(name, x, y, side.colour, width=1.8),
                Dots(name, x[met], y[met], side.colour, size=8),
                Dots(name, x[~met], y[~met], side.colour, size=8, hollow=True),
                *_answer(result, side.colour, name),
            ]
    of_rate = figure == "throughput"
    return Chart(
        _load_scale(first),
        RATE if of_rate else LATENCY,
        marks + _limits(first, figure, "text"),
        title=_by_load("Throughput" if of_rate else figure, first),
        x_reach=(0.0, 1.2 * most),
        headroom=True,
    )


# From left to right, on the Experiment page and in the report.
ONE_SEARCH: dict[str, ChartKind[Probed]] = {
    "latency": ChartKind(
        "Latency by load", _latency, about="One point for each probe." + _BAND, empty=_EMPTY
    ),
    "steps": ChartKind(
        "Load of each probe",
        _steps,
        about="The load doubles until a probe fails, and fails again. Then the gap is halved, and the answer is "
        "run again.",
        empty=_EMPTY,
    ),
}

# From left to right, on the Compare page and in the report.
SEARCHES: dict[str, ChartKind[Sequence[SearchedSide]]] = {
    "latency": ChartKind(
        "Latency by load",
        {figure: partial(_curves, figure=figure) for figure in _PERCENTILES},
        about="One point for each load; a hollow one failed." + _BAND,
        empty="No probe of these searches got good replies.",
        reported=_PERCENTILES,
    ),
    "throughput": ChartKind(
        "Throughput by load",
        partial(_curves, figure="throughput"),
        about="Good replies each second at each load; a hollow point failed.",
        empty="No probe of these searches has ended.",
    ),
}

"""A capacity search: latency at each load that was tried, and the order of the tries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....engine.analysis.plots.chart import Chart, ChartKind
from ....engine.analysis.plots.charts.limits import limit_rules
from ....engine.analysis.plots.marks import Dots, Line, Mark, Rule
from ....engine.analysis.plots.scales import COUNT, LATENCY, RATE, Scale
from ....engine.model.scenario.requirement import parse_requirement
from ....engine.runner.batches.capacity import Capacity, Probe, describe_level
from ....engine.stats.robust import Floats

_EMPTY = "Each probe appears here as it ends."
_USERS = replace(COUNT, name="users")
_PROBES = Scale(
    "probe", lambda number: f"Probe {round(number)}", "#{:g}".format, from_zero=False, least=4, whole=True
)


def watched_latency(probe: Probe) -> tuple[str, float | None]:
    """The figure in the first requirement on latency, else the p95."""
    for result in probe.summary.requirements:
        if (requirement := parse_requirement(result.expression)).is_latency:
            return requirement.metric, result.value
    return "p95", probe.summary.response_ms.p95


def _latency(search: tuple[Sequence[Probe], Capacity]) -> Chart:
    probes, result = search
    ordered = sorted(probes, key=lambda probe: probe.load)
    metric = watched_latency(probes[0])[0]
    x = np.array([probe.load for probe in ordered], float)
    y = np.array([watched_latency(probe)[1] for probe in ordered], float)
    require = [each.expression for each in probes[0].summary.requirements]
    limits = limit_rules([text for text in require if parse_requirement(text).metric == metric])
    return Chart(
        _load_scale(result),
        LATENCY,
        [*_points(ordered, x, y), *limits, *_answer(result, "x")],
        title=f"{metric} by {'rate' if result.by == 'rate' else 'users'}",
        x_reach=(0.0, 1.2 * float(x[-1])),  # room for the labels of the rules
    )


def _steps(search: tuple[Sequence[Probe], Capacity]) -> Chart:
    probes, result = search
    loads = np.array([probe.load for probe in probes], float)
    marks = [*_points(probes, np.arange(1.0, len(probes) + 1), loads), *_answer(result, "y")]
    return Chart(_PROBES, _load_scale(result), marks, x_reach=(1.0, 1.15 * len(probes)))


def _load_scale(result: Capacity) -> Scale:
    return RATE if result.by == "rate" else _USERS


def _points(probes: Sequence[Probe], x: Floats, y: Floats) -> list[Mark]:
    met = np.array([probe.met for probe in probes])
    return [
        Line("", x, y, "faint"),
        Dots("met", x[met], y[met], "good", size=9),
        Dots("failed", x[~met], y[~met], "failure", size=9, hollow=True),
    ]


def _answer(result: Capacity, axis: str) -> list[Mark]:
    if result.capacity is None:
        return []
    label = "at least " * result.at_least + describe_level(result.by, result.capacity)
    return [Rule("x" if axis == "x" else "y", result.capacity, label, "good")]


PROBE_LATENCY = ChartKind("Latency by load", _latency, about="One point for each probe.", empty=_EMPTY)
PROBE_STEPS = ChartKind(
    "Load of each probe",
    _steps,
    about="The load doubles until a probe fails. Then the gap is halved, and the answer is run again.",
    empty=_EMPTY,
)

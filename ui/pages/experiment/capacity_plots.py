"""A capacity search: latency at each load that was tried, and the order of the tries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....engine.model.scenario.requirement import parse_requirement
from ....engine.runner.batches.capacity import Capacity, Probe, describe_level
from ....engine.stats.robust import Floats
from ...plots.marks import Dots, Line, Mark, Rule
from ...plots.plot import Plot
from ...plots.scales import COUNT, LATENCY, RATE, Scale
from .sweep_plots import limit_rules

_EMPTY = "Each probe appears here as it ends."
_USERS = replace(COUNT, name="users")


def watched_latency(probe: Probe) -> tuple[str, float | None]:
    """The figure in the first requirement on latency, else the p95."""
    for result in probe.summary.requirements:
        if (requirement := parse_requirement(result.expression)).is_latency:
            return requirement.metric, result.value
    return "p95", probe.summary.response_ms.p95


class ProbeLatency(Plot):
    def __init__(self) -> None:
        super().__init__("Latency by load", RATE, LATENCY, _EMPTY, "One point for each probe.")

    def show_search(self, probes: Sequence[Probe], result: Capacity | None) -> None:
        if not probes or not result:
            self.draw([])
            return
        ordered = sorted(probes, key=lambda probe: probe.load)
        metric = watched_latency(probes[0])[0]
        x = np.array([probe.load for probe in ordered], float)
        y = np.array([watched_latency(probe)[1] for probe in ordered], float)
        require = [each.expression for each in probes[0].summary.requirements]
        self.title.setText(f"{metric} by {'rate' if result.by == 'rate' else 'users'}")
        self.set_scales(_load_scale(result), LATENCY)
        self.canvas.x_reach = (0.0, 1.2 * float(x[-1]))  # room for the labels of the rules
        limits = limit_rules([text for text in require if parse_requirement(text).metric == metric])
        self.draw([*_points(ordered, x, y), *limits, *_answer(result, "x")])


class ProbeSteps(Plot):
    def __init__(self) -> None:
        scale = Scale(
            "probe",
            lambda number: f"Probe {round(number)}",
            "#{:g}".format,
            from_zero=False,
            least=4,
            whole=True,
        )
        help = "The load doubles until a probe fails. Then the gap is halved, and the answer is run again."
        super().__init__("Load of each probe", scale, RATE, _EMPTY, help)
        self._x = scale

    def show_search(self, probes: Sequence[Probe], result: Capacity | None) -> None:
        if not probes or not result:
            self.draw([])
            return
        self.set_scales(self._x, _load_scale(result))
        self.canvas.x_reach = (1.0, 1.15 * len(probes))
        loads = np.array([probe.load for probe in probes], float)
        self.draw([*_points(probes, np.arange(1.0, len(probes) + 1), loads), *_answer(result, "y")])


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

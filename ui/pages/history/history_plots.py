"""One scenario's runs, oldest first and evenly spaced: a figure with its change points, and the canaries."""

from statistics import median

import numpy as np

from ....engine.analysis.compare.history import History, Tracked
from ....engine.analysis.compare.verdicts import format_change
from ....engine.host.canaries import CANARIES
from ...plots.marks import Dots, Line, Mark, Rule
from ...plots.plot import Plot
from ...plots.scales import LATENCY, RATE, RATIO, Scale
from ..experiment.sweep_plots import HEADROOM


def _run_scale(history: History | None) -> Scale:
    runs = history.runs if history else ()

    def text(number: float) -> str:
        index = min(max(round(number), 1), len(runs)) - 1
        started = runs[index].started if runs else None
        return f"Run {index + 1}" + (f", {started.astimezone():%d %b %H:%M}" if started else "")

    return Scale(
        "run", text, lambda number: f"#{number:g}" * (1 <= number <= len(runs)), from_zero=False, whole=True
    )


def _numbers(history: History) -> np.ndarray:
    return np.arange(1.0, len(history.runs) + 1)


class FigureHistory(Plot):
    def __init__(self, title: str, metrics: tuple[Tracked, ...], colour: int) -> None:
        self._metrics: tuple[Tracked, ...] = metrics
        self._colour, self._scale = colour, RATE if metrics == ("throughput",) else LATENCY
        super().__init__(
            title,
            _run_scale(None),
            self._scale,
            "Run a scenario several times, and its results line up here.",
            "One point for each run; a hollow one was cut short. Click a point to open its run.",
        )
        self.keyed = len(metrics) > 1

    def show_history(self, history: History | None, current: int | None) -> None:
        """`current` is the index of the run to point out."""
        self.set_scales(_run_scale(history), self._scale)
        marks: list[Mark] = []
        if history:
            x = _numbers(history)
            whole = np.array([run.status == "complete" for run in history.runs], bool)
            for colour, metric in enumerate(self._metrics, self._colour):
                y = np.array([getattr(run, metric) for run in history.runs], float)
                size = 7 if len(x) < 80 else 4
                marks += [
                    Line(metric, x, y, colour, opacity=0.6),
                    Dots(metric, x[~whole], y[~whole], colour, size=size, hollow=True),
                    Dots(metric, x[whole], y[whole], colour, size=size),
                ]
                if current is not None:
                    here = slice(current, current + 1)
                    marks.append(Dots(metric, x[here], y[here], colour, size=15, opacity=0.25))
            marks += [
                Rule(
                    "x",
                    change.index + 0.5,
                    f"{change.metric} {format_change(change.after / change.before)}"
                    + ", machine changed" * bool(change.machine),
                    "good" if change.verdict == "better" else "warning",
                )
                for change in history.changes
                if change.metric in self._metrics
            ]
        self.draw([*marks, HEADROOM])


class CanaryHistory(Plot):
    def __init__(self) -> None:
        super().__init__(
            "Machine",
            _run_scale(None),
            RATIO,
            "Each run times a few small jobs on this machine. They appear here.",
            "Canaries: small fixed jobs, timed with each run and shown against their median. "
            "When one moves with a result, the machine changed, not the server.",
        )

    def show_history(self, history: History | None) -> None:
        self.set_scales(_run_scale(history), RATIO)
        marks: list[Mark] = []
        if history:
            for colour, (key, canary) in enumerate(CANARIES.items(), 3):
                if known := [run.canaries[key] for run in history.runs if key in run.canaries]:
                    y = np.array([run.canaries.get(key) for run in history.runs], float) / median(known)
                    marks.append(Line(canary.label, _numbers(history), y, colour))
            marks += [Rule("x", index + 0.5) for index in {change.index for change in history.changes}]
        self.draw(marks)

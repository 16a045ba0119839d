"""One scenario's runs, oldest first and evenly spaced: a figure with its change points, and the canaries."""

from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np

from ....engine.analysis.compare.history import History, Tracked
from ....engine.analysis.compare.verdicts import describe_change
from ....engine.analysis.plots.chart import Chart, ChartKind
from ....engine.analysis.plots.marks import Dots, Line, Mark, Rule
from ....engine.analysis.plots.scales import LATENCY, RATE, RATIO, Scale
from ....engine.host.canaries import CANARIES


class ShownHistory(NamedTuple):
    history: History
    current: int | None  # the index of the run to point out


def _run_scale(history: History) -> Scale:
    runs = history.runs

    def text(number: float) -> str:
        index = min(max(round(number), 1), len(runs)) - 1
        started = runs[index].started if runs else None
        name = f", {(runs[index].variant or runs[index].name)[-40:]}" if runs else ""
        return f"Run {index + 1}{name}" + (f", {started.astimezone():%d %b %H:%M}" if started else "")

    return Scale(
        "run", text, lambda number: f"#{number:g}" * (1 <= number <= len(runs)), from_zero=False, whole=True
    )


def _numbers(history: History) -> np.ndarray:
    return np.arange(1.0, len(history.runs) + 1)


def _figures(shown: ShownHistory, metrics: tuple[Tracked, ...], first_colour: int) -> Chart:
    history, current = shown
    marks: list[Mark] = []
    x = _numbers(history)
    whole = np.array([run.is_evidence for run in history.runs], bool)
    failed = np.array([run.mostly_failed for run in history.runs], bool)
    for colour, metric in enumerate(metrics, first_colour):
        y = np.array([getattr(run, metric) for run in history.runs], float)
        size = 7 if len(x) < 80 else 4
        marks += [
            Line(metric, x, np.where(failed, np.nan, y), colour, opacity=0.6),
            Dots(metric, x[~whole & ~failed], y[~whole & ~failed], colour, size=size, hollow=True),
            Dots(metric, x[whole], y[whole], colour, size=size),
        ]
        if failed.any():
            marks.append(Dots("mostly failed", x[failed], y[failed], "failure", size=size, hollow=True))
        if current is not None:
            here = slice(current, current + 1)
            marks.append(Dots(metric, x[here], y[here], colour, size=15, opacity=0.25))
    marks += [
        Rule(
            "x",
            change.index + 0.5,
            f"{change.metric} {describe_change(change.metric, change.after / change.before)}"
            + ", machine changed" * bool(change.machine),
            "good" if change.verdict == "better" else "warning",
        )
        for change in history.changes
        if change.metric in metrics
    ]
    return Chart(_run_scale(history), RATE if "throughput" in metrics else LATENCY, marks, headroom=True)


def _canaries(shown: ShownHistory) -> Chart:
    history, marks = shown.history, list[Mark]()
    for colour, (key, canary) in enumerate(CANARIES.items(), 3):
        if known := [run.canaries[key] for run in history.runs if key in run.canaries]:
            y = np.array([run.canaries.get(key) for run in history.runs], float) / median(known)
            marks.append(Line(canary.label, _numbers(history), y, colour))
    marks += [Rule("x", index + 0.5) for index in {change.index for change in history.changes}]
    return Chart(_run_scale(history), RATIO, marks)


_EMPTY = "Run a scenario several times, and its results line up here."
_POINTS = "One point for each run; a hollow one was cut short or mostly failed, and does not count. Click a point to open its run."

# From the top down.
HISTORY: dict[str, ChartKind[ShownHistory]] = {
    "latency": ChartKind(
        "Latency", partial(_figures, metrics=("p50", "p99"), first_colour=0), about=_POINTS, empty=_EMPTY
    ),
    "throughput": ChartKind(
        "Throughput",
        partial(_figures, metrics=("throughput",), first_colour=2),
        about=_POINTS,
        empty=_EMPTY,
        keyed=False,
    ),
    "canaries": ChartKind(
        "Machine",
        _canaries,
        about="Canaries: small fixed jobs, timed with each run and shown against their median. When one moves "
        "with a result, the machine changed, not the server.",
        empty="Each run times a few small jobs on this machine. They appear here.",
    ),
}

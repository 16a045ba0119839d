"""Plots that only a demo needs."""

from collections.abc import Callable, Sequence

import numpy as np

from ....engine.analysis.plots.chart import Chart, ChartKind
from ....engine.analysis.plots.marks import Dots, Line, Mark
from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.plots.scales import BYTES, PERCENT, RATE, SECONDS, LogScale, Scale, value_scale
from ....engine.analysis.summary import Summary
from ...plots.plot import Plot


def plot_of(title: str, chart: Chart, about: str = "") -> Plot[Chart]:
    """A demo's plots are made anew for each set of runs."""
    kind: ChartKind[Chart] = ChartKind(
        title, lambda made: made, about=about, empty="These runs were not made."
    )
    plot = Plot(kind)
    plot.show_data(chart)
    return plot


def by_users(
    title: str, y: Scale, views: Sequence[RunView], figure: Callable[[Summary], float | None], *extra: Mark
) -> Plot:
    """A line for each kind of server. Variants are named `kind, N users`."""
    lines: dict[str, list[tuple[float, float | None]]] = {}
    for view in views:
        users = view.info.scenario.load.concurrency if view.info.scenario else None
        lines.setdefault(view.info.title.partition(",")[0], []).append((users or 1, figure(view.summary)))
    marks: list[Mark] = []
    for colour, (name, points) in enumerate(lines.items()):
        x, values = np.array(points, float).T
        marks += [Line(name, x, values, colour, width=2.2), Dots(name, x, values, colour, size=9)]
    counts = sorted({users for points in lines.values() for users, _ in points})
    return plot_of(title, Chart(value_scale("users", counts), y, [*marks, *extra]))


def size_against_speed(views: Sequence[RunView]) -> Plot:
    marks: list[Mark] = []
    for colour, view in enumerate(views):
        if (size := view.summary.bytes.per_reply) and (rate := view.summary.rate.completed):
            marks.append(Dots(view.info.title, np.array([size]), np.array([rate]), colour, size=13))
    rates = LogScale("per_s", RATE.text, RATE.tick_text)
    help = "Up and to the left is better: more replies, and smaller ones."
    return plot_of("Throughput by bytes per reply", Chart(BYTES, rates, marks), help)


def against_target(views: Sequence[RunView]) -> Chart:
    asked = views[0].timeline.rates
    ramp = asked.time_s <= (views[0].info.end_s or np.inf)
    marks: list[Mark] = [
        Line("asked for", asked.time_s[ramp], asked.target_per_s[ramp], "text", width=1, stroke="dash")
    ]
    for colour, view in enumerate(views):
        rates = view.timeline.rates
        sending = rates.time_s <= (view.info.end_s or np.inf)
        marks.append(
            Line(view.info.title, rates.time_s[sending], rates.ok_per_s[sending], colour, width=2, fill=0.08)
        )
    return Chart(SECONDS, RATE, marks, title="Throughput")


def engine_busy(views: Sequence[RunView]) -> Chart:
    marks = [
        Line(view.info.title, worker.time_s[sending], worker.busy_percent[sending], colour, width=2)
        for colour, view in enumerate(views)
        for worker in view.timeline.workers
        for sending in [worker.time_s <= (view.info.end_s or np.inf)]
    ]
    return Chart(SECONDS, PERCENT, marks, title="Engine busy")

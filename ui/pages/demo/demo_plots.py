"""Plots that only a demo needs."""

from collections.abc import Callable, Sequence

import numpy as np

from ....engine.analysis.summary import Summary
from ....engine.model.units import format_count, format_ms, format_share
from ...plots.marks import Area, Dots, Line, Mark, Note, Rule
from ...plots.plot import Plot
from ...plots.scales import BYTES, LATENCY, PERCENT, RATE, SECONDS, LogScale, Scale
from ...state.overlay import Side
from ...state.run_view import RunView
from ..experiment.sweep_plots import value_scale


def _drawn(title: str, x: Scale, y: Scale, marks: Sequence[Mark], help: str = "") -> Plot:
    plot = Plot(title, x, y, "These runs were not made.", help)
    plot.draw(marks)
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
    return _drawn(title, value_scale("users", counts), y, [*marks, *extra])


def size_against_speed(views: Sequence[RunView]) -> Plot:
    marks: list[Mark] = []
    for colour, view in enumerate(views):
        if (size := view.summary.bytes.per_reply) and (rate := view.summary.rate.completed):
            marks.append(Dots(view.info.title, np.array([size]), np.array([rate]), colour, size=13))
    rates = LogScale("per_s", RATE.text, RATE.tick_text)
    help = "Up and to the left is better: more replies, and smaller ones."
    return _drawn("Throughput by bytes per reply", BYTES, rates, marks, help)


def against_target(views: Sequence[RunView]) -> Plot:
    asked = views[0].timeline.rates
    ramp = asked.time_s <= (views[0].info.end_s or 0)
    marks: list[Mark] = [
        Line("asked for", asked.time_s[ramp], asked.target_per_s[ramp], "text", width=1, stroke="dash")
    ]
    for colour, view in enumerate(views):
        rates = view.timeline.rates
        sending = rates.time_s <= (view.info.end_s or 0)
        marks.append(
            Line(view.info.title, rates.time_s[sending], rates.ok_per_s[sending], colour, width=2, fill=0.08)
        )
    return _drawn("Throughput", SECONDS, RATE, marks, "Good replies each second, against the ramp.")


def engine_busy(views: Sequence[RunView]) -> Plot:
    marks = [
        Line(view.info.title, worker.time_s[sending], worker.busy_percent[sending], colour, width=2)
        for colour, view in enumerate(views)
        for worker in view.timeline.workers
        for sending in [worker.time_s <= (view.info.end_s or 0)]
    ]
    help = "The share of time that the worker had work to do. Near 100%, the engine is the limit."
    return _drawn("Engine busy", SECONDS, PERCENT, marks, help)


def trial_spread(sides: Sequence[Side]) -> Plot:
    """A dot for each trial, in the range that its variant's trials cover."""
    marks: list[Mark] = []
    every = [value for side in sides for value in side.trials.values("p50")]
    clearance = 0.03 * float(np.ptp(every or [0]))
    for place, side in enumerate(sides):
        if not (spread := side.report.metrics.get("p50")):
            continue
        values, ends = np.array(side.trials.values("p50")), place + np.array([-0.32, 0.32])
        label = format_ms(spread.median) + (f", range {format_share(spread.noise)}" if spread.noise else "")
        marks += [
            Area("", ends, np.full(2, spread.min), np.full(2, spread.max), side.colour, 0.14),
            Line("", ends, np.full(2, spread.median), side.colour, width=1.4),
            Dots(
                side.name, place + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1], values, side.colour, size=10
            ),
            Note(place, spread.max + clearance, label),
        ]
    if first := sides[0].report.metrics.get("p50"):
        marks.insert(0, Rule("y", first.median))
    names = [side.name for side in sides]
    x = Scale("variant", lambda place: names[min(max(round(place), 0), len(names) - 1)], format_count)
    y = Scale(LATENCY.name, LATENCY.text, LATENCY.tick_text, from_zero=False)
    plot = Plot("p50 of each trial", x.labelled(list(enumerate(names))), y, "These runs were not made.")
    plot.keyed = False
    plot.draw(marks)
    return plot

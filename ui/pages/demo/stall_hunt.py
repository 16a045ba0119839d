"""The cards of the demo that finds a stall: latency to drag over, and the flame graph of that time."""

from dataclasses import replace

from ....engine.analysis.plots.chart import Chart
from ....engine.analysis.plots.charts.over_time import OVER_TIME
from ....engine.analysis.plots.flames import flame_graph
from ....engine.analysis.plots.marks import Line
from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.profile.profile import has_profile, window_of
from ....engine.analysis.run.stalls.stall import stall_near
from ...plots.flame_cards import FlameCard
from ...plots.plot import Plot
from .demo_plots import plot_of

_HELP = (
    "Drag over a spike, or click it, to see where the server was then. A click elsewhere shows the whole run."
)


def stall_hunt(views: list[RunView]) -> tuple[Plot[Chart], FlameCard | None]:
    """The first view is of the server that stalls. It opens on a stall, and has no flame graph without a profile."""
    before, run = views[0], views[0].question.run
    chart = OVER_TIME["latency"].chart(before)
    lines = [
        Line(f"p99, {view.info.title}", view.timeline.latency.time_s, view.timeline.latency.p99_ms, colour)
        for colour, view in enumerate(views)
    ]
    shades = [mark for mark in chart.marks if mark.name == "stall"]
    plot = plot_of("Latency", replace(chart, marks=[*shades, *reversed(lines)]), _HELP * has_profile(run))
    if not has_profile(run):
        return plot, None
    flames = FlameCard()

    def select(window_s: tuple[float, float] | None) -> None:
        plot.canvas.select(window_s)
        title = f"Profile, {before.info.title}"
        flames.show_graph(lambda idle: flame_graph(run, [window_s or window_of(run)], idle=idle, title=title))

    def click(at_s: float) -> None:
        stall = stall_near(before.stalls, at_s, plot.canvas.reach)
        select(stall and (stall.start_s, stall.end_s))

    plot.canvas.selectable = True
    plot.canvas.dragged.connect(lambda from_s, to_s: select((from_s, to_s)))
    plot.clicked.connect(click)
    select(before.stalls[len(before.stalls) // 2][:2] if before.stalls else None)
    return plot, flames

"""What the engine and a watched server were doing, to tell which of them set the limit."""

import numpy as np

from ...plots.marks import Line, Mark
from ...plots.scales import BYTES, COUNT, LATENCY, PERCENT, SECONDS
from ...plots.time_plot import TimePlot
from ...state.run_view import RunView

_HELP = (
    "CPU of the engine's workers and of the server, in percent of one core. Busy is the share of time that a worker had work to do: near 100%, the "
    "engine is the limit. Send lag is how late requests left. Memory and threads are the server's."
)
_SCALES = {"CPU": PERCENT, "Send lag": LATENCY, "In flight": COUNT, "Memory": BYTES, "Threads": COUNT}
_SERVER_COLOUR = 1
_WORKER_COLOURS = (0, 2, 3, 4, 5, 6, 7, 8, 9)


class ResourcePlot(TimePlot):
    def __init__(self) -> None:
        empty = "The load on the engine, and on a local server, appears here."
        super().__init__("Machine", PERCENT, empty, _HELP, tuple(_SCALES))
        self._offer_server(False)

    def marks_of(self, view: RunView) -> list[Mark]:
        line, shown = view.timeline, self.views.current
        self._offer_server(bool(len(line.server.time_s)))
        self.set_scales(SECONDS, _SCALES[shown])
        if shown == "CPU":
            return _cpu(view)
        latency, pending, server = line.latency, line.pending, line.server
        lines = {
            "Send lag": [
                Line("p99", latency.time_s, latency.lag_p99_ms, 1, width=1.4),
                Line("p50", latency.time_s, latency.lag_p50_ms, 0),
            ],
            "In flight": [
                Line("connections", pending.time_s, pending.connections, "faint", width=1.2),
                Line("in flight", pending.time_s, pending.in_flight, 0, fill=0.1),
                *(
                    [Line("waiting", pending.time_s, pending.backlog, 3)]
                    if (pending.backlog > 0).any()
                    else []
                ),
            ],
            "Memory": [Line("server", server.time_s, server.memory_bytes, _SERVER_COLOUR, fill=0.1)],
            "Threads": [Line("server", server.time_s, server.threads, _SERVER_COLOUR, fill=0.1)],
        }[shown]
        return [each for each in lines if np.isfinite(each.y).any()]

    def _offer_server(self, watched: bool) -> None:
        for name in ("Memory", "Threads"):
            self.views.offer(name, watched)


def _cpu(view: RunView) -> list[Mark]:
    workers, server = view.timeline.workers, view.timeline.server
    marks: list[Mark] = []
    for number, worker in enumerate(workers):
        cpu, busy = (f"CPU {number + 1}", f"busy {number + 1}") if len(workers) > 1 else ("engine", "busy")
        colour = _WORKER_COLOURS[number % len(_WORKER_COLOURS)]
        marks += [
            Line(cpu, worker.time_s, worker.cpu_percent, colour, width=1.2, opacity=0.4),
            Line(busy, worker.time_s, worker.busy_percent, colour, fill=0.09 / len(workers)),
        ]
    if len(server.time_s):
        marks.append(Line("server", server.time_s, server.cpu_percent, _SERVER_COLOUR))
    return marks

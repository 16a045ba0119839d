"""The marks of the views that only a run with streams has."""

import numpy as np

from ....stats.robust import Floats
from ..colours import Colour
from ..marks import Dots, Line, Mark
from ..run_view import RunView


def has_events(view: RunView) -> bool:
    return view.stream is not None


def event_times(view: RunView) -> list[Mark]:
    if not (stream := view.stream):
        return []

    def mark(name: str, ms: Floats, colour: Colour, *, faint: bool = False) -> list[Mark]:
        known, opacity = np.isfinite(ms), 0.45 if faint else 1.0
        if known.sum() == 1:  # as when all users begin together, and listen to the end
            return [Dots(name, stream.time_s[known], ms[known], colour, opacity=opacity)]
        line = Line(
            name, stream.time_s[known], ms[known], colour, width=1.1 if faint else 1.9, opacity=opacity
        )
        return [line] if known.any() else []

    return [
        *mark("first event", stream.first_p50_ms, 0),
        *mark("slowest first", stream.first_max_ms, 0, faint=True),
        *mark("gap", stream.gap_p50_ms, 1),
        *mark("longest gap", stream.gap_max_ms, 1, faint=True),
    ]


def event_rate(view: RunView) -> list[Mark]:
    if not (stream := view.stream):
        return []
    known = np.isfinite(stream.events_per_s)
    return [Line("events", stream.time_s[known], stream.events_per_s[known], 2, width=1.9, fill=0.1)]

"""A run's streams over time, with few enough points to read and draw each second."""

import math
from dataclasses import dataclass

import numpy as np

from ...model.run.records import LEVELS, TICK_S
from ...model.run.reply_data import EVENT_COUNT, EVENT_COUNTS, FIRST_EVENT, GAP
from ...model.run.run import Run
from ...stats.histogram import Histogram
from ...stats.robust import Floats
from .selection import Selection
from .streams import has_streams
from .timeline import round_step

_MOST_POINTS = 120
_LEAST_STEP = 2
_UNSAVED_TICKS = 6


@dataclass(frozen=True)
class StreamSeries:
    """First events are placed by due time, and the rest by when they came. NaN is no data."""

    time_s: Floats
    first_p50_ms: Floats
    first_max_ms: Floats
    gap_p50_ms: Floats
    gap_max_ms: Floats
    events_per_s: Floats


def stream_series(run: Run, selection: Selection, view_s: tuple[float, float] | None) -> StreamSeries | None:
    """Covers `view_s`, or all. Of the selection only the request applies; one by outcome or label has none."""
    if selection.outcome is not None or selection.label is not None or not has_streams(run):
        return None
    live = run.info.status == "running"
    ticks = len(run.data.series("ticks")) - _UNSAVED_TICKS * live
    from_s, to_s = view_s or (0.0, ticks * TICK_S)
    first, end = max(math.floor(from_s / TICK_S), 0), min(math.ceil(to_s / TICK_S), ticks)
    step = max(
        round_step(end - first, _MOST_POINTS), _LEAST_STEP if end <= run.info.fine_ticks else LEVELS[1]
    )
    starts = np.arange(first - first % step, end, step)
    table = np.full((5, len(starts)), np.nan)
    for column, tick in zip(table.T, starts.tolist(), strict=True):
        tallies = [
            t for t in run.data.tallies(tick, tick + step, (FIRST_EVENT, GAP)) if selection.admits(t.group)
        ]
        firsts, gaps = (Histogram.merged(t.histogram(name) for t in tallies) for name in (FIRST_EVENT, GAP))
        column[:4] = np.concatenate([each.percentiles((50, 100)) for each in (firsts, gaps)]) / 1e6
        column[4] = firsts.count + gaps.count
    # Over wide points, when a first event was due is near enough to when it came, and far quicker to read.
    if len(starts) and step < LEVELS[2]:
        edges_s = np.append(starts, starts[-1] + step) * TICK_S
        rows = run.data.named_series(EVENT_COUNTS, EVENT_COUNT, edges_s[0], edges_s[-1])
        rows = selection.admitted(rows)
        table[4] = np.histogram(rows["at_s"], edges_s, weights=rows["events"].astype(np.float64))[0]
    table[4] /= step * TICK_S
    table[4, starts + step > ticks] = np.nan  # a point that is not full would show a drop
    return StreamSeries((starts + np.minimum(ticks - starts, step) / 2) * TICK_S, *table)

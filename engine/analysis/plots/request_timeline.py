"""One bar for each request of a closed and an open loop, with those that the closed loop never sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.run.run import Run


class RequestBars(NamedTuple):
    """Bars in the order of their start. An `omitted` one lasts as long as in the open loop, if that met the same stall."""

    run: Run
    start_s: np.ndarray
    end_s: np.ndarray
    omitted: np.ndarray


def request_timeline(runs: Sequence[Run]) -> list[RequestBars]:
    """Closed loops first. Only runs made with `raw` have every request; others are left out."""
    lanes = []
    for run in sorted(runs, key=lambda run: run.info.loop != "closed"):
        if len(rows := run.data.series("raw")):
            rows = rows[np.argsort(rows["due_ns"], kind="stable")]
            lanes.append(
                RequestBars(run, rows["due_ns"] / 1e9, rows["done_ns"] / 1e9, np.zeros(len(rows), bool))
            )
    schedule = next((lane for lane in lanes if lane.run.info.loop == "open"), None)
    if schedule is None or len(schedule.start_s) < 2:
        return lanes
    return [_with_omitted(lane, schedule) if lane.run.info.loop == "closed" else lane for lane in lanes]


def _with_omitted(closed: RequestBars, schedule: RequestBars) -> RequestBars:
    """A request was omitted if it fell due while the closed loop waited for an unusually slow reply."""
    gap_s = float(np.median(np.diff(schedule.start_s)))
    took_s = closed.end_s - closed.start_s
    slow = took_s > 3 * max(gap_s, float(np.median(took_s)))
    waiting = np.maximum(np.searchsorted(closed.start_s, schedule.start_s, "right") - 1, 0)
    omitted = slow[waiting] & (schedule.start_s < closed.end_s[waiting])
    start_s = np.concatenate((closed.start_s, schedule.start_s[omitted]))
    end_s = np.concatenate((closed.end_s, _omitted_ends(closed, schedule, waiting[omitted], omitted)))
    order = np.argsort(start_s, kind="stable")
    return RequestBars(closed.run, start_s[order], end_s[order], order >= len(closed.start_s))


def _omitted_ends(
    closed: RequestBars, schedule: RequestBars, waits: np.ndarray, omitted: np.ndarray
) -> np.ndarray:
    """A freeze by hand hits only one of the runs; requests due in it would have waited for its end."""
    start_s, end_s, resumed_s = schedule.start_s[omitted], schedule.end_s[omitted], closed.end_s[waits]
    first = np.searchsorted(waits, waits)  # of the requests that fell due in the same wait
    shared = (end_s - start_s > (resumed_s - start_s) / 2)[first]
    return np.where(shared, end_s, resumed_s)

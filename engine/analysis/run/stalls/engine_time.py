"""Whether the engine kept time. If it did not, the replies may have been there, and it read them late."""

import math

import numpy as np

from ....model.run.records import TICK_S
from .stall import Stall
from .stretch import Stretch

_UNNOTICED_S = (
    0.07  # a worker reports longer pauses itself, and in an open loop shorter ones show as send lag
)
_MOST_NOISE_S = 0.25


def engine_lost_s(stretch: Stretch, stall: Stall) -> float:
    """How much of a stall the engine, or the whole machine, stood still."""
    info, (start_s, end_s) = stretch.run.info, stall[:2]
    if not info.transport:
        return stall.duration_s * (info.loop == "open" and _stopped_sending(stretch, stall))
    paused_s: dict[int, float] = {}
    for pause in info.pauses:
        if (shared_s := min(pause.start_s + pause.duration_s, end_s) - max(pause.start_s, start_s)) > 0:
            paused_s[pause.worker] = paused_s.get(pause.worker, 0.0) + shared_s
    if info.loop == "open":
        lag_s = np.minimum(stretch.sent_s, end_s) - np.maximum(stretch.due_s, start_s)
        # Many replies at once make the engine late after a stall too, but not by as much as the stall itself.
        counted_lag_s = stretch.counted_lag_s(stall.held_from_s, start_s) if stretch.thinned else 0.0
        counted_lag_s *= counted_lag_s > 0.75 * stall.duration_s
        return max(*paused_s.values(), float(lag_s[~stretch.queued].max(initial=0)), counted_lag_s)
    return max(*paused_s.values(), stall.duration_s - _idle_s(stretch, stall), 0.0)


def machine_noise_s(stretch: Stretch) -> float:
    """How long this machine alone may hold up a process, going by how it treated the engine."""
    info = stretch.run.info
    noise_s = _UNNOTICED_S * (bool(info.transport) and info.loop != "open")
    if not (info.transport and info.local_target):
        return noise_s
    waiting = stretch.workers["waiting_percent"]
    waiting = waiting[np.isfinite(waiting)]
    lag_s = float((stretch.sent_s - stretch.due_s)[~stretch.queued].max(initial=0))
    pauses_s = [each.duration_s for each in info.pauses if stretch.start_s <= each.start_s < stretch.end_s]
    crowded_s = 0.005 * float(np.median(waiting)) if len(waiting) else 0.0
    return min(max(noise_s, 3 * max([lag_s, *pauses_s]), crowded_s), _MOST_NOISE_S)


def _idle_s(stretch: Stretch, stall: Stall) -> float:
    """For how long the busiest worker had nothing to do in the ticks of a stall; infinite if that is not known."""
    rows = stretch.workers
    first_s, last_s = math.floor(stall.start_s / TICK_S) * TICK_S, math.ceil(stall.end_s / TICK_S) * TICK_S
    rows = rows[(rows["at_s"] > first_s + TICK_S / 2) & (rows["at_s"] < last_s + TICK_S / 2)]
    if not len(rows) or rows["at_s"].max() < last_s - TICK_S / 2:
        return math.inf
    idle = 1 - np.minimum(rows["busy_percent"] + np.nan_to_num(rows["waiting_percent"]), 100) / 100
    return float(np.bincount(rows["worker"], idle)[np.unique(rows["worker"])].min()) * TICK_S


def _stopped_sending(stretch: Stretch, stall: Stall) -> bool:
    """Another tool's open loop sends on while the server stalls."""
    sent = np.count_nonzero(
        (stretch.sent_s > stall.start_s) & (stretch.sent_s < stall.end_s - stall.duration_s / 10)
    )
    usual = len(stretch.sent_s) / (stretch.end_s - stretch.start_s) * stall.duration_s
    return usual >= 4 and int(sent) < usual / 5

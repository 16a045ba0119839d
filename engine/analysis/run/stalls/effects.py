"""What else was so during some stalls: the requests of the tail, and the server's use of CPU."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from ....model.run.records import LEVELS, TICK_S
from ....model.run.run import RunInfo
from ....stats.robust import Floats, robust_sigma
from ..selection import Selected
from .extent import SHORTEST_S
from .search import stalls_of
from .stall import Stall

Activity = Literal["using CPU", "waiting"]
_BUSY, _IDLE = 0.55, 0.25  # of a core
_POINTS = (("p50_ms", 0.5), ("p90_ms", 0.1), ("p99_ms", 0.01), ("max_ms", 0.0))  # and the share above each


def stalls_in(selected: Selected) -> tuple[Stall, ...]:
    """Not one that only reaches into it by the rounding of a selection's edge."""
    return tuple(
        stall
        for stall in stalls_of(selected.run)
        if min(stall.end_s, selected.end_s) - max(stall.start_s, selected.start_s)
        > min(stall.duration_s, selected.duration_s) / 10
    )


def stored_window(info: RunInfo, stall: Stall) -> tuple[float, float]:
    """The least time around a stall for which figures can be had."""
    first, end = math.floor(stall.start_s / TICK_S + 1e-6), math.ceil(stall.end_s / TICK_S - 1e-6)
    size = LEVELS[0] if end <= info.fine_ticks else LEVELS[1]
    return round(first // size * size * TICK_S, 1), round(math.ceil(end / size) * size * TICK_S, 1)


def felt(stalls: Sequence[Stall], from_s: Floats, to_s: Floats) -> np.ndarray:
    """Whether a stall held up requests that were due in each of these times."""
    if not stalls:
        return np.zeros(len(from_s), bool)
    starts_s = np.sort([stall.held_from_s for stall in stalls])
    ends_s = np.sort([stall.recovered_s for stall in stalls])
    return starts_s.searchsorted(to_s, "right") > ends_s.searchsorted(from_s, "right")


def felt_ticks(selected: Selected) -> np.ndarray:
    starts_s = (selected.tick_range.start + np.arange(len(selected.ticks))) * TICK_S
    return felt(stalls_of(selected.run), starts_s, starts_s + TICK_S - 1e-6)


def share_of_tail(selected: Selected, from_ms: float) -> float:
    """Of the requests that took this long or longer, the share that met a stall, going by each tick's percentiles."""
    ticks = selected.ticks
    counts, slower = ticks["count"].astype(float), np.zeros(len(ticks))
    points = [(ticks[column].astype(float), np.floor(share * counts) + 1) for column, share in _POINTS]
    from_ms *= 0.998  # a histogram's precision
    for (low_ms, many), (high_ms, few) in pairwise(points):
        part = np.clip((high_ms - from_ms) / np.fmax(high_ms - low_ms, 1e-9), 0, 1)
        slower = np.fmax(slower, (high_ms >= from_ms) * (few + part * (many - few)))
    slower = np.where(ticks["p50_ms"] >= from_ms, 0.75 * counts, slower)
    return float(slower[felt_ticks(selected)].sum() / max(slower.sum(), 1e-9))


def activity(selected: Selected, stalls: Sequence[Stall]) -> Activity | None:
    """None if the watched server's readings do not tell.

    They are half a second apart, so it goes by how much more CPU those with a stall in them have than the others.
    """
    run = selected.run
    rows = run.data.series("server", max(stalls[0].start_s - 30, 0), stalls[-1].end_s + 30)
    rows = rows[np.isfinite(rows["cpu_percent"])]
    from_s, to_s, cores = rows["at_s"][:-1], rows["at_s"][1:], rows["cpu_percent"][1:] / 100.0
    calm, met = ~felt(stalls_of(run), from_s, to_s), felt(stalls, from_s, to_s)
    if calm.sum() < 3 or not met.any():
        return None
    edges_s = np.ravel([stall[:2] for stall in stalls])
    so_far_s = np.repeat(np.cumsum([0, *(stall.duration_s for stall in stalls)]), 2)[1:-1]
    stalled_s = float((np.interp(to_s, edges_s, so_far_s) - np.interp(from_s, edges_s, so_far_s))[met].sum())
    lengths_s, usual = (to_s - from_s)[met], float(np.median(cores[calm]))
    if stalled_s < SHORTEST_S / 2:
        return None
    # An open loop's requests are worked on afterwards. A closed loop sends none meanwhile, so that work is spared.
    used = float((cores[met] - usual) @ lengths_s) / stalled_s + usual * (run.info.loop == "closed")
    doubt = max(robust_sigma(cores[calm].astype(float)), 0.01) * float(np.linalg.norm(lengths_s)) / stalled_s
    if used > max(_BUSY * (1 - selected.waiting_percent / 100), _IDLE + 2 * doubt):
        return "using CPU"
    # A server that has to share its core gets less of it, and one that is nearly full has little more to use.
    least_if_busy = (1 - selected.waiting_percent / 100) * (
        1 if run.info.loop == "closed" else 1 - min(usual, 1)
    )
    if (
        used < _IDLE * least_if_busy
        and used + 2 * doubt < _BUSY * least_if_busy
        and all(s.whole for s in stalls)
    ):
        return "waiting"
    return None

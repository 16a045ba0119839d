"""A run's stalls. It is searched in blocks, and what is settled is kept, so a live run costs the same at any age."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from ....model.run.records import TICK_S
from ....model.run.run import Recording, Run, RunInfo
from ....store.run.recorder import MOST_FINE_REQUESTS
from .extent import SHORTEST_S
from .stall import Stall, figures_of, rhythm_of
from .stretch import Stretch
from .suspects import LEAST_SURPRISE, Suspect, suspects_in

_BLOCK_TICKS, _MARGIN_TICKS = 300, 40
_LONGEST_TICKS = 3000  # how far past its block a stall is followed
_UNSAVED_TICKS = 20
_OPENING_S = 0.5
_FALSE_ALARMS = 0.002  # for each run, among slow requests that have nothing to do with each other
_ALIKE = 1.5  # the factor by which the durations of stalls with one cause may differ from their median


@dataclass
class _Known:
    blocks: dict[int, list[Suspect]] = field(default_factory=dict)
    final: tuple[Stall, ...] | None = None


_known: WeakKeyDictionary[Recording, _Known] = WeakKeyDictionary()


def stalls_of(run: Run) -> tuple[Stall, ...]:
    """In order, the warm-up's too. One that is still going on in a live run comes once it has ended."""
    info = run.info  # first, so that a run seen as ended is seen whole
    if not can_show_stalls(info):
        return ()
    known, live = _known.setdefault(run.data, _Known()), info.status == "running"
    if known.final is not None:
        return known.final
    ticks, suspects = run.data.series("ticks"), list[Suspect]()
    pending_ms = np.fmax.reduce(ticks["oldest_ms"][-_UNSAVED_TICKS:], initial=0)
    settled = len(ticks) - _UNSAVED_TICKS - pending_ms / 1000 / TICK_S
    for first in range(0, len(ticks), _BLOCK_TICKS):
        if (found := known.blocks.get(first)) is None:
            found, end = _search(run, ticks, first)
            if end <= settled:
                known.blocks[first] = found
        suspects += found
    stalls = _believed(sorted(suspects), len(ticks))
    stalls = (*_opening(run, stalls), *stalls)
    if not live:
        known.blocks, known.final = {}, stalls
    return stalls


def _opening(run: Run, stalls: Sequence[Stall]) -> list[Stall]:
    """One in the first moments, as of a cache that has expired, has no calm before it. It counts if it keeps the rhythm."""
    figures = figures_of(stalls)
    if not (figures and figures.period_s and stalls[0].start_s - figures.period_s < _OPENING_S):
        return []
    first, duration_s = stalls[0], figures.duration_ms / 1000
    beat_s, slack_s = first.start_s - figures.period_s, max(duration_s / 2, TICK_S / 2)
    rows = run.data.series("samples", 0.0, first.held_from_s)
    rows = rows[(rows["due_ns"] < (beat_s + slack_s) * 1e9) & (rows["due_ns"] > (beat_s - slack_s) * 1e9)]
    if not len(rows):
        return []
    sent_s, done_s = rows["sent_ns"] / 1e9, rows["done_ns"] / 1e9
    held = done_s - sent_s >= duration_s / _ALIKE
    if not held.any():
        return []
    start_s, end_s = round(float(sent_s[held].min()), 3), round(float(done_s[held].min()), 3)
    paused = any(each.start_s < end_s and each.duration_s > duration_s / 2 for each in run.info.pauses)
    if paused or start_s < 0 or end_s - start_s > _ALIKE * duration_s or end_s >= first.held_from_s:
        return []
    return [Stall(start_s, end_s, start_s, round(end_s + first.recovered_s - first.end_s, 3), first.whole)]


def can_show_stalls(info: RunInfo) -> bool:
    return not (info.reported or _has_whole_seconds(info))


def _has_whole_seconds(info: RunInfo) -> bool:
    """Such an import has its requests at made-up places within each second."""
    return not info.transport and not info.fine_ticks and len(info.request_names) <= MOST_FINE_REQUESTS


def _search(run: Run, ticks: np.ndarray, first: int) -> tuple[list[Suspect], int]:
    """Those that start in the block at this tick, and the tick up to which it had to look."""
    start, end = max(first - _MARGIN_TICKS, 0), first + _BLOCK_TICKS
    around = ticks[start : end + _MARGIN_TICKS]
    medians_ms = around["p50_ms"][np.isfinite(around["p50_ms"])]
    if not len(medians_ms):
        return [], end + _MARGIN_TICKS
    usual_ms = float(np.quantile(medians_ms, 0.1))
    if np.nanmax(around["max_ms"]) < usual_ms + 750 * SHORTEST_S:
        return [], end + _MARGIN_TICKS
    calm = np.flatnonzero(ticks["p50_ms"][end : end + _LONGEST_TICKS] < 2 * usual_ms + 1000 * SHORTEST_S)
    reach = end + _MARGIN_TICKS + (int(calm[0]) if len(calm) else _LONGEST_TICKS)
    found = suspects_in(Stretch(run, ticks[start:reach], start))
    # With a tick to spare, as two blocks may see one start a little apart.
    return [each for each in found if first - 1 <= each.stall.start_s / TICK_S < end + 1], reach


def _believed(suspects: Sequence[Suspect], ticks: int) -> tuple[Stall, ...]:
    """Those that are beyond doubt, the doubtful ones that are like them, and those that keep a rhythm."""
    apart: list[Suspect] = []
    for suspect in suspects:
        if not apart or suspect.stall.start_s >= apart[-1].stall.end_s:
            apart.append(suspect)
        elif suspect.stall.duration_s > apart[-1].stall.duration_s:
            apart[-1] = suspect
    if not apart:
        return ()
    starts_s, durations_s, surprises, noises_s = np.array(
        [(each.stall.start_s, each.stall.duration_s, each.surprise, each.noise_s) for each in apart]
    ).T
    crowded, long = surprises >= math.log(ticks / _FALSE_ALARMS), durations_s >= noises_s
    believed = crowded & long
    typical_s = np.median(
        durations_s[next(each for each in (believed, crowded, surprises > 0) if each.any())]
    )
    alike = (durations_s < _ALIKE * typical_s) & (durations_s > typical_s / _ALIKE)
    if believed.sum() >= 3:
        believed |= alike & long & (surprises >= 2 * LEAST_SURPRISE)
    # Chance may add doubtful ones between those of a rhythm, so the less doubtful are tried alone as well.
    for tried in (alike & crowded, alike & (surprises >= 2 * LEAST_SURPRISE), alike):
        places = np.flatnonzero(tried)
        regular = places[rhythm_of(starts_s[places])[1]]
        if len(regular) >= (3 if crowded[regular].all() else 4):
            believed[regular] = True
    return tuple(each.stall for each, kept in zip(apart, believed.tolist(), strict=True) if kept)

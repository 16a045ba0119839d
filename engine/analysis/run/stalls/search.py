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
from .stall import Stall, rhythm_of
from .stretch import Stretch
from .suspects import LEAST_SURPRISE, Suspect, suspects_in

_BLOCK_TICKS, _MARGIN_TICKS = 300, 40
_LONGEST_TICKS = 3000  # how far past its block a stall is followed
_UNSAVED_TICKS = 20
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
    if info.reported or _has_whole_seconds(info):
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
    if not live:
        known.blocks, known.final = {}, stalls
    return stalls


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

"""A run cut up by time."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from ...model.run.records import LEVELS, METRICS, TICK_S, Metric
from ...model.run.run import Run
from .selection import WHOLE, Selected, last_due_s, select


def intervals(run: Run, metrics: Sequence[Metric] = METRICS) -> Iterator[Selected]:
    """By due time and without the warm-up, so that together they hold exactly the summary's requests."""
    warmup_s, end_s = run.info.warmup_s, last_due_s(run)
    seconds = range(math.floor(warmup_s), max(math.ceil(end_s), 1))
    for second in seconds:
        # A request may be due at the very end.
        end_tick = (second + 1 + (second == seconds[-1])) * LEVELS[1]
        tallies = run.data.tallies(second * LEVELS[1], end_tick, metrics)
        kept = [tally for tally in tallies if tally.group.span or not warmup_s]
        yield Selected(run, WHOLE, max(second, warmup_s), min(second + 1, end_s), kept)


def slices(selected: Selected, count: int, metrics: Sequence[str] = ("response",)) -> list[Selected]:
    """Up to `count` parts of about one length. Their edges suit the stored slots."""
    info = selected.run.info
    if info.reported:
        return []
    finest = LEVELS[0] if selected.tick_range.stop <= info.fine_ticks else LEVELS[1]
    slot_s = (
        max([finest, *(size for size in LEVELS if size * TICK_S * count <= selected.duration_s)]) * TICK_S
    )
    first, last = math.ceil(selected.start_s / slot_s - 1e-6), math.floor(selected.end_s / slot_s + 1e-6)
    edges_s = np.unique(np.linspace(first, max(first, last), count + 1).round()) * slot_s
    return [
        select(selected.run, replace(selected.selection, from_s=from_s, to_s=to_s), metrics)
        for from_s, to_s in pairwise(edges_s.tolist())
    ]

"""A run second by second, for exports."""

import math
from collections.abc import Iterator, Sequence

from ...model.run.records import LEVELS, METRICS, Metric
from ...model.run.run import Run
from .selection import WHOLE, Selected, sending_end_s


def intervals(run: Run, metrics: Sequence[Metric] = METRICS) -> Iterator[Selected]:
    """By due time and without the warm-up, so that together they hold exactly the summary's requests."""
    warmup_s, end_s = run.info.warmup_s, sending_end_s(run)
    seconds = range(math.floor(warmup_s), max(math.ceil(end_s), 1))
    for second in seconds:
        # A request may be due at the very end.
        end_tick = (second + 1 + (second == seconds[-1])) * LEVELS[1]
        tallies = run.data.tallies(second * LEVELS[1], end_tick, metrics)
        kept = [tally for tally in tallies if tally.group.span or not warmup_s]
        yield Selected(run, WHOLE, max(second, warmup_s), min(second + 1, end_s), kept)

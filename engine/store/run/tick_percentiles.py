"""The plotted percentiles of each tick, kept exact while late replies add to it."""

import numpy as np

from ...stats.histogram import Histogram, Ints, bins_of, highest_ns, rank_of

# For response time, service time and send lag in turn.
_COLUMNS = (
    {"p50_ms": 0, "p90_ms": 1, "p99_ms": 2, "max_ms": 3},
    {"service_p50_ms": 0, "service_p99_ms": 2},
    {"lag_p50_ms": 0, "lag_p99_ms": 2},
)
_PERCENTS = np.array([[50], [90], [99], [100]])
# An entry is a tick, a kind of time, a bin and a count in one integer, so that one sort orders them all.
_BIN_AT, _KIND_AT, _TICK_AT = 25, 41, 43
_MOST_COUNT = (1 << _BIN_AT) - 1


class TickPercentiles:
    def __init__(self) -> None:
        self._entries: dict[int, Ints] = {}

    def add(self, table: np.ndarray, ticks: Ints, times_ns: Ints, counts: Ints) -> None:
        """`times_ns` and `counts` have a row for each kind of time. The results go into `table`, by tick."""
        entries = bins_of(times_ns)
        entries <<= _BIN_AT
        entries |= np.minimum(counts, _MOST_COUNT)
        entries |= ticks << _TICK_AT
        entries |= np.arange(len(entries))[:, None] << _KIND_AT
        first = int(ticks.min())
        self._add(table, entries.ravel(), (np.bincount(ticks - first).nonzero()[0] + first).tolist())

    def add_histograms(self, table: np.ndarray, histograms: dict[tuple[int, int], Histogram]) -> None:
        """By tick and kind of time. None is empty."""
        entries = []
        for (tick, kind), histogram in histograms.items():
            counts = np.maximum(histogram.counts // (1 + histogram.counts.max() // _MOST_COUNT), 1)
            entries.append(tick << _TICK_AT | kind << _KIND_AT | histogram.bins << _BIN_AT | counts)
        self._add(table, np.concatenate(entries), sorted({tick for tick, _ in histograms}))

    def forget(self, before_tick: int) -> None:
        """Also joins the entries of a bin, in the ticks that some slow request keeps open."""
        self._entries = {tick: each for tick, each in self._entries.items() if tick >= before_tick}
        for tick in [tick for tick, each in self._entries.items() if each.base is not None][:-2]:
            self._entries[tick] = _joined(self._entries[tick])

    def _add(self, table: np.ndarray, entries: Ints, ticks: list[int]) -> None:
        entries = np.concatenate([entries, *(self._entries[tick] for tick in ticks if tick in self._entries)])
        entries.sort()
        places = np.array(ticks)[:, None] << _TICK_AT | np.arange(len(_COLUMNS) + 1) << _KIND_AT
        edges = entries.searchsorted(places)  # of each tick's kinds
        for tick, start, end in zip(ticks, edges[:, 0].tolist(), edges[:, -1].tolist(), strict=True):
            self._entries[tick] = entries[start:end]
        running = np.zeros(len(entries) + 1, np.int64)
        np.cumsum(entries & _MOST_COUNT, out=running[1:])
        before, counts = running[edges[:, :-1]].ravel(), np.diff(running[edges]).ravel()
        found = entries.take(running.searchsorted(before + rank_of(_PERCENTS, counts)) - 1, mode="clip")
        values_ms = np.where(counts > 0, highest_ns(found >> _BIN_AT & 0xFFFF) / 1e6, np.nan)
        rows = places[:, 0] >> _TICK_AT
        for kind, columns in enumerate(_COLUMNS):
            for column, percent in columns.items():
                table[column][rows] = values_ms[percent, kind :: len(_COLUMNS)]


def _joined(entries: Ints) -> Ints:
    keys, counts = entries >> _BIN_AT, entries & _MOST_COUNT
    if counts.sum() > _MOST_COUNT:
        return entries.copy()
    starts = np.concatenate(([0], (keys[1:] != keys[:-1]).nonzero()[0] + 1))
    return keys[starts] << _BIN_AT | np.add.reduceat(counts, starts)

"""A sparse HdrHistogram of nanoseconds: three significant digits, merged without loss."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]

# HdrHistogram's layout for three digits: 2,048 exact bins, then 1,024 for each doubling.
_HALF_BITS = 10
HIGHEST_NS = 2**47 - 1  # 39 hours; larger values count as this
BIN_COUNT = (47 - _HALF_BITS + 1) << _HALF_BITS


def bins_of(values_ns: ArrayLike) -> Ints:
    values = np.minimum(np.maximum(values_ns, 0), HIGHEST_NS).astype(np.int64, copy=False)
    # A float's exponent and first ten mantissa bits are this very layout, apart from an offset.
    bins = values.astype(np.float64).view(np.int64)
    bins >>= 52 - _HALF_BITS
    bins -= (1022 + _HALF_BITS) << _HALF_BITS
    np.copyto(bins, values, where=values < 1 << _HALF_BITS)
    return bins


def lowest_ns(bins: Ints) -> Ints:
    doublings = np.maximum((bins >> _HALF_BITS) - 1, 0)
    return (bins - (doublings << _HALF_BITS)) << doublings


def highest_ns(bins: Ints) -> Ints:
    return lowest_ns(bins + 1) - 1


def rank_of(percent: ArrayLike, count: ArrayLike) -> Ints:
    """Nearest rank, rounded up. The small factor keeps 99.9% of 1,000 at 999 despite binary floats."""
    exact = np.asarray(percent) / 100 * np.asarray(count)
    return np.maximum(np.ceil(exact * (1 - 1e-14)), 1).astype(np.int64)


def add_counts(keys: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, each with the sum of its counts."""
    if not len(keys):
        return keys, counts
    # Sorting values is several times faster than sorting indexes, and faster still in 32 bits.
    if (counts == 1).all():
        ordered = keys.astype(np.int32 if keys.max() < 2**31 else np.int64)
        ordered.sort()
        changes = np.ones(len(keys) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
        edges = changes.nonzero()[0]
        return ordered.take(edges[:-1]).astype(np.int64), edges[1:] - edges[:-1]
    order = keys.argsort()
    keys = keys[order]
    starts = np.concatenate(([0], (keys[1:] != keys[:-1]).nonzero()[0] + 1))
    return keys[starts], np.add.reduceat(counts[order], starts)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Occupied bins in rising order, and their counts. Figures are in ns, and None when it is empty."""

    bins: Ints
    counts: Ints

    @classmethod
    def of(cls, values_ns: ArrayLike, counts: ArrayLike | None = None) -> Self:
        bins = bins_of(values_ns)
        weights = np.ones(len(bins), np.int64) if counts is None else np.asarray(counts, np.int64)
        return cls(*add_counts(bins[weights > 0], weights[weights > 0]))

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        filled = [part for part in parts if len(part.bins)]
        if len(filled) <= 1:
            return filled[0] if filled else cls.of([])
        bins = np.concatenate([part.bins for part in filled])
        counts = np.concatenate([part.counts for part in filled])
        if len(bins) < 256:
            return cls(*add_counts(bins, counts))
        lowest = min(part.bins[0] for part in filled)
        dense = np.bincount(bins - lowest, counts)  # faster than sorting; floats are exact up to 2**53
        occupied = (dense > 0).nonzero()[0]
        return cls(occupied + lowest, dense.take(occupied).astype(np.int64))

    @cached_property
    def count(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def values_ns(self) -> NDArray[np.float64]:
        """The middle of each bin."""
        return (lowest_ns(self.bins) + highest_ns(self.bins)) / 2

    @cached_property
    def _ranks(self) -> Ints:
        return self.counts.cumsum()

    def percentiles(self, percents: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
        """The top of the bin that holds each rank, as HdrHistogram reports it; NaN when empty."""
        if not self.count:
            return np.full(len(percents), np.nan)
        found = self._ranks.searchsorted(rank_of(percents, self.count))
        return highest_ns(self.bins[found]).astype(np.float64)

    def count_between(self, low_ns: float, high_ns: float) -> int:
        low, high = self.values_ns.searchsorted((low_ns, high_ns))
        return int(self.counts[low:high].sum())

    def percentile(self, percent: float) -> float | None:
        return float(self.percentiles([percent])[0]) if self.count else None

    @property
    def min(self) -> float | None:
        return float(lowest_ns(self.bins[:1])[0]) if self.count else None

    @property
    def max(self) -> float | None:
        return float(highest_ns(self.bins[-1:])[0]) if self.count else None

    @cached_property
    def mean(self) -> float | None:
        return float((self.values_ns * self.counts).sum()) / self.count if self.count else None

    @property
    def stdev(self) -> float | None:
        if (mean := self.mean) is None:
            return None
        return math.sqrt(float(((self.values_ns - mean) ** 2 * self.counts).sum()) / self.count)


EMPTY = Histogram.of([])

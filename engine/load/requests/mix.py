"""Which request each index stands for, and which indexes are whose."""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

_LONGEST_CYCLE = 10_000


def cycle_of(weights: Sequence[float]) -> Ints:
    """Request numbers in the order sent, repeated for ever: in exact proportion, and evenly spread."""
    fractions = [Fraction(weight).limit_denominator(10**6) for weight in weights]
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    counts = [int(fraction * scale) for fraction in fractions]
    counts = [count // (math.gcd(*counts) or 1) for count in counts]
    if not 0 < sum(counts) <= _LONGEST_CYCLE:
        counts = [max(round(w / sum(weights) * _LONGEST_CYCLE), 1) if w else 0 for w in weights]
    places = np.concatenate([(np.arange(count) + 0.5) / count for count in counts if count])
    return np.repeat(np.arange(len(counts)), counts)[places.argsort(kind="stable")]


class Share:
    """The indexes that fall to one worker and to some of the requests, numbered 0, 1, 2 … as positions."""

    def __init__(self, cycle: Ints, requests: Collection[int], worker: int, workers: int) -> None:
        self._period = math.lcm(len(cycle), workers)
        own = np.arange(worker, self._period, workers)
        self._offsets = own[np.isin(cycle[own % len(cycle)], list(requests))]
        self._requests = cycle[self._offsets % len(cycle)]

    def __bool__(self) -> bool:
        return bool(len(self._offsets))

    def indexes(self, positions: Ints) -> Ints:
        rounds, rest = np.divmod(positions, len(self._offsets))
        return rounds * self._period + self._offsets[rest]

    def requests(self, positions: Ints) -> Ints:
        return self._requests[positions % len(self._offsets)]

    def position(self, index: int) -> int:
        """How many of the share come before this index."""
        rounds, rest = divmod(index, self._period)
        return rounds * len(self._offsets) + int(self._offsets.searchsorted(rest))

    def counts(self, start: int, end: int) -> Ints:
        """How often each request occurs between two positions."""
        rounds, rest = divmod(end - start, len(self._offsets))
        size = int(self._requests.max()) + 1
        part = np.bincount(self.requests(np.arange(start, start + rest)), minlength=size)
        return rounds * np.bincount(self._requests, minlength=size) + part

"""Which request each index stands for, and which indexes are whose."""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..protocol import Plan

Ints = NDArray[np.int64]

_LONGEST_ROUND = 10_000
_SHORTEST_CYCLE = 4096
_SHUFFLED_TOGETHER = 64


def cycle_of(weights: Sequence[float], seed: int = 0, stride: int = 1) -> Ints:
    """Request numbers in the order sent, repeated for ever.

    It is made of rounds that each hold the exact proportions in an order of their own, since a request that
    always followed a slow one would look slow itself. Every `stride`-th index keeps the proportions too, for
    workers that each go at their own pace.
    """
    counts = _round_of(weights)
    numbers = np.repeat(np.arange(len(counts)), counts)
    size, generator = len(numbers), np.random.default_rng((seed, 4))
    if size == 1:
        return numbers
    shape = (max(_SHORTEST_CYCLE // size, 1), size)
    # Spread over a long round first, so that a short run has the proportions as well.
    turns = np.concatenate([np.arange(count) for count in counts])
    rounds = numbers[((turns + generator.random(shape)) / np.repeat(counts, counts)).argsort()]
    rounds = np.take_along_axis(
        rounds, (np.arange(size) // _SHUFFLED_TOGETHER + generator.random(shape)).argsort(), axis=1
    )
    # Each round is repeated once for each worker, and turned by one whenever they would meet the same places.
    places = np.arange(size * stride)
    return rounds[:, (places + places // math.lcm(size, stride)) % size].ravel()


def _round_of(weights: Sequence[float]) -> list[int]:
    """The least whole numbers in these proportions."""
    fractions = [Fraction(weight).limit_denominator(10**6) for weight in weights]
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    counts = [int(fraction * scale) for fraction in fractions]
    counts = [count // (math.gcd(*counts) or 1) for count in counts]
    if 0 < sum(counts) <= _LONGEST_ROUND:
        return counts
    return [max(round(w / sum(weights) * _LONGEST_ROUND), 1) if w else 0 for w in weights]


class Mix:
    """The order of one plan's requests."""

    def __init__(self, cycle: Ints) -> None:
        self.cycle = cycle

    @classmethod
    def of(cls, plan: Plan) -> "Mix":
        weights = [request.weight for request in plan.requests]
        return cls(cycle_of(weights, plan.seed, plan.workers if plan.closed_loop else 1))

    def share(self, plan: Plan, target: int, worker: int) -> "MixShare":
        numbers = [number for number, request in enumerate(plan.requests) if request.target == target]
        return MixShare(self.cycle, numbers, worker, plan.workers)

    @cached_property
    def turns(self) -> list[int]:
        """For each place in the cycle, how often its request has occurred before."""
        order = self.cycle.argsort(kind="stable")
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - self.cycle[order].searchsorted(self.cycle[order])
        return turns.tolist()


class MixShare:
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

"""Maps a request's index to its due time. Reads no clock.

With rate r(t), let L(t) be its integral. Request i has a position u(i), which is i for constant arrivals and
the i-th point of a unit Poisson process otherwise, and is due when L(t) = u(i).
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from .span import Span

NEVER_NS = 2**62
_BLOCK = 1024
_PAGE = 1024
_SLACK = 1e-6  # of a request: 0.1 s × 30/s must make 3, not 3.0000000000000004


class _Poisson:
    """A unit Poisson process with random access.

    The axis is cut into blocks that hold a Poisson number of uniform points each, and blocks are grouped in
    pages whose totals are drawn first. So the billionth point costs about as much as the first.
    """

    def __init__(self, seed: int, length: float) -> None:
        self._seed = seed
        totals = np.random.default_rng((seed, 1)).poisson(_BLOCK * _PAGE, int(length // (_BLOCK * _PAGE)) + 2)
        self._before_page = np.concatenate(([0], totals.cumsum()))
        self._page = lru_cache(maxsize=4)(self._make_page)
        self._block = lru_cache(maxsize=8)(self._make_block)

    def positions(self, indexes: NDArray[np.int64]) -> NDArray[np.float64]:
        positions = np.empty(len(indexes))
        start = 0
        while start < len(indexes):
            page = int(self._before_page.searchsorted(indexes[start], "right")) - 1
            before = self._page(page)
            block = int(before.searchsorted(indexes[start], "right")) - 1
            end = int(indexes.searchsorted(before[block + 1]))
            positions[start:end] = self._block(page, block)[indexes[start:end] - before[block]]
            start = end
        return positions

    def count_before(self, position: float) -> int:
        page, block = divmod(int(position // _BLOCK), _PAGE)
        return int(self._page(page)[block] + self._block(page, block).searchsorted(position))

    def _make_page(self, page: int) -> NDArray[np.int64]:
        """The number of points before each block of the page, and before its end."""
        first, end = self._before_page[page : page + 2]
        sizes = np.random.default_rng((self._seed, 2, page)).multinomial(end - first, [1 / _PAGE] * _PAGE)
        return np.concatenate(([0], sizes.cumsum())) + first

    def _make_block(self, page: int, block: int) -> NDArray[np.float64]:
        first, end = self._page(page)[block : block + 2]
        points = np.random.default_rng((self._seed, 3, page, block)).random(end - first)
        points.sort()
        return (page * _PAGE + block + points) * _BLOCK


class _Piece:
    """One span of the schedule, from request `first` and position `offset` on."""

    def __init__(self, span: Span, first: int, offset: float, poisson: _Poisson | None) -> None:
        self.span, self.first, self.offset, self._poisson = span, first, offset, poisson
        self.start_ns, self.end_ns = round(span.start_s * 1e9), round(span.end_s * 1e9)
        length_s = span.end_s - span.start_s
        self._slope = (span.to_per_s - span.from_per_s) / length_s if length_s else 0.0
        self._skipped = poisson.count_before(offset) if poisson else 0

    def area(self, at_s: float) -> float:
        t = min(max(at_s, self.span.start_s), self.span.end_s) - self.span.start_s
        return (self.span.from_per_s + self._slope * t / 2) * t

    def count_before(self, at_s: float) -> int:
        position = self.offset + self.area(at_s)
        if self._poisson:
            return self._poisson.count_before(position) - self._skipped
        return math.ceil(position - _SLACK) - math.ceil(self.offset - _SLACK)

    def due_ns(self, indexes: NDArray[np.int64]) -> NDArray[np.int64]:
        if self._poisson:
            area = self._poisson.positions(indexes - self.first + self._skipped) - self.offset
        else:
            area = np.maximum(indexes - self.first + (math.ceil(self.offset - _SLACK) - self.offset), 0)
        rate = self.span.from_per_s
        if self._slope:
            # The root of rate·t + slope·t²/2 = area, in the form that is stable for small slopes.
            root = np.sqrt(np.maximum(rate * rate + 2 * self._slope * area, 0))
            seconds = 2 * area / np.maximum(rate + root, 1e-300)
        else:
            seconds = area / rate
        return np.minimum(self.start_ns + np.rint(seconds * 1e9).astype(np.int64), self.end_ns - 1)

    def rate_at(self, at_s: float) -> float:
        return self.span.from_per_s + self._slope * (at_s - self.span.start_s)


class Schedule:
    """`total` requests, due from 0 until `end_ns`. `requests` caps the count after the warm-up."""

    def __init__(self, spans: Sequence[Span], seed: int = 0, requests: int | None = None) -> None:
        self._spans, self._seed, self._requests = tuple(spans), seed, requests
        self._pieces: list[_Piece] = []
        length = sum((s.from_per_s + s.to_per_s) / 2 * (s.end_s - s.start_s) for s in spans)
        poisson = _Poisson(seed, length) if any(span.arrival == "poisson" for span in spans) else None
        first, offset, warmup = 0, 0.0, 0
        for span in spans:
            piece = _Piece(span, first, offset, poisson if span.arrival == "poisson" else None)
            self._pieces.append(piece)
            first += piece.count_before(span.end_s)
            offset += piece.area(span.end_s)
            warmup = first if span.warmup else warmup
        self._firsts = [piece.first for piece in self._pieces]
        self._starts_s = [span.start_s for span in spans]
        self.edges_ns = [piece.start_ns for piece in self._pieces]
        self.total = first
        self.end_ns = self._pieces[-1].end_ns
        if requests is not None and warmup + requests < first:
            self.end_ns = int(self.due_ns(np.array([warmup + requests]))[0])
            self.total = warmup + requests

    def due_ns(self, indexes: NDArray[np.int64]) -> NDArray[np.int64]:
        """For rising indexes; NEVER_NS past the last request."""
        due = np.full(len(indexes), NEVER_NS, np.int64)
        end = int(np.searchsorted(indexes, self.total))
        while end:
            piece = self._pieces[bisect_right(self._firsts, indexes[end - 1]) - 1]
            start = int(np.searchsorted(indexes, piece.first))
            due[start:end] = piece.due_ns(indexes[start:end])
            end = start
        return due

    def count_before(self, at_ns: int) -> int:
        piece = self._piece_at(at_ns / 1e9)
        return min(piece.first + piece.count_before(at_ns / 1e9), self.total)

    def mean_rate_per_s(self, start_s: float, end_s: float) -> float:
        """The planned rate, averaged over the part of this time that the schedule covers."""
        end_s = min(end_s, self.end_ns / 1e9)
        if end_s <= start_s:
            return 0.0
        first, last = self._piece_at(start_s), self._piece_at(end_s)
        return (last.offset + last.area(end_s) - first.offset - first.area(start_s)) / (end_s - start_s)

    def with_rate(self, at_s: float, rate_per_s: float) -> "Schedule":
        """The same until `at_s`, and this rate from then to the end."""
        if at_s * 1e9 >= self.end_ns:
            return self
        cut = self._piece_at(at_s)
        before = self._spans[: bisect_left(self._starts_s, cut.span.start_s)]
        head = replace(cut.span, end_s=at_s, to_per_s=cut.rate_at(at_s))
        rest = [replace(cut.span, start_s=at_s), *self._spans[len(before) + 1 :]]
        changed = [replace(span, from_per_s=rate_per_s, to_per_s=rate_per_s) for span in rest]
        kept = [head] if at_s > cut.span.start_s else []
        return Schedule([*before, *kept, *changed], self._seed, self._requests)

    def _piece_at(self, at_s: float) -> _Piece:
        return self._pieces[max(bisect_right(self._starts_s, at_s) - 1, 0)]

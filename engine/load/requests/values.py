"""The values of template fields. Each source takes a request's index in the run."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from ..protocol import Slot
from .columns import rows_of
from .mix import Ints, Mix

Source = Callable[[int], bytes]

_BATCH = 128  # small, since drawing a batch delays a send
_EXACT_RANKS = 2**16
_UUID = b"xxxxxxxx-xxxx-4xxx-vxxx-xxxxxxxxxxxx "


def source_for(slot: Slot, seed: tuple[int, ...], mix: Mix, request: int, columns: Sequence[bytes]) -> Source:
    if slot.kind == "counter":
        start = int(slot.arguments[0]) if slot.arguments else 1
        return lambda index: b"%d" % (start + index)
    if slot.kind == "data":
        return _column(columns[slot.column], mix, request)
    if slot.kind == "uuid":
        return _uuids()
    low, high = int(slot.arguments[0]), int(slot.arguments[1])
    generator = np.random.default_rng(seed)
    if slot.kind == "random":
        return _in_batches(lambda: _digits(generator.integers(low, high, _BATCH, endpoint=True)))
    rank_at = zipf_ranks(high - low + 1, float(slot.arguments[2]) if len(slot.arguments) > 2 else 1.0)
    return _in_batches(lambda: _digits(low - 1 + rank_at(generator.random(_BATCH))))


@lru_cache(maxsize=16)  # a request is built anew for each value of set-up
def zipf_ranks(keys: int, exponent: float) -> Callable[[np.ndarray], Ints]:
    """Maps uniform draws to ranks from 1, where rank k has weight k^-exponent.

    The first ranks come from a table. Beyond it the sum of weights is as good as their integral.
    """
    table = (np.arange(1.0, min(keys, _EXACT_RANKS) + 1) ** -exponent).cumsum()
    edge, power = len(table) + 0.5, (1 - exponent) or 1e-7
    tail = ((keys + 0.5) ** power - edge**power) / power

    def rank_at(uniform: np.ndarray) -> Ints:
        mass = uniform * (table[-1] + tail)
        ranks = table.searchsorted(mass) + 1
        if (far := ranks > len(table)).any():
            grown = np.maximum(edge**power + (mass[far] - table[-1]) * power, 1e-300)
            ranks[far] = np.rint(np.minimum(grown ** (1 / power), keys))
        return ranks

    return rank_at


def _in_batches(draw: Callable[[], list[bytes]]) -> Source:
    """No Python runs for a single value: `next` takes the index as a default that it never needs."""
    return partial(next, chain.from_iterable(iter(draw, None)))  # pyright: ignore[reportReturnType]


def _digits(numbers: Ints) -> list[bytes]:
    return (b"%d " * len(numbers) % tuple(numbers.tolist())).split()


def _column(column: bytes, mix: Mix, request: int) -> Source:
    """Rows in order, counting only this request, so that a mix skips none."""
    before, per_cycle, period = mix.turns, int((mix.cycle == request).sum()), len(mix.cycle)
    value, count = rows_of(column)
    return lambda index: value((index // period * per_cycle + before[index % period]) % count)


def _uuids() -> Source:
    """Never seeded: a second run must not repeat the first one's ids."""
    texts = np.tile(np.frombuffer(_UUID, np.uint8), (_BATCH, 1))
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    free, variant = (texts[0] == ord("x")).nonzero()[0], _UUID.index(b"v")

    def draw() -> list[bytes]:
        nibbles = np.frombuffer(os.urandom(_BATCH * (len(free) + 1)), np.uint8).reshape(_BATCH, -1) & 15
        texts[:, free], texts[:, variant] = digits.take(nibbles[:, 1:]), digits.take(8 | nibbles[:, 0] & 3)
        return texts.tobytes().split()

    return _in_batches(draw)

"""The values of template fields. Each source takes a request's index in the run."""

import random
from collections.abc import Callable, Iterator

import numpy as np

from ..protocol import Slot
from .mix import Ints, Mix

Source = Callable[[int], bytes]

_BATCH = 128  # small, since drawing a batch delays a send
_EXACT_RANKS = 2**16


def source_for(slot: Slot, seed: tuple[int, ...], mix: Mix, request: int) -> Source:
    if slot.kind == "counter":
        start = int(slot.arguments[0]) if slot.arguments else 1
        return lambda index: b"%d" % (start + index)
    if slot.kind == "data":
        return _column(slot.values, mix, request)
    if slot.kind == "uuid":
        return _uuids()
    low, high = int(slot.arguments[0]), int(slot.arguments[1])
    generator = np.random.default_rng(seed)
    if slot.kind == "random":
        numbers = _batches(lambda: generator.integers(low, high, _BATCH, endpoint=True))
    else:
        rank_at = zipf_ranks(high - low + 1, float(slot.arguments[2]) if len(slot.arguments) > 2 else 1.0)
        numbers = _batches(lambda: low - 1 + rank_at(generator.random(_BATCH)))
    return lambda _: b"%d" % next(numbers)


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


def _batches(draw: Callable[[], Ints]) -> Iterator[int]:
    while True:
        yield from draw().tolist()


def _column(values: tuple[bytes, ...], mix: Mix, request: int) -> Source:
    """Rows in order, counting only this request, so that a mix skips none."""
    before, per_cycle, period = mix.turns, int((mix.cycle == request).sum()), len(mix.cycle)
    return lambda index: values[(index // period * per_cycle + before[index % period]) % len(values)]


def _uuids() -> Source:
    bits = random.Random().getrandbits  # never seeded: a second run must not repeat the first one's ids

    def uuid(_: int) -> bytes:
        text = b"%032x" % (bits(128) & ~(0xF << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62)
        return b"-".join((text[:8], text[8:12], text[12:16], text[16:20], text[20:]))

    return uuid

"""Single requests of a run, few enough to draw."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...model.run.records import Outcome
from ...model.run.run import Run
from ...stats.robust import Floats
from .selection import WHOLE, Selection


@dataclass(frozen=True)
class Samples:
    """Some single requests, the slowest among them. `rows` has their other columns."""

    time_s: Floats
    response_ms: Floats
    failed: NDArray[np.bool_]
    paused: NDArray[np.bool_]  # pending while a worker was paused
    rows: np.ndarray


def samples(
    run: Run, selection: Selection = WHOLE, view_s: tuple[float, float] | None = None, most: int = 5000
) -> Samples:
    rows = selection.admitted(
        run.data.series("samples", *((max(view_s[0], 0.0), view_s[1]) if view_s else ()))
    )
    response_ms = (rows["done_ns"] - rows["due_ns"]) / 1e6
    if len(rows) > most:
        size = math.ceil(2 * len(rows) / most)
        blocks = np.pad(response_ms, (0, -len(rows) % size)).reshape(-1, size)
        starts = np.arange(len(blocks)) * size
        ordinary = np.minimum(starts + starts // size % size, len(rows) - 1)
        kept = np.union1d(ordinary, starts + blocks.argmax(axis=1))
        rows, response_ms = rows[kept], response_ms[kept]
    time_s = rows["due_ns"] / 1e9
    paused = np.zeros(len(rows), bool)
    for pause in run.info.pauses:
        paused |= (time_s < pause.start_s + pause.duration_s) & (rows["done_ns"] / 1e9 > pause.start_s)
    return Samples(time_s, response_ms, rows["outcome"] != Outcome.OK, paused, rows)

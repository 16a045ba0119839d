"""Merges runs of ticks into points, all columns at once: a live window does this ten times a second."""

from dataclasses import dataclass

import numpy as np

from ...model.run.records import TICK, TICK_S
from ...stats.robust import Floats

_NAMES: tuple[str, ...] = TICK.names or ()
_FLOATS = np.dtype([(name, np.float64) for name in _NAMES])
_ROWS = {name: 3 + index for index, name in enumerate(_NAMES)}


@dataclass(frozen=True)
class MergedTicks:
    """Over the table that `merge_ticks` makes. Columns go by their names in `TICK`."""

    table: Floats

    @property
    def time_s(self) -> Floats:
        """The middle of each point."""
        return self.table[0]

    @property
    def size(self) -> Floats:
        """The rows in each point."""
        return self.table[1]

    @property
    def length_s(self) -> Floats:
        return self.table[2]

    def peak(self, name: str) -> Floats:
        return self.table[_ROWS[name]]

    def total(self, name: str) -> Floats:
        return self.table[_ROWS[name] + len(_NAMES)]

    def least(self, name: str) -> Floats:
        return self.table[_ROWS[name] + 2 * len(_NAMES)]


def merge_ticks(rows: np.ndarray, first: int, step: int, width: int = 1) -> Floats:
    """A point for each `step` rows, which are `width` ticks wide and start at the tick `first`."""
    if not len(rows):
        return np.empty((3 + 3 * len(_NAMES), 0))
    wide = rows.astype(_FLOATS)
    wide["bytes_received"] = np.fmax(wide["bytes_received"], 0)  # NaN where nothing came
    columns, starts = wide.view(np.float64).reshape(len(rows), -1).T, np.arange(0, len(rows), step)
    sizes = np.minimum(len(rows) - starts, step)
    head = (first + (starts + sizes / 2) * width) * TICK_S, sizes, sizes * (width * TICK_S)
    merged = (operation.reduceat(columns, starts, axis=1) for operation in (np.fmax, np.add, np.fmin))
    return np.concatenate((head, *merged))

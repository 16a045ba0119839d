"""Every request of a run made with --raw, a little at a time."""

from collections.abc import Iterator

import numpy as np

from ..analysis.run.selection import last_due_s
from ..model.run.run import Run


def raw_rows(run: Run) -> Iterator[np.ndarray]:
    """By due time, the warm-up included."""
    for second in range(int(last_due_s(run)) + 2):
        rows = run.data.series("raw", second, second + 1)
        if len(rows):
            yield rows.take(rows["due_ns"].argsort(kind="stable"))

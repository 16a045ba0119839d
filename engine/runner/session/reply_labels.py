"""Gives the labels of all workers one numbering, and settles what `Age` alone cannot."""

from collections.abc import Callable

import numpy as np

from ...load.replies.labels import AGE_ZERO, AGED_MISS, label_number
from ...model.run.records import FIRST_LABELS, HIT, MISS, NO_LABEL


class ReplyLabels:
    """`doubtful_misses` counts the replies after the warm-up that are labelled as misses and may be hits."""

    def __init__(self, warmup_ns: int, scrub: Callable[[str], str]) -> None:
        self.names = list(FIRST_LABELS)
        self.doubtful_misses = 0
        self._warmup_ns, self._scrub = warmup_ns, scrub
        self._numbers: dict[int, list[int]] = {}
        self._seen_without_age: set[int] = set()

    def renumber(self, rows: np.ndarray, worker: int, names: list[str]) -> None:
        known = self._numbers.setdefault(worker, [])
        known += [label_number(self.names, self._scrub(name)) for name in names[len(known) :]]
        if len(known) > len(FIRST_LABELS):
            rows["label"] = np.array(known)[rows["label"]]

    def settle(self, rows: np.ndarray) -> None:
        """`Age: 0` is a hit once the same request has had the same status with no `Age`, which was its miss."""
        labels = rows["label"].copy()
        alike = rows["request"].astype(np.int32) << 16 | rows["status"]
        plain = alike[labels == NO_LABEL]
        self._seen_without_age.update(plain[:1].tolist(), plain[1:][plain[1:] != plain[:-1]].tolist())
        if not len(rows) or labels.max() < AGED_MISS:
            return
        labels[(labels == AGE_ZERO) & np.isin(alike, list(self._seen_without_age))] = HIT
        doubtful = labels >= AGED_MISS
        self.doubtful_misses += int((doubtful & (rows["due_ns"] >= self._warmup_ns)).sum())
        rows["label"] = np.where(doubtful, MISS, labels)

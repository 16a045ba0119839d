"""Gives the labels of all workers one numbering, and settles what `Age` alone cannot."""

from collections.abc import Callable

import numpy as np

from ...load.replies.labels import AGE_ZERO, AGED_MISS, label_number
from ...model.run.records import FIRST_LABELS, HIT, MISS, NO_LABEL, TICK_NS, blank_rows
from ...store.run import binning

UNSETTLED = 31  # from a relay, for `Age: 0`; the highest label that a group can have


class ReplyLabels:
    """`doubtful_misses` counts the replies after the warm-up that are labelled as misses and may be hits.

    Unless it is `alone`, another host may have seen the miss, so it labels such replies UNSETTLED.
    """

    def __init__(self, warmup_ns: int, scrub: Callable[[str], str], *, alone: bool = True) -> None:
        self.names = list(FIRST_LABELS)
        self.doubtful_misses = 0
        self._warmup_ns, self._scrub, self._alone = warmup_ns, scrub, alone
        self._numbers: dict[int, list[int]] = {}
        self._seen_without_age: set[int] = set()
        self._unsettled: list[np.ndarray] = []

    def numbers(self, source: int, names: list[str]) -> list[int]:
        """Ours, for the labels of a worker or host."""
        known = self._numbers.setdefault(source, [])
        known += [label_number(self.names, self._scrub(name)) for name in names[len(known) :]]
        return known

    def renumber(self, rows: np.ndarray, source: int, names: list[str]) -> None:
        if len(known := self.numbers(source, names)) > len(FIRST_LABELS):
            table = np.arange(256, dtype=np.uint8)
            table[: len(known)] = known
            rows["label"] = table[rows["label"]]

    def see_without_age(self, request: int, status: int) -> None:
        self._seen_without_age.add(request << 16 | status)

    def of_age_zero(self, request: int, status: int) -> int:
        return HIT if request << 16 | status in self._seen_without_age else MISS

    def of_age_zeros(self, rows: np.ndarray) -> np.ndarray:
        alike = rows["request"].astype(np.int32) << 16 | rows["status"]
        return np.where(np.isin(alike, list(self._seen_without_age)), HIT, MISS)

    def settle(self, rows: np.ndarray) -> None:
        """`Age: 0` is a hit once the same request has had the same status with no `Age`, which was its miss."""
        labels = rows["label"].copy()
        alike = rows["request"].astype(np.int32) << 16 | rows["status"]
        plain = alike[labels == NO_LABEL]
        self._seen_without_age.update(plain[:1].tolist(), plain[1:][plain[1:] != plain[:-1]].tolist())
        if not len(rows) or labels.max() < AGED_MISS:
            return
        labels[(labels == AGE_ZERO) & np.isin(alike, list(self._seen_without_age))] = HIT
        if not self._alone and (unknown := labels == AGE_ZERO).any():
            labels[unknown] = UNSETTLED
            self._unsettled.append(binning.picked(rows, unknown))
        doubtful = labels >= AGED_MISS
        self.doubtful_misses += int(rows["count"][doubtful & (rows["due_ns"] >= self._warmup_ns)].sum())
        rows["label"] = np.where(doubtful, MISS, labels)

    def take_unsettled(self) -> np.ndarray:
        """Rows that each stand for all that are alike within a tick, and on one side of the warm-up's end."""
        rows, self._unsettled = binning.joined(self._unsettled or [blank_rows(0)]), []
        times = rows["due_ns"] // TICK_NS << 1 | (rows["due_ns"] >= self._warmup_ns)
        keys = (times << 16 | rows["request"]) << 16 | rows["status"]
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        rows = binning.picked(rows, firsts)
        rows["count"], rows["label"] = counts, AGE_ZERO
        return rows

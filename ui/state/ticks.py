"""Which runs are ticked for comparison, and the colour that each keeps."""

from collections.abc import Iterable
from itertools import count

from ...engine.model.run.run import RunInfo, trial_key

SetKey = tuple[str, str | None]


class Ticks:
    """The trials of a set share a colour. A set keeps its colour while others come and go.

    While nothing but probes of several capacity searches is ticked, each search is one set.
    """

    def __init__(self) -> None:
        self._sets: dict[SetKey, list[str]] = {}
        self._colours: dict[SetKey, int] = {}
        self._searches: set[str] = set()  # ids of batches

    def __contains__(self, run_id: str) -> bool:
        return any(run_id in ids for ids in self._sets.values())

    @property
    def sets(self) -> list[tuple[int, list[str]]]:
        """Each set's colour and run ids. The first is the one that the others are compared with."""
        batches = list(dict.fromkeys(batch for batch, _ in self._colours))  # in the order ticked
        if len(batches) < 2 or not self._searches.issuperset(batches):
            return [(self._colours[key], list(ids)) for key, ids in self._sets.items()]
        probes: dict[str, list[str]] = {}
        for (batch, _), ids in self._sets.items():
            probes.setdefault(batch, []).extend(ids)
        return [(batches.index(batch), ids) for batch, ids in probes.items()]

    def colour_of(self, run_id: str) -> int | None:
        return next((colour for colour, ids in self.sets if run_id in ids), None)

    def tick(self, info: RunInfo, beside: str = "") -> None:
        """`beside` is the id of a ticked run, of which this one is a further trial."""
        if info.id in self:
            return
        key = next((key for key, ids in self._sets.items() if beside in ids), trial_key(info))
        if info.batch and info.batch.kind == "capacity":
            self._searches.add(info.batch.id)
        if key not in self._sets:
            self._colours[key] = next(n for n in count() if n not in self._colours.values())
        self._sets.setdefault(key, []).append(info.id)

    def untick(self, run_ids: Iterable[str]) -> None:
        gone = set(run_ids)
        kept = {key: [run_id for run_id in ids if run_id not in gone] for key, ids in self._sets.items()}
        self._sets = {key: ids for key, ids in kept.items() if ids}
        self._colours = {key: colour for key, colour in self._colours.items() if key in self._sets}

    def clear(self) -> None:
        self._sets, self._colours = {}, {}

    def put_first(self, run_id: str) -> None:
        self._sets = dict(sorted(self._sets.items(), key=lambda item: run_id not in item[1]))

"""Capacity searches among runs that are compared: each is one side, however many probes it made."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...store.library import Entry
from ..compare.repeats import loads_of
from ..compare.searches import Search, SearchComparison, compare_searches, search_id, search_of
from .sides import Group, distinct_names


@dataclass(frozen=True)
class SearchedSide:
    """The first side is the baseline, and has no comparison."""

    colour: int
    search: Search
    comparison: SearchComparison | None = None


def are_searches(groups: Sequence[Group]) -> bool:
    """Whether each of several groups holds probes of a search of its own."""
    ids = {search_id([run.info for run in runs]) for _, runs in groups}
    return len(groups) > 1 and None not in ids and len(ids) == len(groups)


def only_as_searches(groups: Sequence[Group]) -> bool:
    """Probes of one load can also be compared as the runs that they are."""
    return are_searches(groups) and len({loads_of(run.info) for _, runs in groups for run in runs}) > 1


def read_searches(groups: Sequence[Group], library: Sequence[Entry] = ()) -> list[SearchedSide]:
    """Each group holds probes of one search, and `library` its others."""
    names = distinct_names([replace(runs[0].info, variant=None, scenario=None) for _, runs in groups])
    sides: list[SearchedSide] = []
    for (colour, runs), name in zip(groups, names, strict=True):
        if search := search_of(runs, library, name):
            sides.append(
                SearchedSide(colour, search, compare_searches(sides[0].search, search) if sides else None)
            )
    return sides

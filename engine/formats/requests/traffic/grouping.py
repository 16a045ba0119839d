"""Recorded requests as a few named ones, each with its real paths at their real frequency."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
from msgspec import structs

from ....model.scenario.syntax import template
from ....model.scenario.syntax.address import encode_target
from ..listing import ListedRequest, RequestListing, one_line, some_of
from .path_secrets import PathSecrets
from .shapes import ID, shapes_of, wider_shapes

MOST_PATHS = 100_000
_MOST_PATH_CHARS = 24 * 2**20  # with their groups' names, well within a data file
_MOST_SHAPES = 50_000
_MOST_NAMED = 100
_OTHERS = "(other paths)"
_MOST_RESTORED_CHARS = 12

_Key = tuple[Hashable, str]  # a kind and a shape


@dataclass(slots=True)
class _Group:
    first: str
    count: int = 0
    answered: int = 0
    paths: list[str] = field(default_factory=list)


class Traffic:
    """Counts every request by its shape and keeps a seeded sample of them, so its memory is bounded.

    A request's kind is what the caller tells apart in all but its path, such as its method.
    """

    def __init__(self) -> None:
        self.total = self.failed = 0
        self._shapes: dict[_Key, _Group] | None = {}  # None: too many to count
        self._shape_chars = self._sample_chars = 0
        self._sample: list[tuple[float, str, Any, bool]] = []  # a heap: the lowest draw goes first
        self._least_draw = 0.0
        self._random = np.random.default_rng(0)

    def add(self, kinds: Sequence[Hashable], targets: Sequence[str], answered: Sequence[bool]) -> None:
        """Many at a time, so that no Python runs for most of them."""
        self.total += len(targets)
        self.failed += answered.count(False)
        self._count(kinds, targets, answered)
        draws = self._random.random(len(targets))
        places = np.flatnonzero(draws > self._least_draw)
        sample = self._sample
        for place, draw in zip(places.tolist(), draws[places].tolist(), strict=True):
            heapq.heappush(sample, (draw, targets[place], kinds[place], answered[place]))
            self._sample_chars += len(targets[place])
        while len(sample) > MOST_PATHS or self._sample_chars > _MOST_PATH_CHARS:
            self._least_draw, dropped, _, _ = heapq.heappop(sample)
            self._sample_chars -= len(dropped)

    def _count(self, kinds: Sequence[Hashable], targets: Sequence[str], answered: Sequence[bool]) -> None:
        if self._shapes is None:
            return
        keys = list(zip(kinds, shapes_of(targets), strict=True))
        counts, good = Counter(keys), Counter(compress(keys, answered))
        is_new = not counts.keys() <= self._shapes.keys()
        firsts = dict(zip(reversed(keys), reversed(targets), strict=True)) if is_new else {}
        for key, count in counts.items():
            if not (group := self._shapes.get(key)):
                group = self._shapes[key] = _Group(firsts[key])
                self._shape_chars += len(group.first)
            group.count += count
            group.answered += good[key]
        if len(self._shapes) > _MOST_SHAPES or self._shape_chars > _MOST_PATH_CHARS:
            self._shapes = None

    def listed(
        self, first_of: Callable[[Any, str], ListedRequest], known_secrets: Iterable[str] = ()
    ) -> RequestListing:
        """`first_of` gives all else of the request with this kind and target."""
        secrets, listing = PathSecrets(known_secrets), RequestListing()
        clean = lru_cache(maxsize=4096)(lambda target: encode_target(secrets.removed(target)))
        for (kind, shape), group in self._groups().items():
            like, paths = first_of(kind, group.first), [clean(path) for path in group.paths or [group.first]]
            shown = shape if shape == _OTHERS else secrets.removed(_restored(shape, paths))
            is_one = len(set(paths)) == 1 and "#" not in paths[0]
            name = one_line(f"{like.request.method} {shown}") + like.request.name
            url = template.escape(paths[0]) if is_one else "/"
            request = structs.replace(like.request, url=url, name=name)
            listing.entries.append(
                replace(like, request=request, count=group.count, paths=() if is_one else paths)
            )
        if len(self._sample) < self.total:
            estimated = " The paths are of so many shapes that the weights come from it too." * (
                not self._shapes
            )
            listing.notes.append(
                f"The paths are a random sample of {len(self._sample):,} of the {self.total:,}.{estimated}"
            )
        if secrets.names:
            listing.notes.append(f"Secrets are taken out of the paths: {some_of(list(secrets.names))}.")
        return listing

    def _groups(self) -> dict[_Key, _Group]:
        """The most frequent first. Their paths are in the order of the draws, which is a random one."""
        drawn = sorted(self._sample, key=lambda hit: hit[0])
        shapes = shapes_of([target for _, target, _, _ in drawn])
        sample = [
            (kind, shape, target, ok) for (_, target, kind, ok), shape in zip(drawn, shapes, strict=True)
        ]
        counted = self._shapes or self._estimated(sample)
        answered: defaultdict[str, int] = defaultdict(int)
        for (_, shape), group in counted.items():
            answered[shape] += group.answered
        wider, counts = wider_shapes(answered), Counter[_Key]()
        for (kind, shape), group in counted.items():
            counts[kind, wider[shape]] += group.count
        named = dict(counts.most_common(_MOST_NAMED))

        def key_of(kind: Hashable, shape: str) -> _Key:
            return (kind, wider[shape]) if (kind, wider[shape]) in named else (kind, _OTHERS)

        groups: dict[_Key, _Group] = {}
        for (kind, shape), group in counted.items():
            groups.setdefault(key_of(kind, shape), _Group(group.first)).count += group.count
        for kind, shape, target, _ in sample:
            groups[key_of(kind, shape)].paths.append(target)
        return dict(sorted(groups.items(), key=lambda item: -item[1].count))

    def _estimated(self, sample: list[tuple[Hashable, str, str, bool]]) -> dict[_Key, _Group]:
        groups: dict[_Key, _Group] = {}
        for place, (kind, shape, target, answered) in enumerate(sample):
            # Whole numbers that add up to the total.
            stands_for = (place + 1) * self.total // len(sample) - place * self.total // len(sample)
            group = groups.setdefault((kind, shape), _Group(target))
            group.count += stands_for
            group.answered += stands_for * answered
        return groups


def _restored(shape: str, paths: list[str]) -> str:
    """What is the same in every path, such as the 2.0 of /api/2.0/, was no id."""
    segments = shape.split("/")
    split = [path.partition("?")[0].split("/") for path in paths[:1000]]
    for place, segment in enumerate(segments[:-1]):
        if ID in segment:
            seen = {parts[place] if place < len(parts) else "" for parts in split}
            if len(seen) == 1 and 0 < len(only := seen.pop()) <= _MOST_RESTORED_CHARS and len(paths) > 1:
                segments[place] = only
    return "/".join(segments)

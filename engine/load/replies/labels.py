"""Labels each reply as a cache hit or miss, or by a header that the user names.

Searching each reply for every cache header would cost a fifth of the throughput. So they are searched for in
the first replies and in 400 a second after that, and those that turn up are then read in all.
"""

import re

from ...model import limits
from ...model.run.records import FIRST_LABELS, HIT, MISS, NO_LABEL
from .reply import Reply

# Labels that only the parent can settle, as it sees the replies of all workers.
AGE_ZERO = 255  # Apache says so of a fresh hit, and other caches of a miss
AGED_MISS = 254  # one cache says that it missed, but the Age may be another's hit

# Surest first.
_CACHE_HEADERS = (b"x-cache-status", b"cache-status", b"cf-cache-status", b"x-cache", b"x-varnish", b"age")
_SEARCHED_FIRST, _SEARCHED_EACH_BEAT = 500, 4
_MOST_KNOWN = 1000
_SERVED_FROM_CACHE = re.compile(rb"(?<![a-z])(hit(?![-_ ]for)|refreshhit|stale|updating)(?![a-z])")
_FROM_HOST = re.compile(rb"\sfrom\s+[^\s,]+")
_QUOTED = re.compile(rb'"(?:[^"\\]|\\.)*"')
_HIT_PARAMETER = re.compile(rb";\s*hit(=\?1)?\s*([;,]|$)")


class Labeler:
    """While `wanted` is false, a reply has no label and need not be shown."""

    def __init__(self, named: str) -> None:
        self.header = named
        self.labels = list(FIRST_LABELS)
        self.wanted = True
        self._names = [named.lower().encode()] if named else []
        self._unseen = [] if named else list(_CACHE_HEADERS)
        self._searches = _SEARCHED_FIRST if self._unseen else 0
        self._known: dict[tuple[tuple[bytes, ...], ...], int] = {}

    def search_again(self) -> None:
        """Called every 10 ms."""
        if self._unseen:
            self._searches, self.wanted = max(self._searches, _SEARCHED_EACH_BEAT), True

    def label(self, reply: Reply) -> int:
        if self._searches:
            self._search(reply)
        values = tuple(map(reply.header, self._names))
        label = self._known.get(values)
        if label is None:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            label = self._classify(
                {name: each for name, each in zip(self._names, values, strict=True) if each}
            )
            if sum(len(line) for each in values for line in each) < 500:
                self._known[values] = label
        return label

    def _search(self, reply: Reply) -> None:
        self._searches -= 1
        if found := [name for name in self._unseen if reply.header(name)]:
            self._unseen = [name for name in self._unseen if name not in found]
            self._names = sorted(self._names + found, key=_CACHE_HEADERS.index)
            self._known.clear()
            spellings = (name for name, _ in reply.fields() if name.lower() == self._names[0])
            self.header = next(spellings, self.header.encode()).decode()
        self.wanted = bool(self._searches or self._names)

    def _classify(self, headers: dict[bytes, tuple[bytes, ...]]) -> int:
        if not headers:
            return NO_LABEL
        if self._names[0] in _CACHE_HEADERS:
            return _cache_label({name: b", ".join(lines).lower() for name, lines in headers.items()})
        value = b", ".join(headers[self._names[0]]).decode(errors="replace")[:60]
        return label_number(self.labels, value.lower() if value.lower() in FIRST_LABELS else value)


def _cache_label(headers: dict[bytes, bytes]) -> int:
    """A hit of any cache in a chain is a hit: an outer one repeats what the inner ones said when it was filled."""
    aged = bool(headers.pop(b"age", b"").strip(b"0, "))
    if not headers:
        return HIT if aged else AGE_ZERO
    if any(_says_hit(name, value) for name, value in headers.items()):
        return HIT
    return AGED_MISS if aged else MISS


def _says_hit(name: bytes, value: bytes) -> bool:
    if name == b"cache-status":  # RFC 9211: a list of caches, each with parameters
        return bool(_HIT_PARAMETER.search(_QUOTED.sub(b"", value)))
    if name == b"x-varnish":  # this request's id, and for a hit that of the one that filled the cache
        return bool(re.search(rb"\d +\d", value))
    return bool(_SERVED_FROM_CACHE.search(_FROM_HOST.sub(b"", value)))


def label_number(labels: list[str], value: str) -> int:
    """Adds the value if it is new. Past the limit, further values count as one."""
    if value not in labels:
        value = value if len(labels) < len(FIRST_LABELS) + limits.LABELS else "(others)"
        if value not in labels:
            labels.append(value)
    return labels.index(value)

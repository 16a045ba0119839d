"""Labels each reply as a cache hit or miss, or by a header that the user names.

Parsing headers would cost a fifth of the throughput. So the header's spelling is learnt from the first replies
and from a sample of later ones, and then found as plain bytes.
"""

import re

from ...model import limits
from ...model.run.records import FIRST_LABELS, HIT, MISS, NO_LABEL

_CACHE_HEADERS = ("X-Cache-Status", "Cache-Status", "CF-Cache-Status", "X-Cache", "Age")  # surest first
_STUDIED_FIRST = 500
_STUDIED_LATER = 100  # one in this many
_SERVED_FROM_CACHE = re.compile(rb"(?<![a-z])(hit|refreshhit|stale|updating)(?![a-z])", re.IGNORECASE)
_CACHE_STATUS_HIT = re.compile(rb";\s*hit\b(?!=\?0)", re.IGNORECASE)


class Labeler:
    def __init__(self, named: str) -> None:
        self.header = named
        self.labels = list(FIRST_LABELS)
        self._names = [name.lower().encode() for name in ([named] if named else _CACHE_HEADERS)]
        self._by_value = bool(named) and named.lower() not in map(str.lower, _CACHE_HEADERS)
        self._pattern = re.compile(rb"\n(%b):" % b"|".join(map(re.escape, self._names)), re.IGNORECASE)
        self._spellings: list[bytes] = []
        self._known: dict[bytes, int] = {}
        self._studied = self._skip = 0

    def label(self, reply: bytes) -> int:
        """`reply` holds the whole head, and perhaps some of the body."""
        for spelling in self._spellings:
            end = reply.find(b"\r\n\r\n")
            if (start := reply.find(spelling, 0, end)) >= 0:
                line = reply[start : reply.find(b"\n", start + 1)]
                return self._known.get(line) or self._classify(line)
        if self._skip:
            self._skip -= 1
            return NO_LABEL
        return self.study(reply)

    def study(self, reply: bytes) -> int:
        """Like `label`, but sure to notice a header that is new."""
        self._studied += 1
        self._skip = 0 if self._studied < _STUDIED_FIRST or self._by_value else _STUDIED_LATER
        found = list(self._pattern.finditer(reply, 0, reply.find(b"\r\n\r\n")))
        if not found:
            return NO_LABEL
        match = min(found, key=lambda match: self._rank(match[0]))
        if match[0] not in self._spellings and len(self._spellings) < 8:
            self._spellings = sorted([*self._spellings, match[0]], key=self._rank)
            self.header = self._spellings[0][1:-1].decode()
        return self._classify(reply[match.start() : reply.find(b"\n", match.end())])

    def _rank(self, spelling: bytes) -> int:
        return self._names.index(spelling[1:-1].lower())

    def _classify(self, line: bytes) -> int:
        name, _, value = line.strip().partition(b":")
        name, value = name.lower(), value.strip()
        if self._by_value:
            label = self._label_for(value.decode(errors="replace")[:60])
        elif name == b"age":
            label = HIT if value.strip(b"0") else MISS
        else:
            pattern = _CACHE_STATUS_HIT if name == b"cache-status" else _SERVED_FROM_CACHE
            label = HIT if pattern.search(value) else MISS
        if len(self._known) < 1000 and len(line) < 200:
            self._known[line] = label
        return label

    def _label_for(self, value: str) -> int:
        return label_number(self.labels, value.lower() if value.lower() in FIRST_LABELS else value)


def label_number(labels: list[str], value: str) -> int:
    """Adds the value if it is new. Past the limit, further values count as one."""
    if value not in labels:
        value = value if len(labels) < len(FIRST_LABELS) + limits.LABELS else "(others)"
        if value not in labels:
            labels.append(value)
    return labels.index(value)

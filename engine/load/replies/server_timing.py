"""Reads Server-Timing headers: all of them at low rates, and otherwise a fair sample."""

import re
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from ...model import limits
from ..protocol import LEAST_EXPLAINED, MOST_EXPLAINED, TIMING

OTHERS = "(others)"
_LINE_BYTES, _NAME_CHARS = 16 * 2**10, 60

_TOKEN = rb"[-!#$%&'*+.^_`|~0-9A-Za-z]"
_QUOTED = rb'"(?>[^"\\]|\\.)*+"?'
_METRICS = re.compile(rb'[ \t]*+(%b*+)((?>[^,"]++|%b)*+)(?:,|\Z)' % (_TOKEN, _QUOTED))
_DURATIONS = re.compile(
    rb'%b|;[ \t]*+(dur)(?!%b)[ \t]*+=?[ \t]*+"?([^\s;"]*+)' % (_QUOTED, _TOKEN), re.IGNORECASE
)
_is_number = re.compile(rb"\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?").fullmatch
_is_total = re.compile(r"total(?:[-_.]?(?:time|duration|ms))?", re.IGNORECASE).fullmatch


class Timings(NamedTuple):
    """Entries may overlap, so together they cover between the longest and their sum."""

    by_name_ns: dict[str, int]
    least_ns: int
    most_ns: int


def entries_in(lines: Iterable[bytes]) -> Iterator[tuple[str, int]]:
    """Each name and duration. An entry without a sound `dur` is no time, and of two the first counts."""
    for line in lines:
        if len(line) > _LINE_BYTES:  # cut, a number in it could be wrong
            continue
        for name, parameters in _METRICS.findall(line):
            text = next((value for found, value in _DURATIONS.findall(parameters) if found), b"")
            if name and _is_number(text) and (ms := float(text)) <= limits.RUN_S * 1000:
                yield name[:_NAME_CHARS].decode(), round(ms * 1e6)


def timings_in(lines: Iterable[bytes]) -> Timings:
    """Repeats of a name add up. A total holds all that is shorter, another hop's total too."""
    by_name_ns: dict[str, int] = {}
    longest_ns = total_ns = 0
    for name, ns in entries_in(lines):
        longest_ns, before_ns = max(longest_ns, ns), by_name_ns.get(name, 0)
        if _is_total(name):
            by_name_ns[name], total_ns = max(before_ns, ns), max(total_ns, ns)
        else:
            by_name_ns[name] = before_ns + ns
    return Timings(by_name_ns, longest_ns, total_ns if total_ns == longest_ns else sum(by_name_ns.values()))


def name_number(names: list[str], name: str) -> int:
    """Adds the name if it is new. Past the limit, further names count as one."""
    if name not in names:
        name = name if len(names) < limits.SERVER_TIMING_NAMES else OTHERS
        if name not in names:
            names.append(name)
    return names.index(name)


class ReplySampler:
    """Picks one reply at random of each `stride` in a row, to stand for them all.

    So each reply has the same chance. The first few after each tick of a clock would favour those that end a pause.
    """

    __slots__ = ("_place", "_random", "left", "seen", "stride")

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self.stride = self.left = self._place = 1  # `left` counts down to the next pick
        self.seen = 0

    def picked(self) -> None:
        rest, self._place = self.stride - self._place, self._random.randint(1, self.stride)
        self.left = rest + self._place
        self.seen += self.stride

    def aim_at(self, picks: int) -> None:
        """For the next period, if it has as many replies as the last."""
        stride, self.seen = max(-(-self.seen // picks), 1), 0
        if stride != self.stride:
            self.stride = stride
            self.left = self._place = self._random.randint(1, stride)


class TimingLog:
    """`protocol.TIMING` records, and the names that they refer to."""

    def __init__(self) -> None:
        self.records = bytearray()
        self.names: list[str] = []

    def add(self, row: int, weight: int, lines: Iterable[bytes]) -> None:
        timings, by_number_ns = timings_in(lines), dict[int, int]()
        for name, ns in timings.by_name_ns.items():
            number = name_number(self.names, name)
            by_number_ns[number] = by_number_ns.get(number, 0) + ns
        if by_number_ns:
            by_number_ns[LEAST_EXPLAINED], by_number_ns[MOST_EXPLAINED] = timings.least_ns, timings.most_ns
        for number, ns in by_number_ns.items():
            self.records += TIMING.pack(ns, row, weight, number)

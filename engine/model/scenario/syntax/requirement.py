"""Requirements such as `p99<50ms`, `errors<1%`, `search:p99<50ms` and `first_event.p95<300ms`."""

import difflib
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from ...errors import InputError
from ...units import parse_duration, parse_percent, parse_quantity

_EXPRESSION = re.compile(r"([a-z][\w.]*)\s*(<=|>=|<|>)\s*(\S.*)")
_PERCENTILE = re.compile(r"p(\d\d?(\.\d+)?|100)")
_OTHERS = ("min", "mean", "max", "errors", "throughput")
_MOST_LISTED = 8

Times = Literal["response", "first_event", "gap"]
_TIMES: dict[str, Times] = {"response": "response", "first_event": "first_event", "gap": "gap"}


class Requirement(Struct, frozen=True):
    """`limit` is in ms for a latency, per second for throughput, and in percent or requests for errors."""

    expression: str
    metric: str  # "p99", "mean", "min", "max", "errors" or "throughput"
    operator: str
    limit: float
    in_percent: bool = False
    part: str = ""  # the name of a request, step or journey; empty for the whole run
    times: Times = "response"

    @property
    def is_latency(self) -> bool:
        return self.metric not in ("errors", "throughput")

    @property
    def figure(self) -> str:
        """What is limited, such as `p99` or `search:first_event.p95`."""
        return f"{self.part}:" * bool(self.part) + f"{self.times}." * (self.times != "response") + self.metric

    @property
    def is_of_whole_run(self) -> bool:
        """Whether it limits a figure that the run's plots show."""
        return self.figure == self.metric

    def holds(self, value: float) -> bool:
        if value == self.limit:
            return "=" in self.operator
        return (value < self.limit) == self.operator.startswith("<")


class NamedPart(NamedTuple):
    is_journey: bool
    number: int  # in the names of its kind


def parse_requirement(text: str, field: str = "require") -> Requirement:
    part, colon, rest = text.rpartition(":")  # a name may hold any sign, so it runs to the last colon
    match = _EXPRESSION.fullmatch(rest.strip().lower().replace("≤", "<=").replace("≥", ">="))
    if not match or (colon and not part.strip()):
        raise InputError(
            f"{text!r} should look like p99<50ms, errors<1%, throughput>500 or NAME:p99<50ms", field
        )
    typed, operator, limit = match.groups()
    prefix, _, after = typed.partition(".")
    times = _TIMES.get(prefix.removesuffix("_ms"))
    metric = after if times else typed
    metric = {"median": "p50", "p999": "p99.9"}.get(metric, metric)
    if times and metric not in ("min", "mean", "max") and not _PERCENTILE.fullmatch(metric):
        raise InputError(
            f"write {prefix} with a percentile, min, mean or max, like {prefix}.p95<300ms", field
        )
    if metric not in _OTHERS and not _PERCENTILE.fullmatch(metric):
        raise InputError(
            f"{metric!r} is not a figure; use a percentile like p99, or {', '.join(_OTHERS)}, or of streams"
            " first_event.p95 or gap.p99. A request's name goes first, with a colon: search:p99<50ms",
            field,
        )
    in_percent = metric == "errors" and limit.endswith("%")
    if in_percent:
        value = round(parse_percent(limit, field) * 100, 9)
    elif metric in ("errors", "throughput"):
        value = parse_quantity(limit, field)
    elif limit[-1].isdigit():
        raise InputError(f"give {text!r} a unit, like {typed}{operator}{limit}ms", field)
    else:
        value = round(parse_duration(limit, field) * 1000, 6)
    return Requirement(text.strip(), metric, operator, value, in_percent, part.strip(), times or "response")


def split_requirements(text: str) -> list[str]:
    """Of a line with commas between them. A comma before any limit is part of a name."""
    found = re.findall(r"[^<>≤≥]*[<>≤≥][^,]*|.+", text)
    return [each for each in (each.lstrip(", ").strip() for each in found) if each]


def part_of(
    requirement: Requirement, requests: Sequence[str], journeys: Sequence[str], field: str = "require"
) -> NamedPart:
    """What a requirement names. Letter case counts only between names that differ in nothing else."""
    name = requirement.part
    named = [(each, NamedPart(False, n)) for n, each in enumerate(requests) if each]
    named += [(each, NamedPart(True, n)) for n, each in enumerate(journeys)]
    found = [part for each, part in named if each.strip() == name]
    found = found or [part for each, part in named if each.strip().casefold() == name.casefold()]
    if len(found) > 1:
        raise InputError(f"{name!r} names more than one request or journey; rename one", field)
    if not found:
        advice = _advice(name, [each for each, _ in named])
        raise InputError(f"{requirement.expression!r} names no request, step or journey; {advice}", field)
    if found[0].is_journey and requirement.times != "response":
        raise InputError(f"a journey has no {requirement.times}; name its step, as {name}/STEP", field)
    return found[0]


def _advice(name: str, names: list[str]) -> str:
    if not names:
        return "none has a name here, so leave it out"
    near = [each for each in names if each.endswith(f"/{name}")] or difflib.get_close_matches(name, names, 1)
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return f"did you mean {near[0]!r}?" if near else f"there are {', '.join(names[:_MOST_LISTED])}{more}"

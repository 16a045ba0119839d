"""Requirements such as `p99<50ms`, `errors<1%` and `throughput>500`."""

import re

from msgspec import Struct

from ..errors import InputError
from ..units import parse_duration, parse_percent, parse_quantity

_EXPRESSION = re.compile(r"\s*([a-z][\w.]*)\s*(<=|>=|<|>)\s*(\S.*)")
_PERCENTILE = re.compile(r"p(\d\d?(\.\d+)?|100)")
_OTHERS = ("min", "mean", "max", "errors", "throughput")


class Requirement(Struct, frozen=True):
    """`limit` is in ms for a latency, per second for throughput, and in percent or requests for errors."""

    expression: str
    metric: str  # "p99", "mean", "min", "max", "errors" or "throughput"
    operator: str
    limit: float
    in_percent: bool = False

    @property
    def is_latency(self) -> bool:
        return self.metric not in ("errors", "throughput")

    def holds(self, value: float) -> bool:
        if value == self.limit:
            return "=" in self.operator
        return (value < self.limit) == self.operator.startswith("<")


def parse_requirement(text: str, field: str = "require") -> Requirement:
    match = _EXPRESSION.fullmatch(text.strip().lower().replace("≤", "<=").replace("≥", ">="))
    if not match:
        raise InputError(f"{text!r} should look like p99<50ms, errors<1% or throughput>500", field)
    metric, operator, limit = match.groups()
    metric = {"median": "p50", "p999": "p99.9"}.get(metric, metric)
    if metric not in _OTHERS and not _PERCENTILE.fullmatch(metric):
        raise InputError(
            f"{metric!r} is not a figure; use a percentile like p99, or {', '.join(_OTHERS)}", field
        )
    if metric == "errors" and limit.endswith("%"):
        return Requirement(text.strip(), metric, operator, round(parse_percent(limit, field) * 100, 9), True)
    if metric in ("errors", "throughput"):
        return Requirement(text.strip(), metric, operator, parse_quantity(limit, field))
    if limit[-1].isdigit():
        raise InputError(f"give {text!r} a unit, like {metric}{operator}{limit}ms", field)
    return Requirement(text.strip(), metric, operator, round(parse_duration(limit, field) * 1000, 6))

"""The figures that demos show, by their headings."""

from collections.abc import Callable
from typing import NamedTuple

from ..model.units import format_bytes, format_ms, format_rate
from .summary import Summary


class DemoMeasure(NamedTuple):
    of: Callable[[Summary], float | None]
    text: Callable[[float | None], str]

    def text_of(self, summary: Summary) -> str:
        return self.text(self.of(summary))


def _count(count: float | None) -> str:
    return f"{count or 0:,}"


MEASURES = {
    "Throughput": DemoMeasure(lambda summary: summary.rate.completed, format_rate),
    "Bytes per reply": DemoMeasure(lambda summary: summary.bytes.per_reply, format_bytes),
    "Samples": DemoMeasure(lambda summary: summary.response_ms.count, _count),
    "Stalls": DemoMeasure(lambda summary: summary.stalls.count if summary.stalls else 0, _count),
    "Mean": DemoMeasure(lambda summary: summary.response_ms.mean, format_ms),
    "Median": DemoMeasure(lambda summary: summary.response_ms.p50, format_ms),
    "Deviation": DemoMeasure(lambda summary: summary.response_ms.stdev, format_ms),
    "p90": DemoMeasure(lambda summary: summary.response_ms.p90, format_ms),
    "p95": DemoMeasure(lambda summary: summary.response_ms.p95, format_ms),
    "p99": DemoMeasure(lambda summary: summary.response_ms.p99, format_ms),
    "Max": DemoMeasure(lambda summary: summary.response_ms.max, format_ms),
}

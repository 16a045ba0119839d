"""The figures by which runs are compared and ranked."""

from typing import Literal, get_args

Figure = Literal[
    "p50",
    "p90",
    "p95",
    "p99",
    "mean",
    "throughput",
    "first_event.p50",
    "first_event.p95",
    "first_event.p99",
    "gap.p50",
    "gap.p95",
    "gap.p99",
    "events_per_s",
]
ALL_FIGURES: tuple[Figure, ...] = get_args(Figure)
FIGURES = ALL_FIGURES[: ALL_FIGURES.index("throughput") + 1]  # every run has these, and streams give the rest


def is_rate(name: str) -> bool:
    """Then more is better."""
    return name in ("throughput", "events_per_s", "capacity")


def plain_figure(name: Figure) -> Figure:
    """The one of `FIGURES` that it is like: `p95` for `first_event.p95`."""
    plain = "throughput" if is_rate(name) else name.rpartition(".")[2]
    return next(each for each in FIGURES if each == plain)

"""The figures by which runs are compared and ranked."""

from typing import Literal, get_args

Figure = Literal["p50", "p90", "p95", "p99", "mean", "throughput"]
FIGURES: tuple[Figure, ...] = get_args(Figure)

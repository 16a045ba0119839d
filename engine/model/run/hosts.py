"""The other machines that sent a run's load."""

from typing import Literal, get_args

from msgspec import Struct

HostMetric = Literal["response", "service", "lag_engine"]
HOST_METRICS: tuple[HostMetric, ...] = get_args(HostMetric)


class HostRecord(Struct, frozen=True, kw_only=True):
    """Its workers have the numbers from `first_worker` on, in the series `workers` and in pauses."""

    name: str
    first_worker: int
    workers: int
    cores: int
    system: str = ""
    is_this_machine: bool = False
    addresses: tuple[str, ...] = ()  # at which it reached the targets
    clock_offset_ms: float = 0.0  # its wall clock less the controller's, which the run does not depend on
    clock_error_ms: float = 0.0  # the most by which its schedule can have been from the controller's
    failure: str = ""


def host_histogram(host: int, metric: HostMetric) -> str:
    """The name of one host's part of a metric, in each group. `host` indexes `RunInfo.hosts`.

    Every request has a response time, so the counts of that one are the host's requests.
    """
    return f"host:{host}:{metric}"

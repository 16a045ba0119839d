"""What a worker needs of an open or a closed loop."""

from typing import NamedTuple, Protocol


class Queue(NamedTuple):
    """Requests that are due, and have no channel open or opening."""

    size: int
    oldest_due_ns: int
    capped: bool
    positions: tuple[int, ...] = ()  # where it starts in this worker's share of the schedule, for each target


class Driver(Protocol):
    engine_late_until_ns: int

    @property
    def spun_ns(self) -> int: ...

    def tend(self, now_ns: int) -> None:
        """Called every few milliseconds."""

    def queue(self, now_ns: int) -> Queue: ...

    def end_ns(self, now_ns: int) -> int | None:
        """When sending ended, once nothing is left to send."""

    def set_rate(self, at_s: float, rate_per_s: float) -> None: ...

    def stop(self, now_ns: int) -> int:
        """Writes off what is queued, and returns when sending ended."""
        ...

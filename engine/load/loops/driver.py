"""What a worker needs of a loop, open or closed, with journeys or without."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..protocol import Plan


class Queue(NamedTuple):
    """Requests that are due, and have no channel open or opening."""

    size: int
    oldest_due_ns: int
    capped: bool
    positions: tuple[int, ...] = ()  # where it starts in this worker's share of the schedule, for each target
    steps: Sequence[tuple[int, int]] = ()  # due time and request of those not in the schedule, nor in `size`
    thinking: int = 0  # journeys whose next step is not due yet


class Driver(Protocol):
    engine_late_until_ns: int

    @property
    def spun_ns(self) -> int: ...

    def tend(self, now_ns: int) -> None:
        """Called every few milliseconds."""

    def queue(self, now_ns: int) -> Queue: ...

    def take_journeys(self) -> bytes:
        """Those that have ended since the last call, as `records.ENDED_JOURNEY`."""
        ...

    def renew(self, plan: Plan, number: int) -> None:
        """Takes the same plan with other text in this request."""

    def end_ns(self, now_ns: int) -> int | None:
        """When sending ended, once nothing is left to send."""

    def set_rate(self, at_s: float, rate_per_s: float) -> None: ...

    def stop(self, now_ns: int) -> int:
        """Writes off what is queued, and returns when sending ended."""
        ...

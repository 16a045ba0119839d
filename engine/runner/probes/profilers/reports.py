"""All that the helper tells its parent, a line of JSON each. Times are seconds on the monotonic clock."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from ....model.run.stacks import StackFrame, TimedStack

RATE_PER_S = 100
FIRST_SEGMENT_S, SEGMENT_S = 2.0, 5.0  # what a live run lags by, and a crash loses


class Attached(Struct, tag=True):
    """Each profiler is sampling, or has said why not."""

    profilers: list[str]
    sees_waits: bool


class StackSegment(Struct, tag=True):
    """All that was sampled of one process in this time. A stay has its time, duration, and index in `stacks`."""

    from_s: float
    to_s: float
    stacks: list[tuple[tuple[StackFrame, ...], bool]]
    stays: list[tuple[float, float, int]]
    rate_per_s: float

    @classmethod
    def of(
        cls, timed: Iterable[TimedStack], from_s: float, to_s: float, rate_per_s: float = RATE_PER_S
    ) -> "StackSegment":
        """Cuts the stacks to this time, and joins those that continue one another."""
        stacks: dict[tuple[tuple[StackFrame, ...], bool], int] = {}
        stays: list[tuple[float, float, int]] = []
        for at_s, duration_s, frames, idle in timed:
            start_s, end_s = max(at_s, from_s), min(at_s + duration_s, to_s)
            if end_s > start_s:
                stack = stacks.setdefault((frames, idle), len(stacks))
                if stays and stays[-1][2] == stack and abs(stays[-1][0] + stays[-1][1] - start_s) < 1e-6:
                    start_s = stays.pop()[0]
                stays.append((start_s, end_s - start_s, stack))
        return cls(from_s, to_s, list(stacks), stays, rate_per_s)

    def timed(self, zero_s: float) -> Iterable[TimedStack]:
        return (TimedStack(at_s - zero_s, duration_s, *self.stacks[n]) for at_s, duration_s, n in self.stays)


class ProfileProblem(Struct, tag=True):
    """A sentence or two: what could not be profiled, and the remedy."""

    text: str


HelperReport = Attached | StackSegment | ProfileProblem


class ProfileError(Exception):
    """Ends the profile of one process. Its text becomes a `ProfileProblem`."""


class Sampling(NamedTuple):
    """What a profiler is given. `stopped` waits for the run's end, for so many seconds at most."""

    began: Callable[[], None]
    send: Callable[[StackSegment], None]
    stopped: Callable[[float], bool]

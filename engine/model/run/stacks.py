"""What a profiler saw: which functions a server's threads were in, and when."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

# The names under which a run file holds them.
SERIES, STACKS, FRAMES = "profile", "profile_stacks", "profile_frames"
# One thread was in one stack for this time. `stack` indexes STACKS, whose entries are (caller's stack or -1, frame).
STAY = np.dtype([("at_s", "<f8"), ("duration_s", "<f4"), ("stack", "<u4"), ("idle", "u1")])
LONGEST_STAY_S = 10.0  # a longer one is cut, so that a window needs only the rows near it
MOST_FRAMES = 400  # of a deeper stack, the middle is left out
MOST_STACKS = 1_000_000


class StackFrame(NamedTuple):
    """`line` is the one being run, or else the function's first; 0 if unknown. `own` says it is the user's code."""

    name: str
    file: str = ""
    line: int = 0
    own: bool = False


class TimedStack(NamedTuple):
    """`frames` go from the outermost call inwards. `idle` says that the thread was waiting for work."""

    at_s: float
    duration_s: float
    frames: tuple[StackFrame, ...]
    idle: bool = False


class Profiling(Struct, frozen=True, kw_only=True):
    """How a run that asked for a profile was profiled."""

    profiler: str = ""  # "py-spy", "node" or "perf"; empty if none could be chosen
    rate_per_s: float = 0.0  # samples of each thread, on average
    sees_waits: bool = True  # else only time on a CPU is sampled
    from_s: float = 0.0
    to_s: float = 0.0
    problem: str = ""  # why there are no stacks, or not all, with the remedy

    @property
    def has_stacks(self) -> bool:
        return self.to_s > self.from_s

"""Saves a profiler's stacks as they come. Each frame, and each path of calls, is stored once."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec.structs import replace

from ...model.run import stacks
from ...model.run.stacks import Profiling, StackFrame, TimedStack
from .run_writer import RunWriter

_STEPS_PER_S = 2**13  # times that are multiples of a power of two compress to half
_MOST_CHARS = 300
_LEFT_OUT = StackFrame("(deeper calls)")


class StackWriter:
    """For one thread at a time. `scrub` takes secrets out of names and paths."""

    def __init__(self, file: RunWriter, profiling: Profiling, scrub: Callable[[str], str] = str) -> None:
        self._file, self._scrub = file, scrub
        self._frames: dict[StackFrame, int] = {}
        self._stacks: dict[tuple[int, int], int] = {}
        self._new_frames: list[StackFrame] = []
        self._new_stacks: list[tuple[int, int]] = []
        self.profiling = profiling
        file.update(profiling=profiling)

    def add(self, timed: Iterable[TimedStack], from_s: float, to_s: float) -> None:
        """Takes all that was sampled in this time. What lies before the run's time 0 is left out."""
        known: dict[tuple[StackFrame, ...], int] = {}
        rows = []
        for at_s, duration_s, frames, idle in timed:
            start_s, end_s = (
                round(max(s, 0.0) * _STEPS_PER_S) / _STEPS_PER_S for s in (at_s, at_s + duration_s)
            )
            if not frames or end_s <= start_s:
                continue
            if (stack := known.get(frames)) is None:
                stack = known[frames] = self._stack_of(frames)
            while start_s < end_s:
                rows.append((start_s, min(end_s - start_s, stacks.LONGEST_STAY_S), stack, idle))
                start_s += stacks.LONGEST_STAY_S
        self._file.add_entries(stacks.FRAMES, self._new_frames)
        self._file.add_entries(stacks.STACKS, self._new_stacks)
        self._new_frames, self._new_stacks = [], []
        if rows:
            self._file.add_rows(stacks.SERIES, np.array(rows, stacks.STAY))
        if to_s > (from_s := max(from_s, 0.0)):
            was = self.profiling
            from_s = min(from_s, was.from_s) if was.to_s else from_s
            self.describe(from_s=round(from_s, 4), to_s=round(max(to_s, was.to_s), 4))

    def describe(self, **changes: object) -> None:
        """Changes fields of `profiling`."""
        self.profiling = replace(self.profiling, **changes)
        self._file.update(profiling=self.profiling)

    def _stack_of(self, frames: tuple[StackFrame, ...]) -> int:
        if len(frames) > stacks.MOST_FRAMES:
            half = stacks.MOST_FRAMES // 2
            frames = (*frames[: half - 1], _LEFT_OUT, *frames[-half:])
        stack = -1
        for frame in frames:
            # Once the list is full, a new call's time goes to the nearest caller that is known.
            full = stack >= 0 and len(self._stacks) >= stacks.MOST_STACKS
            if full and (stack, self._frames.get(frame, -1)) not in self._stacks:
                break
            call = (stack, self._index_of(frame))
            if call not in self._stacks:
                self._stacks[call] = len(self._stacks)
                self._new_stacks.append(call)
            stack = self._stacks[call]
        return stack

    def _index_of(self, frame: StackFrame) -> int:
        if frame not in self._frames:
            self._frames[frame] = len(self._frames)
            self._new_frames.append(
                frame._replace(name=self._clean(frame.name), file=self._clean(frame.file))
            )
        return self._frames[frame]

    def _clean(self, text: str) -> str:
        text = self._scrub(text)
        return "".join(c if c.isprintable() else "?" for c in text[:_MOST_CHARS]) + "…" * (
            len(text) > _MOST_CHARS
        )

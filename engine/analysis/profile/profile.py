"""Where the server's threads were during exactly some time: a call tree, and a table of functions."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.errors import InputError
from ...model.run.records import TICK_S
from ...model.run.run import Run
from ...model.run.stacks import Profiling
from ...model.units import format_seconds
from ..run.selection import sending_end_s
from .call_index import Calls, Function, read_stacks

__all__ = [
    "ALL",
    "Call",
    "Function",
    "FunctionTime",
    "Profile",
    "has_profile",
    "profile_of",
    "required_profile",
    "rest_of",
    "why_no_profile",
    "window_of",
]

Window = tuple[float, float]  # start and end, in seconds on the run's axis
ALL = Function("all", "", False)


class FunctionTime(NamedTuple):
    """Times add up over threads, and shares are of `Profile.total_s`. `line` is where most of its time went.

    `self_s` is in the function itself, and `total_s` in it and all that it calls. For the user's code, `own_s`
    is in it and the libraries that it calls: each moment belongs to the innermost function that the user wrote.
    """

    function: Function
    line: int
    self_s: float
    total_s: float
    own_s: float
    self_share: float
    total_share: float


class Call:
    """A box of a flame graph. Its `children` are made when first asked for, so that a large tree costs nothing."""

    def __init__(
        self, profile: "Profile", index: int, function: Function, line: int, self_s: float, total_s: float
    ) -> None:
        self._profile, self._index = profile, index
        self.function, self.line, self.self_s, self.total_s = function, line, self_s, total_s

    @cached_property
    def children(self) -> "list[Call]":
        """By name, so that a box keeps its place from one window to the next."""
        return sorted(self._profile.calls_from(self._index), key=lambda call: call.function)


class Profile:
    """`busy_s` and `idle_s` add up over threads. `total_s` is what the tree and the table hold."""

    def __init__(self, run: Run, profiling: Profiling, windows_s: list[Window], with_idle: bool) -> None:
        self.profiler, self.sees_waits = profiling.profiler, profiling.sees_waits
        self.windows_s = windows_s  # in order, apart, and cut to the time that was profiled
        self.duration_s = sum(end_s - start_s for start_s, end_s in windows_s)
        rows, self._calls = read_stacks(run, *((windows_s[0][0], windows_s[-1][1]) if windows_s else (0, 0)))
        times_s = _overlaps(windows_s, rows["at_s"], rows["at_s"] + rows["duration_s"])
        idle = rows["idle"] > 0
        self.busy_s, self.idle_s = float(times_s[~idle].sum()), float(times_s[idle].sum())
        self.total_s = self.busy_s + self.idle_s * with_idle
        self.samples = max(round(self.total_s * profiling.rate_per_s), int(self.total_s > 0))
        sent = run.data.series("ticks")["sent"]
        starts_s = np.arange(len(sent)) * TICK_S
        self.requests = float(
            _overlaps(windows_s, starts_s, starts_s + TICK_S) @ sent / TICK_S
        )  # that were sent
        self._add_up(self._calls, rows["stack"], times_s if with_idle else times_s * ~idle)

    def _add_up(self, calls: Calls, stacks: np.ndarray, times_s: np.ndarray) -> None:
        self_s = _sums(stacks, times_s, len(calls.stack_frame))
        total_s = self_s.copy()
        for level in reversed(calls.levels[1:]):
            np.add.at(total_s, calls.stack_caller[level], total_s[level])
        self._stack_total_s, size = total_s, len(calls.call_function)
        self._self_s, self._total_s = (_sums(calls.stack_call, each, size) for each in (self_s, total_s))

    @property
    def root(self) -> Call:
        return Call(self, -1, ALL, 0, 0.0, self.total_s)

    @cached_property
    def functions(self) -> list[FunctionTime]:
        """Those with the most time of their own first."""
        calls, size = self._calls, len(self._calls.functions)
        self_s = _sums(calls.call_function, self._self_s, size)
        total_s = _sums(calls.call_function, self._total_s * calls.call_is_outermost, size)
        own_s = _sums(calls.call_owner + 1, self._self_s, size + 1)[1:]
        frame_s = _sums(calls.stack_frame, self._stack_total_s, len(calls.frame_line))
        lines = _heaviest(calls.frame_function, frame_s, calls.frame_line, size)
        order = np.lexsort((-total_s, -own_s, -self_s))
        order = order[total_s[order] > 0]
        shares = (np.minimum(each / (self.total_s or 1), 1.0) for each in (self_s, total_s))
        columns = (each[order].tolist() for each in (lines, self_s, total_s, own_s, *shares))
        return [
            FunctionTime(calls.functions[i], *row) for i, *row in zip(order.tolist(), *columns, strict=True)
        ]

    def calls_from(self, index: int) -> Iterable[Call]:
        """What `Call.children` holds."""
        order, bounds, lines = self._tree
        calls = self._calls
        for call in order[bounds[index + 1] : bounds[index + 2]].tolist():
            function = calls.functions[calls.call_function[call]]
            yield Call(
                self, call, function, int(lines[call]), float(self._self_s[call]), float(self._total_s[call])
            )

    @cached_property
    def _tree(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The calls that took time, by their caller; where each caller's begin; and each call's line."""
        calls, size = self._calls, len(self._total_s)
        present = np.flatnonzero(self._total_s)
        callers = calls.call_caller[present]
        bounds = np.concatenate(([0], np.bincount(callers + 1, minlength=size + 1).cumsum()))
        lines = _heaviest(calls.stack_call, self._stack_total_s, calls.frame_line[calls.stack_frame], size)
        return present[callers.argsort(kind="stable")], bounds, lines


def has_profile(run: Run) -> bool:
    """For a live run, whether its first stacks have come."""
    profiling = run.info.profiling
    return bool(profiling and profiling.has_stacks)


def window_of(run: Run, from_s: float | None = None, to_s: float | None = None) -> Window:
    """As `--from` and `--to` mean it, but not snapped: the warm-up is left out unless they reach into it."""
    if from_s is not None and to_s is not None and from_s >= to_s:
        raise InputError(f"the window from {format_seconds(from_s)} to {format_seconds(to_s)} is empty")
    if from_s is None:
        from_s = 0.0 if to_s is not None and to_s <= run.info.warmup_s else run.info.warmup_s
    return from_s, sending_end_s(run) if to_s is None else to_s


def rest_of(run: Run, windows_s: Sequence[Window]) -> list[Window]:
    """The time after the warm-up that these windows leave."""
    start_s, end_s = window_of(run)
    edges = [start_s, *(edge for window in _apart(windows_s, start_s, end_s) for edge in window), end_s]
    return _apart(zip(edges[::2], edges[1::2], strict=True), start_s, end_s)


def profile_of(run: Run, windows_s: Sequence[Window] | None = None, *, idle: bool = False) -> Profile | None:
    """By default of the whole run after its warm-up, and without idle stacks. None if it has no profile."""
    profiling = run.info.profiling
    if not (profiling and has_profile(run)):
        return None
    windows_s = [window_of(run)] if windows_s is None else windows_s
    return Profile(run, profiling, _apart(windows_s, profiling.from_s, profiling.to_s), idle)


def why_no_profile(run: Run) -> str:
    """Empty if it has one."""
    profiling, title = run.info.profiling, run.info.title
    if has_profile(run):
        return ""
    if not profiling:
        return f"{title} has no profile; make the run with --profile"
    if profiling.problem:
        return f"{title} could not be profiled. {profiling.problem}"
    return (
        f"{title} has no stacks yet"
        if run.info.status == "running"
        else f"{title} ended before any stacks were saved"
    )


def required_profile(run: Run, from_s: float | None = None, to_s: float | None = None) -> Profile:
    """Raises InputError unless some of this time was profiled."""
    profile, profiling = profile_of(run, [window_of(run, from_s, to_s)]), run.info.profiling
    if not (profile and profiling):
        raise InputError(why_no_profile(run))
    if not profile.windows_s:
        edges = f"from {format_seconds(profiling.from_s)} to {format_seconds(profiling.to_s)}"
        asked = "its warm-up" if (from_s, to_s) == (None, None) else "outside this window"
        raise InputError(f"{run.info.title} was profiled {edges}, which is {asked}")
    return profile


def _apart(windows_s: Iterable[Window], from_s: float, to_s: float) -> list[Window]:
    merged: list[Window] = []
    last_s = -math.inf
    for start_s, end_s in sorted((max(start_s, from_s), min(end_s, to_s)) for start_s, end_s in windows_s):
        if end_s > start_s:
            first_s = merged.pop()[0] if start_s <= last_s else start_s
            merged.append((first_s, last_s := max(end_s, last_s)))
    return merged


def _overlaps(windows_s: list[Window], starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """How much of each interval lies inside the windows."""
    if not windows_s:
        return np.zeros(len(starts_s))
    edges_s = np.ravel(windows_s)
    inside_s = np.repeat(np.concatenate(([0], np.cumsum(edges_s[1::2] - edges_s[::2]))), 2)[1:-1]
    return np.maximum(np.interp(ends_s, edges_s, inside_s) - np.interp(starts_s, edges_s, inside_s), 0)


def _sums(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def _heaviest(groups: np.ndarray, weights: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """For each group, the value of its heaviest member."""
    most, chosen = np.zeros(size), np.zeros(size, np.int64)
    np.maximum.at(most, groups, weights)
    winners = weights == most[groups]
    chosen[groups[winners]] = values[winners]
    return chosen

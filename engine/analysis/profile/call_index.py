"""A run's stored stacks as arrays, so that a new time window costs no walk over them."""

import threading
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...model.errors import InputError
from ...model.run import stacks
from ...model.run.run import Run
from ...model.run.stacks import StackFrame


class Function(NamedTuple):
    """`own` says that it is the user's code, and not a library's or the runtime's."""

    name: str
    file: str
    own: bool


class Calls(NamedTuple):
    """Stacks differ by their lines too. A call is a path of functions, whatever the lines. Callers come first."""

    functions: list[Function]
    frame_function: np.ndarray
    frame_line: np.ndarray
    stack_caller: np.ndarray
    stack_frame: np.ndarray
    stack_call: np.ndarray
    levels: list[np.ndarray]  # the stacks of each depth
    call_caller: np.ndarray
    call_function: np.ndarray
    call_owner: np.ndarray  # the innermost function of the user's on its path, or -1
    call_is_outermost: np.ndarray  # not inside another call of its function, which would count twice


@dataclass(frozen=True)
class _Read:
    rows: np.ndarray
    calls: Calls


class _Index:
    """It grows with a live run."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.final: _Read | None = None
        self._functions: dict[Function, int] = {}
        self._frames: list[tuple[int, int]] = []  # function, line
        self._stacks: list[tuple[int, int, int, int]] = []  # caller, frame, call, depth
        self._call_ids: dict[tuple[int, int], int] = {}
        self._calls: list[tuple[int, int, int, bool]] = []  # caller, function, owner, is outermost
        self._seen: list[int] = []  # of each call, a few bits for each function on its path
        self._arrays: Calls | None = None

    def calls(self, run: Run, stacks_needed: int) -> Calls:
        if self._arrays is None or stacks_needed > len(self._stacks):
            entries = run.data.named_list(stacks.STACKS, tuple[int, int])
            for name, file, line, own in run.data.named_list(stacks.FRAMES, StackFrame)[len(self._frames) :]:
                function = self._functions.setdefault(Function(name, file, own), len(self._functions))
                self._frames.append((function, line if 0 < line < 2**31 else 0))
            owns = [function.own for function in self._functions]
            for caller, frame in entries[len(self._stacks) :]:
                if not (-1 <= caller < len(self._stacks) and 0 <= frame < len(self._frames)):
                    raise _damaged(run)
                _, _, outer, depth = self._stacks[caller] if caller >= 0 else (0, 0, -1, -1)
                if depth + 1 >= stacks.MOST_FRAMES:
                    raise _damaged(run)
                function = self._frames[frame][0]
                self._stacks.append((caller, frame, self._call(outer, function, owns[function]), depth + 1))
            if stacks_needed > len(self._stacks):
                raise _damaged(run)
            self._arrays = self._as_arrays()
        return self._arrays

    def _call(self, caller: int, function: int, own: bool) -> int:
        call = self._call_ids.setdefault((caller, function), len(self._calls))
        if call == len(self._calls):
            seen, bit = self._seen[caller] if caller >= 0 else 0, 1 << function % 509
            outer = caller if seen & bit else -1  # the bits spare most calls the walk
            while outer >= 0 and self._calls[outer][1] != function:
                outer = self._calls[outer][0]
            owner = function if own else self._calls[caller][2] if caller >= 0 else -1
            self._calls.append((caller, function, owner, outer < 0))
            self._seen.append(seen | bit)
        return call

    def _as_arrays(self) -> Calls:
        function, line = np.array(self._frames, np.int64).reshape(-1, 2).T.copy()
        caller, frame, call, depth = np.array(self._stacks, np.int64).reshape(-1, 4).T.copy()
        outer, called, owner, outermost = np.array(self._calls, np.int64).reshape(-1, 4).T.copy()
        levels = np.split(depth.argsort(kind="stable"), np.bincount(depth).cumsum()[:-1])
        functions = list(self._functions)
        return Calls(
            functions, function, line, caller, frame, call, levels, outer, called, owner, outermost > 0
        )


_indexes: WeakKeyDictionary[Run, _Index] = WeakKeyDictionary()


def read_stacks(run: Run, start_s: float, end_s: float) -> tuple[np.ndarray, Calls]:
    """The rows of `stacks.STAY` that may overlap this time, and the calls that they refer to."""
    index = _indexes.setdefault(run, _Index())
    start_s = max(start_s - stacks.LONGEST_STAY_S, 0.0)
    with index.lock:
        read = index.final
        if read is None:
            live = run.info.status == "running"
            rows = run.data.named_series(stacks.SERIES, stacks.STAY, *((start_s, end_s) if live else ()))
            if not (np.isfinite(rows["duration_s"]) & (rows["duration_s"] >= 0)).all():
                raise _damaged(run)
            read = _Read(rows, index.calls(run, int(rows["stack"].max()) + 1 if len(rows) else 0))
            if not live:
                _indexes[run] = done = _Index()  # without the tables that only growing needs
                index.final = done.final = read
    first, last = np.searchsorted(read.rows["at_s"], (start_s, end_s))
    return read.rows[first:last], read.calls


def _damaged(run: Run) -> InputError:
    return InputError(f"the profile of {run.path or run.info.name} is damaged")

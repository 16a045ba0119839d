"""A flame graph's boxes and its table of functions: of one profile, or of one against another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from ...model.run.run import Run
from ...model.units import format_ms, format_seconds
from ..profile.difference import CallChange, ProfileDifference, difference_of, is_chance
from ..profile.profile import Call, Function, Profile, Window, has_profile, profile_of, window_of
from ..run.selection import Selection
from ..run.stalls.effects import stored_window
from ..run.stalls.search import stalls_of
from .colours import Colour
from .marks import Key
from .sides import Side

_OWN: Colour = 1
_LIBRARY: Colour = "faint"
_MORE, _LESS = 1, 0


class Tint(NamedTuple):
    colour: Colour
    opacity: float


class Flame:
    """A box. `weight` gives its width, and is at least the sum of its children's."""

    function: Function
    line: int
    weight: float

    @property
    def children(self) -> "Sequence[Flame]":
        raise NotImplementedError

    @property
    def tint(self) -> Tint:
        raise NotImplementedError

    @property
    def figure(self) -> str:
        """The one that is written on the box."""
        raise NotImplementedError

    @property
    def figures(self) -> str:
        """All that is known of it, in words."""
        raise NotImplementedError


class FunctionRow(NamedTuple):
    """`values` are the numbers behind `figures`, for export."""

    function: Function
    line: int
    colour: Colour
    figures: tuple[str, ...]
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class FlameGraph:
    title: str
    caption: str  # what was sampled
    about: str
    keys: tuple[Key, ...]
    root: Flame
    headings: tuple[str, ...]  # of a row's `figures`
    value_names: tuple[str, ...]  # of its `values`
    functions: Sequence[Function]  # the most telling first
    row_at: Callable[[int], FunctionRow]  # made when asked for, as a large application has thousands
    empty: str = ""  # said in place of boxes

    def rows(self, most: int | None = None, search: str = "") -> list[FunctionRow]:
        places = [
            place for place, function in enumerate(self.functions) if not search or matches(function, search)
        ]
        return [self.row_at(place) for place in places[:most]]


def matches(function: Function, search: str) -> bool:
    """By a part of its name or its file's, in any letter case."""
    return search.casefold() in f"{function.name} {place_of(function, 0)}".casefold()


def place_of(function: Function, line: int, *, whole: bool = False) -> str:
    """`app.py:41`; empty if the file is not known."""
    file = function.file if whole else PurePosixPath(function.file.replace("\\", "/")).name
    return f"{file}:{line}" if file and line else file


def exact_window(run: Run, selection: Selection) -> Window:
    """A selection's time, not snapped. If it is the selection of one stall, that is the stall's own time."""
    for stall in stalls_of(run):
        if (selection.from_s, selection.to_s) == stored_window(run.info, stall):
            return stall.start_s, stall.end_s
    if selection.span is None:
        return window_of(run, selection.from_s, selection.to_s)
    span = run.info.spans[selection.span]
    return span.start_s, span.end_s


def flame_graph(
    run: Run, windows_s: Sequence[Window], *, idle: bool = False, title: str = ""
) -> FlameGraph | None:
    """None if the run has no profile."""
    if not (profile := profile_of(run, windows_s, idle=idle)):
        return None
    times = sorted(profile.functions, key=lambda each: (-each.self_s, not each.function.own))

    def row_at(place: int) -> FunctionRow:
        each = times[place]
        shares = each.self_share, each.total_share
        colour = _OWN if each.function.own else _LIBRARY
        return FunctionRow(each.function, each.line, colour, tuple(map(_percent, shares)), shares)

    if not profile.duration_s:
        empty = "The server was not being profiled at this time."
    elif profile.sees_waits:
        empty = "The server was only waiting for work at this time."
    else:
        empty = f"The server used no CPU at this time, and {profile.profiler} does not see waits."
    when = (
        [" to ".join(map(format_seconds, each)) for each in profile.windows_s] if len(windows_s) == 1 else []
    )
    samples = f"{profile.samples:,} sample{'s' * (profile.samples != 1)}"
    return FlameGraph(
        title=title or "Profile",
        caption=" · ".join([*when, samples, profile.profiler + " (CPU only)" * (not profile.sees_waits)]),
        about="Each box is a function, and stands on the one that called it. Its width is the time that the server "
        "spent there.",
        keys=(Key("your code", _OWN), Key("libraries", _LIBRARY)),
        root=_Spent(profile.root, profile),
        headings=("Self", "Total"),
        value_names=("self_share", "total_share"),
        functions=[each.function for each in times],
        row_at=row_at,
        empty="" if profile.total_s else empty,
    )


def profiled_trial(side: Side) -> Run | None:
    """The one that stands for the side in a difference."""
    return next(filter(has_profile, side.runs), None)


def flame_difference(
    side: Side, baseline: Side, selection: Selection, *, idle: bool = False
) -> FlameGraph | None:
    """None unless both have a profile and requests in this time."""
    if len(runs := [run for each in (side, baseline) if (run := profiled_trial(each))]) < 2:
        return None
    now, before = (
        profile_of(each, [window_of(each, selection.from_s, selection.to_s)], idle=idle) for each in runs
    )
    if not (now and before and (difference := difference_of(now, before))):
        return None
    changes = difference.functions

    def row_at(place: int) -> FunctionRow:
        each = changes[place]
        was_s, is_s = each.baseline.self_s, each.now.self_s
        colour = _change_tint(difference, was_s, is_s).colour
        figures = _per_request(was_s), _per_request(is_s), _signed(is_s - was_s)
        values = tuple(1000 * time_s for time_s in (was_s, is_s, each.baseline.total_s, each.now.total_s))
        return FunctionRow(each.function, each.line, colour, figures, values)

    return FlameGraph(
        title="Profile difference",
        caption=f"{side.name} against {baseline.name} · time per request",
        about="A box's width is the time per request that both runs spent there. Its colour says which spent more; "
        "grey is within the noise of sampling. Your code is in bold.",
        keys=(Key("less time", _LESS), Key("more time", _MORE)),
        root=_Changed(difference.root, difference),
        headings=("Before", "Now", "Change"),
        value_names=("baseline_self_ms", "self_ms", "baseline_total_ms", "total_ms"),
        functions=[each.function for each in changes],
        row_at=row_at,
        empty="" if now.total_s + before.total_s else "Both servers were only waiting for work at this time.",
    )


class _Spent(Flame):
    def __init__(self, call: Call, profile: Profile) -> None:
        self._call, self._profile = call, profile
        self.function, self.line, self.weight = call.function, call.line, call.total_s

    @property
    def children(self) -> Sequence[Flame]:
        return self._children

    @cached_property
    def _children(self) -> list[Flame]:
        return [_Spent(call, self._profile) for call in self._call.children]

    @property
    def tint(self) -> Tint:
        """The user's function is stronger the more of its time is not in another of theirs."""
        if not self.function.own:
            return Tint(_LIBRARY, 0.22)
        passed_on_s = sum(child.weight for child in self.children if child.function.own)
        innermost = not any(child.children and child.weight > self.weight / 2 for child in self.children)
        return Tint(_OWN, 0.28 + 0.28 * innermost * (1 - passed_on_s / self.weight))

    @property
    def figure(self) -> str:
        return _percent(self.weight / self._profile.total_s)

    @property
    def figures(self) -> str:
        itself = f", {_percent(self._call.self_s / self._profile.total_s)} in itself" * bool(
            self._call.self_s
        )
        return f"{format_ms(1000 * self.weight)}, {self.figure}{itself}"


class _Changed(Flame):
    def __init__(self, change: CallChange, difference: ProfileDifference) -> None:
        self._change, self._difference = change, difference
        self._was_s, self._is_s = change.baseline.total_s, change.now.total_s
        # Both runs count, so that a function that is gone is as plain to see as one that is new.
        self.function, self.line, self.weight = change.function, change.line, self._was_s + self._is_s

    @property
    def children(self) -> Sequence[Flame]:
        return self._children

    @cached_property
    def _children(self) -> list[Flame]:
        return [_Changed(change, self._difference) for change in self._change.children]

    @property
    def tint(self) -> Tint:
        return _change_tint(self._difference, self._was_s, self._is_s)

    @property
    def figure(self) -> str:
        return _signed(self._is_s - self._was_s)

    @property
    def figures(self) -> str:
        return f"from {format_ms(1000 * self._was_s)} to {format_ms(1000 * self._is_s)} per request"


def _change_tint(difference: ProfileDifference, was_s: float, is_s: float) -> Tint:
    sides = difference.baseline, difference.profile
    if is_chance(was_s, is_s, *(side.total_s / max(side.samples, 1) / side.requests for side in sides)):
        return Tint(_LIBRARY, 0.22)
    return Tint(_MORE if is_s > was_s else _LESS, 0.14 + 0.42 * abs(is_s - was_s) / (is_s + was_s))


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}" if share >= 0.001 else "<0.1%"


def _per_request(time_s: float) -> str:
    return format_ms(1000 * time_s)


def _signed(time_s: float) -> str:
    return f"{'+' if time_s > 0 else '−'}{format_ms(1000 * abs(time_s))}" if time_s else "0"

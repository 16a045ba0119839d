"""The function that the server was in at some times, and hardly otherwise."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...model.run.run import Recording, Run
from .profile import Call, Function, Profile, Window, profile_of, rest_of

# In threads, which is a function's time over the time that passed.
_LEAST_GAIN, _ONE_THREAD = 0.3, 1.5
_LEAST_RATIO, _LEAST_SAMPLES = 3, 3
_NEARLY_ALWAYS = 0.85  # twice is enough then, as a stall that was missed counts as usual time

_usual: WeakKeyDictionary[Recording, tuple[object, dict[Function, float]]] = WeakKeyDictionary()


class Standout(NamedTuple):
    """`threads` were in it on average during those times, and `usual_threads` during the rest of the run."""

    function: Function
    line: int
    threads: float
    usual_threads: float


def standing_out(run: Run, windows_s: Sequence[Window], unusual_s: Sequence[Window]) -> Standout | None:
    """In `windows_s`, against the time outside `unusual_s`. A library's function only if none of the user's does."""
    profile = profile_of(run, windows_s)
    if not (profile and profile.samples and run.info.profiling and (usual := _usual_threads(run, unusual_s))):
        return None
    least = max(_LEAST_GAIN, _LEAST_SAMPLES / run.info.profiling.rate_per_s / profile.duration_s)
    found = [
        each
        for time in profile.functions
        if (
            each := Standout(
                time.function, time.line, time.total_s / profile.duration_s, usual.get(time.function, 0)
            )
        )
        and _gain(each) >= least
        and each.threads >= (_LEAST_RATIO if each.threads < _NEARLY_ALWAYS else 2) * each.usual_threads
    ]
    own = [each for each in found if each.function.own]
    found = [each for each in own if _has_name(each.function)] or own or found
    # Threads pile up behind a lock while one holds it, and that one is the cause.
    found = [each for each in found if each.threads <= _ONE_THREAD] or found
    if not found:
        return None
    most, callers_of = max(map(_gain, found)), _callers(profile)
    leading = [each for each in found if _gain(each) >= 0.75 * most]
    callers = {caller for each in leading for caller in callers_of.get(each.function, ())}
    innermost = [each for each in leading if each.function not in callers] or leading
    return max(innermost, key=lambda each: _gain(each) - each.usual_threads)


def _gain(standout: Standout) -> float:
    return standout.threads - standout.usual_threads


def _has_name(function: Function) -> bool:
    """Unlike `<listcomp>` and `(anonymous)`, for which the function around them says more."""
    return function.name.rpartition(".")[2][:1] not in "<("


def _callers(profile: Profile) -> dict[Function, set[Function]]:
    """The other functions on the way to each, along the calls that took a good part of the time."""
    callers: dict[Function, set[Function]] = {}
    waiting: list[tuple[Call, frozenset[Function]]] = [(profile.root, frozenset())]
    while waiting:
        call, above = waiting.pop()
        callers.setdefault(call.function, set()).update(above - {call.function})
        above |= {call.function}
        waiting += [(each, above) for each in call.children if each.total_s >= 0.1 * profile.duration_s]
    return callers


def _usual_threads(run: Run, unusual_s: Sequence[Window]) -> dict[Function, float] | None:
    """Kept, as each new selection in the window is held against the same rest. None if no time is left."""
    key = run.info.profiling, tuple(unusual_s)
    if (known := _usual.get(run.data)) is None or known[0] != key:
        rest = profile_of(run, rest_of(run, unusual_s))
        if not rest or not rest.duration_s:
            return None
        threads = {each.function: each.total_s / rest.duration_s for each in rest.functions}
        known = _usual[run.data] = key, threads | {rest.root.function: rest.total_s / rest.duration_s}
    return known[1]

"""One profile against a baseline's, in time per request, so that runs of any length or rate can be compared."""

import math
from collections import Counter
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from .profile import ALL, Call, Function, FunctionTime, Profile


class PerRequest(NamedTuple):
    """Seconds of a thread's time for each request that was sent."""

    self_s: float = 0.0
    total_s: float = 0.0


class FunctionChange(NamedTuple):
    """`time` or `baseline_time` is None where only the other run was seen in the function."""

    function: Function
    line: int
    now: PerRequest
    baseline: PerRequest
    time: FunctionTime | None
    baseline_time: FunctionTime | None


class CallChange:
    """A box of a differential flame graph. A call that only one run made has no time in the other."""

    def __init__(
        self, of: "ProfileDifference", function: Function, call: Call | None, baseline: Call | None
    ) -> None:
        self._of, self._call, self._baseline = of, call, baseline
        self.function = function
        self.line = call.line if call else baseline.line if baseline else 0
        self.now, self.baseline = _per_request(call, of.profile), _per_request(baseline, of.baseline)

    @cached_property
    def children(self) -> "list[CallChange]":
        now = {call.function: call for call in self._call.children} if self._call else {}
        before = self._baseline.children if self._baseline else ()
        baseline = {self._of.as_now(call.function): call for call in before}
        return [
            CallChange(self._of, each, now.get(each), baseline.get(each))
            for each in sorted({*now, *baseline})
        ]


class ProfileDifference:
    def __init__(self, profile: Profile, baseline: Profile) -> None:
        self.profile, self.baseline = profile, baseline
        self._moved = _moved(*({each.function for each in side.functions} for side in (profile, baseline)))

    def as_now(self, function: Function) -> Function:
        """A function of the baseline, in the file that it has in the other run."""
        return self._moved.get(function, function)

    @property
    def root(self) -> CallChange:
        return CallChange(self, ALL, self.profile.root, self.baseline.root)

    @cached_property
    def functions(self) -> list[FunctionChange]:
        """Of both runs; the largest change in a function's own time first."""
        now = {each.function: each for each in self.profile.functions}
        before = {self.as_now(each.function): each for each in self.baseline.functions}
        changes = []
        for function, either in (before | now).items():
            time, was = now.get(function), before.get(function)
            times = _per_request(time, self.profile), _per_request(was, self.baseline)
            changes.append(FunctionChange(function, either.line, *times, time, was))
        return sorted(changes, key=lambda each: -abs(each.now.self_s - each.baseline.self_s))


def difference_of(profile: Profile, baseline: Profile) -> ProfileDifference | None:
    """None if either holds less than one request, as it then has no time per request."""
    return ProfileDifference(profile, baseline) if min(profile.requests, baseline.requests) >= 1 else None


def _per_request(time: Call | FunctionTime | None, profile: Profile) -> PerRequest:
    if time is None or not profile.requests:
        return PerRequest()
    return PerRequest(time.self_s / profile.requests, time.total_s / profile.requests)


def _moved(now: set[Function], baseline: set[Function]) -> dict[Function, Function]:
    """Two checkouts have the same functions in other folders. They are paired where that is not ambiguous."""
    sides = []
    for functions in (baseline - now, now - baseline):
        keys = {each: (each.name, PurePosixPath(each.file).name, each.own) for each in functions}
        counts = Counter(keys.values())
        sides.append({key: function for function, key in keys.items() if counts[key] == 1})
    return {function: sides[1][key] for key, function in sides[0].items() if key in sides[1]}


def is_chance(was: float, now: float, baseline_sample: float, sample: float) -> bool:
    """Samples are counts, so n of them are known to about √n. The last two are the time that one stands for."""
    return abs(now - was) <= 2 * math.sqrt(was * baseline_sample + now * sample)

"""When a stall began and ended, going by the requests that it held."""

import math
from typing import NamedTuple

import numpy as np

from ....model.run.records import TICK_S
from .stall import Stall
from .stretch import Stretch

SHORTEST_S = 0.04  # so that a pause of 50 ms is found although requests come only every few ms
SIDE_TICKS = 30  # the time before and after that a stall is measured against
SYN_AGAIN_FROM_S = 0.95  # TCP first sends a dropped SYN again after a second
_LONGEST_SPELL_S = 1.0  # a level that lasts longer is a step


class Crowd(NamedTuple):
    """The requests of some slots in a row, each of which has one that is later than `level_s`."""

    level_s: float
    requests: slice


class Extent:
    """`leader` waited longest. `wide` and `middle` are the crowds around it at a low level and at about half its wait."""

    def __init__(self, stretch: Stretch, leader: int, wide: Crowd, middle: Crowd) -> None:
        self._stretch, self._leader, self._wide, self._middle = stretch, leader, wide, middle
        self._at_s, self._wait_s = float(stretch.expected_s[leader]), float(stretch.late_s[leader])
        self._recovered = wide.requests.stop < len(stretch.late_s)
        first_s = float(stretch.expected_s[wide.requests.start])
        from_s = max(first_s - SIDE_TICKS * TICK_S, stretch.start_s)
        self._before_s = np.sort(stretch.late_s[stretch.between(from_s, first_s)])
        self._calm = stretch.ticks_between(from_s, first_s - TICK_S)
        self._sampled_per_s = len(self._before_s) / max(first_s - from_s, TICK_S)

    def stall(self) -> Stall | None:
        """None if it is no stall after all."""
        stretch = self._stretch
        if len(self._before_s) < 3 or not self._calm["count"].any() or (end_s := self._release_s()) is None:
            return None
        if self._met_slow_connections() or not (
            found := self._silence(end_s) or self._without_silence(end_s)
        ):
            return None
        if not self._recovered and self._each_waited_alike():  # a step at the run's very end
            return None
        start_s, end_s, whole = found
        # Where requests queue by chance, waits of several times their spread are ordinary. Long silences are not.
        spreads = 4 if whole and end_s - start_s > 8 * self._gap_s else 12
        if end_s - start_s < max(SHORTEST_S, spreads * stretch.spread_s):
            return None
        if (until_s := self._end_of_spell_s(start_s, end_s)) is not None:
            if not self._recovered or until_s - end_s > _LONGEST_SPELL_S:
                return None
            end_s, whole = until_s, False
        held_from_s = min(float(stretch.due_s[self._held(self._wide)].min()), start_s)
        times_s = (start_s, end_s, held_from_s, self._recovery_s(start_s, end_s))
        start_s, end_s, held_from_s, recovered_s = (round(max(each, 0.0), 3) for each in times_s)
        return Stall(start_s, end_s, held_from_s, recovered_s, whole)

    @property
    def _gap_s(self) -> float:
        """Between two requests."""
        return TICK_S / float(self._calm["count"].mean())

    @property
    def _drift_s(self) -> float:
        """The usual time of the whole stretch may not be that of this moment."""
        return float(self._before_s[int(0.3 * len(self._before_s))])

    def _held(self, crowd: Crowd) -> np.ndarray:
        return crowd.requests.start + np.flatnonzero(self._stretch.late_s[crowd.requests] >= crowd.level_s)

    def _met_slow_connections(self) -> bool:
        """Then the crowd came of its connections, and has a finding of its own."""
        stretch, held = self._stretch, self._held(self._wide)
        # SYNs that are sent again come together. They overflow the backlog anew, and TCP repeats the requests.
        if (stretch.connect_s[held] > SYN_AGAIN_FROM_S).mean() >= 0.5:
            return True
        # Connections that close together are replaced together, and each may be slow to start.
        # A pause makes new connections too, but it holds the first request longest.
        new, alike = stretch.connect_s >= 0, stretch.late_s[held].min() > 0.75 * self._wait_s
        return bool(alike and new[held].all() and new.mean() < 0.5)

    def _release_s(self) -> float | None:
        """When the first of those who waited with the leader was answered; if all timed out, the next reply."""
        stretch = self._stretch
        followers = stretch.between(self._at_s, self._at_s + self._wait_s / 2)
        released = stretch.answered[followers] & (stretch.late_s[followers] >= self._wait_s / 2)
        later_s = stretch.done_s[followers][released]
        if not len(later_s):
            later_s = stretch.replies_s[stretch.replies_s > stretch.done_s[self._leader]]
        return float(later_s.min()) if len(later_s) else None

    def _silence(self, release_s: float) -> tuple[float, float, bool] | None:
        """The longest time without a reply, if the samples are dense enough to tell."""
        stretch, part = self._stretch, self._wide.requests
        first, last = stretch.replies_s.searchsorted((self._at_s, release_s)).tolist()
        replies_s = stretch.replies_s[max(first - 1, 0) : last + 1]
        if len(replies_s) < 2:
            return None
        longest = int(np.diff(replies_s).argmax())
        last_s, end_s = replies_s[longest : longest + 2].tolist()
        silent_s = end_s - (max(last_s, self._at_s) if stretch.thinned else last_s)
        if silent_s < max(self._wait_s * (0.6 if stretch.thinned else 0.25), 6 / self._sampled_per_s):
            return None
        if not self._ticks_are_silent(last_s, end_s):
            return None
        owed = (stretch.done_s[part] >= end_s) | ~stretch.answered[part]
        owed_s = float(stretch.expected_s[part][owed].min(initial=self._at_s)) + self._drift_s
        # It began between the last reply and the first that was owed.
        unknown_s = min(owed_s - last_s, self._gap_s * (1 if stretch.thinned else 6), self._wait_s / 2)
        return max(last_s, owed_s - unknown_s / 2), end_s, True

    def _without_silence(self, release_s: float) -> tuple[float, float, bool] | None:
        stretch, wait_s = self._stretch, self._wait_s
        if (start_s := self._start_of_crawl_s(release_s)) is not None:
            end_s = float(stretch.done_s[self._leader])
            # Waits grow little by little in any queue, but a queue does not cost replies.
            return (start_s, end_s, False) if self._recovered and self._lost_replies(start_s, end_s) else None
        if self._each_waited_alike():
            return None
        nearby = stretch.between(self._at_s - wait_s / 2, release_s)
        together = np.abs(stretch.done_s[nearby] - release_s) <= wait_s / 10
        start_s = float(stretch.expected_s[nearby][together].min(initial=self._at_s)) + self._drift_s
        meanwhile = stretch.answered & (stretch.done_s > start_s + wait_s / 4) & (stretch.done_s < release_s)
        whole = bool(meanwhile.sum() < 2) and self._ticks_are_silent(start_s, release_s)
        # Where a part of the server stands still, later requests overtake those that it holds. In a queue none does.
        overtook = meanwhile & (stretch.sent_s > stretch.sent_s[self._leader]) & (stretch.late_s < wait_s / 4)
        brief = np.ptp(stretch.expected_s[self._held(self._wide)]) < 2 * wait_s
        if not (overtook.any() or (whole and brief)):
            return None
        return start_s - min(self._gap_s / 2, wait_s / 4), release_s, whole

    def _ticks_are_silent(self, from_s: float, to_s: float) -> bool:
        """They count every reply, where the samples may miss some."""
        inside = self._stretch.ticks_between(from_s + TICK_S, to_s - TICK_S)
        return bool(inside["ok"].sum() <= 0.1 * len(inside) * TICK_S / self._gap_s)

    def _start_of_crawl_s(self, release_s: float) -> float | None:
        """None unless most requests before the leader were late too, and were answered before it."""
        stretch, wait_s = self._stretch, self._wait_s
        late_s = stretch.late_s[: self._leader + 1] - self._drift_s
        on_time = np.flatnonzero(late_s <= max(wait_s / 20, min(3 * stretch.spread_s, wait_s / 4)))
        first = int(on_time[-1]) + 1 if len(on_time) else 0
        earlier = (stretch.done_s[first : self._leader] < release_s - wait_s / 10) & (
            late_s[first:-1] > wait_s / 4
        )
        return float(stretch.expected_s[first]) + self._drift_s if np.count_nonzero(earlier) >= 2 else None

    def _lost_replies(self, from_s: float, to_s: float) -> bool:
        during = self._stretch.ticks_between(from_s + TICK_S / 2, to_s - TICK_S)
        usual, replies = len(during) * TICK_S / self._gap_s, int((during["ok"] + during["failed"]).sum())
        return usual - replies > max(0.3 * usual, 4 * math.sqrt(usual))

    def _each_waited_alike(self) -> bool:
        """Some requests took the same slow path one after another, where a pause would have let them go together."""
        stretch, held = self._stretch, self._held(self._middle)
        due_s = float(stretch.due_s[self._leader])
        during = stretch.ticks_between(due_s, due_s + self._wait_s)
        if stretch.thinned and stretch.run.info.loop == "open" and not (during["capped"] > 0).any():
            # Too few are sampled to tell. A pause would also have held later ones, for less long.
            some, most = (
                stretch.counted(due_s, due_s + self._wait_s, share * self._wait_s) for share in (0.25, 0.75)
            )
            return most > 0.85 * some
        came_s, left_s = (float(np.ptp(each[held])) for each in (stretch.expected_s, stretch.done_s))
        return self._wait_s / 20 < came_s < self._wait_s and left_s > 0.7 * came_s

    def _end_of_spell_s(self, start_s: float, end_s: float) -> float | None:
        """After a pause the waits fall steadily as the queue drains. In a slow spell they stay, and then drop."""
        stretch, level_s = self._stretch, self._middle.level_s
        until_s = float(stretch.expected_s[self._held(self._middle)[-1]])
        high_s = stretch.late_s[stretch.between(end_s, until_s)]
        if len(high_s) <= 2 or np.median(high_s) < level_s:
            return None
        then_s = stretch.late_s[stretch.between(until_s + 1e-6, until_s + (until_s - start_s) / 2)]
        if len(then_s):
            return until_s if np.median(then_s) < level_s / 3 else None
        return until_s if np.median(high_s[-len(high_s) // 3 :]) > 0.97 * np.median(high_s) else None

    def _recovery_s(self, start_s: float, end_s: float) -> float:
        """Until the median is near its usual value again."""
        stretch = self._stretch
        usual_ms = (
            float(np.nanmedian(self._calm["p50_ms"])) + 50 * (end_s - start_s) + 3000 * stretch.spread_s
        )
        medians_ms = stretch.ticks_between(end_s, stretch.end_s)["p50_ms"]
        back = np.flatnonzero(medians_ms < usual_ms)
        return max(
            end_s, (math.floor(end_s / TICK_S) + int(back[0] if len(back) else len(medians_ms))) * TICK_S
        )

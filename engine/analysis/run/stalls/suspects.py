"""Finds, in one stretch, the late requests that come in crowds, and the time for which each crowd was held.

Slow requests that have nothing to do with each other, as in a second mode or a long tail, fall into ticks like
raindrops: if a share q of the ticks has one, a tick has -ln(1 - q) on average. A stall leaves far more in one place.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....model.run.records import TICK_S
from ....stats.robust import Floats, robust_sigma
from .engine_time import engine_lost_s, machine_noise_s
from .extent import SHORTEST_S, SIDE_TICKS, Crowd, Extent
from .stall import Stall
from .stretch import Stretch

LEAST_SURPRISE = 4.0
_LEVELS = (0.25, 0.5, 0.75)  # shares of the longest wait, from which a request counts as held
_MOST_HOT = 0.45  # of the ticks around: with more, such waits are this server's ordinary ones
_SLACK_S = 0.5
_CROWD = 15  # requests
_BUSY_TICK = 100  # requests
_LEAST_BEFORE = 3  # slots


class Suspect(NamedTuple):
    """`surprise` is -ln of the chance of such a crowd. `noise_s` is what this machine alone may have done."""

    stall: Stall
    surprise: float
    noise_s: float


class _Episode(NamedTuple):
    """Slots in a row that each have a request later than `level_s`, as places in `Stretch.latest`."""

    level_s: float
    first: int
    end: int
    expected: float  # requests so late in one slot, going by the time around


def suspects_in(stretch: Stretch) -> Iterator[Suspect]:
    """The longest first. Each takes with it the requests that waited while its queue drained."""
    if len(stretch.latest) <= _LEAST_BEFORE:
        return
    taken, expected_s = np.zeros(len(stretch.latest), bool), stretch.expected_s[stretch.latest]
    for place in _worth_a_look(stretch):
        if taken[place]:
            continue
        episodes = [_episode(stretch, place, share) for share in _LEVELS]
        episodes = [each for each in episodes if each and not taken[each.first : each.end].any()]
        if episodes and (suspect := _suspect(stretch, int(stretch.latest[place]), episodes)):
            stall = suspect.stall
            taken[episodes[0].first : episodes[0].end] = True
            taken |= (expected_s >= stall.start_s) & (expected_s < stall.recovered_s)
            if suspect.surprise:
                yield suspect


def _surprise(count: Floats | float, expected: Floats | float) -> Floats:
    """Poisson's, by Stirling's formula; 0 for no more than expected."""
    count = np.maximum(count, expected)
    surprise = count * np.log(count / expected) - count + expected
    return surprise + (surprise > 1) * 0.5 * np.log(2 * np.pi * count)


def _worth_a_look(stretch: Stretch) -> list[int]:
    """A rough test of every slot at once, as a server with a long tail has a late request in each."""
    worst_s = stretch.late_s[stretch.latest]
    places = np.flatnonzero(worst_s >= max(SHORTEST_S - 0.005, 4 * stretch.spread_s))
    if not len(places):
        return []
    leaders, waits_s, ranked_s = stretch.latest[places], worst_s[places], np.sort(worst_s)
    ticks = stretch.ticks[
        np.minimum((stretch.due_s[leaders] - stretch.start_s) / TICK_S, len(stretch.ticks) - 1).astype(int)
    ]
    took_ms = 1000 * (stretch.done_s - stretch.due_s)[leaders]
    worth = np.zeros(len(places), bool)
    for share in _LEVELS:
        hot = 1 - ranked_s.searchsorted(share * waits_s) / len(ranked_s)
        if not len(rare := np.flatnonzero((hot <= _MOST_HOT) & ~worth)):
            continue
        level_s, from_s = share * waits_s[rare], stretch.expected_s[leaders[rare]]
        late = np.flatnonzero(stretch.late_s >= level_s.min())
        after_s = stretch.expected_s[late] - from_s[:, None]
        held = (
            (after_s > -TICK_S) & (after_s < waits_s[rare, None]) & (stretch.late_s[late] >= level_s[:, None])
        )
        count, slots = held.sum(axis=1), np.ceil((waits_s[rare] - level_s) / TICK_S)
        for column, above in (("p50_ms", 0.5), ("p90_ms", 0.1), ("p99_ms", 0.01)):
            reached = ticks[column][rare] >= took_ms[rare] - 1000 * (waits_s[rare] - level_s)
            count = np.maximum(count, reached * (above * ticks["count"][rare] + 1).astype(int))
        # A busy tick's percentiles would show a crowd that the samples miss, so there the count is not so rough.
        least = np.where(ticks["count"][rare] >= _BUSY_TICK, LEAST_SURPRISE, LEAST_SURPRISE / 2)
        worth[rare] = (count > 1) & (_surprise(count, -np.log1p(-hot[rare]) * slots) >= least)
        worth[rare] |= _fewer_sent(stretch, from_s, waits_s[rare])
    return places[worth][np.argsort(-waits_s[worth], kind="stable")].tolist()


def _fewer_sent(stretch: Stretch, from_s: Floats, waits_s: Floats) -> np.ndarray:
    """A closed loop has few requests to hold, and few of them are sampled. It shows in what the users did not send."""
    if stretch.run.info.loop == "open":
        return np.zeros(len(from_s), bool)
    counts = stretch.ticks["count"].astype(float)
    usual, sums = float(np.median(counts)), np.concatenate(([0], counts.cumsum()))
    first, end = (
        np.clip(edge((at_s - stretch.start_s) / TICK_S), 0, len(counts)).astype(int)
        for edge, at_s in ((np.floor, from_s), (np.ceil, from_s + waits_s))
    )
    missing = usual * (end - first) - (sums[end] - sums[first])
    return missing > np.maximum(1.5 * robust_sigma(counts) * np.sqrt(end - first), usual * waits_s)


def _episode(stretch: Stretch, place: int, share: float) -> _Episode | None:
    """None if such waits are common before it or after it, as at a cold start, a step or under overload."""
    worst_s = stretch.late_s[stretch.latest]
    level_s = share * float(worst_s[place])
    hot = worst_s >= level_s
    calm = np.flatnonzero(~hot)
    after = int(calm.searchsorted(place))
    first, end = calm[after - 1] + 1 if after else 0, calm[after] if after < len(calm) else len(hot)
    if first < _LEAST_BEFORE:
        return None
    shares = [(len(hot) - len(calm) - (end - first) + 0.5) / (len(hot) - (end - first) + 1)]
    for side in (hot[max(first - SIDE_TICKS, 0) : first], hot[end : end + SIDE_TICKS]):
        shares.append(np.count_nonzero(side) / max(len(side), SIDE_TICKS / 3))
    return (
        _Episode(level_s, int(first), int(end), -math.log1p(-max(shares)))
        if max(shares) <= _MOST_HOT
        else None
    )


def _suspect(stretch: Stretch, leader: int, episodes: list[_Episode]) -> Suspect | None:
    """`leader` waited longest. The episodes go from the lowest level that stands out to the highest."""
    wide, middle = (
        Crowd(each.level_s, _requests_of(stretch, each)) for each in (episodes[0], _middle(episodes))
    )
    if not (stall := Extent(stretch, leader, wide, middle).stall()):
        return None
    surprise = 0.0
    for episode in episodes:
        part = _requests_of(stretch, episode)
        if _outlasts(stretch.expected_s[part], stall):
            continue
        held = part.start + np.flatnonzero(stretch.late_s[part] >= episode.level_s)
        count, expected = len(held), episode.expected * (episode.end - episode.first)
        if stretch.thinned and episode is _middle(episodes):
            crowd = float(stretch.due_s[held].min()), float(stretch.due_s[held].max()), episode.level_s
            share, ticks = stretch.own_share(*crowd), len(stretch.counted_ticks(*crowd[:2]))
            chance = max(expected, share * ticks * episode.expected)
            surprise = max(surprise, float(_surprise(share * stretch.counted(*crowd), chance)))
        if count > 1:
            surprise = max(surprise, float(_surprise(count, expected)))
    if stall.whole:
        surprise += _left_together(stretch, stall)
        if any(
            span.users == 1 and span.start_s <= stall.start_s < span.end_s for span in stretch.run.info.spans
        ):
            surprise = LEAST_SURPRISE  # one user is no crowd, and only a rhythm can tell
    if surprise < LEAST_SURPRISE:
        return None
    lost_s = engine_lost_s(stretch, stall)
    if lost_s > stall.duration_s / 2 or stall.duration_s - lost_s < 0.75 * SHORTEST_S:
        surprise = 0.0
    return Suspect(stall, surprise, machine_noise_s(stretch))


def _outlasts(expected_s: Floats, stall: Stall) -> bool:
    """Then the crowd is a slower level's, as after a step, and this is only its slowest request."""
    felt_s = stall.recovered_s if stall.whole else min(stall.recovered_s, stall.end_s + 5 * stall.duration_s)
    slack_s = max(_SLACK_S, stall.duration_s)
    return bool(expected_s[0] < stall.start_s - slack_s or expected_s[-1] > felt_s + slack_s)


def _middle(episodes: list[_Episode]) -> _Episode:
    return episodes[(len(episodes) - 1) // 2]


def _left_together(stretch: Stretch, stall: Stall) -> float:
    """The further surprise of requests that came one after another and were answered at once. Low rates need it."""
    part = stretch.between(stall.start_s, stall.end_s - stall.duration_s / 4)
    at_once = np.abs(stretch.done_s[part] - stall.end_s) < stall.duration_s / 20
    eighths = (8 * (stretch.expected_s[part][at_once] - stall.start_s) / stall.duration_s).astype(int)
    filled = len(set(eighths.tolist()))
    # A large crowd tells by itself, also among slower requests that have another cause.
    return 1.5 * max(filled - 1, 0) + (len(eighths) / 2 if filled >= 5 and len(eighths) >= _CROWD else 0)


def _requests_of(stretch: Stretch, episode: _Episode) -> slice:
    slots = stretch.slots[stretch.latest[[episode.first, episode.end - 1]]]
    return slice(*stretch.slots.searchsorted(slots + np.array([0, 1])).tolist())

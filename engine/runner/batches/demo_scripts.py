"""Each demo as a talk: what is set up, what the room is asked before each part, and the lesson."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...model.scenario.scenario import Scenario
from ...model.units import format_ms, format_rate
from .experiment import PlannedRun


class Actor(NamedTuple):
    """A box in the picture of a set-up. `users` is how many are drawn."""

    kind: Literal["users", "schedule", "cache", "server"]
    name: str
    does: str
    users: int = 1


class Act(NamedTuple):
    """Runs that are made at one press of the key. In a script, texts may name the scenario's `{vars}`."""

    title: str
    question: str
    actors: tuple[Actor, ...]  # from the load to the server; a script leaves the load out
    runs: int = 1  # the last act takes all that are left


class Script(NamedTuple):
    acts: tuple[Act, ...]
    measures: tuple[str, ...]
    lesson: str
    evidence: int  # the paragraph of the demo's story that goes with the lesson


def _server(does: str, name: str = "Server") -> tuple[Actor, ...]:
    return (Actor("server", name, does),)


def _cached(does: str, behind: tuple[Actor, ...]) -> tuple[Actor, ...]:
    return (Actor("cache", "Cache", does), *behind)


_FAST_THEN_SLOW = _server("{fast_replies} replies take {fast_ms},\nall later ones {slow_ms}")
_FREEZING = _server("freezes for {freeze_ms}\nin every {period_s} s")
_FIBONACCI = _server("computes Fibonacci numbers, slowly", "One thread")
_ORIGIN = _server("renders one page at a time, in {origin_ms}", "Origin")
_INSTANT = _server("replies at once")

SCRIPTS = {
    "find-the-stall": Script(
        (
            Act(
                "A shop that is fast, except now and then",
                "The median is fine, but some visitors wait. Where would you look?",
                _server("renders a page, and renews its prices every {period_s} s", "Shop"),
            ),
            Act(
                "The download no longer blocks",
                "The download takes as long as before. What happens to p99?",
                _server("awaits its prices in the background", "Shop"),
            ),
        ),
        ("Median", "p99"),
        "Profile the spike, not the whole run.",
        1,
    ),
    "coordinated-omission": Script(
        (
            Act(
                "Closed loop: ask, wait, ask again",
                "The server is slow for half of the time. What p90 will this user report?",
                _FAST_THEN_SLOW,
            ),
            Act(
                "Open loop: ask on schedule",
                "The same server, but nobody waits for anybody else. What is p90 now?",
                _FAST_THEN_SLOW,
            ),
        ),
        ("Samples", "p90"),
        "A closed loop skips the requests that would be slow.",
        1,
    ),
    "stall": Script(
        (
            Act("Closed loop: ask, wait, ask again", "Will this user's p99 show the freezes?", _FREEZING),
            Act("Open loop: ask on schedule", "Now people keep arriving. What is p99?", _FREEZING),
        ),
        ("p99", "Max"),
        "A freeze hits everyone who arrives, so count them all.",
        1,
    ),
    "caching": Script(
        (
            Act("One user, no cache", "How many replies a second can one thread give?", _FIBONACCI),
            Act("More users, no cache", "Do more users get more replies, or a longer wait?", _FIBONACCI),
            Act(
                "A cold cache",
                "There are only 30 different answers. Will every request be fast?",
                _cached("starts empty, and keeps each answer", _FIBONACCI),
            ),
            Act(
                "A warm cache",
                "Nothing is left to compute. How many replies a second now?",
                _cached("holds every answer", _FIBONACCI),
            ),
        ),
        ("Throughput", "Mean", "p99"),
        "More users only queue. A warm cache removes the work.",
        2,
    ),
    "cache-proxy": Script(
        (
            Act("The origin alone", "How long does each user wait?", _ORIGIN),
            Act(
                "A cache in front",
                "There are 20 pages. How many times the throughput?",
                _cached("keeps a page for {expiry_s} s", _ORIGIN),
            ),
            Act(
                "Pages are edited more and more often",
                "Some requests hit and some miss. Who gets the mean?",
                _cached("drops each page that is edited", _ORIGIN),
            ),
        ),
        ("Throughput", "Median", "p99"),
        "Hits and misses are two populations. Watch their ratio.",
        1,
    ),
    "same-statistics": Script(
        (
            Act(
                "The first server",
                "Given a mean, a median and a deviation, can you draw the histogram?",
                _server("mean 26.6 ms, median 26.0 ms, deviation 3.0 ms", "First server"),
            ),
            Act(
                "The second server",
                "The same three figures. The same histogram?",
                _server("mean 26.6 ms, median 26.0 ms, deviation 3.0 ms", "Second server"),
            ),
        ),
        ("Mean", "Median", "Deviation"),
        "Equal figures can hide different shapes. Look at the histogram.",
        1,
    ),
    "hidden-trend": Script(
        (
            Act(
                "A server that gets slower",
                "Could you tell from the histogram?",
                _server("gets {slope_ms_per_s} ms slower each second"),
            ),
        ),
        ("Median", "p99"),
        "A histogram knows nothing of time. Plot latency over time too.",
        1,
    ),
    "blocking-vs-async": Script(
        (
            Act(
                "Each wait holds a thread",
                "The server does nothing but wait. Where does throughput level off?",
                _server("each request holds one for {wait_ms}", "{threads} threads"),
                3,
            ),
            Act(
                "Each wait is awaited",
                "The same wait, on a single thread. Better or worse?",
                _server("each request awaits {wait_ms}", "Event loop"),
            ),
        ),
        ("Throughput", "p95"),
        "A wait that holds a thread caps the throughput.",
        1,
    ),
    "compression": Script(
        (
            Act("No compression", "How many pages a second?", _server("sends a 24 KB page as it is")),
            Act(
                "gzip, Brotli and zstd",
                "Which gives the smallest reply, and at what price?",
                _server("compresses each reply at level {level}"),
                3,
            ),
            Act(
                "Brotli, compressed once",
                "How much of the throughput comes back?",
                _cached("keeps the compressed page", _server("compresses it once")),
            ),
        ),
        ("Throughput", "Bytes per reply"),
        "Compression trades CPU for bytes. Pay for it once.",
        1,
    ),
    "engine-limit": Script(
        (
            Act("A slow load generator", "When the curve levels off, whose limit is it?", _INSTANT),
            Act("A faster load generator", "The server is the same. Will the curve be?", _INSTANT),
        ),
        ("Throughput",),
        "A saturated load generator measures itself.",
        1,
    ),
    "noise": Script(
        (
            Act(
                "Trials in shuffled order",
                "No two trials agree. How large must a difference be before you believe it?",
                _server("two are the same, and one is {slowdown_percent}% slower", "Three servers"),
            ),
        ),
        ("Median",),
        "Measure the noise before you believe a change.",
        -1,
    ),
}


def acts_of(script: Script, scenario: Scenario, planned: Sequence[PlannedRun]) -> list[Act]:
    """With the settings filled in and the load drawn as it is planned, so that the picture is of what runs."""
    values = {
        key: format_ms(float(value), keep_zeros=False) if key.endswith("_ms") else value
        for key, value in scenario.vars.items()
    }
    acts, first = [], 0
    for act in script.acts:
        own = planned[first:] if act is script.acts[-1] else planned[first : first + act.runs]
        servers = (
            actor._replace(name=actor.name.format_map(values), does=actor.does.format_map(values))
            for actor in act.actors
        )
        acts.append(act._replace(actors=(_load(own), *servers), runs=len(own)))
        first += len(own)
    return acts


def _load(planned: Sequence[PlannedRun]) -> Actor:
    load = planned[0].scenario.load
    if load.loop == "open":
        rate = " to ".join(map(format_rate, load.ramp or [load.rate_per_s]))
        return Actor("schedule", rate, "on schedule, whether or not replies come")
    counts = sorted({each.scenario.load.concurrency or 1 for each in planned})
    if counts == [1]:
        return Actor("users", "1 user", "waits for each reply, then asks again")
    return Actor("users", f"{', '.join(map(str, counts))} users", "each waits, then asks again", counts[-1])

"""Simulated servers that pause, and others that must not be taken for one that does."""

import itertools
import random
from dataclasses import dataclass, field
from unittest.mock import patch

from loadlens.engine.model.run.run import EnginePause
from loadlens.engine.store.run import intake
from support.simulated import simulate


def every(period_s, pause_s, end_s=20.0, first_s=1.537):
    return [
        (at_s, at_s + pause_s)
        for n in range(int(end_s / period_s) + 1)
        if (at_s := first_s + n * period_s) + pause_s < end_s
    ]


def around(median_ms, sigma=0.1):
    return lambda draw, _: median_ms / 1000 * draw.lognormvariate(0, sigma)


def exponential(mean_ms):
    return lambda draw, _: draw.expovariate(1000 / mean_ms)


def bimodal(slow_share, slow_ms, fast_ms=3):
    return lambda draw, at_s: around(slow_ms if draw.random() < slow_share else fast_ms)(draw, at_s)


def by_time(median_ms):
    return lambda draw, at_s: around(median_ms(at_s))(draw, at_s)


@dataclass
class Server:
    """It stands still during `pauses_s`, for `share` of its requests. `options` go to `simulate`."""

    work_s: object  # from a random generator and the time
    pauses_s: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    share: float = 1.0
    crawl_s: float = 0.0  # what a request takes in those times, in place of standing still
    slow_in_turn: tuple[int, int] = (0, 1)  # so many requests in a row, of each so many, take 100 ms more

    def run(self, seed=0, **options):
        draw, numbers = random.Random(seed), itertools.count()
        shift_s = draw.random() / 10
        pauses_s = [(start_s + shift_s, end_s + shift_s) for start_s, end_s in self.pauses_s]

        def work_s(at_s):
            took_s = self.work_s(draw, at_s) + 0.1 * (
                next(numbers) % self.slow_in_turn[1] < self.slow_in_turn[0]
            )
            if self.crawl_s:
                return took_s + self.crawl_s * any(start_s <= at_s < end_s for start_s, end_s in pauses_s)
            for start_s, end_s in pauses_s:
                # A user stays with one worker, so those who are not held at once never are.
                until_s = start_s if self.share < 1 and "concurrency" in self.options else end_s
                if at_s < until_s and at_s + took_s > start_s and draw.random() < self.share:
                    took_s += end_s - max(start_s, at_s)
            return took_s

        options = {"duration_s": 20.0} | self.options | options
        rate = {} if {"concurrency", "rate_per_s", "ramp", "steps"} & set(options) else {"rate_per_s": 200}
        return simulate(work_s, seed=seed, **rate | options), pauses_s

    def run_late(self, seed=0, **options):
        """Recorded as a run is after its first five minutes: few samples, and histograms by the second."""
        info = self.options.get("info", {}) | {"fine_ticks": 0, "transport": "fast"}
        with patch.object(intake, "_SAMPLES_EARLY", intake._SAMPLES_LATE):
            return self.run(seed, info=info, **options)


POISSON = {"arrival": "poisson"}
SHORT, LONG = every(2, 0.05), every(3, 0.3)
PAUSING = {
    "50 ms every 2 s": Server(around(2), SHORT),
    "50 ms every 0.5 s": Server(around(2), every(0.5, 0.05)),
    "50 ms, once": Server(around(2), SHORT[3:4]),
    "50 ms, random arrivals": Server(around(2), SHORT, POISSON),
    "50 ms, replies of 40 ms": Server(around(40, 0.05), SHORT),
    "50 ms, 2,000/s": Server(around(1), SHORT, {"rate_per_s": 2000}),
    "50 ms, 8 users": Server(around(4), SHORT, {"concurrency": 8}),
    "300 ms every 3 s": Server(around(5), LONG),
    "300 ms every 0.8 s": Server(around(5), every(0.8, 0.3)),
    "300 ms, irregular": Server(around(5), [(at_s, at_s + 0.3) for at_s in (2, 3.1, 8, 10.3, 17)]),
    "300 ms, 70% full": Server(around(3.5), LONG, {"slots": 1}),
    "300 ms, long tail": Server(around(10, 0.8), LONG, POISSON),
    "300 ms, two modes": Server(bimodal(0.2, 60), LONG),
    "300 ms, 2% take 900 ms": Server(bimodal(0.02, 900), LONG),
    "300 ms, cap of 10": Server(around(5), LONG, {"cap": 10}),
    "300 ms, ramp": Server(around(5), LONG, {"ramp": (50, 500)}),
    "300 ms, 20/s": Server(around(5), LONG, {"rate_per_s": 20}),
    "300 ms, 1 user": Server(around(5), LONG, {"concurrency": 1}),
    "300 ms, 4 users": Server(around(5), LONG, {"concurrency": 4}),
    "300 ms, a quarter of the requests": Server(around(5), LONG, share=0.25),
    "300 ms, 4 of 16 users": Server(around(8), LONG, {"concurrency": 16}, share=0.25),
    "600 ms at a crawl": Server(around(1), every(4, 0.6), {"slots": 1}, crawl_s=0.015),
    "2 s, 5/s": Server(around(5), every(6, 2, first_s=2.5), {"rate_per_s": 5}),
    "3 s, past the timeout": Server(around(5), [(6, 9)], {"timeout_s": 1.0}),
}
_OURS = {"pauses": tuple(EnginePause(start_s, 0.4, 0, 1) for start_s, _ in LONG)}
NOT_PAUSING = {
    "healthy": Server(around(5)),
    "long tail": Server(around(20, 1), options=POISSON),
    "long tail, 2,000/s": Server(around(5, 1.2), options={"rate_per_s": 2000}),
    "long tail, 4 users": Server(around(5, 1.2), options={"concurrency": 4}),
    "1 slot, 60% full": Server(exponential(10), options=POISSON | {"slots": 1, "rate_per_s": 60}),
    "1 slot, 90% full": Server(exponential(4.5), options=POISSON | {"slots": 1}),
    "4 slots, 85% full": Server(around(17), options=POISSON | {"slots": 4}),
    "overloaded": Server(around(25), options={"slots": 4}),
    "overloaded, with timeouts": Server(around(100, 0), options={"slots": 8, "cap": 50, "timeout_s": 2.0}),
    "ramp into overload": Server(around(10), options={"slots": 2, "ramp": (20, 300)}),
    "overloaded for a stage": Server(
        around(10), options={"slots": 2, "steps": (80, 80, 230, 80, 80), "duration_s": 3.0}
    ),
    "hangs": Server(by_time(lambda at_s: 5 if at_s < 12 else 60_000), options={"timeout_s": 2.0}),
    "half are slow": Server(bimodal(0.5, 200)),
    "10% are slow": Server(bimodal(0.1, 100)),
    "1% are slow": Server(bimodal(0.01, 300)),
    "0.1% are slow, 2,000/s": Server(bimodal(0.001, 300), options={"rate_per_s": 2000}),
    "10% are slow, 10/s": Server(bimodal(0.1, 300), options={"rate_per_s": 10}),
    "1% are slow, 1 user": Server(bimodal(0.01, 300), options={"concurrency": 1}),
    "2% are slow, 2 users": Server(bimodal(0.02, 200), options={"concurrency": 2}),
    "0.2% are slow, 8 users": Server(bimodal(0.002, 200), options={"concurrency": 8}),
    "every 200th is slow": Server(around(3), slow_in_turn=(1, 200)),
    "5 in a row of each 100 are slow": Server(around(3), slow_in_turn=(5, 100)),
    "step up": Server(by_time(lambda at_s: 5 if at_s < 15 else 200)),
    "step up, widely spread": Server(
        lambda draw, at_s: around(5 if at_s < 12 else 20, 0.5)(draw, at_s), options={"rate_per_s": 100}
    ),
    "step up and back": Server(by_time(lambda at_s: 200 if 8 < at_s < 11 else 5)),
    "leak": Server(by_time(lambda at_s: 10 + 20 * at_s)),
    "cold start": Server(by_time(lambda at_s: 5 + 400 * 0.1**at_s)),
    "the whole machine pauses": Server(around(20), LONG, {"info": _OURS}),
    "the whole machine pauses, 8 users": Server(around(20), LONG, {"info": _OURS, "concurrency": 8}),
}

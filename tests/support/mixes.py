"""Made-up runs of a mix of requests, whose true change is known."""

import numpy as np

from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from support.synthetic import make_run


def narrow(draw, count):
    return draw.lognormal(0, 0.2, count)


def heavy(draw, count):
    return draw.lognormal(0, 1.2, count)


def cached(draw, count):
    """p90 falls between the hits and the misses."""
    return narrow(draw, count) * np.where(draw.random(count) < 0.1, 30, 1)


def mix_run(draw, medians_ms, count=1000, *, weights=None, shapes=(narrow,), noise=0.0, failing=None, **info):
    """`medians_ms` and `failing`, the share of quick errors, go by name. Requests take turns at the `shapes`.

    From run to run all requests vary together by `noise`, and each by as much again.
    """
    names = list(medians_ms)
    weights = np.array(weights or [1] * len(names), float)
    request = draw.choice(len(names), count, p=weights / weights.sum())
    latencies_ms, outcome = np.empty(count), np.zeros(count)
    speeds = draw.lognormal(0, noise) * draw.lognormal(0, noise, len(names))
    for number, name in enumerate(names):
        mine = request == number
        latencies_ms[mine] = (
            medians_ms[name] * speeds[number] * shapes[number % len(shapes)](draw, mine.sum())
        )
        if share := (failing or {}).get(name):
            failed = mine & (draw.random(count) < share)
            latencies_ms[failed], outcome[failed] = 0.5, Outcome.HTTP_ERROR
    requests = tuple(
        Request(url="http://127.0.0.1:9/", name=n, weight=w)
        for n, w in zip(names, weights.tolist(), strict=True)
    )
    scenario = Scenario(requests=requests, load=Load(rate_per_s=count / 4, duration_s=4))
    columns = {"request": request, "outcome": outcome, "status": np.where(outcome, 500, 200)} | info.pop(
        "columns", {}
    )
    return make_run(
        latencies_ms, count / 4, columns=columns, scenario=scenario, request_names=tuple(names), **info
    )

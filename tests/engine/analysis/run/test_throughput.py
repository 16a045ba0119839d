"""A closed loop's throughput, and Little's law."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import headline_of, summarize
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.model.run.follow_ups import open_loop_of
from loadlens.engine.model.scenario.scenario import Request, Scenario
from support.simulated import simulate
from support.synthetic import make_run


def test_a_closed_loops_time_runs_to_its_last_reply():
    def sized(rows):
        rows["bytes_received"] = 90

    summary = summarize(
        simulate(lambda _: 0.9, concurrency=10, duration_s=2.0, edit=sized), require=["throughput>14"]
    )
    assert summary.requests.ok == 30 and not summary.requirements[0].met
    assert (summary.rate.completed, summary.rate.sent) == pytest.approx((11.11, 11.11), rel=0.002)
    assert summary.bytes.received_per_s == pytest.approx(1000, rel=0.002)


@pytest.mark.parametrize("loop", ["closed", None])
def test_so_does_that_of_a_log_of_requests(loop):
    run = make_run([2000] * 10, loop=loop, spans=(), scenario=None, source="jmeter")
    assert summarize(run).rate.completed == pytest.approx(4.785, abs=0.001)


def test_an_open_loop_that_keeps_up_has_its_rate_however_slow_the_replies():
    assert summarize(simulate(lambda _: 0.9, rate_per_s=50, duration_s=2.0)).rate.completed == 50


def test_a_timeout_is_no_reply():
    hung = iter([100])
    run = simulate(lambda _: next(hung, 0.01), concurrency=10, duration_s=2.0, timeout_s=3.0)
    assert summarize(run).rate.completed > 800


@pytest.mark.parametrize("seed", range(40))
def test_littles_law_holds_for_a_closed_loop_and_any_part_of_it(seed):
    draw = random.Random(seed)
    users, median_s, sigma = draw.choice([1, 3, 10]), draw.uniform(0.03, 1.2), draw.choice([0, 0.3, 1.2])
    duration_s, warmup_s = draw.choice([1.0, 2.0, 5.0]), draw.choice([0, 0, 1.0])

    def two_kinds(rows):
        rows["request"] = np.arange(len(rows)) % 2

    run = simulate(
        lambda _: median_s * draw.lognormvariate(0, sigma),
        concurrency=users,
        duration_s=duration_s,
        warmup_s=warmup_s,
        timeout_s=2.5,
        slots=draw.choice([2, 100]),
        edit=two_kinds,
        info={"request_names": ("a", "b")},
    )
    from_s = draw.uniform(0, duration_s / 2)
    for selection in (Selection(), Selection(from_s=from_s), Selection(from_s=from_s, to_s=from_s + 0.4)):
        summary = summarize(run, selection)
        assert summary.rate.completed * (summary.response_ms.mean or 0) / 1000 <= users * 1.002
        parts = sum(part.rate.completed for part in summary.by_request)
        assert parts == pytest.approx(summary.rate.completed, abs=0.002)


@pytest.mark.parametrize("seed", range(10))
def test_and_for_a_log_of_one_that_jmeter_wrote(seed, tmp_path):
    draw = random.Random(seed)
    users, median_ms, rows = draw.choice([1, 4, 20]), draw.choice([30, 900, 4000]), []
    for user in range(users):
        at_ms = 10 * user
        while at_ms < 2000:
            rows.append((at_ms, round(median_ms * draw.lognormvariate(0, 0.5))))
            at_ms += rows[-1][1]
    lines = [f"{1_700_000_000_000 + at_ms},{took_ms},home,200,true" for at_ms, took_ms in rows]
    (path := tmp_path / "log.jtl").write_text(
        "\n".join(["timeStamp,elapsed,label,responseCode,success", *lines])
    )
    summary = summarize(import_results(path))
    assert summary.rate.completed == pytest.approx(1000 * len(rows) / max(map(sum, rows)), rel=0.01)
    assert summary.rate.completed * summary.response_ms.mean / 1000 <= users * 1.005


def test_the_open_loop_that_is_offered_has_the_rate_that_was_reached():
    scenario = Scenario(requests=(Request(url="http://127.0.0.1:9/"),))
    run = simulate(lambda _: 0.9, concurrency=10, duration_s=2.0, info={"scenario": scenario})
    assert open_loop_of(replace(run.info, headline=headline_of(run))).load.rate_per_s == 11.1


def test_a_long_closed_loop_reaches_the_bound():
    draw = random.Random(0)
    summary = summarize(
        simulate(lambda _: draw.uniform(0.01, 0.03), concurrency=5, duration_s=5.0, warmup_s=1.0)
    )
    assert summary.rate.completed * summary.response_ms.mean / 1000 == pytest.approx(5, rel=0.01)

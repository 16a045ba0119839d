import csv
import io
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.compare.capacity import capacity_of, probe_of
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import headline_of, summarize
from loadlens.engine.formats.exports.csv_export import write_intervals
from loadlens.engine.model.run.follow_ups import open_loop_of
from loadlens.engine.model.run.run import Batch
from support.simulated import messages
from support.simulated_journeys import simulate_journeys


def about(work_s):
    random = Random(1)
    return lambda _: work_s * random.uniform(0.9, 1.1)


def buying(load, think_s=2.0, create_s=0.004, read_s=0.05, **options):
    return simulate_journeys(
        [("create", 0, about(create_s)), ("read", think_s, about(read_s))], load, **options
    )


def warnings(run):
    """Steps of different speeds are two modes, as in any mix."""
    return {code: text for code, text in messages(summarize(run)).items() if code != "multimodal"}


@pytest.fixture(scope="module")
def run():
    return buying({"rate": 100, "duration": 5})


def test_steps_that_are_due_after_the_end_count_but_raise_no_rate(run):
    summary = summarize(run)
    [buy], (create, read) = summary.journeys, summary.by_request
    assert (buy.name, buy.started, buy.completed, buy.failed, buy.response_ms.count) == (
        "buy",
        500,
        500,
        0,
        500,
    )
    assert buy.response_ms.p50 == pytest.approx(54, rel=0.03)
    assert (summary.duration_s, summary.requests.scheduled, read.requests.ok) == (5, 1000, 500)
    assert (create.name, read.name) == ("buy/create", "buy/read")
    # In the five seconds, the server was asked for 500 of the one and 300 of the other.
    for part, per_s in ((summary, 160), (create, 100), (read, 60)):
        assert (part.rate.target, part.rate.sent, part.rate.completed) == pytest.approx([per_s] * 3, rel=0.01)
    assert summary.bytes.received_per_s == pytest.approx(16_000, rel=0.01)
    rates = timeline(run).rates
    assert np.interp([1, 4], rates.time_s, rates.target_per_s) == pytest.approx([100, 200])
    out = io.StringIO()
    write_intervals(run, out)
    assert sum(int(row["scheduled"]) for row in csv.DictReader(out.getvalue().splitlines())) == 1000


@pytest.mark.parametrize(
    ("from_s", "to_s", "journeys", "requests"),
    [(1, 2, 100, 100), (3, 5, 200, 400), (4, 6, 100, 300), (5.5, 6.5, 0, 100)],
)
def test_a_window_has_the_journeys_that_began_in_it_and_the_steps_due_in_it(
    run, from_s, to_s, journeys, requests
):
    summary = summarize(run, Selection(from_s=from_s, to_s=to_s))
    assert [(each.started, each.completed) for each in summary.journeys] == [(journeys, journeys)] * bool(
        journeys
    )
    assert (summary.window_s, summary.requests.scheduled) == ((from_s, to_s), requests)
    assert (summary.rate.target, summary.rate.sent) == pytest.approx(
        [requests / (to_s - from_s)] * 2, rel=0.01
    )


def test_long_thinking_is_not_cut_off_and_a_warm_up_gives_the_full_rate():
    assert summarize(buying({"rate": 5, "duration": 2}, think_s=150)).requests.ok == 20
    summary = summarize(buying({"steps": [50, 100], "duration": 2, "warmup": 1}, think_s=0.5))
    assert summary.journeys[0].started == summary.journeys[0].completed == 300
    assert [stage.rate.target for stage in summary.stages] == pytest.approx([100, 187.5], rel=0.01)
    assert sum(stage.requests.scheduled for stage in summary.stages) == summary.requests.scheduled


def test_a_journey_that_an_error_cut_short_is_not_timed():
    run = buying({"rate": 100, "duration": 2}, fails=lambda step, index: index % 10 == step)
    [buy] = summarize(run).journeys
    assert (buy.started, buy.completed, buy.failed, buy.response_ms.count) == (200, 160, 40, 160)
    assert buy.response_ms.min > 45


def test_users_who_think_obey_littles_law():
    run = buying({"concurrency": 20, "duration": 5}, think_s=0.446)
    summary, paced = summarize(run), open_loop_of(replace(run.info, headline=headline_of(run)))
    assert paced.load.rate_per_s == pytest.approx(20 / 0.5, rel=0.06)
    assert summary.rate.completed == pytest.approx(2 * 20 / 0.5, rel=0.06)
    assert summary.journeys[0].started == summary.journeys[0].completed


@pytest.mark.parametrize("arrival", ["constant", "poisson"])
@pytest.mark.parametrize(("think_s", "read_s"), [(0, 0.05), (1, 0.001), (3, 0.3), (5.2, 0.8), (20, 0.05)])
def test_a_healthy_server_raises_nothing_when_a_slow_step_joins(arrival, think_s, read_s):
    steps = [("create", 0, about(0.02)), ("read", think_s, about(read_s)), ("pay", 0, about(read_s))]
    run = simulate_journeys(steps, {"rate": 60, "duration": 6, "arrival": arrival})
    summary = summarize(run)
    assert (warnings(run), summary.limited_by, probe_of(run).reason) == ({}, None, "")
    assert summary.rate.completed > 0.97 * summary.rate.target


@pytest.mark.parametrize("cap", [10_000, 20])
def test_a_server_that_could_take_the_arrivals_but_not_their_steps_is_saturated(cap):
    run = buying({"rate": 80, "duration": 6}, think_s=0.2, create_s=0.01, read_s=0.01, slots=1, cap=cap)
    summary = summarize(run)
    assert list(warnings(run)) == ["server_saturated", *["coordinated_omission"] * (cap == 20)]
    assert "about 100/s of the 1" in warnings(run)["server_saturated"]
    assert summary.rate.completed < 101 and summary.rate.target > 125
    assert probe_of(run).reason == "the queue kept growing"


def test_the_cap_is_blamed_and_sized_for_all_steps():
    found = warnings(buying({"rate": 100, "duration": 6}, think_s=0.2, read_s=0.2, cap=12))
    assert "server_saturated" not in found
    assert "needs about 20," in found["connections_exhausted"]


def test_a_real_change_is_still_found():
    def work_s(at_s):
        return 0.01 if at_s < 5 else 0.04

    run = simulate_journeys([("create", 0, work_s), ("read", 0.5, work_s)], {"rate": 100, "duration": 10})
    assert list(warnings(run)) == ["step_change"]


def test_a_search_says_what_its_rate_counts_and_when_probes_are_too_short():
    batch = Batch(id="1", name="search", kind="capacity", value=100.0)
    short, long = (
        capacity_of([probe_of(buying({"rate": 100, "duration": 2, "warmup": warmup_s}, batch=batch))], "rate")
        for warmup_s in (0, 3)
    )
    assert "add a warm-up" in short.conclusion and "add a warm-up" not in long.conclusion
    assert "The rate counts arrivals; with later steps it was 200/s." in long.conclusion

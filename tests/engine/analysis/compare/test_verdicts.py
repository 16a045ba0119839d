"""No verdict on what is no evidence: failed trials, other work, or the noise of a single run."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.compare.baseline import against_baseline
from loadlens.engine.analysis.compare.comparison import compare, compare_sets, gate_failures
from loadlens.engine.analysis.compare.floors import FLOORS
from loadlens.engine.analysis.compare.history import history_of
from loadlens.engine.analysis.compare.ranking import analyze_experiment
from loadlens.engine.analysis.compare.repeats import find_repeats
from loadlens.engine.analysis.compare.searches import compare_searches, search_of
from loadlens.engine.analysis.compare.trial_groups import trial_set
from loadlens.engine.analysis.compare.verdicts import describe_change, judge
from loadlens.engine.analysis.listing import search_answer
from loadlens.engine.formats.exports.markdown import searches_markdown
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch, ErrorCause
from loadlens.engine.model.scenario.scenario import Request, Scenario
from loadlens.engine.store.library import Library
from support.simulated import messages, simulate, simulated_search
from support.synthetic import make_run

SHAPE = np.random.default_rng(0).lognormal(0, 0.1, 300)


def run(median_ms, rate_per_s=100, **options):
    return make_run(median_ms * SHAPE, rate_per_s, **options)


def denied(share=1.0, **options):
    """Quick 401s."""
    failed = np.arange(300) % 10 < 10 * share
    columns = {"outcome": failed * Outcome.HTTP_ERROR, "status": 200 + 201 * failed}
    return run(1, columns=columns, errors=(ErrorCause("HTTP 401", int(failed.sum()), ""),), **options)


def decided(comparison):
    return {name: change.verdict for name, change in comparison.metrics.items() if change.decided}


@pytest.mark.parametrize("share", [0.6, 1])
def test_trials_that_mostly_failed_are_named_and_left_out(share):
    good, bad = [run(ms) for ms in (9.9, 10, 10.1)], [denied(share), denied(share)]
    for sides, counts in ((([good[0], *bad], good), (1, 3)), ((good, [*bad, good[0]]), (3, 1))):
        result = compare(*sides)
        assert (decided(result), result.trials, sum(result.failed_trials)) == ({}, counts, 2)
        assert f"{bad[1].info.id[:8]} ({share:.0%}, HTTP 401)" in messages(result)["failed_trials"]


@pytest.mark.parametrize("share", [0.6, 1])
def test_a_side_that_mostly_failed_can_only_fall_short(share):
    assert decided(compare(run(10), denied(share))) == {"throughput": "worse"}
    for other in (run(10), denied(share)):
        result = compare(denied(share), other)
        assert {(change.verdict, change.ratio) for change in result.metrics.values()} == {
            ("inconclusive", None)
        }
        assert "no verdict on speed" in result.conclusion


def test_mending_quick_failures_is_no_slowdown_and_hides_none():
    failed = np.arange(300) % 10 < 4
    before = make_run(np.where(failed, 0.5, 10 * SHAPE), columns={"outcome": failed * Outcome.HTTP_ERROR})
    assert decided(compare(before, run(10))) == {"throughput": "better"}
    assert decided(compare(before, run(30)))["mean"] == "worse"


@pytest.mark.parametrize(("slowest_ms", "fails"), [(2000, True), (10, False)])
def test_a_server_too_slow_for_ten_replies_does_not_pass_the_gate(slowest_ms, fails):
    sides = trial_set([run(10)]), trial_set([make_run([slowest_ms] * 5, 0.5)])
    assert (
        list(gate_failures(compare_sets(*sides), *sides, ["p99"]))
        == ["p99 looks worse in run, on too few requests for a verdict"] * fails
    )


def test_failed_repeats_tell_nothing_of_the_noise(tmp_path):
    for _ in range(3):
        denied(folder=tmp_path, batch=Batch(id="b", name="b"))
    assert find_repeats(run(10).info, Library(tmp_path).scan().entries) == []


def test_a_ranking_leaves_them_out_too():
    def variant(name, position):
        return {"variant": name, "batch": Batch(id="b", name="b", position=position)}

    runs = [run(10, **variant("a", 0)), run(20, **variant("b", 1)), denied(0.7, **variant("c", 2))]
    runs += [denied(0.7, **variant("b", 1)) for _ in range(2)]
    ranking = analyze_experiment(runs).ranking
    assert [(each.rank, each.trials, each.failed_trials) for each in ranking.variants] == [
        (1, 1, 0),
        (2, 1, 2),
        (3, 1, 1),
    ]
    assert ranking.variants[1].median("p50") == pytest.approx(20, rel=0.05)
    assert runs[-1].info.id[:8] in " ".join(ranking.conclusions)
    assert "none can be called fastest" in analyze_experiment(runs[2:]).ranking.conclusions[0]


@pytest.mark.parametrize(
    ("rates", "failing", "said"),
    [
        ((100, 200, 400), (400,), "Raising rate stops helping at rate=200"),
        ((100, 200, 210), (), "Throughput was still rising at rate=210"),
        ((100, 200), (100, 200), "rate=200 is ranked low"),
    ],
)
def test_a_sweep_levels_off_where_the_server_fails_and_not_where_its_steps_are_small(rates, failing, said):
    runs = [
        (denied if rate in failing else partial(run, 10))(
            rate_per_s=rate, variant=f"rate={rate}", batch=Batch(id="b", name="b", varied="rate", value=rate)
        )
        for rate in rates
    ]
    assert analyze_experiment(runs).ranking.conclusions[-1].startswith(said)


def test_a_history_leaves_out_runs_that_mostly_failed(tmp_path):
    runs = [run(ms, folder=tmp_path) for ms in (9.9, 10, 10.1)] + [
        denied(0.7, folder=tmp_path) for _ in range(3)
    ]
    history = history_of(runs[0].info, Library(tmp_path).scan().entries)
    assert history.changes == () and "this has 3" in history.findings[-1].message
    assert f"runs 4 (id {runs[3].info.id[:8]})" in messages(history)["failed_trials"]


def aimed_at(url, **variables):
    return {"scenario": Scenario(requests=(Request(url=url),), vars=variables)}


@pytest.mark.parametrize(
    ("before", "now", "obstacle"),
    [
        (aimed_at("http://127.0.0.1:9/a"), aimed_at("http://127.0.0.1:9/b"), "other requests"),
        (aimed_at("/{{var n}}", n=1), aimed_at("/{{var n}}", n=2), "other requests"),
        (aimed_at("/", threads=1), aimed_at("/", threads=2), ""),
        ({}, {"rate_per_s": 200}, "another load"),
        ({"source": "wrk", "scenario": None}, {}, "another tool"),
        ({"columns": {"outcome": Outcome.HTTP_ERROR}}, {}, "baseline failed"),
        ({}, {"columns": {"outcome": Outcome.HTTP_ERROR}}, "mostly failed"),
    ],
)
def test_only_a_baseline_of_the_same_work_gives_verdicts(before, now, obstacle):
    found = against_baseline(trial_set([run(30, **before)]), trial_set([run(10, **now)]))
    assert (found.obstacle, bool(found.changes)) == (obstacle, not obstacle)


def test_a_baseline_may_differ_in_length_and_names():
    before = run(30)
    named = replace(before.info.scenario, requests=(replace(before.info.scenario.requests[0], name="home"),))
    now = make_run(10 * SHAPE[:200], scenario=named)
    assert against_baseline(trial_set([before]), trial_set([now])).changes["p50"].verdict == "better"


def fast_server(seed, scale=1.0):
    """0.13 ms a reply, on a machine whose other programs now and then hold a core for a while."""
    draw = np.random.default_rng(seed)
    disturbed = np.repeat(draw.random(25) < draw.uniform(0, 0.4), 200) & (draw.random(5000) < 0.5)
    held_ms = disturbed * draw.uniform(0, 4, 5000)
    sent_ns = np.arange(5000) * 5e5 + held_ms * 1e6 * (draw.random(5000) < 0.3)  # else the reply was held
    return make_run(scale * draw.lognormal(-2, 0.2, 5000) + held_ms, 2000, columns={"sent_ns": sent_ns})


def test_a_disturbed_machine_gets_no_verdicts_while_a_doubled_median_does():
    pairs = [(fast_server(seed), fast_server(seed + 100)) for seed in range(20)]
    alarms = [name for pair in pairs for name in decided(compare(*pair))]
    assert all(alarms.count(name) <= 1 for name in FLOORS)
    found = [
        decided(compare(before, fast_server(n + 200, 2))).get("p50") for n, (before, _) in enumerate(pairs)
    ]
    assert found.count("worse") >= 17


@pytest.mark.parametrize(
    ("count", "latencies_ms"),
    [
        (50, lambda draw, count: draw.lognormal(3, 1.2, count)),
        (300, lambda draw, count: np.where(draw.random(count) < 0.1, 600, 20)),  # p90 is in either mode
    ],
)
def test_the_luck_of_a_short_run_is_no_change(count, latencies_ms):
    def side(seed, factor=1):
        return trial_set([make_run(factor * latencies_ms(np.random.default_rng(seed), count), count / 4)])

    sides = [side(seed) for seed in range(16)]
    pairs = [against_baseline(*pair).changes for pair in combinations(sides, 2)]
    for name in FLOORS:
        assert sum(changes[name].decided for changes in pairs) <= 0.05 * len(pairs), name
    slower = side(99, factor=5)
    assert all(decided(compare_sets(each, slower))["p50"] == "worse" for each in sides)


def test_a_steady_run_does_not_narrow_the_floors_and_an_unsteady_one_widens_them():
    def reach(latency_ms):
        change = compare(make_run(latency_ms, 400), make_run(latency_ms, 400)).metrics
        return {name: change[name].high - 1 for name in FLOORS}

    with_luck = FLOORS | {"throughput": 0.25666}  # of a count of 3,200
    assert reach(np.full(3200, 50.0)) == pytest.approx(with_luck)
    assert reach(np.repeat([50, 80, 40, 60, 90, 45, 70, 55], 400))["p50"] > 2 * FLOORS["p50"]


@pytest.mark.parametrize(
    ("before_ms", "waiting", "verdict"), [(0.2, 0, "worse"), (0.2, 30, None), (10, 30, "worse")]
)
def test_a_crowded_machine_hides_a_doubling_only_within_its_reach(before_ms, waiting, verdict):
    runs = [
        simulate(lambda _, ms=ms: ms / 1000, rate_per_s=100, waiting=waiting)
        for ms in (before_ms, 2 * before_ms)
    ]
    assert decided(compare(*runs)).get("p50") == verdict


def test_so_does_a_hypervisor_that_makes_the_engine_late():
    late = {"sent_ns": np.arange(300) * 1e7 + 4e6 * (np.arange(300) % 5 == 0)}
    slower = make_run(2 * SHAPE + 4 * (np.arange(300) % 5 == 0), columns=late)
    assert decided(compare(run(0.3), slower)) == {}


def test_a_late_engine_is_not_a_slower_server():
    late = {"sent_ns": np.arange(300) * 1e7 + 20e6}
    assert decided(compare(run(10), make_run(20 + 10 * SHAPE, columns=late))) == {}


@pytest.mark.parametrize("seed", range(5))
def test_no_more_than_a_twentieth_of_the_splits_of_any_ten_trials_get_a_verdict(seed):
    values = np.exp(np.random.default_rng(seed).choice([0.0, 1.0], 10) + np.arange(10) / 100)
    splits = [np.isin(range(10), (0, *others)) for others in combinations(range(1, 10), 4)]
    assert sum(judge("p95", list(values[side]), list(values[~side])).decided for side in splits) <= 6


@pytest.mark.parametrize(
    ("name", "ratio", "words"),
    [
        ("p50", 0.38, "62% lower"),
        ("p50", 0.02, "50× faster"),
        ("p99", 1.031, "3.1% higher"),
        ("p99", 2.6, "2.6× slower"),
        ("throughput", 3, "3.0× higher"),
        ("throughput", 0.05, "95% lower"),
        ("throughput", 0, "100% lower"),
        ("mean", 1, "unchanged"),
        ("mean", None, "–"),
    ],
)
def test_a_change_is_told_in_words(name, ratio, words):
    assert describe_change(name, ratio) == words


def searched(*arguments, **options):
    return search_of(simulated_search(*arguments, **options).runs)


def test_searches_compare_by_their_ranges():
    before, faster = searched(100, "before"), searched(200, "after")
    result = compare_searches(before, faster)
    assert (
        result.conclusion
        == "Against before, after is better in capacity (2.0× higher): 200 to 206/s against 100 to 103/s."
    )
    assert 1.5 < result.change.low < result.change.ratio < result.change.high < 2.5
    assert [point.met for point in faster.points] == [point.load <= 200 for point in faster.points]
    assert "| 200/s | **failed** |" in searches_markdown([result])
    assert compare_searches(before, searched(108)).change.verdict == "inconclusive"
    unlike = compare_searches(before, searched(200, require="p50<1s"))
    assert (
        unlike.change.verdict == "inconclusive"
        and "p99<100ms against p50<1s" in messages(unlike)["not_comparable"]
    )


def test_a_search_that_our_engine_ended_is_never_called_worse():
    before, cut_short = searched(200), searched(100, busy=99)
    assert compare_searches(before, cut_short).change.verdict == "inconclusive"
    assert compare_searches(searched(50, start=50), cut_short).change.verdict == "better"


@pytest.mark.parametrize(
    ("failure", "fails_at"),
    [("A worker process was killed", None), ("The server (app) exited with code 1.", 200)],
)
def test_a_saved_search_holds_only_the_servers_own_death_against_it(tmp_path, failure, fails_at):
    def probe(rate, **info):
        return run(
            10, rate, folder=tmp_path, batch=Batch(id="b", name="b", kind="capacity", value=rate), **info
        )

    result = search_of([probe(100), probe(200, status="failed", failure=failure)]).result
    listed = search_answer(Library(tmp_path).scan().entries[::-1])
    assert (result.capacity, result.fails_at) == (listed.capacity, listed.fails_at) == (100, fails_at)

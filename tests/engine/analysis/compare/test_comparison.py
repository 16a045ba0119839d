import msgspec
import numpy as np
import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.compare.repeats import find_repeats
from loadlens.engine.analysis.compare.trial_groups import trial_set
from loadlens.engine.analysis.compare.trial_report import report_trials
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch, Reported
from loadlens.engine.store.library import Library
from support.distributions import gamma_twin_ms, two_humps_ms
from support.stalling import Server, around, every
from support.synthetic import make_run

SHAPE = np.random.default_rng(0).lognormal(0, 0.1, 300)


def run(median_ms, rate_per_s=100, **options):
    return make_run(median_ms * SHAPE, rate_per_s, **options)


def trials(*medians_ms, **options):
    return [run(median_ms, **options) for median_ms in medians_ms]


def messages(result):
    return {finding.code: finding.message for finding in result.findings}


def verdicts(result):
    return {name: change.verdict for name, change in result.metrics.items()}


def test_single_runs_must_pass_the_floors():
    result = compare(run(10, name="before"), run(13, name="after"))
    assert [name for name, change in result.metrics.items() if change.decided] == ["p50", "mean"]
    assert result.conclusion == "Against before, after is worse in p50 (30% higher), mean (30% higher)."
    assert set(messages(result)) == {"single_runs"}
    assert (result.shape.differs, result.more_trials) == (False, 4)
    assert set(verdicts(compare(run(10), run(12))).values()) == {"inconclusive"}


def test_trials_find_a_tenth_and_call_no_change_the_same():
    before = trials(9.9, 10, 10.1)
    result = compare(before, trials(8.9, 9, 9.1))
    assert (verdicts(result)["p50"], verdicts(result)["throughput"]) == ("better", "same")
    assert result.metrics["p50"].low < 0.9 < result.metrics["p50"].high
    assert set(verdicts(compare(before, trials(10, 10.1, 9.9))).values()) == {"same"}


def test_copies_of_a_run_are_not_trials():
    assert compare([run(10)] * 3, [run(11)] * 3).trials == (1, 1)


def test_a_trial_that_was_cut_short_is_left_out():
    assert compare([*trials(9, 10, 11), run(99, status="stopped")], run(10, status="stopped")).trials == (
        3,
        1,
    )


def test_a_set_of_unlike_runs_is_flagged():
    assert "are not repeats" in messages(compare([run(10), run(10, 200)], run(10)))["not_comparable"]


def test_an_open_result_says_how_many_more_trials():
    result = compare(trials(9.4, 10, 10.6), trials(10, 10.6, 11.2))
    assert verdicts(result)["p50"] == "inconclusive"
    assert f"about {result.more_trials} more trials" in messages(result)["more_trials"]
    assert "p50" in messages(result)["noisy"]


def test_only_explicit_repeats_lower_the_floor(tmp_path):
    before, after = run(10), run(11)
    trials(9.9, 10, 10.1, folder=tmp_path)
    trials(9.9, 10, 10.1, folder=tmp_path, rate_per_s=50, batch=Batch(id="other load", name="a"))
    assert find_repeats(before.info, Library(tmp_path).scan().entries) == []
    trials(9.9, 10, 10.1, folder=tmp_path, batch=Batch(id="b", name="b"))
    result = compare(before, after, repeats=find_repeats(before.info, Library(tmp_path).scan().entries))
    assert (result.basis, verdicts(result)["p50"]) == ("repeats", "worse")


def test_the_twins_differ_in_shape_alone():
    differing = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        result = compare(make_run(two_humps_ms(rng), 1000), make_run(gamma_twin_ms(rng), 1000))
        assert not any(change.decided for change in result.metrics.values())
        assert "The modes changed" in messages(result)["multimodal"]
        differing += result.shape.differs
    assert differing >= 19


def test_microseconds_of_jitter_change_neither_shape_nor_modes():
    rng = np.random.default_rng(0)
    narrow, wide = (rng.lognormal(0, sigma, 4000) for sigma in (0.08, 0.16))
    narrow[::50] *= 4
    for median_ms, reported in ((0.09, set()), (9, {"shape_changed", "multimodal"})):
        result = compare(make_run(median_ms * narrow, 4000), make_run(median_ms * wide, 4000))
        assert set(messages(result)) - {"single_runs"} == reported


def test_a_new_drift_is_reported():
    assert "is steady in" in messages(compare(run(10), run(np.linspace(5, 15, 300))))["trend"]


def test_unlike_runs_are_flagged_unless_one_experiment_made_them():
    assert "closed-loop" in messages(compare(run(10), run(10, loop="closed")))["not_comparable"]
    result = compare(run(10), run(10, 200))
    assert "100/s against 200/s" in messages(result)["not_comparable"]
    assert "load.rate" in [difference.key for difference in result.differences]
    batch = Batch(id="b", name="b", kind="demo")
    assert "not_comparable" not in messages(
        compare(run(10, batch=batch), run(10, loop="closed", batch=batch))
    )


def test_a_canary_that_moved_along_points_to_the_machine():
    quick, slow = (Environment(canaries={"empty_loop_ns": ns}) for ns in (10, 16))
    result = compare(run(10, environment=quick), run(16, environment=slow))
    assert "60% slower" in messages(result)["environment_changed"]
    assert "environment_changed" not in messages(
        compare(run(16, environment=quick), run(10, environment=slow))
    )


def test_a_canary_does_not_explain_a_far_larger_change():
    quick, slow = (Environment(canaries={"empty_loop_ns": ns}) for ns in (10, 13))
    assert "environment_changed" not in messages(compare(run(1, environment=quick), run(9, environment=slow)))


def test_failures_never_make_a_run_better():
    half = np.arange(300) % 2
    for outcome in (Outcome.HTTP_ERROR, Outcome.TIMEOUT):
        result = compare(run(10), run(1, columns={"outcome": half * outcome}))
        assert (verdicts(result)["p50"], verdicts(result)["throughput"]) == ("inconclusive", "worse")
        assert "50% of requests failed" in messages(result)["errors"]
    assert verdicts(compare(run(10), run(900, columns={"outcome": Outcome.TIMEOUT})))["p99"] == "worse"


@pytest.mark.parametrize(
    ("latencies", "outcome"), [([], Outcome.OK), ([99], Outcome.OK), ([1] * 50, Outcome.CONNECTION_ERROR)]
)
def test_not_enough_data(latencies, outcome):
    poor = [make_run(latencies, columns={"outcome": outcome}) for _ in range(3)]
    for result in (compare(run(10), poor[0]), compare(poor, trials(9, 10, 11)), compare(poor, poor)):
        assert verdicts(result)["p50"] == "inconclusive"
        assert result.shape.ks is None
        assert "Not enough data" in messages(result)["few_samples"]
        assert "nan" not in repr(msgspec.to_builtins(result)).lower()


def test_an_imported_summary_compares_on_what_it_has():
    reported = Reported(completed_per_s=100, percentiles_ms=((50, 20),))
    result = compare(run(10), make_run([], reported=reported, source="wrk", scenario=None))
    assert verdicts(result)["p50"] == "worse"
    assert (result.metrics["p95"].ratio, result.shape.ks) == (None, None)


def test_the_host_explains_the_noise():
    runs = trials(10, 10.1, 9.9, environment=Environment(host="a"))
    runs += trials(13, 13.1, 12.9, environment=Environment(host="b"))
    report = report_trials(trial_set(runs))
    assert report.metrics["p50"].noise == pytest.approx(3.2 / 11.5, rel=0.01)
    assert [(found.by, found.metric) for found in report.anova if found.p_value < 0.01] == [("host", "p50")]
    assert "the host explains it" in messages(report)["noisy"]


def test_a_comparison_says_that_a_stall_has_gone_or_come():
    stalling, healthy = (
        Server(around(5), pauses_s).run(duration_s=8.0, rate_per_s=100)[0]
        for pauses_s in (every(2, 0.3, 7), [])
    )

    def said(before, after):
        return [
            (each.severity, each.message) for each in compare(before, after).findings if each.code == "stalls"
        ]

    [(severity, message)] = said(stalling, healthy)
    assert (
        severity == "info"
        and "every 2.0 s, 3 times; in" in message
        and message.endswith("no stall was found.")
    )
    [(severity, message)] = said(healthy, [stalling, healthy])
    assert severity == "warning" and "no stall was found; in 1 of 2 trials of" in message
    assert said(healthy, healthy) == []

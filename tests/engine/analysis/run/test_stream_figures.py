"""The figures of streams, on made-up runs: windows, warm-up, lower bounds and comparisons."""

import numpy as np
import pytest

from loadlens.engine.analysis.compare.comparison import compare_sets, gate_failures
from loadlens.engine.analysis.compare.ranking import analyze_experiment
from loadlens.engine.analysis.compare.trial_groups import trial_set
from loadlens.engine.analysis.run.figures import Distribution
from loadlens.engine.analysis.run.selection import WHOLE, Selection
from loadlens.engine.analysis.run.server_timing import Unexplained, breakdown_of
from loadlens.engine.analysis.run.stream_timeline import stream_series
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.figure_names import FIGURES
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch
from support.simulated import messages, simulate
from support.streamed import streamed, tokens


def near(value):
    return pytest.approx(value, rel=0.002)


def test_the_warm_up_is_left_out_and_a_window_has_its_own_figures():
    run = streamed(lambda due: tokens(0.9 if due < 2 else 0.15 if due < 8 else 0.4)(due), warmup_s=2)
    whole = summarize(run).stream
    assert (whole.events, whole.first_event_ms.count, whole.gap_ms.count) == (1000, 200, 800)
    assert (whole.first_event_ms.p50, whole.first_event_ms.max, whole.gap_ms.max) == near((150, 400, 20))
    assert whole.events_per_s == near(1000 / 10.28)
    warm, early, late = (
        summarize(run, Selection(from_s=a, to_s=b)).stream for a, b in ((0, 2), (4, 6), (8, 99))
    )
    assert [each.first_event_ms.mean for each in (warm, early, late)] == near([900, 150, 400])
    assert (early.events, early.events_per_s) == (200, 100)
    assert summarize(run, Selection(outcome=Outcome.OK)).stream is None


def test_a_pause_within_long_streams_is_found_where_it_happened():
    def events_s(due):
        return [at - due for at in np.arange(1.05, 150, 0.5) if not 4 < at < 7]

    run = streamed(events_s, duration_s=10, rate=0.1)
    longest = [summarize(run, Selection(from_s=a, to_s=a + 2)).stream.gap_ms.max for a in (2, 6, 8)]
    assert longest == near([500, 3500, 500])
    whole = summarize(run).stream
    assert (whole.events, whole.events_per_s) == (292, near(292 / 148.5))  # not 292 in the 10 s of sending
    series = stream_series(run, WHOLE, None)
    assert series.time_s[np.nanargmax(series.gap_max_ms)] == 7
    assert np.nanmedian(series.events_per_s) == 2


def test_requests_that_got_no_event_make_lower_bounds():
    first = summarize(streamed(lambda due: tokens()(due) if due < 8 else [])).stream.first_event_ms
    assert (first.count, first.p50, first.p95) == (200, near(150), near(30_000))
    assert "p95" in first.at_least
    assert "p50" not in first.at_least


def test_a_healthy_stream_of_40_ms_is_no_delayed_ack():
    run = streamed(tokens(0.001, 0.011), rate=100)
    assert not messages(summarize(run))


def compared(before, after):
    sets = trial_set([before]), trial_set([after])
    return compare_sets(*sets), *sets


def test_streams_are_compared_gated_and_ranked_like_any_figure():
    batch = {"id": "b", "name": "b", "rank_by": "first_event.p95"}
    quick = streamed(tokens(0.1, 0.1, 9), variant="quick", batch=Batch(**batch))
    late = streamed(tokens(0.5, 0.02, 21), variant="late", batch=Batch(**batch, position=1))
    comparison, *sets = compared(quick, late)
    verdicts = {name: change.verdict for name, change in comparison.metrics.items() if change.decided}
    assert verdicts == {
        **{f"first_event.p{n}": "worse" for n in (50, 95, 99)},
        **{f"gap.p{n}": "better" for n in (50, 95, 99)},
        "events_per_s": "better",
    }
    assert list(gate_failures(comparison, *sets, ["first_event.p95", "gap.p50"])) == [
        "first_event.p95 is worse in late"
    ]
    assert [v.rank for v in analyze_experiment([quick, late]).ranking.variants] == [1, 2]


def test_no_verdict_rests_on_a_lower_bound_a_missing_stream_or_events_that_came_together():
    plain, usual = simulate(lambda _: 0.01), streamed(tokens(gap_s=2e-6))
    hanging = streamed(lambda due: tokens(0.01, 9e-6)(due) if due < 7 else [])
    metrics = compared(usual, hanging)[0].metrics
    assert [metrics[name].verdict for name in ("first_event.p50", "first_event.p95", "gap.p50")] == [
        *("inconclusive", "worse", "inconclusive")
    ]
    assert compared(usual, plain)[0].metrics["gap.p50"].candidate is None
    comparison, *sets = compared(plain, plain)
    assert tuple(comparison.metrics) == FIGURES
    assert list(gate_failures(comparison, *sets, ["gap.p50"])) == ["run has no gap.p50"]


def test_a_total_leaves_one_rest_and_says_that_shares_overlap():
    response, rest = Distribution(count=9, mean=10.0), Distribution(count=9, mean=2.0)
    entries = {"total": Distribution(count=9, mean=8.0), "db": Distribution(count=9, mean=5.0)}
    rows, note = breakdown_of(entries, Unexplained(response, rest, rest))
    assert {row.name: row.share for row in rows} == {
        "total": 0.8,
        "db": 0.5,
        "Unexplained": 0.2,
        "Response": 1,
    }
    assert "more than 100%" in note
    assert (
        "more than 100%"
        not in breakdown_of({"total": entries["total"]}, Unexplained(response, rest, rest)).note
    )


def test_an_entry_that_only_some_replies_have_says_why_the_means_do_not_add_up():
    response, rest = Distribution(count=10, mean=10.0), Distribution(count=10, mean=6.0)
    for count, said in ((5, True), (10, False)):
        entries = {"db": Distribution(count=count, mean=40 / count)}
        assert (
            "replies that have it" in breakdown_of(entries, Unexplained(response, rest, rest)).note
        ) == said

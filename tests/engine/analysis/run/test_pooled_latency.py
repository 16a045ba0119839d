import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import WHOLE, Selection
from loadlens.engine.analysis.run.timeline import GrowingTimeline, timeline
from support.live import LiveRun
from support.synthetic import make_run, rows_of


def scattered(count):
    return 10 * np.random.default_rng(1).lognormal(0, 0.5, count)


@pytest.mark.parametrize(
    ("rate_per_s", "duration_s", "pooled_s"),
    [(200, 10, 0), (100, 10, 0.2), (50, 10, 0.5), (10, 30, 2), (1, 30, 2), (50, 400, 2)],
)
def test_an_interval_is_widened_to_twenty_requests_and_its_percentiles_are_exact(
    rate_per_s, duration_s, pooled_s
):
    took_ms = scattered(rate_per_s * duration_s)
    lines = timeline(make_run(took_ms, rate_per_s)).latency
    each = took_ms.reshape(-1, round(rate_per_s * (pooled_s or 0.1)))
    assert lines.pooled_s == pooled_s
    for percent, line in ((50, lines.p50_ms), (90, lines.p90_ms), (100, lines.max_ms)):
        assert line == pytest.approx(np.percentile(each, percent, axis=1, method="inverted_cdf"), rel=0.003)


def test_one_slow_request_still_shows_and_zooming_in_places_it():
    took_ms = np.full(600, 5.0)
    took_ms[333] = 900
    run = make_run(took_ms, 10)
    for view_s, within_s in ((None, 1), ((33, 34), 0.1)):
        lines = timeline(run, view_s=view_s).latency
        assert lines.p99_ms.max() == pytest.approx(900, rel=0.002)
        assert lines.time_s[lines.p99_ms.argmax()] == pytest.approx(33.3, abs=within_s)


def test_a_rare_request_of_a_mix_gets_its_own_width():
    rare = np.arange(6000) % 20 == 0
    run = make_run(
        np.where(rare, 50.0, 5.0), columns={"request": rare}, request_names=("a", "b"), scenario=None
    )
    lines = timeline(run, Selection(request=1)).latency
    assert (lines.pooled_s, lines.p50_ms) == (5, pytest.approx(50, rel=0.002))


def test_live_lines_reach_the_present_and_become_exact():
    took_ms = scattered(1500)
    live = LiveRun(rows_of(took_ms, 50))
    growing = GrowingTimeline(live.run, WHOLE, None, 600)
    for reports in range(3, 100, 3):
        live.report(3)
        lines = growing.read().latency
        assert lines.time_s[-1] > reports / 10 - 0.5 and (np.diff(lines.time_s) > 0).all()
    exact_ms = np.median(took_ms.reshape(-1, 25), axis=1)
    assert lines.p50_ms[:16] == pytest.approx(exact_ms[:16], rel=0.003)
    assert lines.p50_ms[16:] == pytest.approx(10, rel=0.5)

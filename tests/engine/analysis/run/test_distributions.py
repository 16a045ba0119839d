import numpy as np
import pytest

from loadlens.engine.analysis.run import distributions
from loadlens.engine.analysis.run.selection import Selection, select
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.model.run.records import HIT, MISS, NO_LABEL
from loadlens.engine.model.run.run import Reported
from loadlens.engine.stats.histogram import EMPTY, Histogram
from support.synthetic import make_run

LATENCY_MS = np.random.default_rng(0).lognormal(2, 0.5, 1000)


def histogram(values_ms):
    return Histogram.of(np.asarray(values_ms) * 1e6)


def test_bars_hold_every_sample():
    bars = distributions.histogram_bars(histogram(LATENCY_MS))
    assert bars.counts == pytest.approx(np.histogram(LATENCY_MS, bars.edges_ms)[0], abs=2)
    assert bars.counts.sum() == 1000
    assert np.diff(np.log(bars.edges_ms), 2) == pytest.approx(0, abs=1e-9)
    for values in ([5] * 7, [0] * 7):
        assert distributions.histogram_bars(histogram(values)).counts.sum() == 7


def test_the_curve_follows_the_raw_values_up_to_the_slowest():
    curve = distributions.curve_of(histogram(LATENCY_MS))
    assert np.interp([50, 90], curve.percent, curve.ms) == pytest.approx(
        np.percentile(LATENCY_MS, [50, 90], method="inverted_cdf"), rel=0.005
    )
    assert curve.ms[-1] == pytest.approx(LATENCY_MS.max(), rel=0.001)
    assert curve.steady_percent == 99


def test_ratios_against_a_run_and_against_a_summary():
    base = distributions.curve_of(histogram(LATENCY_MS))
    doubled = distributions.ratio_curve(base, distributions.curve_of(histogram(2 * LATENCY_MS)))
    assert doubled.ratio == pytest.approx(2, rel=0.002)
    reported = Reported(percentiles_ms=((50, 3 * float(np.median(LATENCY_MS))), (100, 500)))
    points = distributions.ratio_curve(
        base, distributions.latency_curve(select(make_run([], reported=reported)))
    )
    assert (points.points, list(points.percent)) == (True, [50])
    assert points.ratio == pytest.approx(3, rel=0.01)


def test_bands():
    band = distributions.percentile_band([histogram(factor * LATENCY_MS) for factor in (1, 2, 4)])
    assert band.median == pytest.approx(2 * band.low, rel=0.002)
    assert band.high == pytest.approx(4 * band.low, rel=0.002)
    times = np.arange(4.0)
    band = distributions.time_band([(times, np.array([1, np.nan, 3, 4])), (times[:3], np.full(3, 2.0))])
    assert (list(band.low), list(band.high)) == ([1, 2], [2, 3])


def test_the_heatmap_puts_requests_where_they_were_due():
    run = make_run([1] * 500 + [100] * 500, columns={"label": [HIT] * 500 + [MISS] * 500})
    heat = distributions.heatmap(run)
    assert heat.counts.shape == (len(heat.edges_ms) - 1, len(heat.edges_s) - 1) == (48, 100)
    assert heat.counts[0, :50].sum() == heat.counts[-1, 50:].sum() == 500
    assert distributions.heatmap(run, Selection(label=MISS), (4, 6)).counts.sum() == 100


@pytest.mark.parametrize(("header", "missed"), [("X-Cache", MISS), ("Age", NO_LABEL)])
def test_the_hit_ratio_over_time(header, missed):
    labels = [HIT] * 500 + [HIT, missed] * 250
    series = timeline(make_run([1] * 1000, columns={"label": labels}, split_header=header)).hit_ratio
    assert set(series.ratio[series.time_s < 5]) == {1}
    assert set(series.ratio[series.time_s > 5]) == {0.5}


def test_no_data_gives_empty_arrays():
    run, curve = make_run([]), distributions.curve_of(EMPTY)
    arrays = [
        distributions.histogram_bars(EMPTY).counts,
        distributions.ratio_curve(curve, curve).ratio,
        distributions.percentile_band([EMPTY]).x,
        distributions.time_band([]).x,
        distributions.heatmap(run).counts,
        distributions.heatmap(make_run([1] * 100), view_s=(50, 60)).counts,
        timeline(make_run([1] * 100)).hit_ratio.ratio,
    ]
    assert [array.size for array in arrays] == [0] * 7


def test_whole_milliseconds_draw_no_comb():
    bars = distributions.histogram_bars(Histogram.of(np.repeat(np.arange(1, 41), 500) * 1e6))
    assert bars.counts.sum() == 20_000 and bars.counts.min() > 0

import msgspec
import numpy as np
import pytest

from loadlens.engine.analysis.run.figures import PERCENTILES
from loadlens.engine.analysis.run.patterns import Patterns
from loadlens.engine.analysis.run.selection import Selection, select
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import HIT, MISS, Outcome
from loadlens.engine.model.scenario.scenario import Load
from loadlens.engine.model.scenario.span import lay_out
from support.synthetic import make_run

TIMES = np.arange(2000) / 200


def noise(size=2000):
    return np.random.default_rng(0).lognormal(0, 0.1, size)


def messages(summary):
    return {finding.code: finding.message for finding in summary.findings}


def test_a_healthy_run_has_no_findings():
    summary = summarize(make_run(10 * noise(), 200))
    assert summary.findings == ()
    assert [mode.center_ms for mode in summary.modes] == pytest.approx([10], rel=0.05)
    assert (summary.trend.drifting, summary.settled_s, summary.few_samples) == (False, None, ("p99.9",))


def test_modes_are_named_after_cache_hits_and_misses():
    missed = np.arange(2000) % 5 == 0
    labels = {"label": np.where(missed, MISS, HIT)}
    run = make_run(np.where(missed, 40, 4) * noise(), 200, columns=labels, split_header="X-Cache")
    summary = summarize(run)
    assert [mode.share for mode in summary.modes] == [0.8, 0.2]
    assert "ms (cache hits), 20% near" in messages(summary)["multimodal"]
    misses = summarize(run, Selection(label=MISS))
    assert len(misses.modes) == 1
    assert misses.trend.intercept_ms == pytest.approx(40, rel=0.1)


def test_a_drift_with_its_spike():
    latency = (10 + 2 * TIMES) * noise()
    latency[1000:1020] = 50  # much more would be a stall
    run = make_run(latency, 200)
    summary = summarize(run)
    assert (summary.trend.slope_ms_per_s, summary.trend.intercept_ms) == pytest.approx((2, 10), rel=0.05)
    assert "rises by" in messages(summary)["trend"]
    assert list(Patterns(select(run)).line.spike_x) == pytest.approx([5.05])


def test_a_ramp_has_no_trend():
    summary = summarize(make_run(10 + 2 * TIMES, 200, spans=lay_out(Load(ramp=(100, 300)))))
    assert summary.trend is None


def test_a_slow_start_can_be_left_out():
    latency = np.where(TIMES < 2, 50, 10) * noise()
    run = make_run(latency, 200)
    summary = summarize(run)
    assert summary.settled_s == pytest.approx(2.1, abs=0.25)
    assert f"--from {summary.settled_s:g}s" in messages(summary)["not_warmed_up"]
    assert summarize(run, Selection(from_s=summary.settled_s)).findings == ()
    assert summarize(make_run(latency, 200, warmup_s=2)).findings == ()


@pytest.mark.parametrize(
    ("latencies", "columns"),
    [
        ([], {}),
        ([5], {}),
        ([5, 6, 7], {}),
        ([5] * 200, {}),
        ([0] * 200, {}),
        ([1] * 2000, {"outcome": Outcome.CONNECTION_ERROR, "status": 0}),
        ([1] * 2000, {"outcome": Outcome.HTTP_ERROR, "status": 500}),
        ([900] * 2000, {"outcome": Outcome.TIMEOUT, "status": 0}),
    ],
)
def test_not_enough_data(latencies, columns):
    summary = summarize(make_run(latencies, columns=columns))
    assert messages(summary)["few_samples"].startswith("Not enough data")
    assert "nan" not in repr(msgspec.to_builtins(summary)).lower()
    assert not (summary.trend and summary.trend.drifting)


@pytest.mark.parametrize("seed", range(12))
def test_percentiles_are_within_a_thousandth_of_the_raw_values(seed):
    rng = np.random.default_rng(seed)
    latency = rng.lognormal(rng.uniform(-2, 5), rng.uniform(0.01, 1.5), (1, 7, 160, 4321)[seed % 4])
    response = summarize(make_run(latency, 2000)).response_ms
    found = [response.figure(name) for name in PERCENTILES]
    expected = np.percentile(latency, list(PERCENTILES.values()), method="inverted_cdf")
    assert found == pytest.approx(expected, rel=0.001)

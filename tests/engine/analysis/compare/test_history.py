from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from loadlens.engine.analysis.compare.history import history_of
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.run import Headline, RunInfo
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.store.library import Entry


def entries(medians_ms, loops_ns=None, rate_per_s=100):
    scenario = Scenario(requests=(Request(url="http://127.0.0.1:9/"),), load=Load(rate_per_s=rate_per_s))
    noise = np.random.default_rng(0).lognormal(0, 0.02, len(medians_ms))
    infos = [
        RunInfo(
            name="api",
            status="complete",
            started=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
            scenario=scenario,
            environment=Environment(canaries={"empty_loop_ns": loops_ns[day] if loops_ns else 10}),
            headline=Headline(p50_ms=float(median_ms * noise[day]), completed_per_s=rate_per_s),
        )
        for day, median_ms in enumerate(medians_ms)
    ]
    return [Entry(Path(info.id), info) for info in reversed(infos)]


def history(listed):
    result = history_of(listed[0].info, listed)
    return result, [finding.code for finding in result.findings]


def test_a_step_in_the_server_is_told_from_one_in_the_machine():
    result, codes = history(entries([10] * 6 + [14] * 6 + [20] * 6, [10] * 12 + [15] * 6))
    assert [(c.index, c.verdict, bool(c.machine)) for c in result.changes] == [
        (6, "worse", False),
        (12, "worse", True),
    ]
    assert codes[:2] == ["change_point", "environment_changed"]


def test_a_step_that_noise_leaves_unproven_is_not_called_steady():
    for medians_ms in ([128, 210, 90, 44, 70, 30], [128, 40, 150, 44, 60, 42]):
        result, codes = history(entries(medians_ms))
        assert (result.changes, codes) == ((), ["few_samples"])
        assert "p50 may have changed at run 4" in result.findings[0].message
    assert history(entries([10, 14, 11, 13, 10, 12]))[1] == []


def test_small_regressions_add_up():
    assert "creep" in history(entries(10 * 1.015 ** np.arange(20)))[1]
    assert history(entries([10] * 10 + [14] * 10))[1] == ["change_point"]
    assert history(entries([10] * 20))[1] == []


def test_only_the_same_requests_and_load_belong():
    result, codes = history(entries([10, 11]) + entries([50] * 9, rate_per_s=900))
    assert [round(run.p50) for run in result.runs] == [10, 11]
    assert codes == ["few_samples"]

"""Each demo's effect, at short scale and with wide margins."""

import numpy as np
import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.compare.ranking import variant_groups
from loadlens.engine.analysis.compare.verdicts import format_change
from loadlens.engine.analysis.demo_story import explain, miss_shares, peak_per_s
from loadlens.engine.analysis.plots.request_timeline import request_timeline
from loadlens.engine.analysis.run.samples import samples
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.run import RunInfo
from loadlens.engine.model.run.stacks import Profiling
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.units import format_ms, format_rate, format_share
from loadlens.engine.runner.batches.demos import DEMOS, DemoRunner, demo_scenario, settings_of
from support.distributions import gamma_twin_ms, two_humps_ms
from support.synthetic import demo_runs, make_run


def play(name, *only, **settings):
    """With `only`, just those variants: each run costs a server and a worker."""
    runner = DemoRunner(name, settings)
    runner.planned = [planned for planned in runner.planned if not only or planned.variant in only]
    runs = runner.execute()
    assert {run.info.status for run in runs} == {"complete"}
    return runs, [summarize(run) for run in runs], " ".join(explain(name, runs))


def test_coordinated_omission():
    runs, (closed, opened), story = play("coordinated-omission", slower=0.4)
    assert 60 < closed.response_ms.count <= 123 and closed.response_ms.p95 < opened.response_ms.p90 / 3
    assert opened.response_ms.count == 240 and opened.response_ms.p90 > 1150
    assert format_ms(opened.response_ms.p90) in story
    above, below = request_timeline(runs)
    assert (~above.omitted).sum() == closed.response_ms.count
    assert len(below.start_s) == 240 and not below.omitted.any()


def test_stall():
    runs, (closed, opened), story = play("stall", period_s=2, freeze_ms=600, duration=2)
    assert closed.response_ms.p90 < opened.response_ms.p90 / 2 and closed.response_ms.max > 400
    assert 300 < opened.response_ms.p90 < opened.response_ms.p99
    assert request_timeline(runs)[0].omitted.sum() > 60
    assert format_ms(opened.response_ms.p99) in story


def test_caching():
    _, (one, many, cold, warm), story = play("caching", duration=1.5)
    assert 0.3 < many.rate.completed / one.rate.completed < 3
    assert many.response_ms.mean > 3 * one.response_ms.mean
    assert warm.rate.completed > 10 * many.rate.completed
    assert cold.cache.miss_ms.count == 30 and cold.response_ms.max > 10 * cold.response_ms.p50
    assert warm.cache.hit_ratio == 1
    assert format_rate(warm.rate.completed) in story


def test_cache_proxy():
    runs, (origin, cached, falling), story = play(
        "cache-proxy", duration=2, edits_percent_per_s=40, origin_ms=20
    )
    assert 35 < origin.rate.completed < 58
    assert cached.rate.completed > 5 * origin.rate.completed
    assert falling.cache.miss_ms.p50 > 1.5 * falling.cache.hit_ms.p50
    _, middle, last = miss_shares(runs[2])
    assert last > middle
    assert format_share(last) in story and format_ms(falling.cache.miss_ms.p50) in story


def test_same_statistics():
    runs, (first, _), story = play("same-statistics", rate=500, duration=2)
    # A busy machine only adds time, so each run's best quarter stands for it.
    humps, skewed = (min(map(np.mean, np.array_split(samples(run).response_ms, 4))) for run in runs)
    assert humps == pytest.approx(skewed, rel=0.4)
    assert format_ms(first.response_ms.stdev) in story


@pytest.mark.parametrize(("jitter_ms", "moral"), [(0.1, "Two peaks mean two paths"), (3, "try again")])
def test_the_twins_story_claims_two_peaks_only_if_it_saw_them(jitter_ms, moral):
    random = np.random.default_rng(0)
    runs = [
        make_run(shape(random) + random.normal(0, jitter_ms, 1000), 500, variant=shape.__name__)
        for shape in (two_humps_ms, gamma_twin_ms)
    ]
    assert moral in " ".join(explain("same-statistics", runs))


def test_hidden_trend():
    _, (summary,), story = play("hidden-trend", slope_ms_per_s=15, duration=4)
    assert summary.trend.slope_ms_per_s == pytest.approx(15, rel=0.25)
    assert f"{summary.trend.slope_ms_per_s:.2f}" in story


def test_blocking_vs_async():
    name, crowds = "blocking-vs-async", ("blocking, 100 users", "async, 100 users")
    runs, (blocking, awaited), _ = play(name, *crowds, wait_ms=100, duration=0.5)
    assert 50 < blocking.rate.completed < 95 and blocking.response_ms.p95 > 1000
    assert awaited.rate.completed > 4 * blocking.rate.completed
    first, second = explain(
        name, [*(run for run in demo_runs(name) if run.info.variant not in crowds), *runs]
    )
    assert "breaks" in first and "meets" in second


def test_compression():
    _, (plain, gzip, brotli, zstd, cached), story = play("compression", duration=0.4)
    for packed in (gzip, brotli, zstd):
        assert packed.bytes.per_reply < plain.bytes.per_reply / 2
    assert cached.bytes.per_reply == pytest.approx(brotli.bytes.per_reply, rel=0.01)
    assert min(plain.rate.completed, cached.rate.completed) > 2 * brotli.rate.completed
    assert format_rate(cached.rate.completed) in story


def test_engine_limit():
    (slow, fast), (summary, _), story = play("engine-limit", ramp=60_000, duration=2)
    assert summary.limited_by == "engine" and "its own engine" in story
    assert peak_per_s(fast) > peak_per_s(slow)


def test_noise():
    runs, _, _ = play("noise", "before", "slower", work_ms=150, slowdown_percent=200, repeat=1, duration=0.2)
    assert compare(*variant_groups(runs)).metrics["p50"].ratio > 1.5


def test_the_noise_story_tells_chance_from_a_change():
    shape = np.random.default_rng(0).lognormal(0, 0.1, 100)
    medians_ms = {"before": (9.9, 10, 10.1), "unchanged": (10, 10.1, 9.9), "slower": (11, 11.1, 10.9)}
    runs = [make_run(ms * shape, variant=name) for name, trials in medians_ms.items() for ms in trials]
    *_, chance, real = explain("noise", runs)
    assert "“same”" in chance and "“worse”" in real
    assert format_change(compare(runs[:3], runs[6:]).metrics["p50"].low) in real


@pytest.mark.parametrize("name", DEMOS)
def test_the_defaults_shown_are_those_of_the_file_and_every_extreme_is_valid(name):
    knobs = DEMOS[name].knobs
    assert demo_scenario(name, {knob.key: knob.default for knob in knobs}) == demo_scenario(name)
    for knob in knobs:
        for value in (knob.low, knob.high):
            assert DemoRunner(name, {knob.key: value}).planned
    assert "did not finish" in explain(name, [])[0]


@pytest.mark.parametrize("name", DEMOS)
def test_the_acts_take_every_run_and_the_settings_can_be_read_back_from_the_runs(name):
    settings = {knob.key: 2 if knob.default < 8 else knob.default // 2 for knob in DEMOS[name].knobs}
    runner = DemoRunner(name, settings)
    assert sum(act.runs for act in runner.acts) == len(runner.planned) and all(a.runs for a in runner.acts)
    infos = [RunInfo(name=name, scenario=s, variant=v, batch=b) for s, v, b in runner.planned]
    assert settings_of(name, infos) == settings


def test_the_picture_of_a_set_up_follows_the_settings():
    closed, opened = DemoRunner("coordinated-omission", {"slower": 20}).acts
    assert [actor.name for actor in (*closed.actors, *opened.actors)] == ["1 user", "Server", "2/s", "Server"]
    assert opened.actors[1].does == "120 replies take 500 ms,\nall later ones 59 s"


def test_the_published_scale_has_a_timeout_to_match():
    scenario = validate(demo_scenario("coordinated-omission", {"slower": "20"}))
    assert (scenario.load.rate_per_s, scenario.load.duration_s, scenario.vars["slow_ms"]) == (2, 120, 59_000)
    assert scenario.connection.timeout_s > 59


@pytest.mark.parametrize("settings", [{"rate": "0"}, {"rate": "fast"}, {"speed": 1}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError) as caught:
        demo_scenario("stall", settings)
    assert caught.value.field == next(iter(settings))


def test_find_the_stall():
    _, (before, fixed), story = play("find-the-stall", download_ms=800, period_s=4, duration=3.5, rate=100)
    assert any(1.5 < start_s < 2.5 and end_s - start_s > 0.7 for start_s, end_s in before.stalls.windows_s)
    assert not fixed.stalls or fixed.stalls.duration_ms < 700
    assert "shows it in download_prices (shop.py:" in story and format_ms(fixed.response_ms.p99) in story


def test_the_stall_story_is_told_without_a_profile_too():
    refused = Profiling(problem="This system does not allow it.")
    held_ms = np.full(2000, 2.0)
    for first in range(300, 2000, 600):
        held_ms[first : first + 60] += np.arange(300, 0, -5)
    runs = [
        make_run(took_ms, 200, variant=name, profiling=refused)
        for name, took_ms in (("before", held_ms), ("fixed", np.full(2000, 2.0)))
    ]
    found, cause, proof = explain("find-the-stall", runs)
    assert "300 ms every 3.0 s, 3 times" in found and "No stall is left" in proof and "“better”" in proof
    assert "This system does not allow it. In its source, download_prices" in cause

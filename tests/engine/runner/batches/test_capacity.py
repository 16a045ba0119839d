import pytest

from loadlens.engine.analysis.compare.capacity import capacity_of, probes_of
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.capacity_range import bracket
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.batches.capacity import CapacitySearch, next_load
from loadlens.engine.store.run.run_file import open_run, read_info
from support.simulated import simulated_search


def search(meets, start=100, most=1_000_000):
    outcomes = []
    while load := next_load(outcomes, start, most):
        outcomes.append((load, meets(load, outcomes)))
        assert len(outcomes) < 40
    return bracket(outcomes), outcomes


def scenario(load, require="p95<1s", demo="slots", **tables):
    return from_data(
        {
            "require": require,
            "request": [{"url": "http://127.0.0.1:{{var port}}/"}],
            "server": {"demo": demo, "restart": False},
            "load": load,
            "experiment": {"cooldown": 0},
        }
        | tables
    )


@pytest.mark.parametrize("limit", [1, 2, 7, 99, 100, 101, 777, 54_321])
def test_the_answer_is_close_below_the_limit_and_met_twice(limit):
    (low, high), outcomes = search(lambda load, _: load <= limit)
    assert 0.95 * limit <= low <= limit < high
    assert outcomes.count((low, True)) == 2


def test_a_lucky_probe_is_caught_by_the_confirmation():
    (low, _), _ = search(lambda load, before: load <= 150 or (load == 200 and (200, True) not in before))
    assert 142 <= low <= 150


def test_the_ends_of_the_range():
    assert search(lambda *_: False)[0] == (None, 1)
    assert search(lambda *_: True, most=300)[0] == (300, None)


@pytest.mark.parametrize("limit", [7, 100, 2500])
def test_no_single_disturbed_probe_moves_the_answer(limit):
    undisturbed, outcomes = search(lambda load, _: load <= limit)
    for disturbed in range(len(outcomes)):
        assert search(lambda load, before, n=disturbed: load <= limit and len(before) != n)[0] == undisturbed
    assert outcomes.count((undisturbed[1], False)) == 2


@pytest.mark.parametrize("stall_s", [0.5, 1.7, 5.5, 13.6, 16.5, 19.8])
def test_a_stall_of_a_second_at_any_moment_leaves_the_answer_within_a_tenth(stall_s):
    result = simulated_search(130, stall_s=stall_s).result()
    assert result.capacity == pytest.approx(130, rel=0.1) and result.confirmed
    assert f"Capacity is {result.capacity} to {result.fails_at}/s with p99<100ms." in result.conclusion


def test_a_forgiven_failure_is_told():
    assert "A failure at 100/s did not happen again" in simulated_search(130, stall_s=1).result().conclusion


def test_a_search_saved_when_failures_were_not_repeated_keeps_its_answer():
    assert bracket([(100, True), (200, False), (150, True), (150, False), (125, True), (125, True)]) == (
        125,
        150,
    )


def test_a_real_server_with_four_slots_of_20_ms(monkeypatch):
    monkeypatch.setattr("loadlens.engine.runner.batches.capacity.RESOLUTION", 1)
    capacity = CapacitySearch(scenario({"rate": 150, "duration": 1.5}, "p50<250ms"))
    result = capacity.execute()
    assert (result.capacity, result.fails_at, result.confirmed) == (150, 300, True)
    saved = capacity_of(probes_of([open_run(run.path) for run in capacity.runs]), "rate")
    assert saved.conclusion == result.conclusion


@pytest.mark.parametrize(
    ("load", "by", "told"),
    [
        ({"rate": 500}, "concurrency", "A search by concurrency ignores --rate; it starts at 1 user."),
        ({"concurrency": 8}, "rate", "A search by rate ignores --concurrency; it starts at 100/s."),
        ({"ramp": [1, 9]}, None, "A search by rate ignores --ramp; it starts at 100/s."),
        ({"rate": 500}, None, ""),
        ({}, "concurrency", ""),
    ],
)
def test_a_search_says_which_settings_it_ignores(load, by, told):
    assert CapacitySearch(scenario(load), by=by).ignored == told


def test_a_search_starts_no_higher_than_its_maximum():
    assert CapacitySearch(scenario({"ramp": [1, 9]}), most=40).ignored.endswith("it starts at 40/s.")


def test_reaching_the_maximum_is_only_a_lower_bound():
    result = CapacitySearch(scenario({"concurrency": 2, "duration": 0.2}), most=2).execute()
    assert (result.by, result.capacity, result.at_least, result.fails_at) == ("concurrency", 2, True, None)


def test_an_engine_that_gives_out_makes_the_answer_a_lower_bound():
    tables = {"engine": {"transport": "aiohttp"}, "connection": {"timeout": 0.5, "connections": 64}}
    runs = []
    for rate in (100, 100_000):
        capacity = CapacitySearch(scenario({"rate": rate, "duration": 1}, "p95<300ms", "bare", **tables))
        capacity._recovery_s = lambda _, capacity=capacity: capacity.stop() or 0  # one probe each
        capacity.execute()
        runs += capacity.runs
    result = capacity_of(probes_of(runs), "rate")
    assert (result.capacity, result.at_least, result.limited_by) == (100, True, "engine")
    assert "our engine gave out" in result.conclusion
    assert [read_info(run.path).batch.probe_end for run in runs] == ["met", "our_limit"]


@pytest.mark.parametrize("require", [[], "throughput>500"])
def test_a_search_needs_an_upper_limit(require):
    with pytest.raises(InputError, match="p95<1s"):
        CapacitySearch(scenario({}, require))

import pytest

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.batches.capacity import CapacitySearch, bracket, capacity_of, next_load, probes_of
from loadlens.engine.store.run_file import open_run


def search(meets, start=100, most=1_000_000):
    outcomes = []
    while load := next_load(outcomes, start, most):
        outcomes.append((load, meets(load, outcomes)))
        assert len(outcomes) < 30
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


def test_four_slots_of_20_ms_take_200_a_second():
    capacity = CapacitySearch(scenario({"rate": 120, "duration": 1.5}))
    result = capacity.execute()
    assert result.capacity == pytest.approx(200, rel=0.1)
    assert result.confirmed and not result.at_least and result.limited_by == "server"
    saved = capacity_of(probes_of([open_run(run.path) for run in capacity.runs]), "rate")
    assert saved.conclusion == result.conclusion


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


@pytest.mark.parametrize("require", [[], "throughput>500"])
def test_a_search_needs_an_upper_limit(require):
    with pytest.raises(InputError, match="p95<1s"):
        CapacitySearch(scenario({}, require))

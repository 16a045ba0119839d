"""The commands that read saved runs: report, compare, history and list."""

import json

import numpy as np
import pytest

from loadlens.app.cli.application import dispatch
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch
from loadlens.engine.store.library import Library
from support.simulated import simulated_search
from support.synthetic import make_run

SHAPE = np.random.default_rng(0).lognormal(0, 0.1, 400)


@pytest.fixture
def save(home):
    return lambda name, ms, folder=home, **info: make_run(ms * SHAPE, folder=folder, name=name, **info)


@pytest.fixture
def cli(capsys):
    def call(*arguments, code=0):
        assert dispatch(list(map(str, arguments))) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return call


def test_report_recomputes_a_window_and_checks_requirements(save, cli):
    save("steps", np.repeat([10, 100], 200))
    early = cli("report", "steps", "--to", "2s", "--require", "p99<50ms", "--json")
    assert (early["requests"]["ok"], early["duration_s"]) == (200, 2)
    assert cli("report", "steps", "--from", "2s", "--json")["response_ms"]["p50"] == pytest.approx(
        100, rel=0.05
    )
    text = cli("report", "steps", "--require", "p99<50ms", code=1)
    assert "NOT MET" in text
    assert "steps from" in text and "steady" not in text.split("Response")[0] and "Two modes" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("report a --from 9s", "ends at 4 s"),
        ("report a --from 3s --to 2s", "is empty"),
        ("report a --to soon", "--to"),
        ("report a --to 0", "--to"),
        ("report missing", "'missing'"),
        ("history missing", "'missing'"),
        ("compare a", "at least one"),
        ("compare a a --margin wide", "--margin"),
        ("compare a a --margin 150%", "margin"),
        ("compare a a --fail-if-worse p42", "'p42'"),
        ("compare a a --fail-if-worse capacity", "only capacity searches"),
    ],
)
def test_bad_input(save, cli, arguments, cause):
    save("a", 10)
    assert cause in cli(*arguments.split(), code=2)


def test_compare_takes_repeats_by_name_and_a_folder(save, cli, tmp_path):
    for ms in (9.9, 10, 10.1):
        save("before", ms, batch=Batch(id="b", name="before"))
        save("after", 1.1 * ms, folder=tmp_path / "new")
    (result,) = cli("compare", "before", tmp_path / "new", "--json")["comparisons"]
    assert (result["baseline"], result["candidate"], result["trials"]) == ("before", "after", [3, 3])
    assert list(result["metrics"]) == ["p50", "p90", "p95", "p99", "mean", "throughput"]
    assert list(result["metrics"]["p50"]) == ["baseline", "candidate", "ratio", "low", "high", "verdict"]
    assert result["metrics"]["p50"]["ratio"] == pytest.approx(1.1, rel=0.002)
    assert "p99 is worse" in cli("compare", "before", tmp_path / "new", "--fail-if-worse", "p99", code=1)
    assert "the same" in cli(
        "compare", "before", tmp_path / "new", "--fail-if-worse", "p99", "--margin", "20%"
    )


def test_a_run_with_no_result_fails_the_gate(save, cli):
    save("good", 10)
    save("broken", 1, columns={"outcome": Outcome.HTTP_ERROR, "status": 500})
    assert "broken has no p99" in cli("compare", "good", "broken", "--fail-if-worse", "p99", code=1)


@pytest.mark.parametrize("status", ["complete", "failed"])
def test_one_trial_that_mostly_failed_is_named_and_fails_the_gate(save, cli, status):
    for ms in (9.9, 10, 10.1):
        save("before", ms, batch=Batch(id="b", name="before"))
        save("after", ms, batch=Batch(id="a", name="after"))
    denied = {"outcome": Outcome.HTTP_ERROR, "status": 401}
    bad = save("after", 1, batch=Batch(id="a", name="after"), columns=denied, status=status)
    assert bad.info.id[:8] in cli("compare", "before", "after")
    assert "failed in 1 trial of after" in cli("compare", "before", "after", "--fail-if-worse", "p50", code=1)
    cli("compare", "after", "before", "--fail-if-worse", "p50")
    assert "(mostly failed)" in cli("history", "after")


def test_two_capacity_searches_compare_as_such(cli, home):
    searches = {name: simulated_search(per_s, name) for name, per_s in (("before", 200), ("after", 100))}
    for search in searches.values():
        for run in search.runs:
            Library(home).add(run)
    [result] = cli("compare", "before", searches["after"].runs[0].info.id, "--json")["capacities"]
    assert (result["change"]["verdict"], result["baseline"]["capacity"]) == ("worse", 200)
    text = cli("compare", "before", "after", "--fail-if-worse", "capacity", code=1)
    assert "after is worse in capacity (50% lower)" in text and "95% interval" not in text
    cli("compare", "after", "before", "--fail-if-worse", "capacity")
    assert "capacities" not in cli("compare", *(run.info.id for run in searches["after"].runs[:2]), "--json")


def test_history_and_list(save, cli, home):
    assert cli("list", "--json") == []
    ids = [save("api", ms).info.id for ms in (10, 10.1, 9.9, 20, 20.1, 19.9)]
    (home / "torn.llrun").write_text("not a run")
    assert [run["id"] for run in cli("list", "--json")] == ids[::-1]
    assert "torn.llrun" in cli("list")
    history = cli("history", "api", "--json")
    assert [run["id"] for run in history["runs"]] == ids
    assert {(change["index"], change["verdict"]) for change in history["changes"]} == {(3, "worse")}
    assert "(2.0× slower)" in cli("history", "api")


def test_names_stay_text(save, cli):
    run_id = save("[red]x\x1b[2J", 10).info.id
    other_id = save("other", 10).info.id
    for arguments in (["list"], ["report", run_id], ["history", run_id], ["compare", run_id, other_id]):
        text = cli(*arguments)
        assert "[red]x" in text
        assert "\x1b[2J" not in text


def test_a_window_that_starts_in_the_last_interval_holds_it(save, cli):
    save("run", 10)
    assert cli("report", "run", "--from", "3.97s", "--json")["requests"]["scheduled"] == 10


def test_a_folder_of_variants_points_to_one(save, cli, tmp_path):
    save("run", 10, folder=tmp_path / "sweep" / "1-fast")
    assert "several sets of trials" in cli("compare", tmp_path / "sweep", tmp_path / "sweep", code=2)

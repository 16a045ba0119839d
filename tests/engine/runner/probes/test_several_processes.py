"""Each watched process has its own figures and line, and a forwarder is never taken for the server."""

from pathlib import Path

import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.compare.verdicts import MetricChange
from loadlens.engine.analysis.plots.charts.over_time import OVER_TIME
from loadlens.engine.analysis.plots.run_view import Question, read_run
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import ClockAnchor
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.tables import from_data, to_data
from loadlens.engine.store.run.run_file import open_run
from support.cli import loadlens, loadlens_json
from support.simulated import simulate
from support.tiers import tiers

LOAD = ("--concurrency", 1, "--duration", "1.2s")


@pytest.fixture(scope="module", name="tiers")
def running(tmp_path_factory):
    with tiers(tmp_path_factory.mktemp("tiers")) as started:
        yield started


def lines(path, view):
    chart = OVER_TIME["machine"].chart(read_run(Question(open_run(path))), view)
    return {mark.name: mark.colour for mark in chart.marks}


def test_a_forwarder_on_the_port_is_named_and_not_watched(tiers):
    summary = loadlens_json("run", tiers.url, "--concurrency", 1, "--duration", "0.7s")
    [message] = [each["message"] for each in summary["findings"] if each["code"] == "forwarder"]
    assert f"docker-proxy ({tiers.pids['docker-proxy']})" in message
    assert "--watch-pid" in message
    assert summary["server"] is None
    assert not len(open_run(Path(summary["file"])).data.series("server"))


def test_each_named_process_has_its_own_figures(tiers, tmp_path):
    titles = {name: f"{name} ({tiers.pids[name]})" for name in ("docker-proxy", "app", "database")}
    flags = [word for name in titles for word in ("--watch-pid", tiers.pids[name])]
    path, report = tmp_path / "run.llrun", tmp_path / "run.html"
    summary = loadlens_json("run", tiers.url, *LOAD, *flags, "--out", path)
    each_ms = {each["name"]: each["cpu_ms_per_request"] for each in summary["server"]["processes"]}
    assert list(each_ms) == [titles["app"], titles["database"]]
    assert list(each_ms.values()) == pytest.approx([2.3, 6.3], rel=0.4)
    assert summary["server"]["cpu_ms_per_request"] == pytest.approx(sum(each_ms.values()), abs=1e-5)
    assert "forwarder" not in [each["code"] for each in summary["findings"]]

    assert set(lines(path, "Memory")) == set(titles.values())
    colours = lines(path, "CPU")
    assert len({colours[name] for name in ("engine", *titles.values())}) == 4
    shown = loadlens("report", path, "--html", report).stdout + loadlens("report", path).stdout
    for text in (shown, report.read_text()):
        assert all(f"{name}: CPU" in text for name in (*each_ms, "together"))
        assert f"{titles['docker-proxy']}: CPU" not in text


def test_one_id_stays_a_number_and_too_many_are_refused():
    def scenario(pids):
        return from_data({"request": {"url": "127.0.0.1:9"}, "engine": {"watch_pid": pids}})

    written = [to_data(scenario(pids))["engine"]["watch_pid"] for pids in (7, "7", [7], "7, 8")]
    assert written == [7, 7, 7, [7, 8]]
    with pytest.raises(InputError, match="8 processes at most"):
        validate(scenario(list(range(1, 10))))


def using(cpu_percent, *, beside=None, failing=0):
    """Four seconds at 100/s."""

    def fail(rows):
        rows["outcome"][:failing] = Outcome.HTTP_ERROR

    cpu = {"server": cpu_percent} | ({"process:db (2)": beside} if beside else {})
    info = {"clock": ClockAnchor.at(0)}
    return simulate(lambda _: 0.005, rate_per_s=100, edit=fail, info=info, cpu_percent=cpu)


def test_comparisons_judge_cpu_time_unless_a_side_is_flattered():
    before = using(40)
    change = compare(before, using(10)).server_cpu_ms
    assert (change.baseline, change.candidate) == pytest.approx((4, 1), rel=0.01)
    assert change.verdict == "better"
    assert compare(before, using(35)).server_cpu_ms.verdict == "inconclusive"
    assert compare(before, using(10, failing=100)).server_cpu_ms.verdict == "inconclusive"
    assert compare(using(10, beside=30), using(10)).server_cpu_ms.ratio is None
    unwatched = simulate(lambda _: 0.005, rate_per_s=100)
    assert compare(before, unwatched).server_cpu_ms == MetricChange(change.baseline, None)
    assert compare(unwatched, unwatched).server_cpu_ms is None

"""Files as format 2 stored them. They must open, whole, in every later release: never regenerate them."""

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.run.selection import Selection, select
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.run import ClockAnchor, Marker
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.variants import apply_variant
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.scenario_file import read_scenario
from support.cli import loadlens_json
from support.run_files import FORMAT_1, FORMAT_2, query


def test_a_recorded_run():
    run = open_run(FORMAT_2 / "recorded.llrun")
    info, summary = run.info, summarize(run)
    assert (info.name, info.note, info.markers) == ("format 2", "A note.", (Marker(1.014, "deployed"),))
    assert info.clock == ClockAnchor(monotonic_ns=4576344141775, unix_ns=1798278024225202680)
    assert replace(info.scenario, name="format 1") == open_run(FORMAT_1 / "recorded.llrun").info.scenario
    assert (summary.status, summary.duration_s, summary.status_codes) == (
        "complete",
        2,
        {"200": 150, "503": 50},
    )
    assert (summary.response_ms.p50, summary.response_ms.max) == (0.225535, 2.396159)
    assert (summary.bytes.sent, summary.bytes.received, summary.cache.hit_ms.count) == (16640, 44876, 74)
    assert [(part.name, part.requests.ok) for part in summary.by_request] == [("item", 150), ("order", 0)]
    assert summarize(run, Selection(from_s=1.6, to_s=1.9)).requests.scheduled == 36
    assert run.data.series("ticks")["sent"].sum() == len(run.data.series("raw")) == 220
    assert set(run.data.series("workers")["worker"]) == {0, 1}


def test_its_data_by_name():
    run = open_run(FORMAT_2 / "recorded.llrun")
    names = [run.data.names(kind) for kind in ("histograms", "series", "lists")]
    assert names == [["example:db"], ["example:stacks"], ["example:frames"]]
    times = select(run, Selection(from_s=0.7, to_s=0.8), ["example:db"]).histogram("example:db")
    assert times.values_ns / 1e6 == pytest.approx([2, 3, 40], rel=0.001)
    stacks = run.data.named_series("example:stacks", np.dtype([("at_s", "<f8"), ("stack", "<u4")]))
    assert stacks.tolist() == [(0.75, 1), (2.25, 0)]
    assert run.data.named_list("example:frames", tuple[str, int]) == [("main", 1), ("café", 7)]


def test_a_profiled_run_from_two_hosts_with_a_login_a_journey_and_a_stream():
    path = FORMAT_2 / "whole_api.llrun"
    summary = loadlens_json("report", path)
    counts = {part["name"]: part["requests"]["ok"] for part in summary["by_request"] + summary["by_host"]}
    assert counts == {
        "search": 160,
        "events": 20,
        "buy/create": 20,
        "buy/read": 20,
        "alpha": 111,
        "beta": 109,
    }
    assert [host["clock_error_ms"] for host in summary["engine"]["hosts"]] == [0.048, 0.052]
    assert [(step["requests"], step["captures"]) for step in summary["setup"]["steps"]] == [(3, ["token"])]
    assert [(each["completed"], each["response_ms"]["p50"]) for each in summary["journeys"]] == [
        (20, 1.555455)
    ]
    stream = summary["stream"]
    assert (stream["events"], stream["first_event_ms"]["p50"], stream["gap_ms"]["count"]) == (
        60,
        21.217279,
        40,
    )
    assert summary["server_timing_ms"]["db"]["p50"] == pytest.approx(0.05, rel=0.001)
    assert summary["unexplained_ms"]["least"]["count"] == 160
    assert summary["server"]["processes"][0]["memory_bytes"] == 40_005_632
    assert [each["met"] for each in summary["requirements"]] == [True] * 3
    top = loadlens_json("profile", path, "--from", "0.7s", "--to", "0.85s")["functions"][0]
    assert (top["name"], top["line"], top["user_code"], top["self_share"]) == (
        "count_stock",
        5,
        True,
        0.899161,
    )


def test_its_scenario_file_means_what_it_meant():
    stored = open_run(FORMAT_2 / "whole_api.llrun").info.scenario
    written = apply_variant(validate(read_scenario(FORMAT_2 / "whole_api.toml")), None)
    assert replace(stored, engine=replace(stored.engine, watch_pids=written.engine.watch_pids)) == written


def test_an_interrupted_run_with_requests_pending():
    summary = summarize(open_run(FORMAT_2 / "interrupted.llrun"))
    assert (summary.status, summary.requests.unfinished, summary.response_ms.max) == (
        "interrupted",
        21,
        1000.865791,
    )


def test_it_has_the_tables_of_format_1_unchanged():
    old, new = (
        query(folder / "recorded.llrun", "SELECT sql FROM sqlite_master") for folder in (FORMAT_1, FORMAT_2)
    )
    assert set(old) < set(new)
    assert query(FORMAT_2 / "recorded.llrun", "PRAGMA user_version") == [(2,)]

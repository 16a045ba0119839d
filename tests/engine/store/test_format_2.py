"""Files as format 2 stored them. They must open, whole, in every later release: never regenerate them."""

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.run.selection import Selection, select
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.run import ClockAnchor, Marker
from loadlens.engine.store.run.run_file import open_run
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

"""Files as format 1 stored them. They must open, whole, in every later release: never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.run import Marker
from loadlens.engine.model.scenario.validation import validate
from loadlens.engine.model.scenario.variants import apply_variant
from loadlens.engine.store.run_file import open_run
from loadlens.engine.store.scenario_file import read_scenario

FOLDER = Path(__file__).parent / "format-1"


def test_a_recorded_run():
    run = open_run(FOLDER / "recorded.llrun")
    info, summary = run.info, summarize(run)
    assert (info.name, info.tags, info.note, info.batch.trials) == ("format 1", ("fixture",), "A note.", 2)
    assert info.markers == (Marker(1.001, "deployed"),)
    assert info.environment.canaries["sleep_1ms_us"] == 1071.289
    assert info.scenario == apply_variant(validate(read_scenario(FOLDER / "scenario.toml")), None)
    assert (summary.status, summary.duration_s, summary.status_codes) == (
        "complete",
        2,
        {"200": 150, "503": 50},
    )
    assert (summary.response_ms.p50, summary.response_ms.max) == (0.249599, 4.468735)
    assert (summary.bytes.sent, summary.bytes.received, summary.cache.hit_ms.count) == (17094, 43636, 38)
    assert [stage.requests.scheduled for stage in summary.stages] == [80, 120]
    assert [(part.name, part.requests.ok) for part in summary.by_request] == [("item", 150), ("order", 0)]
    assert summarize(run, Selection(from_s=1.6, to_s=1.9)).requests.scheduled == 36

    ticks, raw = run.data.series("ticks"), run.data.series("raw")
    assert ticks["sent"].sum() == len(raw) == len(run.data.series("samples")) == 220
    assert ticks["target_per_s"][[0, 24]] == pytest.approx([40, 120])
    measured = raw[raw["due_ns"] >= 500_000_000]
    assert np.max(measured["done_ns"] - measured["due_ns"]) / 1e6 == pytest.approx(4.468735, rel=0.001)
    assert set(run.data.series("workers")["worker"]) == {0, 1}
    assert set(run.data.series("server")["threads"]) == {1}


def test_an_imported_summary():
    summary = summarize(open_run(FOLDER / "imported.llrun"))
    assert (summary.source, summary.requests.ok, summary.rate.completed) == ("wrk", 20900, 19010.46)
    assert (summary.response_ms.p50, summary.response_ms.p95, summary.response_ms.p99) == (0.096, None, 0.95)

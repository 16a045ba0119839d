"""Files as format 1 stored them. They must open, whole, in every later release: never regenerate them."""

import shutil

import numpy as np
import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.exports.exporting import FORMATS, export_run
from loadlens.engine.formats.report.html_report import write_report
from loadlens.engine.model.run.run import Marker
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.variants import apply_variant
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.run_file import edit_info, open_run
from loadlens.engine.store.scenario_file import read_scenario
from support.run_files import FORMAT_1 as FOLDER
from support.run_files import meta_of, query
from support.synthetic import make_run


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


@pytest.mark.parametrize("name", ["recorded.llrun", "imported.llrun"])
def test_it_is_added_listed_and_renamed_and_stays_format_1(name):
    library, original = Library(), FOLDER / name
    path = library.add(open_run(original))
    edit_info(path, name="renamed", note="Still old.")
    assert [entry.info.name for entry in library.scan().entries] == ["renamed"]
    meta = meta_of(original)
    marked = {"from_elsewhere": True} if "scenario" in meta else {}
    assert meta_of(path) == meta | {"info": meta["info"] | {"name": "renamed", "note": "Still old."} | marked}
    for table in ("pragma_user_version", "sqlite_master", "tallies", "chunks"):
        assert query(path, f"SELECT * FROM {table}") == query(original, f"SELECT * FROM {table}")


def test_it_is_compared_with_a_new_run_and_exported(tmp_path, home):
    path = tmp_path / "old.llrun"
    shutil.copy(FOLDER / "recorded.llrun", path)
    old, new = open_run(path), open_run(make_run([2.5] * 200, folder=home).path)
    p50 = compare([old], [new]).metrics["p50"]
    assert (p50.baseline, p50.candidate) == pytest.approx((0.2496, 2.5), rel=0.001)
    for key in FORMATS.keys() - {"speedscope", "folded"}:
        export_run(old, key, tmp_path / key)
        assert (tmp_path / key).stat().st_size > 100
    assert len((tmp_path / "raw-csv").read_text().splitlines()) == 1 + 220
    write_report(tmp_path / "report.html", [[old], [new]])
    assert "format 1" in (tmp_path / "report.html").read_text()
    assert path.read_bytes() == (FOLDER / "recorded.llrun").read_bytes()

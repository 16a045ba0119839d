import base64
import csv
import json
import os
import zlib
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hdrh.histogram import HdrHistogram

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.exports.exporting import export_run
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.run import Batch
from loadlens.engine.store.scenario_file import read_scenario
from support.cli import loadlens, loadlens_json
from support.synthetic import make_run

READ_BY_JAVA = Path(__file__).parent / "read_by_java"
NAMES = ("p50", "p90", "p95", "p99", "p99.9", "max")


@pytest.fixture(scope="module")
def run():
    latencies_ms = 1 + 400_000 // (np.arange(4500) * 1237 % 4500 + 1) / 100
    started = datetime(2024, 1, 1, tzinfo=UTC)
    return make_run(latencies_ms, 1000, warmup_s=0.5, raw=True, request_names=("=1+1",), started=started)


def exported(run, key, folder):
    export_run(run, key, folder / f"out.{key}")
    return folder / f"out.{key}"


def percentiles(run):
    return [summarize(run).response_ms.figure(name) for name in NAMES]


@pytest.mark.parametrize("key", ["hlog", "hgrm"])
def test_histograms_come_back_with_the_same_figures(run, tmp_path, key):
    back = import_results(exported(run, key, tmp_path))
    assert summarize(back).response_ms.count == 4000
    assert percentiles(back) == pytest.approx(percentiles(run), abs=0.0005)


def test_the_hdrhistogram_package_decodes_the_log(run, tmp_path):
    lines = exported(run, "hlog", tmp_path).read_text().splitlines()[5:]
    counts = [HdrHistogram.decode(line.split(",")[3]).get_total_count() for line in lines]
    assert counts == [500, 1000, 1000, 1000, 500]


def test_java_reads_the_same_percentiles(run, tmp_path):
    """Java's library has read a log like today's; see read_by_java/README.md."""

    def unpacked(path):
        """Without the line that names our version, and without compression, which varies with zlib."""
        lines = [line.rpartition(",") for line in path.read_text().splitlines()[1:]]
        return [
            (start, zlib.decompress(base64.b64decode(end)[8:]) if end.startswith("HIST") else end)
            for start, _, end in lines
        ]

    assert unpacked(exported(run, "hlog", tmp_path)) == unpacked(READ_BY_JAVA / "exported.hlog")
    first, table = (READ_BY_JAVA / "printed.txt").read_text().split("\n", 1)
    count, started_s, *found = map(float, first.split())
    assert (count, started_s) == (4000, pytest.approx(run.info.started.timestamp(), abs=0.001))
    assert found == pytest.approx(percentiles(run), abs=1e-6)
    ours = exported(run, "hgrm", tmp_path).read_text().splitlines()
    assert set(table.splitlines()[:50] + table.splitlines()[-4:-1]) <= set(ours)


def test_intervals_add_up_to_the_summary(run, tmp_path):
    rows = list(csv.DictReader(exported(run, "csv", tmp_path).read_text().splitlines()))
    assert [(row["start_s"], row["ok"]) for row in rows[:2]] == [("0.5", "500"), ("1", "1000")]
    assert sum(int(row["scheduled"]) for row in rows) == 4000
    assert max(float(row["max_ms"]) for row in rows) == percentiles(run)[-1]


def test_each_request_is_a_row_and_no_name_is_a_formula(run, tmp_path):
    rows = list(csv.DictReader(exported(run, "raw-csv", tmp_path).read_text().splitlines()))
    measured = [float(row["response_ms"]) for row in rows if row["warmup"] == "0"]
    assert (len(rows), len(measured), rows[0]["request"], rows[0]["connect_ms"]) == (4500, 4000, "'=1+1", "")
    assert max(measured) == pytest.approx(percentiles(run)[-1], rel=1e-3)


def test_summary_and_scenario(run, tmp_path):
    assert (
        json.loads(exported(run, "json", tmp_path).read_text())["response_ms"]["p99"] == percentiles(run)[3]
    )
    assert read_scenario(exported(run, "toml", tmp_path)) == run.info.scenario


def test_what_a_run_lacks_is_refused_and_loses_nothing(tmp_path):
    summary, plain = (
        import_results(Path(__file__).parent / "fixtures/wrk_report.txt"),
        make_run([1.0] * 5, folder=tmp_path / "a"),
    )
    kept = tmp_path / "kept"
    kept.write_text("mine")
    for source, key, cause in (
        (summary, "hlog", "only the summary"),
        (summary, "toml", "no scenario"),
        (plain, "raw-csv", "--raw"),
    ):
        with pytest.raises(InputError, match=cause):
            export_run(source, key, kept)
    with pytest.raises(InputError, match="own file"):
        export_run(plain, "json", plain.path)
    assert kept.read_text() == "mine"


def test_trials_go_to_a_folder_that_compare_reads(home, tmp_path):
    for trial in (1, 2, 3):
        make_run([float(trial)] * 20, folder=home, name="base", batch=Batch(id="b", name="base", trial=trial))
    loadlens("export", "base", "--format", "llrun", "--out", tmp_path / "set")
    assert len(os.listdir(tmp_path / "set")) == 3
    assert loadlens_json("compare", tmp_path / "set", "base")["comparisons"][0]["trials"] == [3, 3]

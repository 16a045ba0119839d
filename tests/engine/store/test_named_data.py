"""What a run file takes without a new format: histograms, series and lists by name, and further fields."""

import json
import time
import zlib
from typing import NamedTuple

import numpy as np
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run import records
from loadlens.engine.model.run.records import Group, Outcome, Tally
from loadlens.engine.model.run.run import ClockAnchor, RunInfo
from loadlens.engine.stats.histogram import Histogram
from loadlens.engine.store.run import binning, chunks
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.run.run_writer import RunWriter
from support.run_files import FORMAT_1, changed, query
from support.synthetic import make_run, rows_of

SAMPLE = np.dtype([("at_s", "<f8"), ("stack", "<u4"), ("idle", "u1")])
OK = Group(0, 0, Outcome.OK, 200, 0)


class Frame(NamedTuple):
    name: str
    line: int


def samples(*rows):
    return np.array(list(rows), SAMPLE)


def histogram_of(*values_ms):
    values_ns = np.array(values_ms) * 10**6
    ones = np.ones(len(values_ms), np.int64)
    return binning.histograms_by(ones, values_ns, ones, ones > 0)[1]


def merged(run, name, start_tick=0, end_tick=10_000):
    return Histogram.merged(each.histogram(name) for each in run.data.tallies(start_tick, end_tick, [name]))


@pytest.fixture
def profiled(tmp_path):
    file = RunWriter(tmp_path / "profiled.llrun", RunInfo(name="profiled", end_s=40.0))
    recorder = Recorder(file)
    assert file.add_entries("frames", [Frame("main", 1), Frame("café", 7)]) == 0
    file.add_rows("stacks:app", samples((-0.2, 0, 0), (9.99, 0, 0), (10.0, 1, 0), (35.5, 1, 1)))
    file.add_rows("stacks:db", samples((1.0, 0, 0)))
    recorder.write_all()
    # A profiler hands over its samples long after their time.
    assert file.add_entries("frames", [Frame("collect", 9)]) == 2
    file.add_rows("stacks:app", samples((2.5, 2, 0)))
    file.finish(status="complete")
    return file.path


def test_one_more_metric_changes_no_table(home, monkeypatch):
    plain, measures = make_run([4] * 10, folder=home).path, binning.measures

    def with_half(rows):
        return measures(rows) | {"half": ((rows["done_ns"] - rows["due_ns"]) // 2, rows["count"] > 0)}

    monkeypatch.setattr(binning, "measures", with_half)
    latencies = np.random.default_rng(1).lognormal(1, 1, 2 * 420)
    run = open_run(make_run(latencies, 2, folder=home).path)
    assert query(run.path, "SELECT sql FROM sqlite_master") == query(plain, "SELECT sql FROM sqlite_master")
    for start, end in ((5, 15), (75, 2995), (950, 4110), (0, 5000)):
        part, half = latencies[start // 5 : end // 5], merged(run, "half", start, end)
        assert half.count == len(part)
        exact = np.percentile(part / 2, [50, 100], method="inverted_cdf")
        assert half.percentiles([50, 100]) / 1e6 == pytest.approx(exact, rel=0.001)
    assert [tally.count for tally in run.data.tallies(0, 5000, ["response", "half"])] == [840]
    for older in (plain, FORMAT_1 / "recorded.llrun"):
        assert merged(open_run(older), "half").count == 0


def test_histograms_by_name_leave_the_figures_of_requests_alone(tmp_path):
    file = RunWriter(tmp_path / "a.llrun", RunInfo(name="a", end_s=1.0))
    recorder = Recorder(file)
    recorder.add(rows_of([5] * 100))
    recorder.add_tally(2, Tally.of_histograms(OK, {"server_timing:db": histogram_of(2, 3)}))
    recorder.write(0)
    late = {"server_timing:db": histogram_of(40), "server_timing:app": histogram_of(1)}
    recorder.add_tally(2, Tally.of_histograms(OK, late))
    abandoned = Group(0, 0, Outcome.CHECK_FAILED, 0, 0)
    recorder.add_tally(7, Tally.of_histograms(abandoned, {"journey:buy": histogram_of(900)}))
    recorder.write_all()
    file.finish(status="complete")

    run = open_run(file.path)
    assert run.data.names("histograms", "server_timing:") == ["server_timing:app", "server_timing:db"]
    [tally] = run.data.tallies(2, 3, ["server_timing:db"])
    assert (tally.count, tally.first_done_ns, tally.histogram("server_timing:db").count) == (10, 205e6, 3)
    assert merged(run, "server_timing:db", 3).count == 0
    journeys = {
        t.group: (t.count, t.histogram("journey:buy").count) for t in run.data.tallies(0, 10, ["journey:buy"])
    }
    assert journeys == {OK: (100, 0), abandoned: (0, 1)}
    assert [tally.group for tally in run.data.tallies(0, 10)] == [OK]
    assert summarize(run).status_codes == {"200": 100}


def test_series_and_lists_by_name_come_back_for_exactly_a_window(profiled, tmp_path):
    open_run(profiled).data.save_as(tmp_path / "copy.llrun")
    data = open_run(tmp_path / "copy.llrun").data
    assert (data.names("series", "stacks:"), data.names("lists")) == (["stacks:app", "stacks:db"], ["frames"])
    frames = data.named_list("frames", Frame)
    rows = data.named_series("stacks:app", SAMPLE)
    assert [frames[stack].name for stack in rows["stack"]] == ["collect", "main", "café", "café"]
    assert data.named_series("stacks:app", SAMPLE, 9.99, 35.5)["at_s"].tolist() == [9.99, 10.0]


def test_a_series_is_read_as_the_fields_that_are_asked_for(profiled):
    later = np.dtype([("weight", "<f4"), ("stack", "<i8"), ("at_s", "<f8")])
    [row] = open_run(profiled).data.named_series("stacks:app", later, 30)
    assert (row["stack"], row["at_s"], np.isnan(row["weight"])) == (1, 35.5, True)


def test_what_a_run_lacks_is_empty(profiled):
    for path in (profiled, FORMAT_1 / "recorded.llrun"):
        data = open_run(path).data
        assert (len(data.named_series("host:a", SAMPLE)), data.named_list("hosts", str)) == (0, [])
        assert [data.names(kind, "host") for kind in ("histograms", "series", "lists")] == [[], [], []]


def test_a_series_cannot_change_its_fields_or_take_a_built_in_name():
    file = RunWriter(None, RunInfo(name="a"))
    file.add_rows("stacks", samples((1, 1, 1)))
    for name, rows in (("stacks", samples()[["at_s"]]), ("server", samples()), ("ticks+", samples())):
        with pytest.raises(ValueError, match="series"):
            file.add_rows(name, rows)


def test_a_field_added_to_a_built_in_series_leaves_its_layout_alone(tmp_path, monkeypatch):
    file = RunWriter(tmp_path / "a.llrun", RunInfo(name="a"))
    first = chunks.FORMAT_1_LAYOUTS["server"]
    grown = np.dtype([*first.descr[:2], ("open_files", "<f4"), *first.descr[2:]])
    with monkeypatch.context() as later:
        later.setitem(records.DTYPES, "server", grown)
        recorder = Recorder(file)
        recorder.add_gauge("server", (0.5, 80, 12, 1024, 3))
        recorder.write_all()
        file.finish(status="complete")
        assert open_run(file.path).data.series("server").tolist() == [(0.5, 80, 12, 1024, 3)]
        older = open_run(FORMAT_1 / "recorded.llrun").data.series("server")
        assert (set(older["threads"]), np.isnan(older["open_files"]).all()) == ({1}, True)
    [(blob,)] = query(file.path, "SELECT data FROM chunks WHERE series = 'server'")
    assert np.frombuffer(zlib.decompress(blob), first).tolist() == [(0.5, 80, 1024, 3)]
    data = open_run(file.path).data
    assert (data.series("server")["threads"].tolist(), data.names("series")) == ([3], [])


@pytest.mark.parametrize("name", chunks.FORMAT_1_LAYOUTS)
def test_the_fields_of_format_1_keep_their_types(name):
    first = chunks.FORMAT_1_LAYOUTS[name]
    assert [records.DTYPES[name][field] for field in first.names] == [first[field] for field in first.names]


@pytest.mark.parametrize(
    ("statement", "value", "cause"),
    [
        ("UPDATE series SET fields = ?", json.dumps([["at_s", "O"]]), "Invalid enum"),
        ("UPDATE series SET fields = ?", json.dumps([["at_s", "f8"]] * 2), "more than once"),
        ("UPDATE series SET fields = ?", "[]", "length >= 1"),
        ("UPDATE series SET fields = ?", json.dumps([["at_s", "f8"]]), "multiple of element size"),
        ("UPDATE lists SET data = ?", zlib.compress(b"[" * 2**27, 1), "unpacks to more"),
        ("UPDATE lists SET data = ?", zlib.compress(b"[1, 2]"), "Expected `array`"),
        ("DELETE FROM lists WHERE first = ?", 0, "is missing"),
        ("UPDATE lists SET name = ?", b"frames", "damaged"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_damaged_named_data_is_refused(profiled, statement, value, cause):
    changed(profiled, statement, value)
    data = open_run(profiled).data
    with pytest.raises(InputError, match=cause):
        data.names("lists")
        data.named_series("stacks:app", SAMPLE)
        data.named_list("frames", Frame)


def test_named_data_is_kept_when_the_disk_fails(tmp_path):
    file = RunWriter(tmp_path / "full.llrun", RunInfo(name="full"))
    file._db.execute("PRAGMA max_page_count = 1")
    file.add_entries("frames", [Frame("main", 1)])
    file.add_rows("stacks", samples(*((at_s, 0, 0) for at_s in np.random.default_rng(1).random(5000))))
    file.finish(status="complete")
    assert "disk is full" in file.problem
    assert (len(file.named_series("stacks", SAMPLE)), file.named_list("frames", Frame)) == (
        5000,
        [("main", 1)],
    )


def test_the_anchor_reads_both_clocks_at_one_instant():
    before = (time.monotonic_ns(), time.time_ns())
    anchor = ClockAnchor.at(time.perf_counter_ns() + 3600 * 10**9)
    after = (time.monotonic_ns(), time.time_ns())
    for low, read, high in zip(before, (anchor.monotonic_ns, anchor.unix_ns), after, strict=True):
        assert low - 10**6 < read - 3600 * 10**9 < high + 10**6

"""Editing and copying a run lose nothing, whichever version wrote it."""

import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError, LockedError
from loadlens.engine.model.run.run import Batch, Marker, RunInfo
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import edit_info, open_run, read_info
from loadlens.engine.store.run.run_writer import RunWriter
from support.cli import loadlens
from support.run_files import meta_of, set_meta
from support.synthetic import make_run, rows_of


@pytest.fixture
def later(home):
    """A run as a later release might write it."""
    batch, markers = Batch(id="b", name="batch"), (Marker(0.05, "deployed"),)
    path = make_run([1] * 10, folder=home, batch=batch, markers=markers, version="9.1").path
    meta = meta_of(path)
    meta["info"] |= {"not_yet_known": [{"name": "a", "offset_ns": 2**62 + 1}]}
    meta["info"]["batch"]["commit"] = "abc123"
    meta["info"]["markers"][0]["colour"] = "red"
    meta["scenario"]["request"][0]["not_yet_a_key"] = {"a": 1}
    for key, value in (meta | {"profile": {"profiler": "perf"}}).items():
        set_meta(path, key, value)
    return path


def test_an_edit_changes_only_what_was_edited(later):
    expected, info = meta_of(later), read_info(later)
    batch, markers = replace(info.batch, name="renamed"), (Marker(0.01, "first"), *info.markers)
    edited = edit_info(later, name="new", note="A note.", tags=("a",), batch=batch, markers=markers)
    expected["info"] |= {"name": "new", "note": "A note.", "tags": ["a"]}
    expected["info"]["batch"]["name"] = "renamed"
    expected["info"]["markers"].insert(0, {"at_s": 0.01, "text": "first"})
    assert meta_of(later) == expected
    assert read_info(later) == edited


def test_a_copy_keeps_what_this_version_does_not_know(later, tmp_path):
    expected = meta_of(later)
    expected["info"]["from_elsewhere"] = True
    assert meta_of(Library(tmp_path / "other").add(open_run(later))) == expected


def test_a_scenario_with_later_keys_is_never_run_without_them(later):
    run = open_run(later)
    assert (summarize(run).requests.ok, run.info.scenario) == (10, None)
    assert summarize(run).findings[0].code == "later_scenario"
    said = loadlens("run", later, code=2).stderr
    assert "Loadlens 9.1" in said
    assert "request[1].not_yet_a_key" in said


def test_a_later_kind_of_requirement_does_not_hide_the_figures(home):
    path = make_run([1] * 10, folder=home).path
    set_meta(path, "scenario", meta_of(path)["scenario"] | {"require": ["p99 ~ 5ms"]})
    run = open_run(path)
    assert summarize(run).requests.ok == 10
    assert "p99 ~ 5ms" in run.info.scenario_problem


def test_a_copy_of_a_run_that_goes_on_does_not_wait_for_a_writer(tmp_path):
    recorder = Recorder(RunWriter(tmp_path / "live.llrun", RunInfo(name="live")))
    recorder.add(rows_of([1] * 200))
    recorder.show(20)
    recorder.write(2 * 10**9)
    for source in (recorder.file, open_run(recorder.file.path).data):
        source.save_as(tmp_path / "copy.llrun")
        copy = open_run(tmp_path / "copy.llrun")
        assert (copy.info.status, copy.info.end_s, summarize(copy).requests.ok) == ("interrupted", 2, 200)
        assert source.info.status == "running"
    assert edit_info(copy.path, name="so far").name == "so far"


@pytest.mark.parametrize("begin", ["BEGIN", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_a_locked_run_is_told_apart_and_can_be_edited_afterwards(begin, home):
    path = make_run([1] * 10, folder=home).path
    with closing(sqlite3.connect(path)) as other:
        other.execute(begin)
        other.execute("SELECT * FROM meta").fetchall()
        with pytest.raises(LockedError, match="locked by another program"):
            edit_info(path, note="lost?")
    assert (read_info(path).note, list(home.iterdir())) == ("", [path])
    edit_info(path, note="kept")
    assert read_info(path).note == "kept"


def test_other_failures_are_not_taken_for_a_lock(tmp_path):
    (tmp_path / "text.llrun").write_text("no database\n" * 50)
    live = RunWriter(tmp_path / "live.llrun", RunInfo(name="live"))
    for path in (tmp_path / "gone.llrun", tmp_path / "text.llrun", live.path):
        with pytest.raises(InputError) as raised:
            edit_info(path, note="a")
        assert not isinstance(raised.value, LockedError)


@pytest.mark.parametrize("started", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"])
def test_a_start_at_the_edge_of_the_calendar_is_unknown(home, started):
    path = make_run([1] * 10, folder=home).path
    set_meta(path, "info", meta_of(path)["info"] | {"started": started})
    assert read_info(path).started is None
    loadlens("list")

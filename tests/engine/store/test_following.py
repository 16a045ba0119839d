"""A run that another process records is live when it is opened."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import FIRST_LABELS
from loadlens.engine.model.run.run import Marker, RunInfo
from loadlens.engine.store.run import chunks, run_file
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.run.run_writer import RunWriter
from support.cli import COMMAND, environment
from support.scripted import scripted, wait_until
from support.synthetic import rows_of


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    monkeypatch.setattr(run_file, "_LOOK_EVERY_S", 0)
    return Recorder(RunWriter(tmp_path / "live.llrun", RunInfo(name="live")))


def record(recorder, from_s, to_s, settled_s=None, **columns):
    recorder.add(rows_of([1] * (to_s * 10), 10, **columns)[from_s * 10 :])
    recorder.show(to_s * 10)
    recorder.write((to_s if settled_s is None else settled_s) * 10**9)


def test_it_keeps_up_until_the_run_ends(recorder):
    run, file = open_run(recorder.file.path), recorder.file
    assert len(run.data.series("ticks")) == 0
    for from_s, to_s in ((0, 1), (1, 10), (10, 11), (11, 125)):
        record(recorder, from_s, to_s)
        assert run.data.series("ticks").tobytes() == file.series("ticks").tobytes()
        assert summarize(run).requests.ok == to_s * 10
    file.update(markers=(Marker(3, "deployed"),))
    assert run.info == file.info
    record(recorder, 125, 126)
    recorder.write_all()
    file.finish(status="complete", end_s=126.0)
    assert (run.info.status, len(run.data.series("ticks"))) == ("complete", 1260)
    assert summarize(run) == summarize(open_run(file.path))


def test_only_what_changed_is_read_again_and_that_includes_late_replies(recorder, monkeypatch):
    record(recorder, 0, 95, settled_s=50)
    run, read, fetch = open_run(recorder.file.path), [], chunks.fetch_series
    monkeypatch.setattr(chunks, "fetch_series", lambda *args: read.append(args[-1].start) or fetch(*args))
    assert (len(run.data.series("ticks")), read) == (950, [])
    record(recorder, 95, 96, settled_s=50)
    assert (len(run.data.series("ticks")), read) == (960, [9])
    recorder.add(rows_of([40_000] * 56, 1)[55:])
    recorder.write(96 * 10**9)
    assert run.data.series("ticks")["max_ms"][550] == pytest.approx(40_000, rel=0.001)
    assert read == [9, 5]


def test_data_is_never_newer_than_its_description(recorder, monkeypatch):
    run = open_run(recorder.file.path)
    assert run.info.labels == FIRST_LABELS
    monkeypatch.setattr(run_file, "_LOOK_EVERY_S", 3600)
    recorder.file.update(labels=(*FIRST_LABELS, "backend-1"))
    record(recorder, 0, 1, label=3)
    [tally] = run.data.tallies(0, 10)
    assert run.info.labels[tally.group.label] == "backend-1"


def test_a_lock_holds_up_neither_its_description_nor_its_ticks(recorder):
    record(recorder, 0, 1)
    run = open_run(recorder.file.path)
    record(recorder, 1, 2)
    with closing(sqlite3.connect(run.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        started = time.monotonic()
        assert (run.info.status, len(run.data.series("ticks"))) == ("running", 10)
        assert time.monotonic() - started < 9  # a wait for the lock would take 10 s
    assert len(run.data.series("ticks")) == 20


DIES_IN_A_COMMIT = """
import os, sys
from pathlib import Path
from loadlens.engine.model.run.run import RunInfo
from loadlens.engine.store.run.run_writer import RunWriter
file = RunWriter(Path(sys.argv[1]), RunInfo(name="dies"))
print(flush=True)
input()
file.update(note="last words")
file._db.execute("PRAGMA cache_size = 1")
file._db.executemany("INSERT INTO chunks VALUES ('ticks', ?, 0, zeroblob(9999))", [[n] for n in range(99)])
os._exit(1)
"""


def test_a_writer_that_dies_in_a_commit_leaves_what_it_had_saved(tmp_path):
    command = [sys.executable, "-P", "-c", DIES_IN_A_COMMIT, tmp_path / "dies.llrun"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        run = open_run(tmp_path / "dies.llrun")
        assert run.info.status == "running"
        writer.communicate(b"\n")
    wait_until(lambda: run.info.status == "interrupted")
    assert (run.info.note, len(run.data.series("ticks")), run.data.tallies(0, 10)) == ("last words", 0, [])


def test_a_run_of_the_command_line_is_followed_to_its_death(tmp_path):
    path, before_ns = tmp_path / "cli.llrun", (time.monotonic_ns(), time.time_ns())
    with scripted() as server:
        command = [*COMMAND, "run", server.url, "--rate", "50", "--duration", "100s", "--out", path]
        with subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL) as writer:
            try:
                wait_until(path.exists, 60)
                run = open_run(path)
                seen = len(run.data.series("ticks"))
                wait_until(lambda: run.data.series("ticks")["ok"][seen:].any())
                assert run.info.status == "running"
            finally:
                writer.kill()
        wait_until(lambda: run.info.status == "interrupted")
    assert summarize(run) == summarize(open_run(path))
    clock = run.info.clock
    assert np.less(before_ns, (clock.monotonic_ns, clock.unix_ns)).all()
    assert np.less((clock.monotonic_ns, clock.unix_ns), (time.monotonic_ns(), time.time_ns())).all()
    assert run.info.started.timestamp() == pytest.approx(clock.unix_ns / 1e9, abs=1e-5)

"""The run file: exact figures from any window, and clear refusals."""

import zlib
from contextlib import suppress

import numpy as np
import pytest

from loadlens.engine.analysis.run.samples import samples
from loadlens.engine.analysis.run.selection import Selection, select
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.run.run_writer import RunWriter
from support.run_files import changed
from support.synthetic import make_run, rows_of


def read_everything(path):
    run = open_run(path)
    return summarize(run), timeline(run), samples(run)


@pytest.fixture
def path(home):
    return make_run(np.linspace(1, 9, 3000), folder=home).path


def test_any_window_gives_the_percentiles_of_its_raw_values(home):
    latencies = np.random.default_rng(3).lognormal(1, 1, 10 * 720)
    run = open_run(make_run(latencies, 10, folder=home).path)
    for from_s, to_s in ((0.3, 0.9), (7.7, 299.9), (95, 611), (333, 720)):
        part = latencies[round(from_s * 10) : round(to_s * 10)]
        histogram = select(run, Selection(from_s=from_s, to_s=to_s)).histogram()
        exact = np.percentile(part, [50, 90, 99, 100], method="inverted_cdf")
        assert histogram.count == len(part)
        assert histogram.percentiles([50, 90, 99, 100]) / 1e6 == pytest.approx(exact, rel=0.001)
    assert np.nanmax(timeline(run, most_points=50).latency.max_ms) == pytest.approx(
        latencies.max(), rel=0.001
    )
    assert samples(run, most=100).response_ms.max() == pytest.approx(latencies.max())


def test_a_late_reply_adds_to_the_interval_in_which_it_was_due():
    recorder = Recorder(RunWriter(None, RunInfo(name="late", end_s=30.0)))
    rows = rows_of([25_000] + [1] * 2999)
    recorder.add(rows[1:])
    recorder.show(300)
    recorder.write(settled_ns=0)
    run = Run(recorder.file)
    assert summarize(run).requests.ok == 2999
    recorder.add(rows[:1])
    recorder.write_all()
    assert summarize(run, Selection(to_s=0.1)).response_ms.max == pytest.approx(25_000, rel=0.001)
    assert run.data.series("ticks")["ok"][[0, 250]].tolist() == [9, 11]
    assert summarize(run).requests.ok == 3000


def test_only_figures_that_unanswered_requests_could_move_are_lower_bounds():
    outcomes = [Outcome.OK] * 980 + [Outcome.TIMEOUT] * 20
    summary = summarize(
        make_run([5] * 980 + [1000] * 20, columns={"outcome": outcomes}), require=["p95<6ms", "p99<9s"]
    )
    assert set(summary.response_ms.at_least) == {"p99", "p99.9", "mean", "stdev", "max"}
    assert [result.met for result in summary.requirements] == [True, False]


def test_warm_up_is_left_out_exactly():
    summary = summarize(make_run([900] * 25 + [1] * 75, warmup_s=0.25))
    assert (summary.requests.ok, summary.duration_s) == (75, 0.75)
    assert summary.response_ms.max == pytest.approx(1, rel=0.001)


BOMB = zlib.compress(bytes(50_000_000))
DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
    "damaged or cut short": lambda path: path.write_bytes(path.read_bytes()[:-4096]),
    "it is cut short": lambda path: path.write_bytes(path.read_bytes()[:-10]),
    "is empty": lambda path: path.write_bytes(b""),
    "not a Loadlens run": lambda path: path.write_text("name,latency\n" * 50),
    "newer Loadlens": lambda path: changed(path, "PRAGMA user_version = 3"),
    "its tables are not": lambda path: changed(path, "PRAGMA user_version = 1"),
    "unpacks to more": lambda path: changed(path, "UPDATE chunks SET data = ?", BOMB),
    "cannot be decoded": lambda path: changed(
        path, "UPDATE tallies SET response = ? WHERE level > 10", bytes(8) + BOMB
    ),
    "do not fit": lambda path: changed(path, "UPDATE tallies SET request = 7"),
    "not those of a run": lambda path: changed(path, "CREATE VIEW extra AS SELECT 1"),
    "damaged": lambda path: changed(path, "UPDATE meta SET value = '[]'"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_is_refused_untouched_and_the_rest_of_the_library_loads(cause, path, home):
    sound = make_run([1] * 10, folder=home)
    DAMAGE[cause](path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        read_everything(path)
    assert sound.info.id in [entry.info.id for entry in Library().scan().entries]
    assert path.read_bytes() == before
    assert len(list(home.iterdir())) == 2


def test_random_damage_never_crashes(home):
    path = make_run([1, 2] * 50, folder=home).path
    sound, generator, refused = path.read_bytes(), np.random.default_rng(5), 0
    places = np.frombuffer(sound, np.uint8).nonzero()[0]
    for _ in range(150):
        data = bytearray(sound)
        for place in generator.choice(places, 2):
            data[place] = generator.integers(256)
        path.write_bytes(data)
        refused += 1
        with suppress(InputError):
            read_everything(path)
            refused -= 1
    assert refused > 30

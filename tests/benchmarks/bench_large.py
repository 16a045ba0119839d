"""Size and speed of analysis at scale: an hour at 10,000/s, 20 runs overlaid, and a library of 1,000.

The runs are synthetic and go through the real recorder. Drawing is not timed.
Usage: python tests/benchmarks/bench_large.py [FOLDER]   (a folder keeps the runs for the next time)
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

from loadlens.engine.analysis.compare.comparison import compare_sets
from loadlens.engine.analysis.compare.history import history_of
from loadlens.engine.analysis.compare.trial_groups import trial_set
from loadlens.engine.analysis.run import distributions
from loadlens.engine.analysis.run.samples import samples
from loadlens.engine.analysis.run.selection import WHOLE, Selection, select
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import summary_of
from loadlens.engine.model.run.run import RunInfo, new_id
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import edit_info, open_run
from loadlens.engine.store.run.run_writer import RunWriter
from support.synthetic import rows_of

RATE_PER_S = 10_000


def record(path, seconds, seed=0):
    """Latencies near 2 ms with one in fifty near 40 ms; send lag and transfer times vary too."""
    rng = np.random.default_rng(seed)
    load = Load(rate_per_s=RATE_PER_S, duration_s=seconds)
    scenario = Scenario(requests=(Request(url="http://127.0.0.1:9/"),), load=load)
    info = RunInfo(
        name=path.stem, loop="open", scenario=scenario, spans=lay_out(load), transport="fast", workers=1
    )
    recorder = Recorder(RunWriter(path, info))
    for second in range(seconds):
        slow = rng.random(RATE_PER_S) < 0.02
        rows = rows_of(rng.lognormal(np.where(slow, 3.7, 0.7), 0.5), RATE_PER_S)
        rows["sent_ns"] += rng.lognormal(8, 1, RATE_PER_S).astype(int).clip(max=100_000)
        rows["first_byte_ns"] -= rng.lognormal(8, 0.5, RATE_PER_S).astype(int)
        for column in ("due_ns", "sent_ns", "first_byte_ns", "done_ns"):
            rows[column] += second * 10**9
        recorder.add(rows)
        recorder.count_sent(rows["sent_ns"])
        for tick in range(1, 11):
            recorder.add_gauge("workers", (second + tick / 10, 0, *rng.uniform((90, 10, 0), (100, 15, 1))))
        recorder.show((second + 1) * 10)
        recorder.write((second + 1) * 10**9)
    recorder.write_all()
    recorder.file.finish(status="complete", end_s=seconds)


def prepare(folder):
    if (folder / "ready").exists():
        return
    record(folder / "hour.llrun", 3600)
    for seed in range(20):
        record(folder / "overlay" / f"{seed}.llrun", 10, seed)
    record(folder / "short.llrun", 1)
    (folder / "library").mkdir()
    for number in range(1000):
        edit_info(
            Path(shutil.copy(folder / "short.llrun", folder / "library" / f"{number}.llrun")), id=new_id()
        )
    (folder / "ready").touch()


def figures(run, selection):
    selected = select(run, selection)
    summary_of(selected)
    distributions.histogram_bars(selected.histogram())
    for metric in ("response", "service"):
        distributions.latency_curve(selected, metric)


def open_whole(path):
    run = open_run(path)
    figures(run, WHOLE)
    timeline(run)
    samples(run)
    distributions.heatmap(run)


def overlay(folder):
    runs = [open_run(path) for path in sorted(folder.iterdir())]
    sets = [trial_set([run]) for run in runs]
    edges_ms = distributions.log_edges([each.histogram for each in sets])
    for run, each in zip(runs, sets, strict=True):
        timeline(run)
        distributions.histogram_bars(each.histogram, edges_ms)
        distributions.ratio_curve(sets[0].curve, each.curve)
        compare_sets(sets[0], each)


def list_with_history(folder):
    entries = Library(folder).scan().entries
    assert len(history_of(entries[0].info, entries).runs) == 1000


def median_ms(work):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def main(folder):
    prepare(folder)
    hour, rng = open_run(folder / "hour.llrun"), np.random.default_rng(0)

    def new_window():
        figures(hour, Selection(from_s=rng.uniform(0, 300), to_s=rng.uniform(1800, 3600)))

    results = [
        ("one hour: file size", (folder / "hour.llrun").stat().st_size / 1e6, 100, "MB"),
        ("one hour: open, with every plot's data", median_ms(lambda: open_whole(hour.path)), 1000, "ms"),
        ("one hour: a new time window", median_ms(new_window), 200, "ms"),
        ("20 runs overlaid and compared", median_ms(lambda: overlay(folder / "overlay")), 1000, "ms"),
        (
            "library of 1,000, with its history",
            median_ms(lambda: list_with_history(folder / "library")),
            1000,
            "ms",
        ),
    ]
    for name, value, target, unit in results:
        print(f"{name:<42}{value:>6.0f} {unit}   target {target} {unit}{'  MISSED' * (value > target)}")
    return any(value > target for _, value, target, _ in results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch)))

"""The real window through one long run at 10,000/s and then many short ones. Nothing may keep growing.

Needs a display; use xvfb-run where there is none. The GUI thread's CPU is in percent of one core.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil
from bench_window import Frames, report
from PySide6.QtCore import QEventLoop, QTimer

from loadlens.engine.analysis.summary import summarize
from loadlens.ui.application import open_window
from support.nginx import HELLO, nginx
from support.window import type_into

READINGS = 10


def wait_until(condition):
    """Looks seldom, so that looking is no part of the GUI thread's CPU."""
    loop, timer = QEventLoop(), QTimer(interval=100)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


class Gauge:
    def __init__(self):
        self.readings = []
        self._read_s, self._cpu_s = time.monotonic(), time.thread_time()

    def read(self, when, frames=None):
        process = psutil.Process()
        workers = [child for child in process.children() if "load.worker" in " ".join(child.cmdline())]
        reading = {
            "window MB": process.memory_info().rss / 1e6,
            "worker MB": sum(worker.memory_info().rss for worker in workers) / 1e6,
            "descriptors": process.num_fds(),
            "threads": process.num_threads(),
            "GUI CPU %": (time.thread_time() - self._cpu_s) * 100 / (time.monotonic() - self._read_s),
        }
        if frames:
            reading["frames/s"] = frames / (time.monotonic() - self._read_s)
            reading["ms a frame"] = (time.thread_time() - self._cpu_s) * 1000 / frames
        self._read_s, self._cpu_s = time.monotonic(), time.thread_time()
        self.readings.append(reading)
        print(f"{when:<12}" + "".join(f"{value:8.1f} {name}" for name, value in reading.items()), flush=True)

    def conclude(self, phase, limits):
        """The last reading against the second, by which caches have filled."""
        early, late = self.readings[1], self.readings[-1]
        for name, most in limits.items():
            report(f"{phase}: {name}", 100 * (late[name] / early[name] - 1), "% up", most)
        self.readings.clear()


def long_run(window, gauge, url, minutes):
    type_into(window, url=url, load__rate="10k", load__duration=f"{minutes}m")
    window.url_bar.run.click()
    began = time.monotonic()
    for number in range(1, READINGS + 1):
        frames = Frames(window.views.page("run"))
        wait_until(lambda at_s=number * minutes * 60 / READINGS - 1: time.monotonic() - began > at_s)
        assert window.jobs.busy, "the run ended early"
        gauge.read(f"{number * minutes / READINGS:g} min", frames.stop())
    wait_until(lambda: not window.jobs.busy)
    run = window.shown_run()
    counts = summarize(run).requests
    print(f"{run.info.scenario.engine.pacing} pacing: {counts}; file {run.path.stat().st_size / 1e6:.0f} MB")
    with urlopen(f"{url}status") as reply:
        served = int(reply.read().splitlines()[2].split()[2]) - 1  # without this one
    print(f"nginx served {served:,}")
    gauge.conclude("long run", {"window MB": 10, "worker MB": 10, "descriptors": 10, "ms a frame": 50})
    return served == counts.ok == counts.scheduled


def short_runs(window, gauge, url, count):
    type_into(window, url=url, load__rate="1k", load__duration="200ms")
    for number in range(1, count + 1):
        window.url_bar.run.click()
        assert window.jobs.busy, "the run did not start"
        wait_until(lambda: not window.jobs.busy and not window.views.page("run").busy)
        if number % (count // READINGS) == 0:
            gauge.read(f"{number} runs")
    gauge.conclude("short runs", {"window MB": 10, "descriptors": 25, "GUI CPU %": 50})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--pacing", choices=["precise", "gentle"], default="precise")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, nginx(HELLO + "location /status { stub_status; }") as server:
        os.environ["LOADLENS_HOME"] = home
        with open_window() as window:
            window.resize(1280, 720)
            pacing = window.form.rows["engine.pacing"].editor
            pacing.setCurrentIndex(pacing.findData(options.pacing))
            gauge = Gauge()
            whole = long_run(window, gauge, server.url, options.minutes)
            short_runs(window, gauge, server.url, options.runs)
    if not whole:
        sys.exit("Not every request of the long run was served and counted as ok.")


if __name__ == "__main__":
    main()

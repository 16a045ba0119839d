"""The real main window: start-up, a live run at 20,000/s against nginx, 20 runs overlaid, and an hour's run.

Needs a display; use xvfb-run where there is none. The saved runs are synthetic, and recording the hour takes
a minute or two.
Usage: python tests/benchmarks/bench_window.py [FOLDER]   (a folder keeps the runs for the next time)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import psutil
from bench_large import prepare
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.store.run_file import open_run
from loadlens.ui.application import open_window
from support.nginx import nginx
from support.window import type_into

RATE_PER_S, LIVE_S, PROBE_MS = 20_000, 15, 10
FIRST_PAINT = """
from PySide6.QtWidgets import QApplication
from loadlens.ui.application import open_window
with open_window() as window:
    QApplication.processEvents()
    window.grab()
    print(flush=True)
"""


def report(name, value, unit, most=None, least=None):
    target = f"under {most:,} {unit}" if most else f"at least {least:,} {unit}" if least else ""
    missed = (most and value > most) or (least and value < least)
    print(f"{name:<34}{value:>10,.1f} {unit:<4} {target:<20}{'MISSED' if missed else ''}", flush=True)


def wait_until(condition):
    loop, timer = QEventLoop(), QTimer(interval=5)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def start_up_ms():
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", FIRST_PAINT], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline(), "the window did not start"
        return (time.perf_counter() - began) * 1000


def until_painted_ms(window, name, act):
    began = time.perf_counter()
    act()
    page = window.views.page(name)
    wait_until(lambda: not page.busy)
    QApplication.processEvents()
    return (time.perf_counter() - began) * 1000


def live(window):
    with nginx() as server:
        type_into(window, url=server.url, load__rate=str(RATE_PER_S), load__duration=f"{LIVE_S}s")
        window.url_bar.run.click()
        page = window.views.page("run")
        wait_until(lambda: not window.jobs.busy or (page.view and page.view.timeline.end_s >= 1))
        assert window.jobs.busy, "the run did not start"
        frames, probes = [], []
        page.drawn.connect(lambda: frames.append(None))
        timer = QTimer(interval=PROBE_MS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: probes.append(time.perf_counter()))
        began, cpu_began = time.perf_counter(), time.process_time()
        timer.start()
        loop = QEventLoop()
        window.jobs.busy_changed.connect(loop.quit)
        loop.exec()
        timer.stop()
        took_s, cpu_s = time.perf_counter() - began, time.process_time() - cpu_began
    late_ms = np.maximum(np.diff(probes) * 1000 - PROBE_MS, 0)
    report(
        "live: rate held", summarize(window.shown_run()).rate.completed, "/s", least=RATE_PER_S * 99 // 100
    )
    report("live: window process CPU", 100 * cpu_s / took_s, "%", 35)
    report("live: event loop delay, p99", np.percentile(late_ms, 99), "ms", 50)
    report("live: event loop delay, worst", late_ms.max(), "ms")
    report("live: frames", len(frames) / took_s, "/s")


def saved(window, folder):
    runs = sorted((folder / "overlay").glob("*.llrun"))
    overlay_ms = until_painted_ms(
        window, "compare", lambda: window.compare([open_run(path) for path in runs])
    )
    assert len(window.views.page("compare").sides) == len(runs)
    report(f"{len(runs)} runs overlaid", overlay_ms, "ms", 1000)
    open_ms = until_painted_ms(window, "run", lambda: window.show_run(open_run(folder / "hour.llrun")))
    page = window.views.page("run")
    assert page.view.summary.duration_s == 3600
    report("an hour opened", open_ms, "ms", 1000)
    windows_ms = [
        until_painted_ms(window, "run", lambda start_s=start_s: page.select_time(start_s, start_s + 1234))
        for start_s in (123.4, 777, 1501)
    ]
    report("a new time window in it, median", median(windows_ms), "ms", 200)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOADLENS_HOME"] = str(Path(scratch) / "home")
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        prepare(folder)
        report("start-up, median of 3", median(start_up_ms() for _ in range(3)), "ms", 2000)
        with open_window() as window:
            window.resize(1280, 720)
            live(window)
            saved(window, folder)
            report("memory after all that", psutil.Process().memory_info().rss / 1e6, "MB", 400)


if __name__ == "__main__":
    main()

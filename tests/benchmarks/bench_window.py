"""The real main window: start-up, live runs at 20,000/s, the pointer, 20 runs overlaid, and an hour's run.

Needs a display; use xvfb-run where there is none. The saved runs are synthetic, and recording the hour takes
a minute or two.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import psutil
from bench_large import prepare
from played_run import RATE_PER_S, PlayedRun
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.store.run.run_file import open_run
from loadlens.ui.application import open_window
from support.nginx import nginx
from support.window import type_into

LIVE_S, DELAY_S, PROBE_MS = 15, 6, 10
PARTS = ("start", "live", "aged", "saved")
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


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


class Frames(QObject):
    """Counts the reports that both the latency and the throughput plot were painted with."""

    def __init__(self, page):
        super().__init__()
        self._painted = {page.plots[name].canvas: set() for name in ("latency", "throughput")}
        for canvas in self._painted:
            canvas.installEventFilter(self)

    def eventFilter(self, canvas, event):
        if event.type() == QEvent.Type.Paint and (view := canvas.parent().data):
            self._painted[canvas].add(view.timeline.end_s)
        return False

    def stop(self):
        for canvas in self._painted:
            canvas.removeEventFilter(self)
        return len(set.intersection(*self._painted.values()))


def watch(page, recorder):
    """Frames and new figures a second, and percent of a core: the whole process, and its recorder thread."""

    def cpu_s():
        [thread] = [each for each in psutil.Process().threads() if each.id == recorder.native_id]
        return np.array((time.process_time(), thread.user_time + thread.system_time))

    frames, figures = Frames(page), []
    counting = page.drawn.connect(lambda: figures.append(None))
    began, cpu_began = time.perf_counter(), cpu_s()
    wait(LIVE_S)
    took_s, used_s = time.perf_counter() - began, cpu_s() - cpu_began
    QObject.disconnect(counting)
    return frames.stop() / took_s, len(figures) / took_s, *(100 * used_s / took_s)


def report_live(name, frames, figures, whole, recorder):
    report(f"{name}: new frames", frames, "/s", least=9)
    report(f"{name}: new figures", figures, "/s")
    report(f"{name}: CPU, all threads", whole, "%", 25)
    report(f"{name}: of that, recorder", recorder, "%")


def live(window):
    with nginx() as server:
        type_into(
            window, url=server.url, load__rate=str(RATE_PER_S), load__duration=f"{LIVE_S + DELAY_S + 3}s"
        )
        window.url_bar.run.click()
        page = window.views.page("run")
        wait_until(lambda: not window.jobs.busy or (page.view and page.view.timeline.end_s >= 1))
        assert window.jobs.busy, "the run did not start"
        report_live("live", *watch(page, next(each for each in threading.enumerate() if each.name == "job")))
        # Apart, since the probe itself costs CPU.
        probes, timer = [], QTimer(interval=PROBE_MS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: probes.append(time.perf_counter()))
        timer.start()
        wait(DELAY_S)
        timer.stop()
        wait_until(lambda: not window.jobs.busy)
    late_ms = np.maximum(np.diff(probes) * 1000 - PROBE_MS, 0)
    report("live: event loop delay, p99", np.percentile(late_ms, 99), "ms", 50)
    report("live: event loop delay, worst", late_ms.max(), "ms")
    report(
        "live: rate held", summarize(window.shown_run()).rate.completed, "/s", least=RATE_PER_S * 99 // 100
    )


def aged(window, minutes):
    """A live run of made-up requests, which is this old when the window first sees it."""
    with PlayedRun(Path(os.environ["LOADLENS_HOME"]).parent / f"{minutes}.llrun", minutes * 60) as played:
        until_painted_ms(window, "run", lambda: window.show_run(played.live_run))
        wait(1)
        report_live(f"after {minutes} min", *watch(window.views.page("run"), played))


def pointer(name, canvas):
    """From the mouse event until every linked plot is on the screen."""
    box, left = canvas.frame.box, Qt.MouseButton.LeftButton

    def took_ms(kind, x, button, held):
        at = QPointF(x, box.top + box.height / 2)
        began = time.perf_counter()
        QApplication.sendEvent(
            canvas, QMouseEvent(kind, at, at, button, held, Qt.KeyboardModifier.NoModifier)
        )
        QApplication.processEvents()
        return (time.perf_counter() - began) * 1000

    across, none = np.linspace(box.left + 10, box.right - 1, 100), Qt.MouseButton.NoButton
    moves_ms = [took_ms(QEvent.Type.MouseMove, x, none, none) for x in across]
    assert canvas.readings, "the crosshair read nothing"
    report(f"{name}: crosshair, p95", np.percentile(moves_ms, 95), "ms", 16)
    took_ms(QEvent.Type.MouseButtonPress, box.left + 1, left, left)
    drags_ms = [took_ms(QEvent.Type.MouseMove, x, none, left) for x in across]
    report(f"{name}: drag, p95", np.percentile(drags_ms, 95), "ms", 16)
    took_ms(QEvent.Type.MouseButtonRelease, across[-1], left, none)


def saved(window, folder):
    runs = sorted((folder / "overlay").glob("*.llrun"))
    overlay_ms = until_painted_ms(
        window, "compare", lambda: window.compare([open_run(path) for path in runs])
    )
    assert len(window.views.page("compare").sides) == len(runs)
    report(f"{len(runs)} runs overlaid", overlay_ms, "ms", 1000)
    compared = window.views.page("compare")
    pointer(f"{len(runs)} runs", compared.plots["latency"].canvas)
    wait_until(lambda: not compared.busy)
    open_ms = until_painted_ms(window, "run", lambda: window.show_run(open_run(folder / "hour.llrun")))
    page = window.views.page("run")
    assert page.view.summary.duration_s == 3600
    report("an hour opened", open_ms, "ms", 1000)
    windows_ms = [
        until_painted_ms(window, "run", lambda start_s=start_s: page.select_time(start_s, start_s + 1234))
        for start_s in (123.4, 777, 1501)
    ]
    report("a new time window in it, median", median(windows_ms), "ms", 200)
    pointer("an hour", page.plots["latency"].canvas)
    wait_until(lambda: not page.busy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="keeps the saved runs for the next time")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOADLENS_HOME"] = str(Path(scratch) / "home")
        folder = options.folder or Path(scratch)
        if "saved" in options.only:
            prepare(folder)
        if "start" in options.only:
            report("start-up, median of 3", median(start_up_ms() for _ in range(3)), "ms", 2000)
        with open_window() as window:
            window.resize(1280, 720)
            if "live" in options.only:
                live(window)
            for minutes in (1, 20) if "aged" in options.only else ():
                aged(window, minutes)
            if "saved" in options.only:
                saved(window, folder)
            report("memory after all that", psutil.Process().memory_info().rss / 1e6, "MB", 400)


if __name__ == "__main__":
    main()

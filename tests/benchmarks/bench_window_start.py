"""How soon the window is up, and how quickly it lists and sorts 1,000 runs. Set QT_QPA_PLATFORM=offscreen if need be."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

RUNS = 1000
CHILD = """
import os, time
from PySide6.QtWidgets import QApplication
from loadlens.ui.application import open_window
made = time.time()
with open_window() as window:
    window.repaint()
    up = time.time()
    while any(window.runs.library.folder.glob("*.llrun")) and not window.library.list.rows:
        QApplication.processEvents()
        time.sleep(0.005)
    print(up, time.time() - made, len(window.runs.entries), flush=True)
    os._exit(0)
"""


def fill(folder):
    from support.filled_library import fill_library

    fill_library(folder, RUNS)


def table_times_ms(folder):
    """Each until the table has been painted; the median of five."""
    os.environ["LOADLENS_HOME"] = str(folder)
    from PySide6.QtWidgets import QApplication

    from loadlens.ui.application import open_window

    def timed(act):
        began = time.perf_counter()
        act()
        window.repaint()
        return 1000 * (time.perf_counter() - began)

    with open_window() as window:
        while "run" not in window.views.pages or not window.views.pages["run"].view:
            QApplication.processEvents()
        times = {"opening it the first time": timed(lambda: window.show_page("library"))}
        page = window.views.page("library")
        for name, acts in (
            ("sorting", [partial(page.table.sort_by, place) for place in range(5)]),
            ("a key in the search", [partial(page.search.setText, "rerun"[:n]) for n in range(1, 6)]),
            ("a new listing", [window.runs.changed.emit] * 5),
        ):
            times[name] = statistics.median(map(timed, acts))
        return times


def start(folder):
    began = time.time()
    variables = os.environ | {"LOADLENS_HOME": str(folder)}
    output = subprocess.check_output([sys.executable, "-P", "-c", CHILD], env=variables, text=True)
    up, listed_s, rows = map(float, output.split())
    return up - began, listed_s, rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(
            f"first start: window up in {statistics.median(start(name)[0] for _ in range(3)):.2f} s (target 2 s)"
        )
        fill(Path(name))
        up_s, listed_s, rows = map(statistics.median, zip(*(start(name) for _ in range(3)), strict=True))
        print(f"with {rows:,.0f} runs: window up in {up_s:.2f} s (target 2 s)")
        print(f"listed {listed_s:.2f} s after the window began to be built (target 1 s)")
        for act, took_ms in table_times_ms(Path(name)).items():
            print(f"the Library page, {act}: {took_ms:.0f} ms")

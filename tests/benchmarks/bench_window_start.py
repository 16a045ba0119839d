"""How soon the window is up, and how soon it lists a library of 1,000 runs. Set QT_QPA_PLATFORM=offscreen if need be."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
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
    print(up, time.time() - made, len(window.library.list.rows), flush=True)
    os._exit(0)
"""


def fill(folder):
    from loadlens.engine.store.run.run_file import edit_info
    from support.synthetic import make_run

    first = make_run([5] * 100, folder=folder).path
    for number in range(1, RUNS):
        edit_info(Path(shutil.copy(first, folder / f"{number}.llrun")), id=f"{number:032x}")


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

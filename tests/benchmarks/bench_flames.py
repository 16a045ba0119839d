"""How long the Run page takes from a selection to the painted flame graph, for a ten-minute run.

Usage: python tests/benchmarks/bench_flames.py
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

sys.path.insert(0, str(Path(__file__).parents[1]))

from loadlens.engine.store.run.run_file import open_run
from loadlens.ui.look import theme
from loadlens.ui.pages.run.run_page import RunPage
from support.profiled import server_stacks, varied_stacks, with_profile
from support.synthetic import make_run

DURATION_S, RATE_PER_S, REPEATS = 600, 200, 10
SERVERS = {"one thread, few stacks": server_stacks, "4 busy threads, 20,000 stacks": varied_stacks}


def drawn_ms(page, act, *arguments):
    """Until the graph is painted. The page's other figures are worked out meanwhile, as for a user."""
    loop, began_s = QEventLoop(), time.perf_counter()
    page.profile.card.drawn.connect(loop.quit)
    act(*arguments)
    while page.profile.card.busy:
        loop.exec()
    page.profile.card.canvas.viewport().repaint()
    took_s = time.perf_counter() - began_s
    assert page.profile.card.has_data
    page.profile.card.drawn.disconnect(loop.quit)
    while page.busy:
        QApplication.processEvents()
        time.sleep(0.005)
    return 1000 * took_s


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    theme.apply()
    page, random = RunPage(), np.random.default_rng(1)
    page.resize(1620, 980)
    page.show()
    application.processEvents()
    for name, stacks in SERVERS.items():
        with tempfile.TemporaryDirectory() as folder:
            took_ms = random.lognormal(1, 0.3, DURATION_S * RATE_PER_S)
            with_profile(make_run(took_ms, RATE_PER_S, folder=Path(folder)), stacks(DURATION_S))
            run = open_run(next(Path(folder).glob("*.llrun")))
            print(f"{name}: opening {drawn_ms(page, page.show_run, run):.0f} ms")
            for length_s in (0.3, 30, 590):
                starts_s = random.uniform(0, DURATION_S - length_s, REPEATS).tolist()
                times_ms = [drawn_ms(page, page.select_time, at_s, at_s + length_s) for at_s in starts_s]
                print(
                    f"  {length_s:g} s: median {statistics.median(times_ms):.0f} ms, most {max(times_ms):.0f} ms"
                )


if __name__ == "__main__":
    main()

"""Regenerates docs/images/ by driving the real window against the built-in servers.

    python packaging/screenshots.py [NAME ...]

All of them take about seven minutes, and want a quiet machine. Without a display the window is drawn off screen.
"""

# The package has its name only once it is installed.
# pyright: reportMissingImports=false

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast
from urllib.request import urlopen

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QCursor, QImage
from PySide6.QtWidgets import QApplication, QDialog

from loadlens.engine.demo.process import DemoServer
from loadlens.engine.model.run.run import Run
from loadlens.engine.model.scenario.scenario import Engine, Load, Request, Scenario
from loadlens.engine.runner.batches.demos import DEMOS, DemoRunner
from loadlens.engine.store.scenario_file import parse_scenario
from loadlens.ui.application import open_window
from loadlens.ui.dialogs.request_picker import RequestPicker
from loadlens.ui.pages.demo.demo_page import DemoPage
from loadlens.ui.pages.experiment.experiment_page import CAPACITY, ExperimentPage
from loadlens.ui.pages.library.library_page import LibraryPage
from loadlens.ui.pages.run.run_page import RunPage
from loadlens.ui.pages.scenario.capture_bar import CaptureBar
from loadlens.ui.pages.scenario.scenario_page import ScenarioPage
from loadlens.ui.runtime.background import Latest
from loadlens.ui.state.library_table import COLUMNS
from loadlens.ui.window.main_window import MainWindow

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
MOST_BYTES = 200_000
PATIENCE_S = 300
DEMO_SETTINGS = {"noise": {"work_ms": "100"}}  # so that the slowdown stands clear of a busy machine's jitter
SHOP = """
load = { rate = 100, duration = "10s" }
defaults = { base_url = "URL", headers = ["Authorization: Bearer {{captured token}}"] }
request = [{ name = "search", url = "/search?q={{zipf 1 500}}", weight = 9 }]

[[setup]]
name = "login"
method = "POST"
url = "/login"
json = { user = "demo", password = "PASSWORD" }
capture = { token = "$.access_token" }

[[journey]]
name = "buy"

[[journey.step]]
name = "create"
method = "POST"
url = "/orders"
json = '''
{
  "item": {{random 1 50}},
  "gift": false,
  "reference": "{{uuid}}"
}'''
"""


class Studio:
    """A window with an empty library."""

    def __init__(self, window: MainWindow, folder: Path, theme: str) -> None:
        self.window, self._folder, self._theme = window, folder, theme

    def wait(self, seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(round(seconds * 1000), loop.quit)
        loop.exec()

    def settle(self) -> None:
        """Until no load is being sent and nothing is being worked out."""
        deadline, calm = time.monotonic() + PATIENCE_S, 0
        while calm < 4:
            self.wait(0.1)
            job = self.window.jobs.job
            paused = isinstance(job, DemoRunner) and job.stepped and len(job.runs) == job.allowed
            busy = (job and not paused) or any(work.busy for work in self.window.findChildren(Latest))
            calm = 0 if busy else calm + 1
            if time.monotonic() > deadline:
                sys.exit("The window did not come to rest.")
        if errors := [notice.text for notice in self.window.notices.shown if notice.error]:
            sys.exit("\n".join(errors))

    def run(self, name: str, url: str, load: Load, engine: Engine | None = None) -> Run:
        scenario = Scenario(name=name, requests=(Request(url=url),), load=load, engine=engine or Engine())
        self.window.set_scenario(scenario)
        QTimer.singleShot(0, _agree)
        self.window.url_bar.run.click()
        self.settle()
        run = self.window.shown_run()
        assert run
        return run

    def shoot(self, name: str, theme: str = "") -> None:
        self.window.menus.items[(theme or self._theme).title()].trigger()
        for notice in self.window.notices.shown:
            notice.dismiss()
        QCursor.setPos(self.window.frameGeometry().bottomRight())
        if focused := QApplication.focusWidget():
            focused.clearFocus()
        self.settle()
        path, picture = self._folder / f"{name}.png", self.window.grab().toImage()
        picture.convertToFormat(QImage.Format.Format_RGB888).save(str(path), quality=0)
        if path.stat().st_size > MOST_BYTES:
            _in_256_colours(picture).save(str(path), quality=0)
        print(f"{path}  {path.stat().st_size // 1000} kB")


def _agree() -> None:
    """To a profile of the server that was just started here."""
    if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
        dialog.accept()


def _in_256_colours(picture: QImage) -> QImage:
    """The commonest colours stay exact. The rest of the palette goes to the pixels that are worst off."""
    picture = picture.convertToFormat(QImage.Format.Format_RGB32)
    colours, counts = np.unique(np.frombuffer(picture.constBits(), np.uint32), return_counts=True)
    channels = colours.view(np.uint8).reshape(-1, 4).astype(float)
    palette, errors = [], np.full(len(colours), 1e6)
    for _ in range(256):
        worst = int(np.argmax(errors * counts))
        palette.append(int(colours[worst]))
        errors = np.minimum(errors, np.linalg.norm(channels - channels[worst], axis=1))
    return picture.convertToFormat(QImage.Format.Format_Indexed8, palette)


def start(studio: Studio) -> None:
    studio.shoot("start")
    studio.window.show_page("start")
    studio.shoot("demos")


def tuning(studio: Studio) -> None:
    """A cache and its origin are tuned, a step at a time."""
    steps = Load(steps=(200, 400, 600), duration_s=3, warmup_s=1)
    runs, port = [], 0
    for name, load, hit_ms, origin_ms in (
        ("first try", Load(rate_per_s=50, duration_s=1), 6, 24),
        ("ten users", Load(concurrency=10, duration_s=1), 6, 24),
        ("original", steps, 6, 24),
        ("faster origin", steps, 6, 14),
        ("cache in memory", steps, 2, 14),
    ):
        settings = {"hit_ms": hit_ms, "origin_ms": origin_ms, "expiry_s": 0.6}
        with DemoServer("cache-proxy", settings, port) as server:
            port = server.port
            runs.append(studio.run(name, server.origin + "/pages/{{zipf 1 20}}", load))
    studio.window.viewing.pin(runs[2].info.id)
    studio.shoot("window-light", "light")
    studio.window.compare(runs[2:])
    studio.shoot("compare")


def stall(studio: Studio) -> None:
    """A profiled run of a server that stalls, after a drag over one spike."""
    with DemoServer("find-the-stall") as server:
        studio.run("first try", server.origin, Load(rate_per_s=50, duration_s=1))
    with DemoServer("find-the-stall", port=server.port) as server:
        load = Load(rate_per_s=200, duration_s=18)
        studio.run("shop", server.origin, load, Engine(profile=True))
    page = cast(RunPage, studio.window.views.page("run"))
    assert page.view
    spike = page.view.stalls[2]
    page.select_time(spike.start_s - 1.1, spike.end_s + 1.1)
    studio.shoot("stall-light", "light")
    studio.shoot("stall-dark", "dark")


def scenario(studio: Studio) -> None:
    """The test suite's shop, just after a click on the order's id."""
    from support.shop import PASSWORD, shop

    window = studio.window
    with tempfile.TemporaryDirectory() as folder, shop(Path(folder, "log")) as base_url:
        window.set_scenario(
            parse_scenario(SHOP.replace("URL", base_url).replace("PASSWORD", PASSWORD), Path())
        )
        window.shared.select(window.draft.items.journeys[0].steps[0])
        window.launcher.send_once()
        studio.settle()
    page = cast(ScenarioPage, window.views.page("scenario"))
    reply = page.replies.reply
    reply.picked.emit(next(line.value for line in reply.lines if line.value and line.value.source == "$.id"))
    page.form.show_key("request.json")
    studio.shoot("scenario")


@contextmanager
def _books(folder: Path, source: str, port: int = 0) -> Iterator[int]:
    """Commits this source, serves it, and gives the port."""
    (folder / "books.py").write_text(source)
    git = ["git", "-c", "user.name=Books", "-c", "user.email=books@example.com"]
    for words in (["init", "-b", "main"], ["add", "books.py"], ["commit", "-m", "Change the service"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    with socket.create_server(
        ("127.0.0.1", port)
    ) as listener:  # closed here, or the window would count as the server
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, fd = listener.getsockname()[1], listener.fileno()
        serve = [sys.executable, "-m", "uvicorn", "books:app", "--fd", str(fd), "--log-level", "error"]
        server = subprocess.Popen(serve, cwd=folder, pass_fds=[fd])
    with server:
        try:
            with urlopen(f"http://127.0.0.1:{port}/openapi.json") as reply:
                (folder / "openapi.json").write_bytes(reply.read())
            yield port
        finally:
            server.kill()


def walk_through(studio: Studio) -> None:
    """The steps of docs/tuning.md."""
    window, source = studio.window, Path(__file__).with_name("books.py").read_text()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with _books(folder, source) as port:
            _log_in(studio, folder / "openapi.json", f"127.0.0.1:{port}")
            before = _profiled(studio, "before")
            page = cast(RunPage, window.views.page("run"))
            assert page.view
            page.plots["latency"].clicked.emit(page.view.stalls[1].start_s, 0)
            studio.shoot("tuning-stall")
        with _books(
            folder, source.replace("= fetch_rates()", "= await asyncio.to_thread(fetch_rates)"), port
        ):
            window.compare([before, _profiled(studio, "after")])
    studio.shoot("tuning-proof")


def _log_in(studio: Studio, description: Path, base_url: str) -> None:
    def pick() -> None:
        picker = cast(RequestPicker, QApplication.activeModalWidget())
        if hasattr(picker, "base_url"):  # and not the wait for the file
            picker.base_url.setText(base_url)
            picker.writes.setChecked(True)
            picker.accept()

    window, looking = studio.window, QTimer(interval=100)
    looking.timeout.connect(pick)
    looking.start()
    window.opener.open([description])
    studio.settle()
    looking.stop()
    window.launcher.send_once()
    studio.settle()
    page = cast(ScenarioPage, window.views.page("scenario"))
    values = (line.value for line in page.replies.reply.lines if line.value)
    page.replies.reply.picked.emit(next(value for value in values if value.source == "$.access_token"))
    studio.shoot("tuning-login")
    page.findChildren(CaptureBar)[0].buttons["Send as Authorization header"].click()
    window.shared.select(window.draft.items.requests[1])


def _profiled(studio: Studio, name: str) -> Run:
    window = studio.window
    window.draft.set("name", name)
    window.draft.set("engine.profile", True)
    window.shared.note_change()
    QTimer.singleShot(0, _agree)
    window.url_bar.run.click()
    studio.settle()
    run = window.shown_run()
    assert run
    return run


def library(studio: Studio) -> None:
    """200 made-up runs, narrowed to one request of last week and sorted by p99."""
    from support.filled_library import fill_library

    window = studio.window
    fill_library(window.runs.library.folder, 200)
    window.runs.refresh()
    window.show_page("library")
    studio.settle()
    page = cast(LibraryPage, window.views.page("library"))
    page.workload.setCurrentIndex(page.workload.findText("500/s", Qt.MatchFlag.MatchContains))
    page.period.setCurrentText("Last week")
    page.table.sort_by([column.heading for column in COLUMNS].index("p99"))
    page.table.select_run(next(row for row in page.table.rows.values() if not row.trouble).info.id)
    window.reruns.edit(page.selected_rows()[0].info)
    page.buttons["Pin"].click()
    studio.shoot("library")


@contextmanager
def _experiment_page(studio: Studio, load: Load) -> Iterator[ExperimentPage]:
    with DemoServer("slots", {"slots": 8, "work_ms": 20}) as server:
        studio.window.set_scenario(
            Scenario(name="eight threads", requests=(Request(url=server.origin),), load=load)
        )
        studio.window.show_page("experiment")
        yield cast(ExperimentPage, studio.window.views.page("experiment"))
        studio.settle()


def experiment(studio: Studio) -> None:
    with _experiment_page(studio, Load(concurrency=8, duration_s=1)) as page:
        page.plan.varied.setCurrentIndex(page.plan.varied.findData("users"))
        page.plan.values.setText("1, 2, 4, 8, 16, 32")
        page.plan.cooldown.setText("0s")
        page.go.click()
    studio.shoot("experiment")


def capacity(studio: Studio) -> None:
    with _experiment_page(studio, Load(rate_per_s=60)) as page:
        page.mode.choose(CAPACITY)
        page.search.duration.setText("2s")
        page.go.click()
    studio.shoot("capacity")


def demo(name: str, studio: Studio) -> None:
    cast(DemoPage, studio.window.views.page("demo")).start(name, DEMO_SETTINGS.get(name))
    studio.settle()
    studio.window.frame.show_sidebar(False)
    studio.shoot(f"demo-{name}")


def talk(studio: Studio) -> None:
    """Two demos are stepped through, and some of their steps are kept."""
    for name, pictures in (
        ("coordinated-omission", {1: "question", 5: "lesson"}),
        ("caching", {5: "cache-question", 6: "cache-run"}),
    ):
        studio.window.run_demo(name, stepped=True)
        stage = cast(DemoPage, studio.window.views.page("demo")).stage
        assert stage
        for step in range(1, max(pictures) + 1):
            stage.turn(1)
            studio.settle()
            if step in pictures:
                studio.shoot(f"talk-{pictures[step]}")


SCENES: dict[str, Callable[[Studio], None]] = {
    "start": start,
    "stall": stall,
    "window": tuning,
    "scenario": scenario,
    "tuning": walk_through,
    "library": library,
    "experiment": experiment,
    "capacity": capacity,
    "talk": talk,
    **{f"demo-{name}": partial(demo, name) for name in DEMOS},
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    listed = f"{', '.join(SCENES)}; start also makes demos, tuning makes three, stall makes stall-light and stall-dark, and window makes window-light and compare"
    parser.add_argument("names", nargs="*", metavar="NAME", help=listed)
    parser.add_argument("--out", type=Path, default=IMAGES, help="the folder for the pictures")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SCENES]:
        parser.error(f"there is no picture {unknown[0]!r}; choose from {listed}")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    sys.path.append(str(IMAGES.parents[1] / "tests"))  # for its shop and made-up runs
    application = QApplication([])
    application.setQuitOnLastWindowClosed(False)
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.names or SCENES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["LOADLENS_HOME"] = folder
            with open_window() as window:
                window.resize(*((1440, 860) if name == "window" else (1280, 720)))
                SCENES[name](Studio(window, options.out, options.theme))
            window.hide()
            window.deleteLater()


if __name__ == "__main__":
    main()

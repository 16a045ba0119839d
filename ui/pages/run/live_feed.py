"""Keeps up with a live run: its timeline at each report, and its figures about once a second."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ....engine.analysis.findings.failing import alarm_of
from ....engine.analysis.plots.run_view import Question, RunView, read_run, timeline_for
from ....engine.analysis.run.timeline import Timeline
from ....engine.model.errors import LoadlensError
from ...runtime.background import Latest

_REST_S, _LOOK_S = 0.08, 0.02  # after a report, and then until the next; they come every 100 ms
_FIGURES_S = 1.0
_MOST_FIGURES_SHARE = 0.1  # of a core: the figures of a run of many hours come less often


class LiveFeed(QObject):
    """Unless it is `watched`, it waits only for the run's end. The last `summed` is of the whole run."""

    grew = Signal(object)  # a RunView of which only the timeline is new
    summed = Signal(object)  # a RunView with new figures
    failed = Signal(str)
    _arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.watched = False
        self._view: RunView | None = None
        self._follower: _Follower | None = None
        self._figures = Latest(self)
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._read_figures)
        self._arrived.connect(self._take_news, Qt.ConnectionType.QueuedConnection)

    def follow(self, view: RunView | None) -> None:
        """From this view on, if it is of a live run."""
        self._figures.cancel()
        self._timer.stop()
        if self._follower:
            self._follower.stopped.set()
        self._view = self._follower = None
        if view and view.live:
            self._view = view
            self._follower = _Follower(view.question, lambda: self.watched, lambda: self._arrived.emit())
            self._follower.start()
            self._timer.start(round(500 * _FIGURES_S))  # a run's first figures are soon stale

    def _take_news(self) -> None:
        """Reports that came while the window was busy make one frame."""
        view, follower = self._view, self._follower
        if not view or not follower:
            return
        if follower.ended:
            self._read_figures()
        elif (timeline := follower.timeline) and timeline is not view.timeline:
            self._view = replace(view, timeline=timeline)
            self.grew.emit(self._view)
            # While the timer is off, the figures are being read, and the alarm waits for the next report.
            if follower.alarmed and self._timer.isActive():
                follower.alarmed = False
                self._read_figures()

    def _read_figures(self) -> None:
        view = self._view
        assert view and self._follower
        if self.watched or self._follower.ended:
            self._timer.stop()
            self._figures.run(lambda: _timed_figures(view), self._sum, self._fail)
        else:
            self._timer.start(round(250 * _FIGURES_S))

    def _sum(self, result: tuple[RunView, float]) -> None:
        view, due_s = result
        assert self._view
        if view.live:
            view = self._view = replace(view, timeline=self._view.timeline)
            self._timer.start(max(round(1000 * (due_s - time.monotonic())), 0))
        else:
            self.follow(None)
        self.summed.emit(view)

    def _fail(self, why: str) -> None:
        self.follow(None)
        self.failed.emit(why)


class _Follower(threading.Thread):
    """Lasts as long as the run: a thread for each report would cost as much as reading the report does."""

    def __init__(self, question: Question, watched: Callable[[], bool], tell: Callable[[], None]) -> None:
        super().__init__(name="follower", daemon=True)
        self.timeline: Timeline | None = None
        self.ended = False
        self.alarmed = False  # the run has just begun to fail, which should not wait for the next figures
        self.stopped = threading.Event()
        self._question, self._watched, self._tell = question, watched, tell

    def run(self) -> None:
        run, growing = self._question.run, timeline_for(self._question)
        ticks, pause_s, alarm_s = 0, 0.0, -math.inf
        with contextlib.suppress(RuntimeError):  # the page was deleted meanwhile
            while not self.ended and not self.stopped.wait(pause_s):
                self.ended, pause_s = run.info.status != "running", _LOOK_S if self._watched() else _REST_S
                if self.ended:
                    self._tell()
                elif self._watched() and (count := len(run.data.series("ticks"))) != ticks:
                    ticks, pause_s = count, _REST_S
                    # If the file stays unreadable, the next reading of the figures says so.
                    with contextlib.suppress(LoadlensError, OSError):
                        self.timeline = growing.read()
                        if alarm_of(run):
                            self.alarmed |= time.monotonic() - alarm_s > _FIGURES_S
                            alarm_s = time.monotonic()
                        self._tell()


def _timed_figures(view: RunView) -> tuple[RunView, float]:
    """With the time at which to read them again."""
    began_s, cpu_s = time.monotonic(), time.thread_time()
    view = read_run(view.question, view)
    return view, began_s + max(_FIGURES_S, (time.thread_time() - cpu_s) / _MOST_FIGURES_SHARE)

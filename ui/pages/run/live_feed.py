"""Keeps up with a live run: its timeline at each report, and its figures about once a second."""

import time
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ....engine.analysis.plots.run_view import RunView, read_run, timeline_for
from ....engine.analysis.run.timeline import GrowingTimeline, Timeline
from ...runtime.background import Latest

_LOOK_MS = 40  # well under the 100 ms between reports, so that no two fall into one frame
_FIGURES_S = 1.0
_MOST_FIGURES_SHARE = 0.1  # of a core: the figures of a run of many hours come less often


class LiveFeed(QObject):
    """While its page is hidden it waits only for the run's end. The last `summed` is of the whole run."""

    grew = Signal(object)  # a RunView of which only the timeline is new
    summed = Signal(object)  # a RunView with new figures
    failed = Signal(str)

    def __init__(self, page: QWidget) -> None:
        super().__init__(page)
        self._page = page
        self._lines, self._figures = Latest(self), Latest(self)
        self._view: RunView | None = None
        self._growing: GrowingTimeline | None = None
        self._ticks, self._figures_due_s = 0, 0.0
        self._timer = QTimer(self, interval=_LOOK_MS)
        self._timer.timeout.connect(self._look)

    def follow(self, view: RunView | None) -> None:
        """From this view on, if it is of a live run."""
        self._lines.cancel()
        self._figures.cancel()
        self._timer.stop()
        self._view = self._growing = None
        if view and view.live:
            self._view, self._growing, self._ticks = view, timeline_for(view.question), 0
            self._figures_due_s = time.monotonic() + _FIGURES_S / 2  # a run's first figures are soon stale
            self._timer.start()

    def _look(self) -> None:
        view, growing = self._view, self._growing
        assert view and growing
        run, seen = view.question.run, self._page.isVisible()
        ended = run.info.status != "running"
        if seen and not self._lines.busy and (ticks := len(run.data.series("ticks"))) != self._ticks:
            self._ticks = ticks
            self._lines.run(growing.read, self._grow, self._fail)
        if (ended or (seen and time.monotonic() >= self._figures_due_s)) and not self._figures.busy:
            self._figures.run(lambda: _read_figures(view), self._sum, self._fail)

    def _grow(self, timeline: Timeline) -> None:
        assert self._view
        self._view = replace(self._view, timeline=timeline)
        self.grew.emit(self._view)

    def _sum(self, result: tuple[RunView, float]) -> None:
        view, self._figures_due_s = result
        assert self._view
        if view.live:
            view = self._view = replace(view, timeline=self._view.timeline)
        else:
            self.follow(None)
        self.summed.emit(view)

    def _fail(self, why: str) -> None:
        self.follow(None)
        self.failed.emit(why)


def _read_figures(view: RunView) -> tuple[RunView, float]:
    """With the time at which to read them again."""
    began_s, cpu_s = time.monotonic(), time.thread_time()
    view = read_run(view.question, view)
    return view, began_s + max(_FIGURES_S, (time.thread_time() - cpu_s) / _MOST_FIGURES_SHARE)

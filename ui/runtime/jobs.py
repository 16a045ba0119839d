"""Executes one job at a time on a thread, so that a busy window cannot disturb a measurement."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.model.run.run import Run

if TYPE_CHECKING:
    from ...engine.runner.batches.batch import BatchProgress
    from ...engine.runner.session.session import Session

_TICK_MS = 100


class Job(Protocol):
    """Work that sends load: a run, an experiment, a capacity search or a demo."""

    @property
    def session(self) -> "Session | None":
        """Of the run in progress."""
        ...

    @property
    def runs(self) -> Sequence[Run]:
        """Those that have ended."""
        ...

    @property
    def problems(self) -> Sequence[str]:
        """Why runs are in no file."""
        ...

    def progress(self) -> "BatchProgress": ...

    def execute(self) -> Any: ...

    def stop(self) -> None: ...


JobT = TypeVar("JobT", bound=Job)


class Jobs(QObject):
    """The thread never calls into Qt: the window looks at the job ten times a second."""

    busy_changed = Signal(bool)
    ticked = Signal()
    run_began = Signal(object)  # a live Run
    run_ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self.stopping = False
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._look)
        self._thread: threading.Thread | None = None
        self._outcome: tuple[Any, Exception | None] = (None, None)
        self._on_end: Callable[[Any, Exception | None], object] = lambda *_: None
        self._live: Run | None = None
        self._ended = 0

    @property
    def busy(self) -> bool:
        return self.job is not None

    @property
    def session(self) -> "Session | None":
        return self.job.session if self.job else None

    def start(self, job: Job, on_end: Callable[[Any, Exception | None], object]) -> None:
        """`on_end` gets the result and the error, one of which is None."""
        assert not self.busy
        self.job, self._on_end, self.stopping = job, on_end, False
        self._live, self._ended = None, 0
        self._thread = threading.Thread(target=self._execute, args=(job,), name="job")
        self._thread.start()
        self._timer.start()
        self.busy_changed.emit(True)

    def stop(self) -> None:
        if self.job:
            self.stopping = True
            self.job.stop()

    def finish(self) -> None:
        """Stops the job and waits until its run is saved and its processes are gone."""
        self.stop()
        if self._thread:
            self._thread.join()
            self._look()

    def _execute(self, job: Job) -> None:
        self._outcome = (None, None)
        try:
            self._outcome = (job.execute(), None)
        except Exception as error:
            self._outcome = (None, error)

    def _look(self) -> None:
        job, thread = self.job, self._thread
        if not job or not thread:
            return
        alive = thread.is_alive()  # asked first, so that no run can end unseen
        for run in job.runs[self._ended :]:
            self._ended += 1
            self._begin(run)
            self.run_ended.emit(run)
        if (session := job.session) and (run := session.run) and run.info.status == "running":
            self._begin(run)
        if alive:
            self.ticked.emit()
            return
        self._timer.stop()
        outcome, on_end = self._outcome, self._on_end
        self.job = self._thread = self._live = None
        self._outcome, self._on_end = (None, None), lambda *_: None
        self.busy_changed.emit(False)
        on_end(*outcome)

    def _begin(self, run: Run) -> None:
        if run is not self._live:
            self._live = run
            self.run_began.emit(run)

"""Keeps the URL bar up with the job that is running, and passes on what is typed there."""

import time

from ...engine.model.errors import InputError
from ...engine.model.run.run import Run
from ...engine.model.units import parse_quantity
from ..panels.notices import Notices
from ..panels.url_bar import UrlBar
from ..runtime.jobs import Jobs
from ..state.progress_text import describe_progress
from ..widgets.controls import restyle

_PROGRESS_S = 0.25  # moving the bar at each report would cost a fifth of what the plots do


class LiveControls:
    def __init__(self, bar: UrlBar, jobs: Jobs, notices: Notices) -> None:
        self._bar, self._jobs, self._notices = bar, jobs, notices
        self._warned = self._single = self._alarmed = False
        self._due_s = 0.0
        bar.stop_asked.connect(jobs.stop)
        bar.marked.connect(self._mark)
        bar.rate_asked.connect(self._set_rate)
        jobs.busy_changed.connect(self._show_busy)
        jobs.ticked.connect(self._show_progress)

    def follow_single_run(self, open_loop: bool) -> None:
        """Only then can the rate be changed by hand: the runs of an experiment would no longer be alike."""
        self._single = True
        self._bar.rate.setVisible(open_loop)

    def _show_busy(self, busy: bool) -> None:
        self._single = self._warned = self._alarmed = False
        if busy:
            self._notices.clear("failing")
        self._bar.set_busy(busy)

    def _show_progress(self) -> None:
        job, session = self._jobs.job, self._jobs.session
        assert job
        if time.monotonic() < self._due_s and not self._jobs.stopping:
            return
        self._due_s = time.monotonic() + _PROGRESS_S
        overall, run = job.progress(), session and session.run
        self._bar.mark.setEnabled(bool(run))
        if not self._single:
            draining = bool(session and session.progress().phase == "draining")
            self._bar.show_progress(overall.text + " · draining" * draining, overall.fraction)
        elif session and run:
            self._bar.show_progress(
                describe_progress(session.progress(), run.info.warmup_s), overall.fraction
            )
        if run and not (self._single or self._alarmed):
            self._tell_failing(run)
        if self._jobs.stopping:
            self._bar.status.setText("Stopping…")
        if session and session.problem and not self._warned:
            self._warned = True
            text = f"{session.problem}. The run goes on, and can be saved elsewhere when it ends."
            self._notices.post(text, error=True, topic="unsaved")

    def _tell_failing(self, run: Run) -> None:
        """The Experiment page shows no findings. Demos, and the later probes of a search, are meant to fail."""
        from ...engine.analysis.findings.failing import alarm_of

        batch = run.info.batch
        counts = batch and (batch.kind == "experiment" or (batch.kind == "capacity" and not batch.position))
        if counts and (alarm := alarm_of(run)):
            self._alarmed = True
            self._notices.post(f"{run.info.title}: {alarm.message}", error=True, topic="failing")

    def _mark(self, text: str) -> None:
        if session := self._jobs.session:
            session.mark(text)

    def _set_rate(self, text: str) -> None:
        reason = ""
        try:
            if session := self._jobs.session:
                session.set_rate(parse_quantity(text))
            self._bar.rate.selectAll()
        except InputError as error:
            reason = error.reason
        self._bar.reason.say(reason)
        restyle(self._bar.rate, "invalid", bool(reason))

"""Starts jobs, keeps the URL bar and the pages up with them, and says how they ended."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...engine.model.errors import InputError, LoadlensError
from ...engine.model.run.follow_ups import again, open_loop_of
from ...engine.model.run.run import Run, RunInfo
from ...engine.model.scenario.scenario import Scenario
from ...engine.model.units import format_rate, parse_quantity
from ...engine.store.library import Library
from ..runtime.jobs import Job, JobT
from ..state.progress_text import describe_progress
from ..widgets.controls import restyle

if TYPE_CHECKING:
    from ..dialogs.send_once import SendOnce
    from ..window.main_window import MainWindow

_TOPIC = "job"  # each job clears what the last one said


class Launcher:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._jobs, self._bar = window, window.jobs, window.url_bar
        self._warned = False
        self._single = False  # the job is one plain run
        self.exchange: SendOnce | None = None
        self._bar.run_asked.connect(self.run)
        self._bar.stop_asked.connect(self._jobs.stop)
        self._bar.send_asked.connect(self.send_once)
        self._bar.marked.connect(self._mark)
        self._bar.rate_asked.connect(self._set_rate)
        self._jobs.busy_changed.connect(self._show_busy)
        self._jobs.ticked.connect(self._show_progress)
        self._jobs.run_began.connect(self._show_live)
        self._jobs.run_ended.connect(window.runs.swap_in)
        window.views.more_trials_asked.connect(self.more_trials)

    def run(self) -> None:
        if not self._jobs.busy and (scenario := self._window.editor.scenario()):
            self._run(scenario, partial(self._conclude, scenario))

    def edit(self, info: RunInfo) -> None:
        self._window.editor.replace(_for_form(info))
        self._window.show_setup()

    def run_again(self, info: RunInfo) -> None:
        if info.id in self._window.runs.visitor_ids:
            # Someone else's scenario may name files and variables of this machine.
            self.edit(info)
            text = "This scenario came from elsewhere. Check what it sends, and where, before you run it."
            self._window.notices.post(text, ("Run", self.run), topic="scenario")
        else:
            self._window.editor.replace(_for_form(info))
            self.run()

    def more_trials(self, sets: Sequence[Sequence[Run]], trials: int) -> None:
        from ..dialogs.more_trials import MoreTrials

        if any(runs[0].info.id in self._window.runs.visitor_ids for runs in sets):
            self._window.notices.post(
                "Runs from elsewhere get no more trials here. Library > Edit its scenario shows what one sends.",
                topic="scenario",
            )
            return
        dialog = MoreTrials(self._window, [runs[0].info for runs in sets], trials)
        if dialog.ask():
            self._add_trials(
                [runs for runs, on in zip(sets, dialog.ticked(), strict=True) if on], dialog.trials.value()
            )

    def send_once(self) -> None:
        from ..dialogs.send_once import SendOnce

        window = self._window
        if (scenario := window.editor.scenario()) and (
            secrets := window.permits.secrets(scenario)
        ) is not None:
            self.exchange = dialog = SendOnce(window, scenario, window.draft.selected, secrets)
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()

    def start(
        self,
        scenario: Scenario,
        make_job: Callable[[Mapping[str, str], Library], JobT],
        on_done: Callable[[JobT, Any], object] | None,
        again: Callable[[], object] | None,
    ) -> JobT | None:
        window = self._window
        if self._jobs.busy:
            window.notices.post("A run is going on. Wait for it, or press Stop.")
            return None
        try:
            if (secrets := window.permits.for_load(scenario)) is None:
                return None
            job = make_job(secrets, window.runs.library)
        except LoadlensError as error:
            self._report(error, scenario)
            return None
        window.notices.clear(_TOPIC)
        window.notices.clear("scenario")
        window.remember()
        window.views.page("run")  # building it would compete with the run's first requests
        window.views.follows_live = True
        self._jobs.start(
            job,
            lambda result, error: self._end(
                job, scenario, error, on_done and partial(on_done, job, result), again
            ),
        )
        demo = bool(scenario.server and scenario.server.demo)
        self._bar.show_address(not demo or window.editor.holds(scenario))
        window.show_page(window.page if window.page in ("experiment", "doctor") else "run")
        return job

    def _run(
        self, scenario: Scenario, then: Callable[[Sequence[Run]], object], after: Sequence[Run] = ()
    ) -> bool:
        from ...engine.runner.batches.experiment import ExperimentRunner

        job = self.start(
            scenario,
            lambda secrets, library: ExperimentRunner(
                scenario, library=library, secrets=secrets, allow_commands=True, after=after
            ),
            lambda job, _: then(job.runs),
            partial(self._run, scenario, then, after),
        )
        if job:
            self._single = len(job.planned) == 1
            # Only here: with a rate changed by hand, the runs of an experiment would not be alike.
            self._bar.rate.setVisible(self._single and scenario.load.loop == "open")
            self._window.show_page("run")
        return bool(job)

    def _conclude(self, typed: Scenario, runs: Sequence[Run]) -> None:
        if len(runs) > 1:
            self._window.compare(
                sorted(runs, key=lambda run: run.info.batch.position if run.info.batch else 0)
            )
        elif runs and runs[0].info.status != "failed" and (scenario := open_loop_of(runs[0].info)):
            # The saved run lacks the secrets that were just typed.
            with_secrets = replace(
                scenario, requests=typed.requests, connection=typed.connection, vars=typed.vars
            )
            self._offer_open_loop(runs[0], scenario if runs[0].info.variant else with_secrets)

    def _offer_open_loop(self, closed: Run, scenario: Scenario) -> None:
        def accept() -> bool:
            return self._run(scenario, lambda runs: runs and self._window.compare([closed, *runs]))

        self._window.notices.post(
            "That was a closed loop: it waited for the server, so it sent least when the server was slowest.",
            (f"Compare with an open loop at {format_rate(scenario.load.rate_per_s)}", accept),
            topic=_TOPIC,
        )

    def _add_trials(self, waiting: list[Sequence[Run]], trials: int) -> None:
        if not waiting:
            return
        earlier, info = waiting[0], waiting[0][0].info

        def join(runs: Sequence[Run]) -> None:
            complete = [run for run in runs if run.info.status == "complete"]
            self._window.views.add_trials(complete, info.id)
            self._window.show_page("compare")
            if len(complete) == trials and not self._jobs.stopping:
                self._add_trials(waiting[1:], trials)

        scenario = again(info, trials)
        self._run(replace(scenario, name=info.name) if info.batch else scenario, join, earlier)

    def _end(
        self,
        job: Job,
        scenario: Scenario,
        error: Exception | None,
        then: Callable[[], object] | None,
        again: Callable[[], object] | None,
    ) -> None:
        from ...engine.runner.session.session import StoppedEarly

        window = self._window
        if isinstance(error, LoadlensError) and not isinstance(error, StoppedEarly):
            self._report(error, scenario)
        elif failure := next((run.info.failure for run in job.runs if run.info.failure), ""):
            retry = [("Run again", again)] if again else []
            text = f"The run failed, and what it had measured was kept. {failure}"
            window.notices.post(text, *retry, error=True, topic=_TOPIC)
        if unsaved := window.runs.unsaved():
            why = next(iter(job.problems), "The library could not be written")
            what = f"{len(unsaved)} runs are" if len(unsaved) > 1 else "The run is"
            rescue = ("Save elsewhere…", lambda: window.exporter.rescue(window.runs.unsaved()))
            text = f"{what} only in this window. {why}."
            window.notices.post(text, rescue, error=True, topic="unsaved")
        if then:
            then()
        if error and not isinstance(error, LoadlensError):
            raise error

    def _report(self, error: LoadlensError, scenario: Scenario) -> None:
        window = self._window
        if isinstance(error, InputError) and error.field and window.editor.holds(scenario):
            window.editor.point_at(error)
        else:
            window.notices.post(str(error), error=True, topic=_TOPIC)

    def _show_busy(self, busy: bool) -> None:
        self._single = self._warned = False
        self._bar.set_busy(busy)
        self._window.runs.paused = busy
        self._window.form.mark_problems()

    def _show_live(self, run: Run) -> None:
        self._window.runs.swap_in(run)
        if self._window.views.follows_live:
            self._window.views.show_run(run)

    def _show_progress(self) -> None:
        job, session = self._jobs.job, self._jobs.session
        assert job
        overall, run = job.progress(), session and session.run
        self._bar.mark.setEnabled(bool(run))
        if not self._single:
            draining = bool(session and session.progress().phase == "draining")
            self._bar.show_progress(overall.text + " · draining" * draining, overall.fraction)
        elif session and run:
            self._bar.show_progress(
                describe_progress(session.progress(), run.info.warmup_s), overall.fraction
            )
        if self._jobs.stopping:
            self._bar.status.setText("Stopping…")
        if session and session.problem and not self._warned:
            self._warned = True
            text = f"{session.problem}. The run goes on, and can be saved elsewhere when it ends."
            self._window.notices.post(text, error=True, topic="unsaved")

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


def _for_form(info: RunInfo) -> Scenario:
    """A name that only came from the URL is left out, so that it follows the URL again."""
    from ...engine.runner.session.session import default_name

    scenario = again(info)
    nameless = replace(scenario, name="")
    return nameless if default_name(nameless) == scenario.name else scenario

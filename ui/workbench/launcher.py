"""Starts jobs, and says how they ended."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...engine.model.errors import InputError, LoadlensError
from ...engine.model.run.follow_ups import open_loop_of, with_more_workers, with_profile, with_unused_name
from ...engine.model.run.run import Run
from ...engine.model.scenario.scenario import Scenario
from ...engine.model.units import format_rate
from ...engine.store.library import Library
from ..panels.notices import Notices
from ..runtime.background import Latest
from ..runtime.jobs import Job, Jobs, JobT
from ..runtime.run_shelf import RunShelf
from .editor import Editor
from .permits import Permits

_TOPIC = "job"  # each job clears what the last one said
_WORKERS_TOPIC, _PROFILE_TOPIC = "workers", "profile"


class Launcher(QObject):
    starting = Signal()
    started = Signal(bool)  # whether the load goes to the address in the URL bar
    single_run_started = Signal(bool)  # whether it is an open loop
    page_asked = Signal(str)
    walk_asked = Signal(object, object)  # a scenario, and its secrets
    comparison_asked = Signal(object)  # runs
    unsaved = Signal(str)  # a job has ended, and some runs are in no file: why

    def __init__(
        self, parent: QWidget, jobs: Jobs, shelf: RunShelf, editor: Editor, permits: Permits, notices: Notices
    ) -> None:
        super().__init__(parent)
        self._jobs, self._shelf = jobs, shelf
        self._editor, self._permits, self._notices = editor, permits, notices
        self._examining = Latest(self)
        self._told_forwarder = ""

    @property
    def was_stopped(self) -> bool:
        """Whether the user ended the last job."""
        return self._jobs.stopping

    def run(self) -> None:
        if not self._jobs.busy and (scenario := self._editor.scenario()):
            self.run_scenario(scenario, partial(self._conclude, scenario))

    def send_once(self) -> None:
        if not (scenario := self._editor.to_send_once()):
            return
        place = self._editor.shared.draft.items.place_to_send()
        if (secrets := self._permits.secrets(scenario, place)) is not None:
            self.page_asked.emit("scenario")
            self.walk_asked.emit(scenario, secrets)

    def start(
        self,
        scenario: Scenario,
        make_job: Callable[[Mapping[str, str], Library], JobT],
        on_done: Callable[[JobT, Any], object] | None,
        again: Callable[[], object] | None,
    ) -> JobT | None:
        if self._jobs.busy:
            self._notices.post("A run is going on. Wait for it, or press Stop.")
            return None
        try:
            if (secrets := self._permits.for_load(scenario)) is None:
                return None
            job = make_job(secrets, self._shelf.library)
        except LoadlensError as error:
            self._report(error, scenario)
            return None
        self._examining.cancel()
        for topic in (_TOPIC, _WORKERS_TOPIC, _PROFILE_TOPIC, "scenario"):
            self._notices.clear(topic)
        self.starting.emit()
        self._jobs.start(
            job,
            lambda result, error: self._end(
                job, scenario, error, on_done and partial(on_done, job, result), again
            ),
        )
        demo = bool(scenario.server and scenario.server.demo)
        self.started.emit(not demo or self._editor.holds(scenario))
        return job

    def run_scenario(
        self, scenario: Scenario, then: Callable[[Sequence[Run]], object], after: Sequence[Run] = ()
    ) -> bool:
        """`then` gets the runs that were made. They are further trials of those in `after`."""
        from ...engine.runner.batches.experiment import ExperimentRunner

        named = scenario if after else with_unused_name(scenario, (each.info for each in self._shelf.entries))
        job = self.start(
            scenario,
            lambda secrets, library: ExperimentRunner(
                named, library=library, secrets=secrets, allow_commands=True, after=after
            ),
            lambda job, _: then(job.runs),
            partial(self.run_scenario, scenario, then, after),
        )
        if job:
            if len(job.planned) == 1:
                self.single_run_started.emit(scenario.load.loop == "open")
            self.page_asked.emit("run")
        return bool(job)

    def _conclude(self, typed: Scenario, runs: Sequence[Run]) -> None:
        if len(runs) > 1:
            self.comparison_asked.emit(
                sorted(runs, key=lambda run: run.info.batch.position if run.info.batch else 0)
            )
        elif runs and runs[0].info.status != "failed":
            [run] = runs
            if paced := open_loop_of(run.info):
                self._notices.post(
                    "That was a closed loop: it waited for the server, so it sent least when the server was slowest.",
                    (
                        f"Compare with an open loop at {format_rate(paced.load.rate_per_s)}",
                        partial(self._follow_up, run, typed, paced),
                    ),
                    topic=_TOPIC,
                )
            # If the run cannot be read, its page says so.
            self._examining.run(
                partial(_reruns_for, run), partial(self._offer_reruns, run, typed), lambda _: None
            )

    def _offer_reruns(self, run: Run, typed: Scenario, reruns: tuple[Scenario | None, ...]) -> None:
        more, profiled = reruns
        if more:
            self._notices.post(
                "Loadlens was fully busy, so the server may be faster than these figures say.",
                (f"Run again with {more.engine.workers} workers", partial(self._follow_up, run, typed, more)),
                topic=_WORKERS_TOPIC,
            )
        if profiled:
            start = partial(self._run_profiled, typed, _as_typed(run, typed, profiled))
            text = "The server stalled. A profile shows which function it was in, and stays on for the next runs."
            self._notices.post(text, ("Run again with a profile", start), topic=_PROFILE_TOPIC)

    def _run_profiled(self, typed: Scenario, profiled: Scenario) -> bool:
        """The run after the fix needs a profile too, or the two are not alike."""
        started = self.run_scenario(profiled, lambda _: None)
        if started and self._editor.holds(typed):
            self._editor.shared.set("engine.profile", True)
        return started

    def _follow_up(self, run: Run, typed: Scenario, scenario: Scenario) -> bool:
        scenario = _as_typed(run, typed, scenario)
        return self.run_scenario(scenario, lambda runs: runs and self.comparison_asked.emit([run, *runs]))

    def _end(
        self,
        job: Job,
        scenario: Scenario,
        error: Exception | None,
        then: Callable[[], object] | None,
        again: Callable[[], object] | None,
    ) -> None:
        from ...engine.runner.session.session import StoppedEarly

        if isinstance(error, LoadlensError) and not isinstance(error, StoppedEarly):
            self._report(error, scenario)
        elif failure := next((run.info.failure for run in job.runs if run.info.failure), ""):
            retry = [("Run again", again)] if again else []
            text = f"The run failed, and what it had measured was kept. {failure}"
            self._notices.post(text, *retry, error=True, topic=_TOPIC)
        self._offer_picker(next((run.info.forwarder for run in job.runs), ""))
        if self._shelf.unsaved():
            self.unsaved.emit(next(iter(job.problems), "The library could not be written"))
        if then:
            then()
        if error and not isinstance(error, LoadlensError):
            raise error

    def _offer_picker(self, forwarder: str) -> None:
        """Once: behind a tunnel there may be nothing to pick."""
        if forwarder and forwarder != self._told_forwarder:
            self._told_forwarder = forwarder
            text = f"{forwarder} only passes the requests on, so the server's CPU was not recorded."
            self._notices.post(text, ("Pick the server…", self._editor.pick_processes), topic="scenario")

    def _report(self, error: LoadlensError, scenario: Scenario) -> None:
        if isinstance(error, InputError) and error.field and self._editor.holds(scenario):
            self._editor.point_at(error)
        else:
            self._notices.post(str(error), error=True, topic=_TOPIC)


def _as_typed(run: Run, typed: Scenario, scenario: Scenario) -> Scenario:
    """The saved run lacks the secrets that were just typed."""
    if run.info.variant:
        return scenario
    return replace(
        scenario,
        defaults=typed.defaults,
        setup=typed.setup,
        requests=typed.requests,
        journeys=typed.journeys,
        connection=typed.connection,
        vars=typed.vars,
    )


def _reruns_for(run: Run) -> tuple[Scenario | None, Scenario | None]:
    """With more workers, and with a profile, where a finding advises it."""
    from ...engine.analysis.findings.engine import needs_more_workers
    from ...engine.analysis.findings.examination import Examination
    from ...engine.analysis.findings.stalls import needs_profile
    from ...engine.analysis.run.selection import select

    examined = Examination(select(run))
    return (
        with_more_workers(run.info) if needs_more_workers(examined) else None,
        with_profile(run.info) if needs_profile(examined) else None,
    )

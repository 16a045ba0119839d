"""One run, from a scenario to a saved file."""

import queue
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec.structs import replace

from ...analysis.summary import headline_of
from ...host.environment import describe_machine
from ...load.protocol import Failed, Plan, Reached, Ready, Report, SetRate, SetupSent, Stop
from ...model import limits
from ...model.errors import InputError, RunError
from ...model.run.hosts import HostRecord
from ...model.run.run import Batch, ClockAnchor, Marker, Run, Status
from ...model.scenario.effective import all_requests
from ...model.scenario.scenario import Scenario, Value
from ...model.secrecy.scrubber import Scrubber
from ...model.units import format_rate
from ...store.library import Library
from ...store.run.recorder import Recorder
from ...store.run.run_writer import RunWriter
from ..collecting.collector import Collector
from ..collecting.giving_way import giving_way
from ..collecting.host_reader import HostReport
from ..collecting.journey_secrets import JourneySecrets
from ..hosts.link import HostLauncher
from ..planning.run_plan import make_plan, with_local_addresses
from ..planning.run_secrets import scrubber_for
from ..probes.checkout import ServerCheckout
from ..probes.probe import ServerProbe
from ..probes.profiler import ServerProfiler
from ..probes.remote_watch import RemoteWatch
from ..probes.server_watch import ServerWatch
from .description import describe_run
from .destination import Destination
from .host_senders import HostSenders
from .launchers import launcher_for
from .progress import RunProgress, progress_of
from .senders import LocalSenders, Senders
from .setup_keeper import SetupKeeper

T = TypeVar("T")

_START_S = 60.0
_STOP_S = 3.0  # then a worker that does not answer is killed
_MOST_MARKERS = 1000
_DESCRIBE_HOSTS_S = 2.0


class RunningServer(Protocol):
    """A server that the caller started. If it also has `output()`, that text is saved with the run.

    If it has `hide(secrets)`, it is told what set-up captures, which it may print after the run too.
    """

    @property
    def pid(self) -> int | None: ...

    def death(self) -> str | None: ...


class StoppedEarly(RunError):
    """Stop came before the first request, so there is no run."""

    def __init__(self) -> None:
        super().__init__("The run was stopped before it began")


class Session:
    """`execute` blocks; all else may be called from any thread meanwhile.

    `values` are variables that are not stored, such as a port. A `launcher` takes the place of the
    machines that the scenario names. Afterwards, `problem` says why the run is in no file, and
    `note` tells anything else about where it went.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        out: Path | None = None,
        library: Library | None = None,
        secrets: Mapping[str, str] | None = None,
        values: Mapping[str, Value] | None = None,
        variant: str | None = None,
        batch: Batch | None = None,
        server: RunningServer | None = None,
        launcher: HostLauncher | None = None,
    ) -> None:
        self.scenario = scenario
        self.run: Run | None = None
        self.problem = self.note = ""
        self._out, self._library = out and out.absolute(), library or Library()
        self._secrets, self._values = secrets or {}, values or {}
        self._variant, self._batch, self._server = variant, batch, server
        self._launcher = launcher
        self._scrub = Scrubber(())  # until the files that may hold secrets have been read
        self._orders: queue.SimpleQueue[float | Marker] = queue.SimpleQueue()
        self._collector: Collector | None = None
        self._start_ns = 0
        self._stopping = self._done = self._reading = False
        self._failure = ""
        self._data_notes: list[str] = []

    def stop(self) -> None:
        self._stopping = True

    def set_rate(self, rate_per_s: float) -> None:
        """Holds from now to the run's end, and leaves a marker."""
        if self.scenario.load.loop == "closed":
            raise InputError("a closed loop has no rate to change", "load.rate")
        if not 0 <= rate_per_s <= limits.RATE_PER_S:
            raise InputError(f"use a rate from 0 to {limits.RATE_PER_S:,}/s", "load.rate")
        self._orders.put(float(rate_per_s))

    def mark(self, text: str) -> None:
        self._orders.put(Marker(round(self._elapsed_s(), 3), " ".join(text.split())[: limits.NAME_CHARS]))

    def progress(self) -> RunProgress:
        run, collector = self.run, self._collector
        if not run or not collector:
            return RunProgress("done" if self._done else "reading" if self._reading else "starting")
        if self._done:
            return RunProgress("done", run.info.end_s or 0.0, run.info.end_s, 1.0)
        return progress_of(run, collector, self._elapsed_s(), self.scenario.load.requests)

    def execute(self) -> Run:
        """Raises InputError or RunError if no load could be sent. After that it always returns the run."""
        try:
            destination = Destination(self._out) if self._out else None
            launcher = self._launcher or launcher_for(self.scenario.engine, lambda: self._stopping)
            self._reading = any(each.request.data_file for each in all_requests(self.scenario))
            plan = make_plan(
                self.scenario, self._values, self._secrets, self._data_notes.append, for_hosts=bool(launcher)
            )
            self._scrub = scrubber_for(self.scenario, self._secrets)
            self._reading = False
            environment = describe_machine()  # before the workers, whose start would disturb its canaries
            with ExitStack() as stack:
                senders = self._enter(stack, plan, launcher)
                plan = senders.plan
                probes = self._probes(with_local_addresses(plan) if launcher else plan)
                setup = SetupKeeper(plan, senders.send, self._scrub, getattr(self._server, "hide", None))
                setup.prepare(lambda: self._await(senders, SetupSent, plan.connection.timeout_s)[1])
                for _ in range(senders.sources):
                    self._await(senders, Ready)
                reached = senders.reach(lambda: self._await(senders, Reached))
                for probe in probes:
                    stack.callback(probe.close)
                    probe.prepare(reached[0])
                if self._stopping:
                    raise StoppedEarly
                info = describe_run(
                    self.scenario, plan, list(chain(*reached)), environment, senders.hosts(), self._data_notes
                )
                info = replace(info, variant=self._variant, batch=self._batch)
                file = RunWriter(self._out or self._library.path_for(info), info)
                recorder = Recorder(file, raw=self.scenario.engine.raw)
                self._start_ns = time.perf_counter_ns() + senders.lead_ns
                reader = senders.start(self._start_ns, recorder, self._scrub)
                clock = ClockAnchor.at(self._start_ns)
                file.update(clock=clock, started=clock.moment, setup=setup.records)
                for probe in probes:
                    probe.begin(recorder, clock)
                self._collector = collector = Collector(plan, recorder, reader, self._scrub)
                self.run = run = Run(file)
                stopped = self._record(senders, collector, file, probes, setup)
            collector.close()
            self._finish(
                run, file, collector, "failed" if self._failure else "stopped" if stopped else "complete"
            )
            try:
                self.note = destination.settle(file) if destination else ""
            except RunError as error:
                self.problem = str(error)
            return run
        except OSError as error:
            raise RunError(f"The engine could not run: {error.strerror or error}") from error
        finally:
            self._done = True

    def _enter(self, stack: ExitStack, plan: Plan, launcher: HostLauncher | None) -> Senders:
        if not launcher:
            return stack.enter_context(LocalSenders(plan))
        try:
            hosts = HostSenders(launcher, plan, self.scenario.engine, self._scrub, lambda: self._stopping)
            return stack.enter_context(hosts)
        except RunError:
            if self._stopping:
                raise StoppedEarly from None
            raise

    def _probes(self, plan: Plan) -> list[ServerProbe]:
        if self.scenario.engine.watch_on:
            return [RemoteWatch(self.scenario.engine, plan, lambda: self._stopping)]
        started_pid = self._server.pid if self._server else None
        watch = ServerWatch(self.scenario.engine.watch_pids, started_pid, plan)
        checkout = ServerCheckout(self.scenario.server, lambda: watch.pids)
        if not self.scenario.engine.profile:
            return [watch, checkout]
        return [
            watch,
            checkout,
            ServerProfiler(lambda: watch.pids, lambda text: self._scrub(text), lambda: self._stopping),
        ]

    def _elapsed_s(self) -> float:
        return max(time.perf_counter_ns() - self._start_ns, 0) / 1e9 if self._start_ns else 0.0

    def _await(self, senders: Senders, kind: type[T], more_s: float = 0.0) -> tuple[int, T]:
        deadline = time.monotonic() + _START_S + more_s
        while not self._stopping and time.monotonic() < deadline:
            source, answer = senders.receive(0.05) or (0, None)
            if isinstance(answer, kind):
                return source, answer
            if isinstance(answer, Failed) and not self._stopping:
                raise RunError(self._scrub(answer.reason))
        if self._stopping:
            raise StoppedEarly
        raise RunError(f"A worker process did not start in {_START_S:g} s")

    def _record(
        self,
        senders: Senders,
        collector: Collector,
        file: RunWriter,
        probes: Sequence[ServerProbe],
        setup: SetupKeeper,
    ) -> bool:
        """Until every worker has ended. Returns whether it was cut short."""
        stop_by, secrets, described_s = None, JourneySecrets(self._scrub), 0.0
        crowded = collector.schedule and senders.take_every_core  # a closed loop has no due times to keep
        while not collector.done or setup.is_awaited():
            source, answer = senders.receive(0.05) or (None, None)
            if isinstance(answer, Report | HostReport):
                with giving_way(answer.at_ns) if crowded and isinstance(answer, Report) else nullcontext():
                    secrets.take(answer.secrets)
                    collector.take(source or 0, answer)
                    for probe in probes:
                        probe.sample(self._elapsed_s())
            elif isinstance(answer, SetupSent):
                if news := setup.take(answer):
                    self.mark(news)
            elif isinstance(answer, Failed):
                self._failure = self._failure or self._scrub(answer.reason)
            elif source is not None and not answer:
                collector.standings.lose(senders.workers_of(source))
            elif stop_by and time.monotonic() > stop_by and not collector.done:
                self._failure = self._failure or _unanswered(file.info.hosts, collector.standings.running)
                break
            self.problem = file.problem
            if self._server and not self._failure:
                self._failure = self._scrub(self._server.death() or "")
            if (self._stopping or self._failure) and not stop_by and not collector.done:
                senders.send(Stop())
                stop_by = time.monotonic() + _STOP_S
            if not (stop_by or collector.done):
                setup.tend()
            if setup.records is not file.info.setup:
                file.update(setup=setup.records)
            if file.info.hosts and time.monotonic() > described_s + _DESCRIBE_HOSTS_S:
                file.update(hosts=senders.hosts())
                described_s = time.monotonic()
            while not self._orders.empty():
                self._carry_out(self._orders.get(), senders, collector, file)
        secrets.settle()
        file.update(hosts=tuple(replace(each, failure=self._scrub(each.failure)) for each in senders.hosts()))
        self._failure = self._scrub(self._failure)  # a server's last words may be ahead of the reports
        return stop_by is not None

    def _carry_out(
        self, order: float | Marker, senders: Senders, collector: Collector, file: RunWriter
    ) -> None:
        if not isinstance(order, Marker):
            at_s = round(self._elapsed_s() + 2 * senders.lead_ns / 1e9, 3)
            if not collector.schedule or at_s * 1e9 >= collector.schedule.end_ns:
                return
            senders.send(SetRate(at_s, order))
            collector.schedule = collector.schedule.with_rate(at_s, order)
            order = Marker(at_s, f"rate {format_rate(order)}")
        file.update(markers=(*file.info.markers, order)[-_MOST_MARKERS:])

    def _finish(self, run: Run, file: RunWriter, collector: Collector, status: Status) -> None:
        output = getattr(self._server, "output", str)()
        file.update(end_s=collector.end_s, failure=self._failure, server_output=self._scrub(output))
        file.finish(status=status, headline=headline_of(run))
        self.problem = file.problem


def _unanswered(hosts: Sequence[HostRecord], workers: Collection[int]) -> str:
    for host in hosts:
        if host.first_worker <= min(workers) < host.first_worker + host.workers:
            return f"Host {host.name}: its workers did not answer Stop"
    return "A worker process did not answer Stop and was killed"

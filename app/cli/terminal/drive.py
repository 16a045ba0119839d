"""Runs long work under a progress line, with Ctrl+C as Stop."""

import getpass
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

import typer
from rich.live import Live
from rich.text import Text

from ....engine.analysis.findings.failing import alarm_of
from ....engine.model.plain_text import plain
from ....engine.model.run.records import TICK_S
from ....engine.model.scenario.scenario import Scenario
from ....engine.model.scenario.secrets import missing_secrets
from ....engine.model.units import format_ms, format_rate, format_seconds
from ....engine.runner.batches.batch import BatchProgress
from ....engine.runner.session.session import Session, StoppedEarly
from ..exit_codes import INTERRUPTED
from .output import messages

T = TypeVar("T")

_BAR_WIDTH = 20
_LOOK_S = 0.2


class _Alarm:
    """Says once for each run that it is failing, and not again for a trial that fails like the last."""

    def __init__(self) -> None:
        self._told: set[tuple[str, str]] = set()
        self._last = ""

    def check(self, session: Session | None) -> None:
        run = session and session.run
        if not run or (run.info.id, "errors") in self._told:
            return
        finding = alarm_of(run)
        if not finding or (run.info.id, finding.code) in self._told:
            return
        self._told.add((run.info.id, finding.code))
        if finding.message != self._last:
            self._last = finding.message
            style = "bold red" if finding.severity == "error" else "yellow"
            messages.print(
                Text.assemble((finding.severity, style), "  ", plain(finding.message)), soft_wrap=True
            )


def drive(
    work: Callable[[], T],
    stop: Callable[[], None],
    describe: Callable[[], str],
    session: Callable[[], Session | None] = lambda: None,
) -> tuple[T, bool]:
    """Returns the result, and whether Ctrl+C or SIGTERM cut the work short. A failing `session` is told at once."""
    alarm = _Alarm()
    result: Future[T] = Future()
    interrupted = threading.Event()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    def interrupt(*_: object) -> None:
        interrupted.set()
        stop()

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    threading.Thread(target=run, daemon=True).start()
    try:
        with Live(console=messages, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            while not wait([result], _LOOK_S).done:
                alarm.check(session())
                if messages.is_terminal:
                    text = "Stopping…" if interrupted.is_set() else describe()
                    live.update(Text(plain(text), no_wrap=True, overflow="ellipsis"), refresh=True)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupted.is_set() and isinstance(result.exception(), StoppedEarly):
        raise typer.Exit(INTERRUPTED)
    return result.result(), interrupted.is_set()


def describe_session(session: Session | None) -> str:
    """A progress line: the bar, and the figures of the last second."""
    if not session or not session.run:
        return "Reading the data file…" if session and session.progress().phase == "reading" else "Starting…"
    progress, ticks = session.progress(), session.run.data.series("ticks")
    time = f"{progress.elapsed_s:.0f} s" + (
        f" of {format_seconds(progress.total_s)}" if progress.total_s else ""
    )
    filled = round((progress.fraction or 0) * _BAR_WIDTH)
    parts = ["█" * filled + "░" * (_BAR_WIDTH - filled)] if progress.fraction is not None else []
    parts.append(time if progress.phase == "running" else f"{progress.phase}, {time}")
    if len(last := ticks[-10:]):
        parts.append(f"{format_rate(float(last['ok'].mean()) / TICK_S)} ok")
        if len(slowest := last["max_ms"][last["count"] > 0]):
            parts.append(f"max {format_ms(float(slowest.max()))}")
        if failed := int(ticks["failed"].sum()) + int(ticks["unsent"].sum()):
            parts.append(f"{failed:,} failed")
    return "  ".join([*parts, f"{progress.pending:,} pending"])


def describe_batch(progress: BatchProgress, session: Session | None) -> str:
    return f"{progress.text}  {describe_session(session)}"


def ask_secrets(scenario: Scenario) -> dict[str, str]:
    """Asks at the terminal for secrets that are missing. Without one, the run fails and names them."""
    if not (sys.stdin and sys.stdin.isatty()):
        return {}
    try:
        return {
            name: getpass.getpass(f"Value of {plain(name)} (not saved): ")
            for name in missing_secrets(scenario)
        }
    except EOFError:
        return {}

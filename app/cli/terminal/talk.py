"""`loadlens demo NAME --step`: a talk in the terminal, which Enter moves on."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor

from rich.columns import Columns
from rich.console import Console
from rich.panel import Panel

from ....engine.analysis.demo_measures import MEASURES
from ....engine.analysis.summary import summarize
from ....engine.model.run.run import Run
from ....engine.runner.batches.demo_scripts import Act
from ....engine.runner.batches.demos import DemoRunner
from .drive import describe_batch, drive
from .output import messages

_BOX_WIDTH = 22
_LOOK_S = 0.05


def step_through(runner: DemoRunner, out: Console) -> tuple[list[Run], bool]:
    """Up to the lesson. Returns the runs, and whether the user cut the talk short."""
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(runner.execute)
        try:
            interrupted = not _tell(runner, work, out)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            runner.stop()
    return work.result(), interrupted


def _tell(runner: DemoRunner, work: Future[list[Run]], out: Console) -> bool:
    """False after Ctrl+C."""

    def await_runs() -> None:
        while not work.done() and len(runner.runs) < runner.allowed:
            time.sleep(_LOOK_S)

    out.print(runner.demo.title, style="bold")
    for number, act in enumerate(runner.acts):
        out.print(f"\n{act.title}", style="bold")
        _draw(act, out)
        if not number:
            _await_enter("the question")
        out.print(act.question)
        _await_enter("the run")
        done = len(runner.runs)
        runner.play_act()
        if drive(await_runs, runner.stop, lambda: describe_batch(runner.progress(), runner.session))[1]:
            return False
        for run in runner.runs[done:]:
            summary = summarize(run)
            figures = (f"{name} {MEASURES[name].text_of(summary)}" for name in runner.script.measures)
            out.print(f"{run.info.title}:  {'   '.join(figures)}")
        if sum(run.info.status == "complete" for run in runner.runs) < runner.allowed:
            break
        _await_enter("the lesson" if act is runner.acts[-1] else "the next set-up")
    return True


def _draw(act: Act, out: Console) -> None:
    boxes = [Panel(actor.does, title=actor.name, width=_BOX_WIDTH) for actor in act.actors]
    out.print(Columns([part for box in boxes for part in ("\n->", box)][1:]))


def _await_enter(coming: str) -> None:
    """At the end of the input, the talk runs through."""
    messages.print(f"[Enter: {coming}]", style="dim", end="" if sys.stdin and sys.stdin.isatty() else "\n")
    if sys.stdin:
        sys.stdin.buffer.readline()

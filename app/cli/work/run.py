"""`loadlens run`: a scenario or an experiment, without a window."""

from collections.abc import Sequence
from pathlib import Path

import typer

from ....engine.analysis.summary import summarize
from ....engine.model.errors import RunError
from ....engine.model.run.run import Run
from ....engine.model.scenario.scenario import Scenario
from ....engine.runner.batches.experiment import ExperimentRunner
from ....engine.runner.session.send_once import walk
from ..backup import keeping_scenario
from ..exit_codes import NOT_MET
from ..terminal.drive import ask_secrets, describe_batch, describe_session, drive
from ..terminal.output import print_json, print_note
from ..terminal.show_experiment import print_experiment
from ..terminal.show_summary import print_summary
from ..terminal.show_walk import print_walk
from .batches import conclude, on_disk


def execute(scenario: Scenario, allow_commands: bool, once: bool, out: Path | None, as_json: bool) -> None:
    if once:
        _show_exchanges(scenario, as_json)
    else:
        run_scenario(scenario, out=out, as_json=as_json, allow_commands=allow_commands)


def run_scenario(
    scenario: Scenario, *, out: Path | None = None, as_json: bool = False, allow_commands: bool = False
) -> list[Run]:
    """Runs and prints. Returns only if the exit code is to be 0."""
    runner = ExperimentRunner(scenario, secrets=ask_secrets(scenario), allow_commands=allow_commands, out=out)
    several = len(runner.planned) > 1

    def describe() -> str:
        return (
            describe_batch(runner.progress(), runner.session) if several else describe_session(runner.session)
        )

    with keeping_scenario(out):
        _, interrupted = drive(runner.execute, runner.stop, describe, lambda: runner.session)
    runs = on_disk(runner)
    if runs and several:
        print_experiment(runs, as_json)
    elif runs:
        (print_json if as_json else print_summary)(summarize(runs[0]))
    conclude(runner, interrupted)
    _enforce_requirements(runs)
    return runs


def _enforce_requirements(runs: Sequence[Run]) -> None:
    unmet = [
        f"{run.info.variant}: {result.expression}" if run.info.variant else result.expression
        for run in runs
        if run.info.scenario and run.info.scenario.require
        for result in summarize(run).requirements
        if not result.met
    ]
    if unmet:
        print_note(f"Not met: {'; '.join(dict.fromkeys(unmet))}")
        raise typer.Exit(NOT_MET)


def _show_exchanges(scenario: Scenario, as_json: bool) -> None:
    walked = walk(scenario, secrets=ask_secrets(scenario))
    if not as_json:
        print_walk(walked)
    elif all(exchange.address for exchange in walked.steps):
        print_json({"exchanges": walked.steps, "not_sent": walked.not_sent})
    if walked.failure:
        raise RunError(walked.failure)
    if any(exchange.error for exchange in walked.steps):
        raise typer.Exit(NOT_MET)

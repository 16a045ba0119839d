"""Findings about what a run was made from."""

from ...model.run.finding import Finding
from .examination import Examination


def data_file(run: Examination) -> list[Finding]:
    return [Finding("data_file", "info", " ".join(run.info.data_notes))] if run.info.data_notes else []


def setup_failed(run: Examination) -> list[Finding]:
    """Only a step that is repeated can fail here: after any other, no run is made."""
    return [
        Finding(
            "setup_failed",
            "warning",
            f"The set-up step {step.name} failed in {step.failed:,} of its {step.requests - 1:,} repeats, and the "
            f"load went on with the values that it had, which may have expired. First failure: {step.error}",
        )
        for step in run.info.setup
        if step.failed
    ]


def forwarder(run: Examination) -> list[Finding]:
    if not run.info.forwarder:
        return []
    remote = run.info.scenario and run.info.scenario.engine.watch_on
    advice = (
        f"If the server runs on {remote}, name its process there with --watch-pid."
        if remote
        else "If the server runs on this machine, name its process with --watch-pid, or pick it under Engine, Watch."
    )
    message = (
        f"{run.info.forwarder} only passes the requests on, so the server's CPU and memory were not recorded. "
        + advice
    )
    return [Finding("forwarder", "info", message)]


def watch_lost(run: Examination) -> list[Finding]:
    if not run.info.watch_problem:
        return []
    message = (
        f"{run.info.watch_problem}. The server's CPU and memory are known only up to then; the load went on."
    )
    return [Finding("watch_lost", "warning", message)]


def later_scenario(run: Examination) -> list[Finding]:
    if not run.info.scenario_problem:
        return []
    message = (
        f"This run {run.info.scenario_problem}. Its requirements are not checked, and it cannot be run again. "
        "Open it with that version or a later one."
    )
    return [Finding("later_scenario", "warning", message)]

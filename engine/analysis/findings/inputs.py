"""Findings about what a run was made from."""

from ...model.run.finding import Finding
from .examination import Examination


def data_file(run: Examination) -> list[Finding]:
    return [Finding("data_file", "info", " ".join(run.info.data_notes))] if run.info.data_notes else []


def later_scenario(run: Examination) -> list[Finding]:
    if not run.info.scenario_problem:
        return []
    message = (
        f"This run {run.info.scenario_problem}. Its requirements are not checked, and it cannot be run again. "
        "Open it with that version or a later one."
    )
    return [Finding("later_scenario", "warning", message)]

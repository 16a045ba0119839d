"""A profile that was asked for and could not be made, or not whole."""

from ...model.run.finding import Finding
from ..profile.profile import has_profile
from .examination import Examination


def profile_problem(run: Examination) -> list[Finding]:
    profiling = run.info.profiling
    if not (profiling and profiling.problem):
        return []
    what = "The profile is incomplete." if has_profile(run.selected.run) else "The server was not profiled."
    return [Finding("not_profiled", "warning", f"{what} {profiling.problem}")]

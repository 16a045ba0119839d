"""A run against a pinned baseline, where there is room for a verdict but not for its caveats."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from ...model.figure_names import Figure
from ...model.run.run import RunInfo
from ...model.scenario.effective import all_requests
from ...model.scenario.scenario import Scenario
from .repeats import loads_of
from .trial_groups import TrialSet, figures_of
from .verdicts import MetricChange, can_be_trusted, judge_sets


class BaselineChanges(NamedTuple):
    """`obstacle` says in a few words why there are no changes at all."""

    changes: dict[Figure, MetricChange]
    obstacle: str = ""


def against_baseline(baseline: TrialSet, now: TrialSet) -> BaselineChanges:
    """Without the figures that a lower bound, or quick failures, would make look better than they are."""
    if obstacle := _unlike(baseline.trials[0].info, now.trials[0].info):
        return BaselineChanges({}, obstacle)
    if baseline.all_failed or now.all_failed:
        return BaselineChanges({}, "baseline failed" if baseline.all_failed else "mostly failed")
    changes: dict[Figure, MetricChange] = {
        name: judge_sets(name, baseline, now) for name in figures_of(baseline, now)
    }
    return BaselineChanges({n: each for n, each in changes.items() if can_be_trusted(n, each, baseline, now)})


def _unlike(first: RunInfo, second: RunInfo) -> str:
    if first.source != second.source:
        return "another tool"
    if not first.scenario or not second.scenario:
        return "requests unknown"
    if _sent(first.scenario) != _sent(second.scenario):
        return "other requests"
    if loads_of(first) != loads_of(second):
        return "another load"
    return "another transport" if first.transport != second.transport else ""


def _sent(scenario: Scenario) -> object:
    """What reaches the server. Variables count only if a request uses them, for others may set up the server."""
    requests = [
        replace(each.request, name="", expect_status=(), expect_body="") for each in all_requests(scenario)
    ]
    names = set(re.findall(r"\{\{\s*var\s+([^\s}]+)", repr(requests)))
    used = {name: value for name, value in scenario.vars.items() if name in names}
    return requests, used, scenario.connection.connect_to, scenario.connection.unix_socket

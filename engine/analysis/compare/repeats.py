"""Which runs repeat one another."""

from collections.abc import Sequence

from ...model.run.run import Run, RunInfo, trial_key
from ...model.scenario.effective import work_of
from ...model.scenario.secrets import without_secrets
from ...stats.trials import MIN_TRIALS
from ...store.library import Entry
from ...store.run.run_file import open_run


def loads_of(info: RunInfo) -> tuple[tuple[float, float, int], ...]:
    return tuple((span.from_per_s, span.to_per_s, span.users) for span in info.spans if not span.warmup)


def same_work(first: RunInfo, second: RunInfo) -> bool:
    """Whether both sent the same requests with the same load."""
    if not first.scenario or not second.scenario or first.scenario.load != second.scenario.load:
        return False
    if bool(first.clock) != bool(second.clock):  # one is from 1.0.0, which left some secrets in
        return work_of(without_secrets(first.scenario)) == work_of(without_secrets(second.scenario))
    return work_of(first.scenario) == work_of(second.scenario)


def find_repeats(info: RunInfo, entries: Sequence[Entry]) -> list[Run]:
    """The run's own group of repeats, else the newest of this scenario on this host; else none.

    Plain reruns never count, since the server was being changed between them.
    """
    groups: dict[tuple[str, str | None], list[Entry]] = {trial_key(info): []}
    batches = {entry.info.batch.id for entry in entries if entry.info.batch}
    for entry in entries:
        other = entry.info
        good = other.status == "complete" and not other.headline.mostly_failed
        if trial_key(other)[0] in batches and good and _same_setup(info, other):
            groups.setdefault(trial_key(other), []).append(entry)
    group = next((group for group in groups.values() if len(group) >= MIN_TRIALS), [])
    return [open_run(entry.path) for entry in group]


def _same_setup(first: RunInfo, second: RunInfo) -> bool:
    a, b = first.scenario, second.scenario
    if not (a and b and same_work(first, second)):
        return False
    return (a.connection, a.server, a.vars, first.sent_from) == (
        b.connection,
        b.server,
        b.vars,
        second.sent_from,
    )

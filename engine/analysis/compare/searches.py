"""Two capacity searches, compared as such: capacity against capacity, and latency over load."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ...model.run.capacity_range import By, describe_level, describe_range, failed_loads
from ...model.run.finding import Finding, worst_first
from ...model.run.run import Run, RunInfo
from ...stats.trials import Verdict
from ...store.library import Entry
from ...store.run.run_file import open_run
from .capacity import Capacity, Probe, capacity_of, probes_of, requirements_of
from .caveats import environment_changed
from .differences import Difference, differences_between
from .verdicts import MetricChange, describe_change

_FLOOR = 0.1  # how far apart two searches of one server may end, beyond the width of their ranges


class LoadPoint(Struct, frozen=True):
    """One load, by the last probe that agrees with its result. Latencies are in ms."""

    load: int
    met: bool
    throughput: float | None
    p50: float | None
    p95: float | None
    p99: float | None


class Search(Struct, frozen=True):
    name: str
    result: Capacity
    points: tuple[LoadPoint, ...]  # by rising load
    probes: tuple[Probe, ...]  # in the order made


class SearchSide(Struct, frozen=True):
    """As in `Capacity`."""

    name: str
    by: By
    capacity: int | None
    at_least: bool
    fails_at: int | None
    points: tuple[LoadPoint, ...]


class SearchComparison(Struct, frozen=True, kw_only=True):
    """`change.low` and `high` are the least and most that the two ranges allow, and None where one is open."""

    baseline: SearchSide
    candidate: SearchSide
    change: MetricChange
    conclusion: str
    findings: tuple[Finding, ...]
    differences: tuple[Difference, ...]

    def by_load(self) -> list[tuple[str, LoadPoint | None, LoadPoint | None]]:
        """Each load that either search tried, in words, with both sides' points."""
        rows: dict[tuple[By, int], list[LoadPoint | None]] = {}
        for index, side in enumerate((self.baseline, self.candidate)):
            for point in side.points:
                rows.setdefault((side.by, point.load), [None, None])[index] = point
        return [(describe_level(*level), rows[level][0], rows[level][1]) for level in sorted(rows)]


def search_id(runs: Sequence[RunInfo]) -> str | None:
    """The batch of these runs, if all are probes of one search."""
    batches = {info.batch.id if info.batch and info.batch.kind == "capacity" else None for info in runs}
    return batches.pop() if len(batches) == 1 else None


def search_of(runs: Sequence[Run], entries: Sequence[Entry] = (), name: str = "") -> Search | None:
    """The whole search that these probes belong to. `entries`, the library's, hold its other probes."""
    if not (batch_id := search_id([run.info for run in runs])):
        return None
    known = {run.info.id: run for run in runs}
    for entry in entries:
        if entry.info.id not in known and search_id([entry.info]) == batch_id:
            known[entry.info.id] = open_run(entry.path)
    probes, first = probes_of(list(known.values())), runs[0].info
    failed = failed_loads([(probe.load, probe.met) for probe in probes])
    telling = {probe.load: probe for probe in probes if probe.met != (probe.load in failed)}
    return Search(
        name or first.name,
        capacity_of(probes, "concurrency" if first.loop == "closed" else "rate"),
        tuple(_point(telling[load]) for load in sorted(telling)),
        tuple(probes),
    )


def compare_searches(baseline: Search, candidate: Search) -> SearchComparison:
    obstacles = list(_obstacles(baseline, candidate))
    before, after = baseline.result, candidate.result
    change = MetricChange(before.capacity, after.capacity) if obstacles else _change(before, after)
    differences = ()
    if baseline.probes and candidate.probes:
        found = differences_between(baseline.probes[0].run.info, candidate.probes[0].run.info)
        differences = tuple(each for each in found if each.key not in ("load.rate", "load.concurrency"))
    findings = [*obstacles, *environment_changed(differences, (), {})]
    for search in (baseline, candidate):
        if search.result.at_least or not search.result.confirmed:
            findings.append(Finding("lower_bound", "info", f"{search.name}: {search.result.conclusion}"))
    ranges = f"{describe_range(after)} against {describe_range(before)}"
    if change.decided:
        size = f" ({describe_change('capacity', change.ratio)})" if change.ratio else ""
        conclusion = (
            f"Against {baseline.name}, {candidate.name} is {change.verdict} in capacity{size}: {ranges}."
        )
    elif obstacles:
        conclusion = (
            f"The capacity of {candidate.name} cannot be judged by that of {baseline.name}: {ranges}."
        )
    else:
        conclusion = (
            f"No difference in capacity between {candidate.name} and {baseline.name} stands out: {ranges}."
        )
    return SearchComparison(
        baseline=_side(baseline),
        candidate=_side(candidate),
        change=change,
        conclusion=conclusion,
        findings=worst_first(findings),
        differences=differences,
    )


def capacity_gate_failure(comparison: SearchComparison) -> str:
    """Why the candidate may not pass for no worse, if so. What is not known does not pass."""
    if comparison.change.verdict == "worse":
        return f"capacity is worse in {comparison.candidate.name}"
    for side in (comparison.candidate, comparison.baseline):
        if side.capacity is None:
            return f"{side.name} has no capacity"
    unlike = any(finding.code == "not_comparable" for finding in comparison.findings)
    return f"{comparison.candidate.name} was not searched like {comparison.baseline.name}" if unlike else ""


def _point(probe: Probe) -> LoadPoint:
    response = probe.summary.response_ms
    latencies = (
        (None,) * 3 if probe.summary.requests.mostly_failed else (response.p50, response.p95, response.p99)
    )
    return LoadPoint(probe.load, probe.met, probe.summary.rate.completed, *latencies)


def _side(search: Search) -> SearchSide:
    result = search.result
    return SearchSide(
        search.name, result.by, result.capacity, result.at_least, result.fails_at, search.points
    )


def _obstacles(baseline: Search, candidate: Search) -> Iterator[Finding]:
    before, after = baseline.result, candidate.result
    required = [" and ".join(sorted(requirements_of(result))) for result in (before, after)]
    for what, first, second in (("the load raised", before.by, after.by), ("their requirements", *required)):
        if first and second and first != second:
            message = f"These searches differ in {what} ({first} against {second}); repeat one with the other's settings."
            yield Finding("not_comparable", "warning", message)


def _change(before: Capacity, after: Capacity) -> MetricChange:
    """One is better only if it met a load well above one at which the other's server failed."""

    def least_ratio(upper: Capacity, lower: Capacity) -> float | None:
        bounded = lower.fails_at and lower.limited_by == "server" and (lower.confirmed or lower.fails_at == 1)
        return (upper.capacity or 0) / (lower.fails_at or 1) / (1 + _FLOOR) if bounded else None

    gain, loss = least_ratio(after, before), least_ratio(before, after)
    verdict: Verdict = "better" if (gain or 0) > 1 else "worse" if (loss or 0) > 1 else "inconclusive"
    ratio = after.capacity / before.capacity if before.capacity and after.capacity else None
    ends = (round(end, 4) if end else None for end in (ratio, gain, loss and 1 / loss))
    return MetricChange(before.capacity, after.capacity, *ends, verdict=verdict)

"""A run that is mostly failing, or mostly redirected: told at once, with the reply and the likely cause."""

from collections import Counter

import numpy as np

from ...model.run.example_reply import TIMED_OUT, ExampleReply
from ...model.run.finding import Finding
from ...model.run.records import TICK_S, Outcome
from ...model.run.run import MOSTLY_FAILED, ErrorCause, Run
from ...model.units import format_seconds
from ..run.selection import Selected, Selection, select
from .likely_causes import Evidence, likely_cause, quoted_reply, redirect_advice

_LEAST_TICKS, _MOST_TICKS = 3, 300
_LEAST_ENDED = 6
_PATIENCE_TICKS = 6  # at a low rate, a run's first replies must do
_RECENT_S = 1.0
_REDIRECT_TICKS = 30
FROM_THE_START = Selection(from_s=0.0)


def is_failing(ticks: np.ndarray) -> bool:
    """Whether most of the latest requests failed. Quick enough to ask at each report."""
    latest = ticks[-_MOST_TICKS:][::-1]
    if len(latest) < _LEAST_TICKS:
        return False
    failed, ok, sent = (latest[name].cumsum(dtype=np.int64) for name in ("failed", "ok", "sent"))
    failed += latest["unsent"].cumsum(dtype=np.int64)
    back = min(max(int((failed + ok).searchsorted(_LEAST_ENDED)), _LEAST_TICKS - 1), len(latest) - 1)
    if failed[back] + ok[back] < _LEAST_ENDED and (ok[back] or len(ticks) < _PATIENCE_TICKS):
        return False
    # Against those sent too, as refusals come before the good replies that take longer.
    return bool(failed[back] > MOSTLY_FAILED * max(failed[back] + ok[back], sent[back]))


def alarm_of(run: Run) -> Finding | None:
    """What a live run has to say at once, in its warm-up too. Quick enough to ask at each report."""
    if failing := failing_now(run):
        return failing
    young = run.info.status == "running" and len(run.data.series("ticks")) <= _REDIRECT_TICKS
    return mostly_redirected(select(run, FROM_THE_START, ())) if young and run.info.examples else None


def mostly_redirected(selected: Selected) -> Finding | None:
    """A redirect counts as ok, so nothing else shows that the page behind it was never asked for."""
    info, counts = selected.run.info, Counter[tuple[int, int]]()
    examples = {(each.request, each.status): each for each in info.examples if not each.cause}
    if not examples or selected.selection.outcome is not None:
        return None
    for tally in selected.tallies:
        if (group := tally.group).outcome == Outcome.OK and (group.request, group.status) in examples:
            counts[group.request, group.status] += tally.count
    if counts.total() <= MOSTLY_FAILED * selected.count():
        return None
    example = examples[counts.most_common(1)[0][0]]
    return Finding(
        "redirected",
        "warning",
        f"Most replies are redirects (HTTP {example.status}), so the figures are not those of the page."
        f" {redirect_advice(example)} If that is meant, set expect_status.",
    )


def failing_now(run: Run) -> Finding | None:
    info, ticks = run.info, run.data.series("ticks")
    if info.status != "running" or not info.errors or not is_failing(ticks):
        return None
    last_s = {example.cause: example.last_s for example in info.examples}
    now_s = len(ticks) * TICK_S
    error = max(info.errors, key=lambda e: (last_s.get(e.cause, now_s) >= now_s - _RECENT_S, e.count))
    since_s = _failing_since_s(ticks)
    began = f"have been failing since {format_seconds(since_s)}" if since_s else "are failing"
    example = next((example for example in info.examples if example.cause == error.cause), None)
    explained = _explanation(run, example) if example else ""
    return Finding("errors", "error", f"Most requests {began}: {described(error)}. {explained}".rstrip())


def described(error: ErrorCause) -> str:
    return f"{error.cause} ({error.example})"


def explanation_of(selected: Selected) -> str:
    """Of the commonest failure: its likely cause, and the reply. Empty if no example of it was kept."""
    failures: Counter[tuple[int, Outcome]] = Counter()
    requests: Counter[tuple[int, Outcome, int]] = Counter()
    for tally in selected.tallies:
        if Outcome.OK < (group := tally.group).outcome <= Outcome.TIMEOUT:
            failures[group.status, group.outcome] += tally.count
            requests[group.status, group.outcome, group.request] += tally.count
    if not failures:
        return ""
    [((status, outcome), _)] = failures.most_common(1)
    info = selected.run.info
    counts = {error.cause: error.count for error in info.errors}
    fitting = [
        example
        for example in info.examples
        if example.cause
        and example.status == status
        and (example.cause == TIMED_OUT) == (outcome == Outcome.TIMEOUT)
        and requests[status, outcome, example.request]
    ]
    if not fitting:
        return ""
    example = max(fitting, key=lambda e: (requests[status, outcome, e.request], counts.get(e.cause, 0)))
    text = _explanation(selected.run, example)
    # The causes that are listed before it may be several, and their examples of other requests.
    if text and (len(failures) > 1 or len({request for *_, request in requests}) > 1):
        name = info.request_names[example.request]
        return f"Of {example.cause}{f' in {name}' if name else ''}: {text}"
    return text


def _explanation(run: Run, example: ExampleReply) -> str:
    whole, ticks = select(run, FROM_THE_START, ()), run.data.series("ticks")
    groups = [tally.group for tally in whole.tallies]
    only_kind = len(run.info.request_names) == 1
    evidence = Evidence(
        example,
        # Ticks are shown before tallies are saved.
        ever_ok=bool(only_kind and ticks["ok"].any())
        or any(group.request == example.request and group.outcome == Outcome.OK for group in groups),
        ever_answered=bool(ticks["ok"].any()) or any(each.status for each in (*groups, *run.info.examples)),
        since_s=_failing_since_s(ticks) if is_failing(ticks) else None,
        started_at=run.info.started and run.info.started.timestamp(),
    )
    return " ".join(filter(None, (likely_cause(evidence), quoted_reply(example))))


def _failing_since_s(ticks: np.ndarray) -> float:
    """From when on failures outnumber the rest by the most. 0 if nothing went well before."""
    lead = (ticks["failed"].astype(np.int64) + ticks["unsent"] - ticks["ok"])[::-1].cumsum()
    first = len(ticks) - 1 - int(lead.argmax())
    return round(first * TICK_S, 1) if ticks["ok"][:first].any() else 0.0

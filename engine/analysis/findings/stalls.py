"""A server that stands still now and then: for how long, what that does to the figures, and what it was doing."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ...model.run.finding import Finding
from ...model.run.follow_ups import with_profile
from ..profile.standing_out import Standout, standing_out
from ..run.stalls.effects import Activity, activity, felt_ticks, share_of_tail
from ..run.stalls.search import stalls_of
from ..run.stalls.stall import StallFigures, describe_stalls, figures_of
from .examination import Examination

_NOTICED_MS = 100  # shorter ones are only mentioned, unless they decide a percentile
_LONGEST_NAME = 80
_CAUSES: dict[Activity | None, str] = {
    "using CPU": "garbage collection or periodic work",
    "waiting": "a blocking call, a lock or a slow dependency",
    None: "garbage collection, periodic work, a blocking call or a lock",
}
_REMEDIES: dict[Activity | None, str] = {
    "using CPU": "split that work up, or move it to another process",
    "waiting": "make that wait without holding up other requests",
    None: "keep that from holding up other requests",
}


def server_stalled(run: Examination) -> Iterator[Finding]:
    if not (figures := figures_of(run.stalls)):
        return
    whole = 2 * sum(stall.whole for stall in run.stalls) > len(run.stalls)
    effect, decides = _effect(run, figures)
    yield Finding(
        "stalls",
        "warning" if decides or figures.duration_ms >= _NOTICED_MS else "info",
        f"The server {'paused' if whole else 'held up requests'} for about {describe_stalls(figures)}{effect}."
        f" {_cause(run)}",
    )


def standout_of(run: Examination) -> Standout | None:
    """The function that the finding names."""
    every_s = [stall[:2] for stall in stalls_of(run.selected.run)]
    return (
        standing_out(run.selected.run, [stall[:2] for stall in run.stalls], every_s) if run.stalls else None
    )


def needs_profile(run: Examination) -> bool:
    """Whether `stalls` advises one."""
    return bool(run.stalls and with_profile(run.info))


def _effect(run: Examination, figures: StallFigures) -> tuple[str, bool]:
    """What they do to the tail, and whether they decide a percentile."""
    selected, response = run.selected, run.response
    if (alone := bool(felt_ticks(selected).mean() > 0.8)) or selected.selection.narrows_requests:
        return "", alone  # ticks count every request, and of a stall alone there are no others to compare
    for name, tail in (("p99", "1%"), ("p99.9", "0.1%")):
        if not (tail_ms := response.figure(name)):
            break
        share = share_of_tail(selected, tail_ms)
        # Else the percentile is an ordinary request's, and the held ones are all beyond it.
        if share >= 0.5 and tail_ms - (response.min or 0) >= figures.duration_ms / 4:
            verb = "explains" if share >= 0.8 else "explains much of"
            return f", which {verb} the {name} ({share:.0%} of the slowest {tail})", True
    share = share_of_tail(selected, response.p99) if response.p99 else 0
    return f", which accounts for {share:.0%} of the slowest 1%" * (share >= 0.01), False


def _cause(run: Examination) -> str:
    doing = activity(run.selected, run.stalls)
    if found := standout_of(run):
        place = PurePosixPath(found.function.file.replace("\\", "/")).name[:_LONGEST_NAME]
        place = f" ({place}{f':{found.line}' * bool(found.line)})" * bool(place)
        if found.threads > 1.5:
            much = f"{found.threads:.0f} threads at a time, against {found.usual_threads:.1f} otherwise"
        else:
            much = f"{min(found.threads, 1):.0%} of that time, against {found.usual_threads:.0%} otherwise"
        where = f"in {found.function.name[:_LONGEST_NAME]}{place}"
        return f"It was {doing + ' ' if doing else ''}{where}, {much}; {_REMEDIES[doing]}."
    said = f"It was {doing} then, so look" if doing else "Look"
    if needs_profile(run):
        ending = "; run again with a profile (--profile) to see the function"
    elif run.info.profiling and run.info.profiling.to_s > run.stalls[0].start_s:
        ending = "; no function stands out in the profile"
    elif not run.is_ours and run.info.loop != "open":
        ending = f", unless it was {run.info.source} that paused"
    else:
        ending = ""
    return f"{said} for {_CAUSES[doing]}{ending}."

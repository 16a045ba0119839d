"""The figures of whole journeys. A journey belongs to the time in which it began, and each step to its own."""

from dataclasses import replace

import msgspec
from msgspec import Struct

from ...model.run.records import JOURNEY_HISTOGRAM, Outcome, Tally
from ...model.run.run import JourneyRange
from .figures import Distribution, counts_of, distribution_of
from .selection import Selected, select


class JourneyFigures(Struct, frozen=True):
    """Those that neither completed nor failed are unfinished, or still under way."""

    name: str
    started: int
    completed: int
    failed: int
    response_ms: Distribution


def journey_figures(selected: Selected) -> tuple[JourneyFigures, ...]:
    """None of a selection that picks requests, which would cut journeys apart."""
    if selected.selection.narrows_requests:
        return ()
    figures = []
    for journey, started, part in journeys_in(selected):
        if started:
            counts = counts_of(part)
            figures.append(
                JourneyFigures(
                    journey.name, started, counts.ok or 0, counts.failed or 0, distribution_of(part)
                )
            )
    return tuple(figures)


def journeys_in(selected: Selected) -> list[tuple[JourneyRange, int, Selected]]:
    """Each journey, how many began in this time, and those as if each were one request."""
    run = selected.run
    if not run.info.journeys:
        return []
    by_time = msgspec.structs.replace(selected.selection, request=None, outcome=None, label=None)
    read = select(run, by_time, ("response", JOURNEY_HISTOGRAM))
    found = []
    for journey in run.info.journeys:
        firsts = [tally for tally in read.tallies if tally.group.request == journey.first]
        started, tallies = sum(tally.count for tally in firsts), _ended(firsts)
        # Stop, or a crash, found these thinking.
        if run.info.status != "running" and (rest := started - sum(tally.count for tally in tallies)) > 0:
            group = firsts[0].group._replace(outcome=Outcome.UNFINISHED)
            tallies.append(replace(firsts[0], group=group, count=rest, histograms={}))
        found.append((journey, started, replace(read, tallies=tallies, unpicked=(), before_end=None)))
    return found


def _ended(firsts: list[Tally]) -> list[Tally]:
    """From the tallies of a first step: journeys that it failed, and those that ended later."""
    ended = []
    for tally in firsts:
        outcome, later = tally.group.outcome, tally.histogram(JOURNEY_HISTOGRAM)
        failed_here = 0 if outcome == Outcome.OK else tally.count
        for count, times in ((failed_here, tally.histogram("response")), (later.count, later)):
            # One that an error cut short would flatter the rest. One with no reply counts at its age.
            timed = outcome == Outcome.OK or outcome.censored
            if count:
                ended.append(replace(tally, count=count, histograms={"response": times} if timed else {}))
    return ended

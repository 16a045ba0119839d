"""Whether requests really got slower in a run with journeys.

There the mix itself changes: at first there are only first steps, and the others join as their thinking ends. So a
median that rises proves nothing, until one request is compared with itself.
"""

from typing import NamedTuple

import numpy as np

from ...model.run.records import Outcome
from .intervals import slices
from .selection import Selected

_FIRST = 5  # requests, whose slowest is safely above their median
_LEAST_IN_MEDIAN = 5
_SEARCHED_S = 300.0


class Growth(NamedTuple):
    request: int
    before_ms: float
    after_ms: float


def mix_settled_s(selected: Selected) -> float:
    """When the run's first journeys had all reached their last step."""
    info = selected.run.info
    written = info.scenario.journeys if info.scenario else ()
    longest_s = 0.0
    for journey, settings in zip(info.journeys, written, strict=False):
        waited_ns = sum(
            selected.where(lambda group, step=step: group.request == step).histogram().percentile(90) or 0
            for step in range(len(info.request_names))[journey.first : journey.last]
        )
        longest_s = max(longest_s, waited_ns / 1e9 + sum(step.think_s[1] for step in settings.steps[1:]))
    return longest_s


def medians_by_request(selected: Selected, parts: int, metric: str = "response") -> dict[int, list[float]]:
    """In ms, of each part of the time that has enough of that request."""
    medians: dict[int, list[float]] = {}
    for part in slices(selected, parts, (metric,)):
        for request in {tally.group.request for tally in part.tallies}:
            times = part.where(lambda group, request=request: group.request == request).histogram(metric)
            if times.count >= _LEAST_IN_MEDIAN:
                medians.setdefault(request, []).append((times.percentile(50) or 0) / 1e6)
    return medians


def service_growth(stage: Selected) -> list[Growth]:
    """Each request's service time as the run's first ones had it, or at its calmest, and at the stage's end."""
    rows = stage.run.data.series("samples", 0.0, min(stage.end_s, _SEARCHED_S))
    rows = rows[(rows["sent_ns"] >= 0) & (rows["outcome"] != Outcome.CONNECTION_ERROR)]
    found = []
    for request, medians in medians_by_request(stage, 5, "service").items():
        first = rows[rows["request"] == request][:_FIRST]
        first_ms = (
            float((first["done_ns"] - first["sent_ns"]).max()) / 1e6 if len(first) == _FIRST else np.inf
        )
        found.append(Growth(request, min(first_ms, medians[0]), medians[-1]))
    return found

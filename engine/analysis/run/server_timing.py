"""Where the server says that the time went, and what that leaves unexplained."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...model.run.records import Outcome
from ...model.run.reply_data import LEAST_UNEXPLAINED, MOST_UNEXPLAINED, SERVER_TIMING, TIMED_RESPONSE
from .distributions import Curve, curve_of
from .figures import Distribution, distribution_from
from .selection import Selected, select

REST, REST_AT_LEAST, WHOLE_RESPONSE = "(unexplained)", "(unexplained, at least)", "(response)"
_MOST_MISFITS = 0.05
_NEARLY_ALL = 0.95
_MOST_CURVES = 6
_WHOLE_SHARE = 1.02  # with room for rounding


class Unexplained(Struct, frozen=True):
    """Entries may overlap, and the header does not say. `least` takes them to follow each other, and `most`
    to lie within the longest. Both are None if entries are often longer than the response itself.
    """

    response: Distribution  # of the replies that had entries
    least: Distribution | None
    most: Distribution | None


class TimingRow(NamedTuple):
    name: str
    figures: Distribution
    share: float | None  # of the response time of all the replies that had entries
    is_entry: bool = False


class Breakdown(NamedTuple):
    rows: list[TimingRow]
    note: str


def server_timings(selected: Selected) -> tuple[dict[str, Distribution], Unexplained | None]:
    """The largest share first."""
    if not (names := selected.run.data.names("histograms", SERVER_TIMING)):
        return {}, None
    rest = (TIMED_RESPONSE, LEAST_UNEXPLAINED, MOST_UNEXPLAINED)
    timed = select(selected.run, selected.selection, (*names, *rest))
    replies = timed.count(Outcome.OK, Outcome.HTTP_ERROR, Outcome.CHECK_FAILED)

    def figures(name: str) -> Distribution:
        """A count from a sample is an estimate, which may be a little above the truth."""
        found = distribution_from(timed.histogram(name))
        return replace(found, count=min(found.count or 0, replies))

    response, least, most = map(figures, rest)
    if not response.count:
        return {}, None
    entries = [(name.removeprefix(SERVER_TIMING), figures(name)) for name in names]
    entries.sort(key=lambda entry: -_sum_ms(entry[1]))
    fits = (least.count or 0) >= (1 - _MOST_MISFITS) * response.count
    unexplained = Unexplained(response, least, most) if fits else Unexplained(response, None, None)
    return {name: each for name, each in entries if each.count}, unexplained


def breakdown_of(entries: dict[str, Distribution], unexplained: Unexplained | None) -> Breakdown:
    """As the terminal, the window and the report show it."""
    if not unexplained:
        return Breakdown([], "")
    whole_ms, least, most = _sum_ms(unexplained.response), unexplained.least, unexplained.most

    def row(name: str, figures: Distribution, is_entry: bool = False) -> TimingRow:
        return TimingRow(name, figures, _sum_ms(figures) / whole_ms if whole_ms and least else None, is_entry)

    rows = [row(name, figures, True) for name, figures in entries.items()]
    if not (least and most):
        note = "Entries are longer than the response itself, as from a cache or in another unit, so the rest is unknown."
    elif least == most:
        rows.append(row("Unexplained", least))
        note = (
            "Unexplained is the response time that the entries do not cover: queues, proxies and the network."
        )
    else:
        rows += [row("Unexplained, at least", least), row("Unexplained, at most", most)]
        note = (
            "Unexplained is the least if the entries follow each other, and the most if they lie within the"
            " longest. An entry named total would settle it."
        )
    if least and sum(each.share or 0 for each in rows[: len(entries) + 1]) > _WHOLE_SHARE:
        note = f"Entries overlap, so the shares add up to more than 100%. {note}"
    if any((each.count or 0) < _NEARLY_ALL * (unexplained.response.count or 0) for each in entries.values()):
        note += (
            " An entry's times are of the replies that have it; the shares are of all that have the header."
        )
    return Breakdown([*rows, row("Response", unexplained.response)], note)


def timing_curves(
    selected: Selected, entries: dict[str, Distribution], unexplained: Unexplained | None
) -> dict[str, Curve]:
    """Of the largest entries, the rest and the whole. No entry's name can have the brackets of those two."""
    if not unexplained:
        return {}
    stored = {name: SERVER_TIMING + name for name in list(entries)[:_MOST_CURVES]}
    if unexplained.least:
        stored[REST if unexplained.least == unexplained.most else REST_AT_LEAST] = LEAST_UNEXPLAINED
    stored[WHOLE_RESPONSE] = TIMED_RESPONSE
    timed = select(selected.run, selected.selection, tuple(stored.values()))
    return {name: curve_of(timed.histogram(each)) for name, each in stored.items()}


def _sum_ms(figures: Distribution) -> float:
    return (figures.mean or 0.0) * (figures.count or 0)

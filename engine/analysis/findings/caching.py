"""A hit ratio that the replies' headers do not settle."""

from collections.abc import Iterator

from ...model.run.finding import Finding
from ...model.units import format_share
from ..run.patterns import cache_parts
from ..run.selection import WHOLE
from .examination import Examination


def hit_ratio_uncertain(run: Examination) -> Iterator[Finding]:
    """The doubtful replies are counted for the whole run only, so a part of it gets no range."""
    hits, misses = (part.count() for part in cache_parts(run.selected))
    doubtful = min(run.info.doubtful_misses, misses)
    if not doubtful or doubtful < 0.01 * (hits + misses):
        return
    if run.info.split_header.lower() == "age":
        why = "`Age: 0`, which some caches send on a miss and others on a fresh hit"
    else:
        why = f"a miss in {run.info.split_header} but an `Age` above 0, which may be another cache's hit"
    low, high = (format_share(count / (hits + misses)) for count in (hits, hits + doubtful))
    ratio = f"is between {low} and {high}" if run.selected.selection == WHOLE else "may be higher"
    yield Finding(
        "hit_ratio_uncertain",
        "info",
        f"{run.info.doubtful_misses:,} replies of this run that count as misses had {why}, so the hit ratio {ratio};"
        " have each cache add a Cache-Status or X-Cache header.",
    )

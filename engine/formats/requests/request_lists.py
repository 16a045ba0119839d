"""A pasted list of URLs, as a request mix."""

from collections.abc import Sequence

from ...model.scenario.scenario import Scenario
from . import mix
from .listing import ListedRequest
from .traffic.recordings import list_source as parse_url_list

__all__ = ["ListedRequest", "mix_of", "parse_url_list"]


def mix_of(entries: Sequence[ListedRequest]) -> Scenario:
    return mix.mix_of(parse_url_list("localhost/"), entries).scenario

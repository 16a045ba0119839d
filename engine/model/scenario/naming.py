"""What runs, requests and journeys are called. No name holds a secret."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest

from .effective import EffectiveRequest, all_requests, measured_requests, setup_requests
from .scenario import Scenario
from .secrets import without_secrets
from .syntax import template

_PATH_CHARS = 80
_LEAD_CHARS = 15  # of what comes before the place where long paths differ


def request_titles(scenario: Scenario) -> tuple[str, ...]:
    """Of `measured_requests`. A step is `buy/create`."""
    measured, journeys = measured_requests(without_secrets(scenario)), journey_names(scenario)
    return tuple(
        title if each.journey is None else f"{journeys[each.journey]}/{title}"
        for each, title in zip(measured, _titles(measured), strict=True)
    )


def request_names(scenario: Scenario) -> tuple[str, ...]:
    """A lone request needs no name; in a mix each gets a different one."""
    if len(scenario.requests) == 1 and not scenario.journeys:
        return (measured_requests(without_secrets(scenario))[0].request.name,)
    names = request_titles(scenario)
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} #{n}" for n, name in enumerate(names, 1))


def journey_names(scenario: Scenario) -> tuple[str, ...]:
    journeys = without_secrets(scenario).journeys if scenario.journeys else ()
    return tuple(journey.name or f"journey {number}" for number, journey in enumerate(journeys, 1))


def setup_titles(scenario: Scenario) -> tuple[str, ...]:
    return tuple(_titles(setup_requests(without_secrets(scenario)))) if scenario.setup else ()


def default_name(scenario: Scenario) -> str:
    """The scenario's name, or else its first address."""
    shown = without_secrets(scenario)
    url = template.unescape(all_requests(shown)[0].request.url.strip())
    return shown.name or re.sub(r"^(\w+://)?([^/?#]*@)?|[?#].*", "", url).rstrip("/")[:80]


def _titles(requests: Sequence[EffectiveRequest]) -> list[str]:
    paths: defaultdict[tuple[int | None, str], set[str]] = defaultdict(set)
    for each in requests:
        paths[each.journey, _title(each)].add(_path(each))
    return [_title(each, paths[each.journey, _title(each)]) for each in requests]


def _title(effective: EffectiveRequest, alike: Collection[str] = ()) -> str:
    """If several paths are `alike` once they are cut, it shows where they differ."""
    path = _path(effective)
    if len(alike) > 1:
        at = next(at for at, chars in enumerate(zip_longest(*alike)) if len(set(chars)) > 1)
        path = f"{path[: _PATH_CHARS // 2]}…{path[at - _LEAD_CHARS :]}"
    return effective.request.name or f"{effective.request.method} {path[:_PATH_CHARS]}"


def _path(effective: EffectiveRequest) -> str:
    """Without `base_url`, so that a name holds when that is varied."""
    return template.unescape(re.sub(r"^(\w+://)?[^/?#]*", "", effective.url.strip())) or "/"

"""What runs, requests and journeys are called. No name holds a secret."""

import re
from collections import Counter

from .effective import EffectiveRequest, all_requests, measured_requests, setup_requests
from .scenario import Scenario
from .secrets import without_secrets
from .syntax import template


def request_titles(scenario: Scenario) -> tuple[str, ...]:
    """Of `measured_requests`. A step is `buy/create`."""
    shown, journeys = without_secrets(scenario), journey_names(scenario)
    return tuple(
        _title(each) if each.journey is None else f"{journeys[each.journey]}/{_title(each)}"
        for each in measured_requests(shown)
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
    return tuple(map(_title, setup_requests(without_secrets(scenario)))) if scenario.setup else ()


def default_name(scenario: Scenario) -> str:
    """The scenario's name, or else its first address."""
    shown = without_secrets(scenario)
    url = template.unescape(all_requests(shown)[0].request.url.strip())
    return shown.name or re.sub(r"^(\w+://)?([^/?#]*@)?|[?#].*", "", url).rstrip("/")[:80]


def _title(effective: EffectiveRequest) -> str:
    """Without `base_url`, so that the name holds when that is varied."""
    request = effective.request
    path = re.sub(r"^(\w+://)?[^/?#]*", "", effective.url.strip()) or "/"
    return request.name or f"{request.method} {template.unescape(path)[:80]}"

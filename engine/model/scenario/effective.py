"""The requests that a scenario sends: each with its defaults, and in the order that numbers them."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..errors import InputError
from .keys import ScenarioKey, keys_of, with_texts
from .scenario import Defaults, JourneyStep, Request, Scenario, SetupStep
from .syntax import template
from .syntax.header import header_name

BODY_KEYS = ("body", "body_file", "json", "form")
_LOGIN_KEYS = ("user", "bearer")


class EffectiveRequest(NamedTuple):
    """`request` is of the class that it was written as. It has its defaults, and its whole URL."""

    request: Request
    field: str  # where it was written, such as `journey[1].step[2]`
    url: str  # without `base_url`
    journey: int | None = None  # the index of the journey whose step it is
    share: float = 0.0  # how often it is sent for each arrival, if no step fails
    shared: frozenset[str] = frozenset()  # the names that set-up has captured by then
    own: frozenset[str] = frozenset()  # those that its journey has


def measured_requests(scenario: Scenario) -> tuple[EffectiveRequest, ...]:
    """The plain requests, then each journey's steps. A run's figures number them in this order.

    A journey's first step has its weight and the others none, so the weights are those of arrivals.
    """
    shared = frozenset(name for step in scenario.setup for name in step.capture)
    found, shares = [], iter(request_shares(scenario))
    for number, written in enumerate(scenario.requests, 1):
        request, url = _merged(written, scenario.defaults, shared)
        found.append(EffectiveRequest(request, f"request[{number}]", url, None, next(shares), shared))
    for index, journey in enumerate(scenario.journeys):
        own: frozenset[str] = frozenset()
        for number, step in enumerate(journey.steps, 1):
            request, url = _merged(step, scenario.defaults, shared | own)
            request = replace(request, weight=journey.weight if number == 1 else 0)
            field = f"journey[{index + 1}].step[{number}]"
            found.append(EffectiveRequest(request, field, url, index, next(shares), shared, own))
            own |= step.capture.keys()
    return tuple(found)


def request_shares(scenario: Scenario) -> list[float]:
    """The `share` of each of `measured_requests`, without the work of merging them."""
    default = scenario.defaults.weight
    weights = [
        default if r.weight == 1 and "weight" not in r.explicit else r.weight for r in scenario.requests
    ]
    total = sum(weights) + sum(journey.weight for journey in scenario.journeys)
    weights += (journey.weight for journey in scenario.journeys for _ in journey.steps)
    return [weight / (total or 1) for weight in weights]


def setup_requests(scenario: Scenario) -> tuple[EffectiveRequest, ...]:
    found = []
    shared: frozenset[str] = frozenset()
    for number, step in enumerate(scenario.setup, 1):
        request, url = _merged(step, scenario.defaults, shared)
        found.append(EffectiveRequest(replace(request, weight=1), f"setup[{number}]", url, shared=shared))
        shared |= step.capture.keys()
    return tuple(found)


def all_requests(scenario: Scenario) -> tuple[EffectiveRequest, ...]:
    return (*measured_requests(scenario), *setup_requests(scenario))


def leading_to(scenario: Scenario, place: str) -> list[EffectiveRequest]:
    """What one walk sends: all that leads up to `place`, or without one all that a run would. Raises InputError."""
    setup, measured = setup_requests(scenario), measured_requests(scenario)
    if not place:
        return [*setup, *(each for each in measured if each.share)]
    whole = place.partition(".")[0]
    steps = [*setup, *(each for each in measured if each.field.partition(".")[0] == whole)]
    ends = [n for n, each in enumerate(steps, 1) if place in (each.field, each.field.partition(".")[0])]
    if not ends:
        raise InputError("there is nothing here to send", place)
    return steps[: ends[-1]]


def work_of(scenario: Scenario) -> tuple[object, ...]:
    """Equal for two scenarios that send the same, whether they say it in defaults or in each request."""
    return tuple((each.request, each.journey) for each in all_requests(scenario))


def captures_of(request: Request) -> dict[str, str]:
    return request.capture if isinstance(request, SetupStep | JourneyStep) else {}


def captured_in(value: Any) -> Iterator[str]:
    """The names of the `{{captured …}}` fields in a key's value."""
    for text in value if isinstance(value, tuple) else (value,):
        if isinstance(text, str):
            yield from (field.argument for field in template.fields_in(text) if field.kind == "captured")


def _merged(request: Request, defaults: Defaults, known: Collection[str]) -> tuple[Request, str]:
    if defaults == Defaults():
        return request, request.url
    own = {name for name, key in keys_of(Request).items() if _is_set(request, key)} | set(request.explicit)
    if defaults.templates is False:
        defaults, templates = _as_template(defaults), False
    else:
        templates = defaults.templates
    templates = request.templates if "templates" in own else templates
    inherited = _inherited(request, defaults, own, known)
    relative = (request.url or defaults.url).lstrip().startswith("/")
    base_url = defaults.base_url.strip().rstrip("/") if relative else ""
    # Text that is to be sent as typed must not switch off the templates that it is joined with.
    if templates is False and template.FIELD.search(repr((inherited, base_url))):
        request, templates = _as_template(request), None
    for name in ("headers", "cookie"):
        inherited[name] = (*inherited.get(name, ()), *getattr(request, name))
    request = replace(request, **inherited, templates=templates, explicit=())
    return (replace(request, url=base_url + request.url.strip()) if base_url else request), request.url


def _inherited(request: Request, defaults: Defaults, own: set[str], known: Collection[str]) -> dict[str, Any]:
    """A body replaces one of another kind, and so does a way to log in."""
    names = set(map(header_name, request.headers))
    if own.intersection(BODY_KEYS):
        own = own.union(BODY_KEYS)
    if own.intersection(_LOGIN_KEYS) or "authorization" in names:
        own, names = own.union(_LOGIN_KEYS), names | {"authorization"}
    if "headers" in request.explicit:
        names.update(map(header_name, defaults.headers))

    def usable(value: Any) -> bool:
        return all(name in known for name in captured_in(value))

    def fits(line: str) -> bool:
        if header_name(line) != "content-type" or not (request.json or request.form):
            return True
        return ("json" if request.json else "form") in line.lower()

    inherited = {}
    for name, key in keys_of(Request).items():
        value = getattr(defaults, key.attribute)
        if name == "headers":
            value = tuple(line for line in value if header_name(line) not in names and fits(line))
        elif name in own or name == "templates" or not _is_set(defaults, key):
            continue
        if key.is_list:
            inherited[key.attribute] = tuple(filter(usable, value))
        elif usable(value):
            inherited[key.attribute] = value
    return inherited


def _is_set(request: Request, key: ScenarioKey) -> bool:
    return getattr(request, key.attribute) != key.default


def _as_template(request: Any) -> Any:
    """Templates that send what this sends without templates. Only `{{secret …}}` is filled either way."""

    def escaped(text: str) -> str:
        return template.FIELD.sub(lambda m: m[0] if m[1].lower() == "secret" else template.escape(m[0]), text)

    def of_key(value: Any, key: ScenarioKey) -> Any:
        if not key.option.secret or key.name == "base_url":
            return value
        return tuple(map(escaped, value)) if key.is_list else escaped(value)

    return with_texts(request, of_key)

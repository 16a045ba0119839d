"""Checks a scenario's requests: defaults, set-up, plain requests and journeys."""

import difflib
import re
from itertools import pairwise

from msgspec.structs import replace

from ... import limits
from ...errors import InputError
from ..effective import (
    BODY_KEYS,
    EffectiveRequest,
    captured_in,
    captures_of,
    measured_requests,
    setup_requests,
)
from ..keys import keys_of, texts_of
from ..scenario import Defaults, JourneyStep, Request, Scenario, Settings
from ..syntax import template
from ..syntax.address import parse_url
from ..syntax.capture import NAME, parse_capture
from ..syntax.form import parse_form_field
from ..syntax.header import CONTROL, TOKEN, split_header
from ..syntax.json_body import check_json
from ..tables import check_text


def check_requests(scenario: Scenario) -> None:
    kinds = len(scenario.requests) + sum(len(journey.steps) for journey in scenario.journeys)
    _check_journeys(scenario)
    if not 1 <= kinds <= limits.REQUEST_KINDS:
        steps = ", with its journeys' steps" if scenario.journeys else ""
        raise InputError(f"a scenario has 1 to {limits.REQUEST_KINDS} requests{steps}", "request")
    if len(scenario.setup) > limits.SETUP_STEPS:
        raise InputError(f"set-up may have {limits.SETUP_STEPS} steps at most", "setup")
    for number, step in enumerate(scenario.setup, 1):
        if step.weight != 1:
            raise InputError("set-up is no part of the mix, so it has no weight", f"setup[{number}].weight")
    measured = measured_requests(scenario)
    requests = (*setup_requests(scenario), *measured)
    captured = {name for each in requests for name in captures_of(each.request)}
    if scenario.defaults != Defaults():
        _check_defaults(scenario, captured)
    for each in requests:
        if each.request.url.lstrip().startswith("/"):
            reason = "the URL has no host; write it whole, or give a base_url to go before it"
            raise InputError(reason, f"{each.field}.url")
        _check_request(each.request, scenario, each.field)
        _check_captures(each, captured)
    if not any(each.request.weight for each in measured):
        field = "request[1].weight" if scenario.requests else "journey[1].weight"
        raise InputError("at least one request needs a weight above 0", field)


def check_base_is_used(scenario: Scenario, field: str) -> None:
    """For one that is to send the load elsewhere: passing it over would load the wrong server."""
    if not any(each.url.lstrip().startswith("/") for each in measured_requests(scenario)):
        raise InputError("base_url goes before URLs that start with /, and no request has one", field)


def check_name(name: str, field: str) -> None:
    if len(name) > limits.NAME_CHARS or CONTROL.search(name):
        raise InputError(f"a name or tag is one line of {limits.NAME_CHARS} characters at most", field)


def check_declared(table: Settings, path: str) -> None:
    """Each key's own limit. Text is checked too, as a scenario need not have come through `from_data`."""
    for key in keys_of(type(table)).values():
        value, option = getattr(table, key.attribute), key.option
        field = f"{path}.{key.name}" if path else key.name
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, str):
                check_text(item, key, field)
            elif option.limit and item is not None:
                within(item, *option.limit, field, " s" if option.syntax == "duration" else option.unit)


def within(value: float, least: float, most: float, field: str, unit: str) -> None:
    if not least <= value <= most:
        raise InputError(f"{value:,.12g}{unit} is out of range; use {least:,} to {most:,}{unit}", field)


def _check_journeys(scenario: Scenario) -> None:
    names = set()
    for number, journey in enumerate(scenario.journeys, 1):
        path = f"journey[{number}]"
        check_declared(journey, path)
        check_name(journey.name, f"{path}.name")
        if (name := journey.name or f"journey {number}") in names:
            raise InputError("two journeys have the same name", f"{path}.name")
        names.add(name)
        if not journey.steps:
            raise InputError("a journey needs a [[journey.step]] with a url", f"{path}.step")
        for place, step in enumerate(journey.steps, 1):
            if step.weight != 1:
                raise InputError(
                    "a step has no weight; give it to the journey", f"{path}.step[{place}].weight"
                )


def _check_defaults(scenario: Scenario, captured: set[str]) -> None:
    """By themselves, so that a fault is shown where it was written and not in each request."""
    defaults = scenario.defaults
    if defaults.base_url:
        field = "defaults.base_url"
        filled = template.fill_vars(defaults.base_url, scenario.vars, field)
        sample = _with_stand_ins(filled, field)
        parse_url(sample, field)
        if re.search("[?#]", sample):
            raise InputError("a path comes after it, so it cannot have a query or a #", field)
    # Each request may bring a data file of its own.
    _check_request(replace(defaults, url="localhost", data_file="-"), scenario, "defaults")
    for text, key in texts_of(defaults) if defaults.templates is not False else ():
        for name in captured_in(text):
            if name not in captured:
                raise InputError(_not_captured(name, captured), f"defaults.{key.name}")


def _check_captures(effective: EffectiveRequest, captured: set[str]) -> None:
    request, path = effective.request, effective.field
    captures = captures_of(request)
    if len(captures) > limits.CAPTURES:
        raise InputError(f"a step may capture {limits.CAPTURES} values at most", f"{path}.capture")
    for name, text in captures.items():
        if not re.fullmatch(NAME, name) or len(name) > limits.NAME_CHARS:
            raise InputError(
                f"{name[:40]!r} cannot name a value; use letters, digits, _ and -", f"{path}.capture"
            )
        parse_capture(text, f"{path}.capture.{name}")
    if isinstance(request, JourneyStep) and request.think_s[0] > request.think_s[1]:
        raise InputError("the range's low end is above its high end", f"{path}.think")
    for text, key in texts_of(request) if request.templates is not False else ():
        for name in captured_in(text) if key.option.secret else ():
            if not key.option.templates:
                raise InputError("{{captured …}} cannot stand here", f"{path}.{key.name}")
            if name not in effective.shared and name not in effective.own:
                raise InputError(_not_captured(name, captured), f"{path}.{key.name}")


def _not_captured(name: str, captured: set[str]) -> str:
    if name in captured:
        return f"{name} is not captured by then; it must come from set-up, or an earlier step of the same journey"
    nearest = difflib.get_close_matches(name, captured, 1)
    advice = (
        f"did you mean {nearest[0]}?" if nearest else f'give an earlier step capture = {{ {name} = "$.…" }}'
    )
    return f"no step captures {name}; {advice}"


def _with_stand_ins(text: str, field: str) -> str:
    return "".join(part if isinstance(part, str) else "1" for part in template.parse(text, field))


def _check_request(request: Request, scenario: Scenario, path: str) -> None:
    def sample(text: str, key: str) -> str:
        """The text with a stand-in for each field."""
        if request.templates is False:
            return template.substitute(text, "secret", lambda _: "1")
        parts = template.parse(template.fill_vars(text, scenario.vars, f"{path}.{key}"), f"{path}.{key}")
        for before, part in pairwise(["", *parts]):
            kind = "" if isinstance(part, str) else part.kind
            if kind in ("data", "path") and not request.data_file:
                raise InputError(f"{{{{{kind} …}}}} needs a data file", f"{path}.data_file")
            if kind == "path" and not (key == "url" and str(before).endswith("/")):
                raise InputError("{{path …}} can stand only in a URL, after a /", f"{path}.{key}")
        return "".join(part if isinstance(part, str) else "1" for part in parts)

    check_declared(request, path)
    check_name(request.name, f"{path}.name")
    parse_url(sample(request.url, "url"), f"{path}.url")
    if not TOKEN.fullmatch(request.method) or request.method == "CONNECT":
        raise InputError(f"{request.method[:20]!r} is not a method that can be sent", f"{path}.method")
    names = [split_header(sample(line, "headers"), f"{path}.headers")[0].lower() for line in request.headers]
    if names.count("host") > 1:
        raise InputError("the Host header is given twice", f"{path}.headers")
    if "transfer-encoding" in names:
        raise InputError("bodies are sent with a Content-Length; remove Transfer-Encoding", f"{path}.headers")
    for text, key in texts_of(request):
        if key.option.templates:
            sample(text, key.name)
    _check_body(request, path)
    if request.user and ":" not in request.user and not template.fields_in(request.user):
        raise InputError("write it as NAME:PASSWORD", f"{path}.user")
    if bool(request.user) + bool(request.bearer) + ("authorization" in names) > 1:
        raise InputError("give only one of user, bearer and an Authorization header", f"{path}.user")
    for key, texts in (("user", [request.user]), ("bearer", [request.bearer]), ("cookie", request.cookie)):
        if any(CONTROL.search(sample(text, key)) for text in texts):
            raise InputError(
                "this cannot hold a line break (CR or LF) or a control character", f"{path}.{key}"
            )
    if any("=" not in cookie and not template.fields_in(cookie) for cookie in request.cookie):
        raise InputError("write a cookie as NAME=VALUE", f"{path}.cookie")


def _check_body(request: Request, path: str) -> None:
    given = [name for name in BODY_KEYS if getattr(request, name)]
    if len(given) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both", f"{path}.{given[0]}")
    if request.json:
        check_json(request.json, request.templates is not False, f"{path}.json")
    if len(request.form) > limits.FORM_FIELDS:
        raise InputError(f"a form may have {limits.FORM_FIELDS:,} fields at most", f"{path}.form")
    for line in request.form:
        parse_form_field(line, f"{path}.form")

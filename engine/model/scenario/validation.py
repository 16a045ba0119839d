"""Checks that a scenario makes sense, without touching files or the network."""

import ipaddress
import math
import re

from msgspec.structs import replace

from .. import limits
from ..errors import InputError
from . import template
from .address import Origin, parse_url, redirected
from .keys import keys_of, texts_of
from .requirement import parse_requirement
from .scenario import Connection, Load, Request, Scenario, Settings, Stage
from .span import duration_of, stages_of
from .tables import check_text
from .variants import apply_variant, variants_of

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def validate(scenario: Scenario) -> Scenario:
    """Returns the scenario, or raises InputError with the field at fault, such as `request[1].url`."""
    variants = variants_of(scenario)
    _check_declared(scenario.experiment, "experiment")
    if len(variants) * scenario.experiment.repeat > limits.EXPERIMENT_RUNS:
        raise InputError(f"an experiment may have {limits.EXPERIMENT_RUNS:,} runs at most", "experiment")
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("two variants have the same name", "experiment.variants")
    for variant in variants:
        try:
            _check_run(apply_variant(scenario, variant))
        except InputError as error:
            raise InputError(f"{error.reason} (in the variant {variant.name!r})", error.field) from error
    if not variants:
        _check_run(scenario)
    return scenario


def split_header(line: str, field: str) -> tuple[str, str]:
    """Name and value. Messages leave the value out, as it may be a secret."""
    if CONTROL.search(line):
        raise InputError("a header cannot hold a line break (CR or LF) or another control character", field)
    name, colon, value = line.partition(":")
    if not colon or not _TOKEN.fullmatch(name.strip()):
        shown = re.split(r"[\s=]", name.strip())[0][:40]
        raise InputError(f"the header that starts {shown!r} should be written Name: value", field)
    return name.strip(), value.strip(" \t")


def parse_cpus(text: str) -> list[int]:
    """CPU numbers from `1`, `0,2` or `2-5`."""
    cpus: list[int] = []
    for part in filter(None, re.split(r"[,\s]+", text)):
        match = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"{text!r} is not a list of CPUs like 1, 0,2 or 2-5", "engine.pin")
        cpus += range(int(match[1]), int(match[2] or match[1]) + 1)
    return cpus


def transport_for(scenario: Scenario) -> str:
    """`fast`, `http2` or `aiohttp`: the one asked for, else the fastest that can do the job."""
    connection, asked = scenario.connection, scenario.engine.transport
    needs = [name for name in ("proxy", "follow_redirects", "cookie_jar") if getattr(connection, name)]
    if connection.http2:
        clash = needs + [name for name in ("http10", "no_keepalive") if getattr(connection, name)]
        if clash or asked == "aiohttp":
            other = clash[0] if clash else "the aiohttp transport"
            raise InputError(f"HTTP/2 cannot be combined with {other}", "connection.http2")
        return "http2"
    if needs and asked == "fast":
        raise InputError(
            f"{needs[0]} needs the aiohttp transport; choose auto or aiohttp", "engine.transport"
        )
    return "aiohttp" if needs or asked == "aiohttp" else "fast"


def _check_run(scenario: Scenario) -> None:
    _check_declared(scenario, "")
    for name in (scenario.name, *scenario.tags, *(request.name for request in scenario.requests)):
        if len(name) > limits.NAME_CHARS or CONTROL.search(name):
            raise InputError(f"a name or tag is one line of {limits.NAME_CHARS} characters at most", "name")
    if not 1 <= len(scenario.requests) <= limits.REQUEST_KINDS:
        raise InputError(f"a scenario has 1 to {limits.REQUEST_KINDS} requests", "request")
    if server := scenario.server:
        if bool(server.command) == bool(server.demo):
            raise InputError("a server needs a command, or else the name of a demo", "server.command")
        _check_declared(server, "server")
        scenario = replace(scenario, vars={"port": server.port or 1} | scenario.vars)
    for number, request in enumerate(scenario.requests, 1):
        _check_request(request, scenario, f"request[{number}]")
    if not any(request.weight for request in scenario.requests):
        raise InputError("at least one request needs a weight above 0", "request[1].weight")
    for expression in scenario.require:
        parse_requirement(expression)
    _check_load(scenario.load)
    _check_connection(scenario.connection)
    users = max(stage.concurrency or 0 for stage in stages_of(scenario.load))
    cap = scenario.connection.connections
    if cap is not None and users > cap and not scenario.connection.http2:
        raise InputError(f"{users:,} users need as many connections, not {cap:,}", "connection.connections")
    _check_declared(scenario.engine, "engine")
    parse_cpus(scenario.engine.pin)
    if scenario.engine.split_header and not _TOKEN.fullmatch(scenario.engine.split_header):
        raise InputError("give a header's name alone, like X-Backend", "engine.split_header")
    transport_for(scenario)


def _check_request(request: Request, scenario: Scenario, path: str) -> None:
    def sample(text: str, key: str) -> str:
        """The text with a stand-in for each field."""
        if request.templates is False:
            return template.substitute(text, "secret", lambda _: "1")
        parts = template.parse(template.fill_vars(text, scenario.vars, f"{path}.{key}"), f"{path}.{key}")
        if not request.data_file and any(not isinstance(p, str) and p.kind == "data" for p in parts):
            raise InputError("{{data …}} needs a data file", f"{path}.data_file")
        return "".join(part if isinstance(part, str) else "1" for part in parts)

    _check_declared(request, path)
    parse_url(sample(request.url, "url"), f"{path}.url")
    if not _TOKEN.fullmatch(request.method) or request.method == "CONNECT":
        raise InputError(f"{request.method[:20]!r} is not a method that can be sent", f"{path}.method")
    names = [split_header(sample(line, "headers"), f"{path}.headers")[0].lower() for line in request.headers]
    if names.count("host") > 1:
        raise InputError("the Host header is given twice", f"{path}.headers")
    if "transfer-encoding" in names:
        raise InputError("bodies are sent with a Content-Length; remove Transfer-Encoding", f"{path}.headers")
    for text, key in texts_of(request):
        if key.option.templates:
            sample(text, key.name)
    if request.body and request.body_file:
        raise InputError("give body or body_file, not both", f"{path}.body")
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


def _check_load(load: Load) -> None:
    kinds = {
        "rate": load.rate_per_s is not None,
        "ramp": bool(load.ramp),
        "steps": bool(load.steps),
        "concurrency": load.concurrency is not None,
        "stages": bool(load.stages),
    }
    named = [kind for kind, given in kinds.items() if given]
    if len(named) > 1:
        raise InputError(f"{named[0]} and {named[1]} are two loads; name only one", f"load.{named[1]}")
    kind = named[0] if named else "rate"
    _check_declared(load, "load")
    stages = stages_of(load)
    if len(stages) > limits.STAGES:
        raise InputError(f"a load may have {limits.STAGES:,} stages at most", f"load.{kind}")
    total_s = load.warmup_s
    for number, stage in enumerate(stages, 1):
        path = f"load.stages[{number}]" if load.stages else "load"
        _check_stage(stage, load, path if load.stages else f"load.{kind}")
        duration_s = duration_of(stage, load)
        if duration_s != math.inf:
            _within(duration_s, 0.001, limits.RUN_S, f"{path}.duration", " s")
            total_s += duration_s
        elif stage.ramp or number < len(stages):
            raise InputError("only a last, steady stage can go on until stopped", f"{path}.duration")
    if not any(stage.rate_per_s or stage.concurrency or any(stage.ramp or ()) for stage in stages):
        raise InputError("this sends nothing; it must be above 0", f"load.{kind}")
    if total_s > limits.RUN_S or load.warmup_s >= limits.RUN_S:
        raise InputError(f"a run may last {limits.RUN_S // 3600} hours at most", "load.duration")
    if load.loop == "closed" and load.arrival != "constant":
        raise InputError("a closed loop has no arrival times; use a rate", "load.arrival")


def _check_stage(stage: Stage, load: Load, field: str) -> None:
    if (stage.rate_per_s is not None) + bool(stage.ramp) + (stage.concurrency is not None) != 1:
        raise InputError("a stage has exactly one of rate, ramp and concurrency", field)
    if load.loop == "closed" and stage.concurrency is None:
        raise InputError("stages of users and stages of rates cannot share a run", field)
    try:
        _check_declared(stage, "")
    except InputError as error:
        raise InputError(error.reason, field) from error


def _check_connection(connection: Connection) -> None:
    _check_declared(connection, "connection")
    redirected(Origin("http", "localhost", 80), template.FIELD.sub("1", connection.connect_to))
    routes = [name for name in ("connect_to", "unix_socket", "proxy") if getattr(connection, name)]
    if len(routes) > 1:
        raise InputError(f"give {routes[0]} or {routes[1]}, not both", f"connection.{routes[1]}")
    if connection.proxy:
        parse_url(template.FIELD.sub("1", connection.proxy), "connection.proxy")
    if connection.key and not connection.cert:
        raise InputError("a key needs its certificate", "connection.cert")
    if connection.bind:
        try:
            ipaddress.ip_address(connection.bind)
        except ValueError as error:
            raise InputError(f"{connection.bind!r} is not an IP address", "connection.bind") from error


def _check_declared(table: Settings, path: str) -> None:
    """Each key's own limit. Text is checked too, as a scenario need not have come through `from_data`."""
    for key in keys_of(type(table)).values():
        value, option = getattr(table, key.attribute), key.option
        field = f"{path}.{key.name}" if path else key.name
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, str):
                check_text(item, key, field)
            elif option.limit and item is not None:
                _within(item, *option.limit, field, " s" if option.syntax == "duration" else option.unit)


def _within(value: float, least: float, most: float, field: str, unit: str) -> None:
    if not least <= value <= most:
        raise InputError(f"{value:,.12g}{unit} is out of range; use {least:,} to {most:,}{unit}", field)

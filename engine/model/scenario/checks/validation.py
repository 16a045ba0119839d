"""Checks that a scenario makes sense, without touching files or the network."""

import ipaddress
import math
import re

from msgspec.structs import replace

from ... import limits
from ...errors import InputError
from ..naming import journey_names, request_names
from ..scenario import Connection, Load, Scenario, Stage
from ..span import duration_of, lay_out, stages_of
from ..syntax import template
from ..syntax.address import Origin, parse_url, redirected
from ..syntax.header import TOKEN
from ..syntax.requirement import parse_requirement, part_of
from ..variants import apply_variant, variants_of
from .machines import check_machines
from .request_checks import check_base_is_used, check_declared, check_name, check_requests, within


def validate(scenario: Scenario) -> Scenario:
    """Returns the scenario, or raises InputError with the field at fault, such as `request[1].url`."""
    variants = variants_of(scenario)
    check_declared(scenario.experiment, "experiment")
    if len(variants) * scenario.experiment.repeat > limits.EXPERIMENT_RUNS:
        raise InputError(f"an experiment may have {limits.EXPERIMENT_RUNS:,} runs at most", "experiment")
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("two variants have the same name", "experiment.variants")
    for variant in variants:
        try:
            single = apply_variant(scenario, variant)
            _check_run(single)
            if "base_url" in variant.defaults:
                check_base_is_used(single, "defaults.base_url")
        except InputError as error:
            raise InputError(f"{error.reason} (in the variant {variant.name!r})", error.field) from error
    if not variants:
        _check_run(scenario)
    return scenario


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
    if scenario.journeys and connection.cookie_jar:  # their loops keep cookies on any transport
        needs.remove("cookie_jar")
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
    check_declared(scenario, "")
    for name in (scenario.name, *scenario.tags):
        check_name(name, "name")
    if server := scenario.server:
        if bool(server.command) == bool(server.demo):
            raise InputError("a server needs a command, or else the name of a demo", "server.command")
        check_declared(server, "server")
        scenario = replace(scenario, vars={"port": server.port or 1} | scenario.vars)
    check_requests(scenario)
    if named := [each for each in map(parse_requirement, scenario.require) if each.part]:
        requests, journeys = request_names(scenario), journey_names(scenario)
        for requirement in named:
            part_of(requirement, requests, journeys)
    _check_load(scenario.load)
    _check_connection(scenario.connection)
    users = max(stage.concurrency or 0 for stage in stages_of(scenario.load))
    cap = scenario.connection.connections
    if cap is not None and users > cap and not scenario.connection.http2:
        raise InputError(f"{users:,} users need as many connections, not {cap:,}", "connection.connections")
    check_declared(scenario.engine, "engine")
    if len(set(scenario.engine.watch_pids)) > limits.WATCHED_PROCESSES:
        raise InputError(f"a run may watch {limits.WATCHED_PROCESSES} processes at most", "engine.watch_pid")
    parse_cpus(scenario.engine.pin)
    check_machines(scenario.engine)
    if scenario.engine.split_header and not TOKEN.fullmatch(scenario.engine.split_header):
        raise InputError("give a header's name alone, like X-Backend", "engine.split_header")
    transport_for(scenario)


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
    check_declared(load, "load")
    stages = stages_of(load)
    if len(stages) > limits.STAGES:
        raise InputError(f"a load may have {limits.STAGES:,} stages at most", f"load.{kind}")
    total_s = load.warmup_s
    for number, stage in enumerate(stages, 1):
        path = f"load.stages[{number}]" if load.stages else "load"
        _check_stage(stage, load, path if load.stages else f"load.{kind}")
        duration_s = duration_of(stage, load)
        if duration_s != math.inf:
            within(duration_s, 0.001, limits.RUN_S, f"{path}.duration", " s")
            total_s += duration_s
        elif stage.ramp or number < len(stages):
            raise InputError("only a last, steady stage can go on until stopped", f"{path}.duration")
    if not any(stage.rate_per_s or stage.concurrency or any(stage.ramp or ()) for stage in stages):
        raise InputError("this sends nothing; it must be above 0", f"load.{kind}")
    if total_s > limits.RUN_S or load.warmup_s >= limits.RUN_S:
        raise InputError(f"a run may last {limits.RUN_S // 3600} hours at most", "load.duration")
    if load.requests and load.loop == "open" and duration_of(stages[-1], load) == math.inf:
        measured = (span for span in lay_out(load) if not span.warmup)
        most = sum((span.from_per_s + span.to_per_s) / 2 * (span.end_s - span.start_s) for span in measured)
        if load.requests > round(most):
            reason = f"a run may last {limits.RUN_S // 3600} hours at most, which at this rate is {most:,.0f} requests"
            raise InputError(reason, "load.requests")
    if load.loop == "closed" and load.arrival != "constant":
        raise InputError("a closed loop has no arrival times; use a rate", "load.arrival")


def _check_stage(stage: Stage, load: Load, field: str) -> None:
    if (stage.rate_per_s is not None) + bool(stage.ramp) + (stage.concurrency is not None) != 1:
        raise InputError("a stage has exactly one of rate, ramp and concurrency", field)
    if load.loop == "closed" and stage.concurrency is None:
        raise InputError("stages of users and stages of rates cannot share a run", field)
    try:
        check_declared(stage, "")
    except InputError as error:
        raise InputError(error.reason, field) from error


def _check_connection(connection: Connection) -> None:
    check_declared(connection, "connection")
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

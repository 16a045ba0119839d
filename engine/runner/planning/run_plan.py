"""Turns a scenario into the plan that workers follow: files read, names resolved, nothing left to decide."""

import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path

import psutil
from msgspec.structs import replace

from ...load.protocol import Address, JourneyPlan, Plan, RequestPlan, Target
from ...load.transports.dialer import tls_context
from ...model.errors import InputError, RunError
from ...model.scenario.checks.validation import parse_cpus, transport_for, validate
from ...model.scenario.effective import EffectiveRequest, all_requests, measured_requests, setup_requests
from ...model.scenario.naming import journey_names, request_titles, setup_titles
from ...model.scenario.scenario import Connection, Scenario, Value
from ...model.scenario.secrets import captured_secrets, fill_secrets
from ...model.scenario.span import lay_out
from ...model.scenario.syntax import template
from ...model.scenario.syntax.address import Origin, is_loopback, parse_url, redirected
from ...model.scenario.variants import apply_variant, variants_of
from .data_columns import DataColumns
from .data_file import OnNote
from .request_plan import RequestCompiler
from .worker_count import most_workers, usable_cores, workers_for

_DEFAULT_CONNECTIONS = 1000
_RESOLVE_S = 5.0


def make_plan(
    scenario: Scenario,
    values: Mapping[str, Value],
    secrets: Mapping[str, str],
    on_note: OnNote = lambda note: None,
    *,
    for_hosts: bool = False,
) -> Plan:
    """The plan of the first worker. Raises InputError, or RunError for a name that does not resolve.

    A plan `for_hosts` leaves what depends on the machine to `settled_here`, on each of them.
    """
    planner = _Planner(scenario, values, secrets, on_note, for_hosts)
    measured = measured_requests(scenario)
    journeys = tuple(
        JourneyPlan(name, tuple(number for number, each in enumerate(measured) if each.journey == index))
        for index, name in enumerate(journey_names(scenario))
    )
    setup, setup_targets = planner.compiled([each._replace(share=1) for each in setup_requests(scenario)])
    plan = replace(planner.plan(measured), journeys=journeys, setup=setup, setup_targets=setup_targets)
    workers = (
        workers_for(plan, usable_cores()) if scenario.engine.workers == "auto" else scenario.engine.workers
    )
    return replace(plan, workers=min(workers, most_workers(plan)))


def settled_here(plan: Plan) -> Plan:
    """A plan for hosts, with the names resolved and checked for this one."""
    _check_machine(plan.connection.bind, plan.cpus)
    targets, setup_targets = (
        tuple(Target(target.origin, _resolved(target.addresses[0])) for target in each)
        for each in (plan.targets, plan.setup_targets)
    )
    return replace(plan, targets=targets, setup_targets=setup_targets)


def with_local_addresses(plan: Plan) -> Plan:
    """A plan for hosts, with those targets resolved that are on this machine, where the server can be watched."""
    targets = [
        Target(each.origin, _resolved(each.addresses[0])) if is_loopback(each.addresses[0].host) else each
        for each in plan.targets
    ]
    return replace(plan, targets=tuple(targets))


def plan_walk(
    scenario: Scenario,
    chosen: Sequence[EffectiveRequest],
    values: Mapping[str, Value],
    secrets: Mapping[str, str],
) -> Plan:
    """A plan of just these requests, for sending them one at a time."""
    return _Planner(scenario, values, secrets, lambda note: None).plan(
        [each._replace(share=1) for each in chosen]
    )


class _Planner:
    def __init__(
        self,
        scenario: Scenario,
        values: Mapping[str, Value],
        secrets: Mapping[str, str],
        on_note: OnNote,
        for_hosts: bool = False,
    ) -> None:
        self._for_hosts = for_hosts
        self._values, self._secrets, self._on_note = {**scenario.vars, **values}, secrets, on_note
        validate(replace(scenario, vars=self._values))
        self._scenario, self._transport = scenario, transport_for(scenario)
        self._connection = connection = _filled(scenario.connection, self._values, secrets)
        if connection.cacert or connection.cert or connection.ciphers or connection.sni:
            tls_context(connection)
        self._cpus = tuple(parse_cpus(scenario.engine.pin))
        if not for_hosts:
            _check_machine(connection.bind, self._cpus)
        self._uploads: dict[Path, bytes] = {}
        self._data = DataColumns()
        self._captured_secrets = captured_secrets(scenario) if scenario.journeys else set()
        titles = (*request_titles(scenario), *setup_titles(scenario))
        self._titles = {each.field: title for each, title in zip(all_requests(scenario), titles, strict=True)}

    def compiled(
        self, requests: Sequence[EffectiveRequest]
    ) -> tuple[tuple[RequestPlan, ...], tuple[Target, ...]]:
        """With the targets that they go to. A request that is never sent adds none."""
        origins: dict[Origin, int] = {}
        connection, plans = self._connection, []
        for each in requests:
            compiler = RequestCompiler(
                each, self._values, self._secrets, self._uploads, self._data, self._captured_secrets
            )
            target = origins.setdefault(compiler.url.origin, len(origins)) if each.share else 0
            plans.append(compiler.compile(connection, target, self._titles[each.field], self._on_note))
        if (
            self._transport == "aiohttp"
            and connection.unix_socket
            and any(o.scheme == "https" for o in origins)
        ):
            raise InputError("the aiohttp transport has no TLS over a Unix socket", "connection.unix_socket")
        return tuple(plans), tuple(Target(origin, self._addresses(origin)) for origin in origins)

    def _addresses(self, origin: Origin) -> tuple[Address, ...]:
        named = _named_address(origin, self._connection)
        return (named,) if self._for_hosts else _resolved(named)

    def plan(self, requests: Sequence[EffectiveRequest]) -> Plan:
        load, engine = self._scenario.load, self._scenario.engine
        plans, targets = self.compiled(requests)
        spans = lay_out(load)
        users = max(span.users for span in spans)
        return Plan(
            requests=plans,
            targets=targets,
            columns=self._data.all,
            spans=spans,
            closed_loop=load.loop == "closed",
            request_count=load.requests,
            seed=load.seed,
            connection=self._connection,
            connection_cap=self._connection.connections or max(_DEFAULT_CONNECTIONS, users),
            transport=self._transport,
            precise=engine.pacing == "precise",
            split_header=engine.split_header,
            cpus=self._cpus,
            tells_secrets=bool(self._scenario.server or engine.split_header),
        )


def for_worker(plan: Plan, worker: int, first: int = 0) -> Plan:
    """Pinned workers take the listed CPUs in turn, from this machine's `first`."""
    cpus = (plan.cpus[(worker - first) % len(plan.cpus)],) if plan.cpus else ()
    return replace(plan, worker=worker, cpus=cpus)


def remote_hosts(scenario: Scenario, secrets: Mapping[str, str] | None = None) -> list[str]:
    """The hosts other than this machine that any run of the scenario would load. Asks no resolver."""
    hosts: dict[str, None] = {}
    for variant in variants_of(scenario) or (None,):
        single = apply_variant(scenario, variant)
        values = {"port": 1} | single.vars
        connection = _filled(single.connection, values, secrets or {})
        for each in all_requests(single):
            origin = RequestCompiler(each, values, secrets or {}).url.origin
            if not connection.unix_socket:
                hosts[redirected(origin, connection.connect_to)[0]] = None
        if connection.proxy:
            hosts[parse_url(connection.proxy, "connection.proxy").origin.host] = None
    return [host for host in hosts if not is_loopback(host) and host != socket.gethostname().lower()]


def first_address(single: Scenario, values: Mapping[str, Value], secrets: Mapping[str, str]) -> Address:
    """Where the server of the first request listens, whether or not a proxy stands before it. Asks no resolver."""
    origin = RequestCompiler(all_requests(single)[0], values, secrets).url.origin
    return _named_address(origin, _filled(replace(single.connection, proxy=""), values, secrets))


def _filled(connection: Connection, values: Mapping[str, Value], secrets: Mapping[str, str]) -> Connection:
    changes = {}
    for key in ("proxy", "connect_to", "unix_socket"):
        field = f"connection.{key}"
        text = template.fill_vars(getattr(connection, key), values, field)
        changes[key] = fill_secrets(text, secrets, field)
    return replace(connection, **changes)


def _named_address(origin: Origin, connection: Connection) -> Address:
    if connection.unix_socket:
        if not hasattr(socket, "AF_UNIX"):
            raise InputError("this system has no Unix sockets", "connection.unix_socket")
        return Address(connection.unix_socket)
    if connection.proxy:
        origin = parse_url(connection.proxy, "connection.proxy").origin
    return Address(*redirected(origin, connection.connect_to))


def _resolved(named: Address) -> tuple[Address, ...]:
    host, port = named.host, named.port
    if not port:
        return (named,)
    # A resolver that hangs cannot be interrupted, only left behind.
    answer: Future[list[str]] = Future()

    def resolve() -> None:
        try:
            answer.set_result(
                [str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
            )
        except (OSError, UnicodeError) as error:
            answer.set_exception(error)

    threading.Thread(target=resolve, daemon=True).start()
    try:
        return tuple(Address(found, port) for found in dict.fromkeys(answer.result(_RESOLVE_S)))
    except TimeoutError as error:
        raise RunError(f"Cannot reach {host}: looking up the name took over {_RESOLVE_S:g} s") from error
    except (OSError, UnicodeError) as error:
        raise RunError(
            f"Cannot reach {host}: the name is unknown ({getattr(error, 'strerror', error)})"
        ) from error


def _check_machine(address: str, cpus: Sequence[int]) -> None:
    if address:
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as sock:
                sock.bind((address, 0))
        except OSError as error:
            raise InputError(f"{address} is not an address of this machine", "connection.bind") from error
    if cpus and sys.platform not in ("linux", "win32"):
        raise InputError("this system cannot pin a process to a CPU", "engine.pin")
    count = psutil.cpu_count() or 1
    if any(cpu >= count for cpu in cpus):
        raise InputError(f"this machine has CPUs 0 to {count - 1}", "engine.pin")

"""The flags that describe a scenario. Each sets the scenario key of the same name."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ...engine.model.errors import InputError
from ...engine.model.scenario.scenario import Request, Scenario
from ...engine.model.scenario.tables import LOAD_KINDS, overridden
from ...engine.model.scenario.validation import validate
from ...engine.model.scenario.variants import variants_of


class Flag(NamedTuple):
    """Without a `metavar` it is a switch. Values stay text until the scenario reader parses them."""

    name: str
    section: str
    metavar: str
    help: str
    repeats: bool = False
    short: str = ""

    @property
    def key(self) -> str:
        return "headers" if self.name == "header" else self.name.replace("-", "_")


FLAGS = (
    Flag("rate", "load", "N", "Open loop: requests per second. 100 if no load is named."),
    Flag("arrival", "load", "constant|poisson", "How requests are spaced."),
    Flag("ramp", "load", "FROM:TO", "Open loop: a rate that changes steadily."),
    Flag("steps", "load", "A,B,C", "Open loop: these rates in turn, each for the duration."),
    Flag("concurrency", "load", "N", "Closed loop: users who each wait for their reply."),
    Flag("duration", "load", "TIME", "Measured time, 10s by default; 'forever' runs until Ctrl+C."),
    Flag("requests", "load", "N", "End after this many measured requests."),
    Flag("warmup", "load", "TIME", "Extra time first, left out of the summary."),
    Flag("seed", "load", "N", "Seeds Poisson arrivals, templates and the order of trials."),
    Flag("method", "request", "METHOD", "GET by default, or POST with --body.", short="-X"),
    Flag("header", "request", "'NAME: VALUE'", "A header; repeatable.", repeats=True, short="-H"),
    Flag("body", "request", "TEXT|@FILE", "The body."),
    Flag("user", "request", "NAME:PASSWORD", "Basic authentication."),
    Flag("bearer", "request", "TOKEN", "Bearer authentication."),
    Flag("cookie", "request", "NAME=VALUE", "A cookie; repeatable.", repeats=True),
    Flag("data-file", "request", "FILE.csv", "Rows for {{data COLUMN}}."),
    Flag("no-templates", "request", "", "Send {{…}} as it is."),
    Flag("expect-status", "request", "CODE", "Only these statuses are ok; repeatable.", repeats=True),
    Flag("expect-body", "request", "TEXT", "A reply without this text fails."),
    Flag("timeout", "connection", "TIME", "For a reply, and again for a wait in our queue. 30s by default."),
    Flag("connections", "connection", "N", "The most connections to each host. 1,000 by default."),
    Flag("no-keepalive", "connection", "", "A new connection for each request."),
    Flag("http2", "connection", "", "HTTP/2, over TLS or in clear text."),
    Flag("http10", "connection", "", "Send HTTP/1.0."),
    Flag("insecure", "connection", "", "Accept any certificate."),
    Flag("cacert", "connection", "FILE", "Trust only this CA."),
    Flag("cert", "connection", "FILE", "A client certificate."),
    Flag("key", "connection", "FILE", "Its key."),
    Flag("sni", "connection", "NAME", "The server name for TLS, if not the URL's."),
    Flag("tls-version", "connection", "1.2|1.3", "Use only this TLS version."),
    Flag("ciphers", "connection", "LIST", "OpenSSL cipher list; implies TLS 1.2."),
    Flag("connect-to", "connection", "HOST:PORT", "Connect here, keeping the URL's Host and TLS name."),
    Flag("unix-socket", "connection", "PATH", "Connect to a Unix socket."),
    Flag("bind", "connection", "ADDRESS", "The local address to send from."),
    Flag("socket-buffer", "connection", "BYTES", "The size of each socket's buffers."),
    Flag("proxy", "connection", "URL", "An HTTP proxy."),
    Flag("follow-redirects", "connection", "", "Follow up to 10 redirects, timed as one request."),
    Flag("cookie-jar", "connection", "", "Send back the cookies that the server sets."),
    Flag("workers", "engine", "N", "Processes that share the load."),
    Flag("transport", "engine", "auto|fast|aiohttp", "auto picks the fastest that can do the job."),
    Flag("pin", "engine", "CPUS", "Pin workers to CPUs, such as 1 or 2-5."),
    Flag("pacing", "engine", "precise|gentle", "gentle saves CPU and sends a little later."),
    Flag("watch-pid", "engine", "PID", "The server process to watch, if not the one on the port."),
    Flag("split-header", "engine", "NAME", "Split the results by this reply header."),
    Flag("raw", "engine", "", "Keep every request, for export."),
    Flag("repeat", "experiment", "N", "Trials of each variant."),
    Flag("vary", "experiment", "NAME=A,B,C", "Variants of a setting, a variable or header.NAME."),
    Flag("order", "experiment", "shuffled|fixed", "The order of trials."),
    Flag("cooldown", "experiment", "TIME", "The rest between runs. 1s by default."),
    Flag("rank-by", "experiment", "FIGURE", "p50, p90, p95, p99, mean or throughput."),
    Flag("var", "vars", "NAME=VALUE", "The value of {{var NAME}}; repeatable.", repeats=True),
    Flag("name", "", "NAME", "The run's name."),
    Flag("tag", "", "TAG", "A tag; repeatable.", repeats=True),
    Flag(
        "require",
        "",
        "EXPR",
        "Such as 'p99<50ms', 'errors<1%' or 'throughput>500'; repeatable.",
        repeats=True,
    ),
)
_PATHS = {"data_file", "cacert", "cert", "key", "unix_socket"}
_Target = Annotated[str | None, typer.Argument(metavar="URL|FILE.toml", show_default=False)]
_Curl = Annotated[
    str | None, typer.Option("--curl", metavar="'curl …'", help="A curl command, in place of the URL.")
]


def with_scenario_flags(
    without: Collection[str] = (),
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replaces a command's parameter `scenario` with the URL|FILE argument and the flags, less some."""
    left_out = {name.lstrip("-").replace("_", "-") for name in without}
    flags = [flag for flag in FLAGS if flag.name not in left_out]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(target: str | None, curl: str | None, **arguments: Any) -> None:
            given = {flag: arguments.pop(f"flag_{flag.key}") for flag in flags}
            command(scenario=build_scenario(target, curl, given), **arguments)

        own = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(command).parameters.values()]
        parameters = [_parameter("target", _Target), _parameter("curl", _Curl), *map(_option, flags)]
        parameters += [parameter for parameter in own if parameter.name != "scenario"]
        wrapper.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


def build_scenario(target: str | None, curl: str | None, given: dict[Flag, Any]) -> Scenario:
    changes: dict[str, Any] = {}
    for flag, value in given.items():
        if value not in (None, False, []):
            (changes.setdefault(flag.section, {}) if flag.section else changes).update(_setting(flag, value))
    scenario = _starting_point(target, curl)
    request = changes.get("request", {})
    if ("body" in request or "body_file" in request) and all(
        each.method == "GET" for each in scenario.requests
    ):
        request.setdefault("method", "POST")
    if "vary" in changes.get("experiment", {}):
        changes["experiment"]["variants"] = None
    scenario = validate(overridden(scenario, changes))
    if "vary" in changes.get("experiment", {}):
        _check_one_load(changes.get("load", {}), scenario)
    return scenario


def _check_one_load(flagged: Collection[str], scenario: Scenario) -> None:
    """A varied load replaces a file's, as flags do, but it must not silently replace another flag."""
    varied = {key for variant in variants_of(scenario) for key in variant.load if key in LOAD_KINDS}
    if varied and (
        other := next((kind for kind in LOAD_KINDS if kind in flagged and kind not in varied), "")
    ):
        raise InputError(f"{other} and {varied.pop()} are two loads; name only one", "experiment.vary")


def _setting(flag: Flag, value: Any) -> dict[str, Any]:
    if flag.name == "var":
        if not all("=" in text for text in value):
            raise InputError("write it as NAME=VALUE", "--var")
        return dict(text.split("=", 1) for text in value)
    if flag.name == "body" and value.startswith("@"):
        return {"body_file": os.path.abspath(value[1:])}
    if flag.name == "no-templates":
        return {"templates": False}
    if flag.name == "expect-status":
        return {flag.key: ",".join(value)}
    return {flag.key: os.path.abspath(value) if flag.key in _PATHS and value else value}


def _starting_point(target: str | None, curl: str | None) -> Scenario:
    if (target is None) == (curl is None):
        raise InputError("give one of a URL, a scenario file and --curl")
    if curl is not None:
        from ...engine.formats.commands.own_curl import parse_curl

        return parse_curl(curl)
    assert target is not None
    if "://" not in target and target.lower().endswith(".llrun"):
        from ...engine.store.run_file import read_info

        info = read_info(Path(target))
        if not info.scenario:
            raise InputError(
                f"{target} {info.scenario_problem or 'was imported, and holds no scenario to run'}"
            )
        return info.scenario
    named_like_file = target.lower().endswith(".toml") and ":" not in target
    if named_like_file or os.path.isfile(target):
        from ...engine.store.scenario_file import read_scenario

        return read_scenario(Path(target))
    if os.path.isdir(target):
        raise InputError(f"{target} is a folder; give a scenario file, or a URL that starts with http://")
    return Scenario(requests=(Request(url=target),))


def _parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _option(flag: Flag) -> inspect.Parameter:
    names = [*filter(None, [flag.short]), f"--{flag.name}"]
    choices = flag.metavar.split("|") if "|" in flag.metavar and "@" not in flag.metavar else []
    option = typer.Option(
        *names,
        metavar=flag.metavar or None,
        help=flag.help,
        show_default=False,
        autocompletion=lambda: choices,
    )
    if not flag.metavar:
        return _parameter(f"flag_{flag.key}", Annotated[bool, option], False)
    return _parameter(f"flag_{flag.key}", Annotated[(list[str] if flag.repeats else str) | None, option])

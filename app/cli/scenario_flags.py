"""The flags that describe a scenario. They follow from its keys, and their values stay text until it reads them."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from ...engine.model.errors import InputError
from ...engine.model.scenario.keys import OPTIONS, VARS, ScenarioKey
from ...engine.model.scenario.scenario import Request, Scenario
from ...engine.model.scenario.tables import LOAD_KINDS, overridden
from ...engine.model.scenario.validation import validate
from ...engine.model.scenario.variants import variants_of

_Target = Annotated[str | None, typer.Argument(metavar="URL|FILE.toml", show_default=False)]
_Curl = Annotated[
    str | None, typer.Option("--curl", metavar="'curl …'", help="A curl command, in place of the URL.")
]


def with_scenario_flags(
    without: Collection[str] = (),
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replaces a command's parameter `scenario` with the URL|FILE argument and the flags, less some."""
    left_out = {name.lstrip("-").replace("_", "-") for name in without}
    flags = [key for key in OPTIONS.values() if key.flag and key.flag not in left_out]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(target: str | None, curl: str | None, **arguments: Any) -> None:
            given = {key: arguments.pop(_parameter_name(key)) for key in flags}
            command(scenario=build_scenario(target, curl, given), **arguments)

        own = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(command).parameters.values()]
        parameters = [_parameter("target", _Target), _parameter("curl", _Curl), *map(_option, flags)]
        parameters += [parameter for parameter in own if parameter.name != "scenario"]
        wrapper.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


def build_scenario(target: str | None, curl: str | None, given: dict[ScenarioKey, Any]) -> Scenario:
    changes: dict[str, Any] = {}
    for key, value in given.items():
        if value not in (None, False, []):
            (changes.setdefault(key.section, {}) if key.section else changes).update(_setting(key, value))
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


def _setting(key: ScenarioKey, value: Any) -> dict[str, Any]:
    if key is VARS:
        if not all("=" in text for text in value):
            raise InputError("write it as NAME=VALUE", "--var")
        return {key.name: dict(text.split("=", 1) for text in value)}
    if key.name == "body" and value.startswith("@"):
        return {"body_file": os.path.abspath(value[1:])}
    if key.is_switch:
        return {key.name: not key.flag_negates}
    if key.option.repeats:
        return {key.name: key.separator.join(value)}
    if key.is_path and value:
        return {key.name: list(map(os.path.abspath, value)) if key.is_list else os.path.abspath(value)}
    return {key.name: value}


def _starting_point(target: str | None, curl: str | None) -> Scenario:
    if (target is None) == (curl is None):
        raise InputError("give one of a URL, a scenario file and --curl")
    if curl is not None:
        from ...engine.formats.commands.own_curl import parse_curl
        from .output import print_note

        return parse_curl(curl, print_note)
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


def _parameter_name(key: ScenarioKey) -> str:
    return f"flag_{key.section}_{key.name}"


def _option(key: ScenarioKey) -> inspect.Parameter:
    choices = [choice for choice in key.choices if choice]
    option = typer.Option(
        *filter(None, [key.option.short, f"--{key.flag}"]),
        metavar=None if key.is_switch else key.option.metavar or "|".join(choices) or _metavar(key),
        help=key.option.help + " Repeatable." * key.flag_repeats,
        show_default=False,
        autocompletion=lambda: choices,
    )
    if key.is_switch:
        return _parameter(_parameter_name(key), Annotated[bool, option], False)
    return _parameter(
        _parameter_name(key), Annotated[(list[str] if key.flag_repeats else str) | None, option]
    )


def _metavar(key: ScenarioKey) -> str:
    by_syntax = {"duration": "TIME", "file": "FILE", "folder": "FOLDER"}
    return by_syntax.get(key.option.syntax, "TEXT" if key.holds_text else "N")

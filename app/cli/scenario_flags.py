"""The flags that describe a scenario. They follow from its keys, and their values stay text until it reads them."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from ...engine.model.scenario.keys import OPTIONS, ScenarioKey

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
            from .flagged_scenario import announce_profile, build_scenario

            given = {key: arguments.pop(_parameter_name(key)) for key in flags}
            # Sending once profiles nothing, and sends from this machine.
            allowed = any(map(arguments.get, ("allow_commands", "once")))
            scenario = build_scenario(target, curl, given, allowed=allowed)
            if not arguments.get("once"):
                announce_profile(scenario)
            command(scenario=scenario, **arguments)

        own = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(command).parameters.values()]
        parameters = [_parameter("target", _Target), _parameter("curl", _Curl), *map(_option, flags)]
        parameters += [parameter for parameter in own if parameter.name != "scenario"]
        wrapper.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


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

"""Turns an experiment into the scenarios of its single runs."""

import difflib
import re
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from ..errors import InputError
from .keys import SECTIONS, keys_of, texts_of
from .scenario import Experiment, Scenario, Value, Variant
from .secrets import split_values, without_secrets
from .syntax.template import fields_in
from .tables import overridden

_QUOTED = re.compile(r'"[^"]*,[^"]*"')  # other quotes belong to the value, as in an ETag
_SETTINGS = {
    name: section
    for section in ("load", "connection", "engine", "request")
    for name in keys_of(SECTIONS[section])
} | {"base_url": "defaults"}


def section_of(key: str) -> str | None:
    """The scenario table in which this setting stands."""
    return _SETTINGS.get(key) if key != "name" else None


def variants_of(scenario: Scenario) -> tuple[Variant, ...]:
    """The listed variants, or those that `vary` stands for. Empty for a plain run.

    `vary` is NAME=A,B,C, where NAME is a variable, a setting (`rate`, `users`, `url`) or `header.NAME`.
    A value that holds a comma goes in double quotes.
    """
    experiment = scenario.experiment
    if not experiment.vary:
        return experiment.variants
    if experiment.variants:
        raise InputError("give vary or variants, not both", "experiment.vary")
    name, texts = _split(experiment.vary)
    # Names are stored and shown, so they come from the values with secrets removed.
    _, shown = _split(without_secrets(scenario).experiment.vary)
    return tuple(
        msgspec.convert({"name": f"{name}={label}"} | _change(scenario, name, text), Variant)
        for text, label in zip(texts, shown, strict=True)
    )


def apply_variant(scenario: Scenario, variant: Variant | None) -> Scenario:
    """The scenario of one run: the variant's settings, and no experiment."""
    single = replace(scenario, experiment=Experiment())
    if variant is None:
        return single
    return overridden(single, {k: v for k, v in asdict(variant).items() if v and k != "name"})


def _split(vary: str) -> tuple[str, list[str]]:
    name, _, listed = vary.partition("=")
    texts = [text[1:-1] if _QUOTED.fullmatch(text) else text for text in map(str.strip, split_values(listed))]
    if not name.strip() or not all(texts):
        raise InputError("write it as NAME=A,B,C, like rate=100,200,400", "experiment.vary")
    return name.strip(), texts


def _change(scenario: Scenario, name: str, text: str) -> dict[str, Any]:
    section, _, key = name.partition(".") if "." in name else ("", "", name)
    if section.lower() in ("header", "headers"):
        return {"request": {"headers": [f"{key}: {text}"]}}
    if section in ("var", "vars") or (not section and key in variables_of(scenario)):
        return {"vars": {key: _value(text)}}
    key = key.lower().replace("-", "_")
    key = "concurrency" if key == "users" else key
    if key not in _SETTINGS:
        nearest = difflib.get_close_matches(key, [*_SETTINGS, *variables_of(scenario)], 1)
        advice = f"did you mean {nearest[0]}?" if nearest else "name a setting, a variable or header.NAME"
        raise InputError(f"{name!r} cannot be varied; {advice}", "experiment.vary")
    return {_SETTINGS[key]: {key: {"true": True, "false": False}.get(text.lower(), text)}}


def variables_of(scenario: Scenario) -> set[str]:
    used = (field for text, _ in texts_of(scenario) for field in fields_in(text))
    return {field.argument for field in used if field.kind == "var" and field.argument} | set(scenario.vars)


def _value(text: str) -> Value:
    """A number where that changes no spelling, so that it can be plotted."""
    try:
        number = msgspec.json.decode(text, type=int | float)
    except msgspec.DecodeError:
        return text
    return number if str(number) == text else text

"""The scenario that a URL, file or curl command stands for, with what the flags change."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...engine.model.errors import InputError
from ...engine.model.scenario.checks.consent import (
    WHAT_IT_DOES,
    asks_for_profile,
    refuse_machines,
    refuse_profile,
)
from ...engine.model.scenario.checks.machines import refuse_empty_machines
from ...engine.model.scenario.checks.request_checks import check_base_is_used
from ...engine.model.scenario.checks.validation import validate
from ...engine.model.scenario.effective import BODY_KEYS, measured_requests
from ...engine.model.scenario.keys import VARS, ScenarioKey
from ...engine.model.scenario.scenario import Request, Scenario
from ...engine.model.scenario.syntax.form import upload_in
from ...engine.model.scenario.tables import LOAD_KINDS, overridden
from ...engine.model.scenario.variants import variants_of


def build_scenario(
    target: str | None, curl: str | None, given: dict[ScenarioKey, Any], *, allowed: bool = False
) -> Scenario:
    changes: dict[str, Any] = {}
    for key, value in given.items():
        if value not in (None, False, []):
            (changes.setdefault(key.section, {}) if key.section else changes).update(_setting(key, value))
    refuse_empty_machines(changes.get("engine", {}))
    based = "base_url" in changes.get("defaults", {})
    scenario = _starting_point(target, curl, based)
    if not (allowed or "profile" in changes.get("engine", {})):
        refuse_profile(scenario, "add --profile or --allow-commands")
    if not allowed:
        refuse_machines(scenario, changes.get("engine", {}), "add --allow-commands")
    request = changes.get("request", {})
    if request.keys() & set(BODY_KEYS) and all(
        each.request.method == "GET" for each in measured_requests(scenario)
    ):
        request.setdefault("method", "POST")
    if "vary" in changes.get("experiment", {}):
        changes["experiment"]["variants"] = None
    scenario = validate(overridden(scenario, changes))
    if "vary" in changes.get("experiment", {}):
        _check_one_load(changes.get("load", {}), scenario)
    if based:
        check_base_is_used(scenario, "--base-url")
    return scenario


def announce_profile(scenario: Scenario) -> None:
    if asks_for_profile(scenario):
        from .terminal.output import print_note

        print_note(WHAT_IT_DOES)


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
    if key.name == "form":
        uploads = map(upload_in, value)
        return {
            key.name: [
                upload._replace(file=os.path.abspath(upload.file)).line if upload else line
                for line, upload in zip(value, uploads, strict=True)
            ]
        }
    if key.is_switch:
        return {key.name: not key.flag_negates}
    if key.option.repeats:
        return {key.name: key.separator.join(value)}
    if key.is_path and value:
        return {key.name: list(map(os.path.abspath, value)) if key.is_list else os.path.abspath(value)}
    return {key.name: value}


def _starting_point(target: str | None, curl: str | None, based: bool) -> Scenario:
    if (target is None) == (curl is None):
        raise InputError("give one of a URL, a scenario file and --curl")
    if curl is not None:
        from ...engine.formats.commands.own_curl import parse_curl
        from .terminal.output import print_note

        return parse_curl(curl, print_note)
    assert target is not None
    if "://" not in target and target.lower().endswith(".llrun"):
        from ...engine.store.run.run_file import read_info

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
    if os.path.isdir(target) and not (based and target.startswith("/")):
        raise InputError(f"{target} is a folder; give a scenario file, or a URL that starts with http://")
    return Scenario(requests=(Request(url=target),))

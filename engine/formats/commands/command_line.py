"""A scenario as a `loadlens run` command, for a POSIX shell and without its secrets."""

import shlex
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ...model.errors import InputError
from ...model.scenario.effective import BODY_KEYS, measured_requests
from ...model.scenario.keys import OPTIONS, VARS, ScenarioKey
from ...model.scenario.scenario import Defaults, Scenario
from ...model.scenario.secrets import without_secrets
from ...model.scenario.tables import to_data


def command_line(scenario: Scenario) -> str:
    """Raises InputError for what only a scenario file can say."""
    if scenario.setup or scenario.journeys:
        raise InputError(
            "flags cannot say set-up or journeys; save the scenario, and use loadlens run FILE.toml"
        )
    request = measured_requests(scenario)[0].request
    only_in_files = {
        "a mix of requests": len(scenario.requests) > 1,
        "a list of stages": scenario.load.stages,
        "a list of variants": scenario.experiment.variants,
        "a server to start": scenario.server,
        "templates in a body file": request.body_file and request.templates,
        "this body": request.body.startswith("@") or "\0" in request.body,
    }
    if what := next((what for what, used in only_in_files.items() if used), ""):
        raise InputError(f"flags cannot say {what}; save the scenario, and use loadlens run FILE.toml")
    data = to_data(without_secrets(replace(scenario, defaults=Defaults(), requests=(request,))))
    [sent] = data.pop("request")
    words = ["loadlens", "run", sent["url"].strip()]
    if request.body_file:
        sent["body"] = f"@{request.body_file}"
    if sent.keys() & set(BODY_KEYS):
        sent.setdefault("method", "GET")  # a body alone would mean POST
    tables = data | {"request": sent, "": data}
    for key in OPTIONS.values():
        if key.flag and (value := tables.get(key.section, {}).get(key.name)) is not None:
            words += _flags(key, value)
    return shlex.join(words)


def _flags(key: ScenarioKey, value: Any) -> Iterator[str]:
    if key.is_switch:
        yield from [f"--{key.flag}"] * (value != key.flag_negates)
        return
    if key is VARS:
        value = [f"{name}={str(v).lower() if isinstance(v, bool) else v}" for name, v in value.items()]
    elif not key.flag_repeats:
        value = [key.separator.join(map(str, value)) if key.is_list else value]
    for item in value:
        yield from (f"--{key.flag}", str(item))

"""A scenario as a `loadlens run` command, for a POSIX shell and without its secrets."""

import shlex
from collections.abc import Iterator
from typing import Any

from ...model.errors import InputError
from ...model.scenario.scenario import Scenario
from ...model.scenario.secrets import without_secrets
from ...model.scenario.tables import Table, to_data

_JOINED = {"ramp": ":", "steps": ","}


def command_line(scenario: Scenario) -> str:
    """Raises InputError for what only a scenario file can say."""
    request = scenario.requests[0]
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
    data = to_data(without_secrets(scenario))
    words = ["loadlens", "run", data["request"][0]["url"].strip()]
    for table in (data.get("load", {}), _request(data["request"][0])):
        words += _flags(table)
    for name in ("connection", "engine", "experiment"):
        words += _flags(data.get(name, {}))
    variables = [
        f"{name}={str(v).lower() if isinstance(v, bool) else v}" for name, v in data.get("vars", {}).items()
    ]
    return shlex.join(
        [*words, *_flags({"var": variables} | {key: data.get(key) for key in ("name", "tag", "require")})]
    )


def _request(request: Table) -> Table:
    body = f"@{request['body_file']}" if "body_file" in request else request.get("body")
    return {
        "method": request.get("method", "GET" if body else None),  # a body alone would mean POST
        "header": request.get("headers"),
        "body": body,
        **{
            key: request.get(key)
            for key in ("user", "bearer", "cookie", "data_file", "expect_status", "expect_body")
        },
        "no_templates": request.get("templates") is False or None,
    }


def _flags(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        flag = "--" + key.replace("_", "-")
        if key in _JOINED:
            value = _JOINED[key].join(map(str, value))
        for item in value if isinstance(value, list) else [] if value is None else [value]:
            yield from [flag] if item is True else [flag, str(item)]

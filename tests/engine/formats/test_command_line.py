import shlex

import pytest
import typer

from loadlens.app.cli.scenario_flags import with_scenario_flags
from loadlens.engine.formats.commands.command_line import command_line
from loadlens.engine.formats.commands.pasted import parse_command
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.scenario import Scenario
from loadlens.engine.model.scenario.tables import from_data

URL = "http://127.0.0.1:9/a?b=1&c={{counter}}"


def read_back(line):
    found, application = [], typer.Typer()

    @application.command()
    @with_scenario_flags()
    def command(scenario: Scenario):
        found.append(scenario)

    application(shlex.split(line)[2:], standalone_mode=False)
    return found[0]


@pytest.mark.parametrize(
    "scenario",
    [
        parse_command(f"ab -n 10 -c 2 -t 3 -b 4096 -B 127.0.0.1 -p /body -f TLS1.2 '{URL}'").scenario,
        from_data(
            {
                "name": "it's $HOME; `x`",
                "tag": ["a", "b"],
                "require": ["p99<50ms"],
                "vars": {"level": "high"},
                "request": [
                    {"url": URL, "body": "-a\n'b'", "headers": ["A: 1", "B: 2"], "expect_status": [200, 404]}
                ],
                "load": {"ramp": [0.5, 200], "duration": "90s", "warmup": "500ms", "arrival": "poisson"},
                "engine": {"workers": 2, "raw": True},
                "experiment": {"repeat": 3, "vary": "level=1,9", "rank_by": "p99", "cooldown": 0},
            }
        ),
        from_data({"request": [{"url": URL}], "load": {"steps": [1, 2]}, "connection": {"http2": True}}),
    ],
)
def test_run_reads_the_line_back(scenario):
    assert read_back(command_line(scenario)) == scenario


def test_secrets_are_left_out():
    line = command_line(
        parse_command("curl -u ann:hunter2 -b sid=hunter2 -F token=hunter2 http://127.0.0.1:9/").scenario
    )
    assert "hunter2" not in line and "ann:{{secret PASSWORD}}" in line


def test_a_mix_needs_a_file():
    with pytest.raises(InputError, match="a mix of requests"):
        command_line(from_data({"request": [{"url": URL}] * 2}))

"""An option is declared once. To show it, a copy of the source gains a few, in that one file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import environment

ROOT = Path(__file__).parents[4]
ADDED = {
    "Request": """
    ticket: Annotated[str, Option("Ticket", "A ticket.", secret="whole", templates=True, fold=IDENTITY)] = ""
    pause_s: Annotated[float, Option("Pause", "A pause.", syntax="duration", limit=(0, 5))] = field(
        default=0.0, name="pause")
    upload: Annotated[str, Option("Upload", "A file to upload.", syntax="file")] = ""
""",
    "Load": """
    jitter: Annotated[int | Literal["auto"], Option("Jitter", "Some jitter.", limit=(0, 9))] = 0
""",
    "Connection": """
    nagle: Annotated[bool, Option("Nagle", "Turn Nagle off.", flag="no-nagle")] = True
    family: Annotated[Literal["any", "old", "new"], Option("Family", "Of addresses.", fold="Network")] = "any"
""",
}
TOML = """
[[request]]
url = "http://127.0.0.1:9/"
ticket = "hunter2"
pause = "1500ms"
upload = "a.bin"

[load]
jitter = "auto"

[connection]
nagle = false
family = "new"
"""
FLAGS = "--ticket hunter2 --pause 1.5s --upload a.bin --jitter AUTO --no-nagle --family new"
USES_THEM = f"""
import contextlib, io, json, shlex, typer
from pathlib import Path
from loadlens.app.cli.application import dispatch
from loadlens.app.cli.scenario_flags import with_scenario_flags
from loadlens.engine.formats.commands.command_line import command_line
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.tables import overridden, to_data
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.variants import apply_variant, variants_of
from loadlens.engine.store.scenario_file import parse_scenario, scenario_text
from loadlens.ui.state.draft import Draft
from loadlens.ui.state.fields import FOLDS

def from_flags(line):
    found, application = [], typer.Typer()
    application.command()(with_scenario_flags()(lambda scenario: found.append(scenario)))
    application(shlex.split(line), standalone_mode=False)
    return found[0]

def refusal(changes):
    try:
        validate(overridden(scenario, changes))
    except InputError as error:
        return str(error)

scenario = validate(parse_scenario({TOML!r}, Path.cwd()))
draft = Draft(from_flags("http://127.0.0.1:9/"))
typed = dict(ticket="hunter2", pause="1.5 s", upload="a.bin")
for key, value in typed.items():
    draft.set("request." + key, value)
for key, value in (("load.jitter", "auto"), ("connection.nagle", False), ("connection.family", "new")):
    draft.set(key, value)
varied = overridden(scenario, dict(experiment=dict(vary="pause=1s,2s")))
with contextlib.redirect_stdout(io.StringIO()) as help:
    dispatch(["run", "--help"])
print(json.dumps(dict(
    file=to_data(scenario),
    flags=to_data(from_flags("http://127.0.0.1:9/ " + {FLAGS!r})),
    form=to_data(draft.scenario()),
    help=" ".join(help.getvalue().split()),
    fields=dict((f.key, [title, f.label, f.kind, f.choices]) for title, fs in FOLDS.items() for f in fs),
    saved=scenario_text(scenario, Path.cwd()),
    command=command_line(scenario),
    varied=[apply_variant(varied, each).requests[0].pause_s for each in variants_of(varied)],
    refusals=[
        refusal(dict(request=dict(pause="6s"))),
        refusal(dict(request=dict(ticket="{{{{nonsense}}}}"))),
        refusal(dict(load=dict(jitter=10))),
        refusal(dict(load=dict(jitter="lots"))),
    ],
)))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("options").resolve()


@pytest.fixture(scope="module")
def seen(folder):
    for name in ("app", "engine", "ui", "resources"):
        shutil.copytree(ROOT / name, folder / "loadlens" / name)
    (folder / "loadlens" / "__init__.py").touch()
    path = folder / "loadlens" / "engine" / "model" / "scenario" / "scenario.py"
    source = path.read_text()
    for table, lines in ADDED.items():
        heading = f"class {table}(Settings, frozen=True, kw_only=True):\n"
        source = source.replace(heading, heading + lines)
    path.write_text(source)
    command = [sys.executable, "-c", USES_THEM]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_file_the_flags_and_the_form_all_take_them(seen, folder):
    request = {
        "url": "http://127.0.0.1:9/",
        "ticket": "hunter2",
        "pause": "1.5s",
        "upload": str(folder / "a.bin"),
    }
    tables = {"load": {"jitter": "auto"}, "connection": {"nagle": False, "family": "new"}}
    assert seen["file"] == seen["flags"] == seen["form"] == {"format": 1, "request": [request]} | tables


def test_help_and_the_form_show_them(seen):
    for line in (
        "--ticket TEXT A ticket.",
        "--pause TIME A pause.",
        "--no-nagle Turn",
        "--family any|old|new Of",
    ):
        assert line in seen["help"]
    fields = seen["fields"]
    assert fields["request.ticket"] == ["Authentication", "Ticket", "secret", []]
    assert fields["request.upload"] == ["Headers and body", "Upload", "file", []]
    assert fields["connection.nagle"] == ["Connection", "Nagle", "flag", []]
    assert fields["connection.family"] == [
        "Network",
        "Family",
        "choice",
        [[v, v.title()] for v in ("any", "old", "new")],
    ]


def test_they_are_saved_copied_and_varied_and_the_secret_is_left_out(seen):
    assert 'ticket = "{{secret TICKET}}"' in seen["saved"]
    assert 'upload = "a.bin"' in seen["saved"]
    for words in (
        "--ticket '{{secret TICKET}}'",
        "--pause 1.5s",
        "--jitter auto",
        "--no-nagle",
        "--family new",
    ):
        assert words in seen["command"]
    assert seen["varied"] == [1, 2]


def test_their_limits_hold(seen):
    pause, ticket, too_much, no_number = seen["refusals"]
    assert pause == "request[1].pause: 6 s is out of range; use 0 to 5 s"
    assert ticket.startswith("request[1].ticket: unknown template")
    assert too_much == "load.jitter: 10 is out of range; use 0 to 9"
    assert no_number.endswith("; or write auto")

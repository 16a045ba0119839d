"""The manual against the product. docs/contributing.md says how an example is marked to be run."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
import typer

from loadlens.app.cli.application import COMMANDS, _application
from loadlens.engine.analysis.compare.comparison import Comparison
from loadlens.engine.analysis.summary import Summary
from loadlens.engine.model import limits
from loadlens.engine.model.run import records
from loadlens.engine.model.scenario import scenario
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.syntax import template
from loadlens.engine.store.run import schema
from loadlens.engine.store.scenario_file import parse_scenario
from support.cli import environment
from support.nginx import nginx

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(
    r"(?P<tested><!-- tested(?:: (?P<file>\S+))? -->\n+)?^```(?P<language>\w*)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks_of(name):
    return list(BLOCK.finditer(text_of(name)))


def section(name, heading):
    """From the heading to the next one."""
    return re.split(r"\n#+ ", re.split(rf"\n#+ {heading}\n", text_of(name))[1])[0]


def in_code(text):
    return set(re.findall(r"[\w.-]+", " ".join(re.findall(r"`([^`\n]+)`", BLOCK.sub("", text)))))


def keys_of(struct):
    return {field.encode_name for field in msgspec.structs.fields(struct)} - {"explicit"}


def flags_of(name):
    group = typer.main.get_command(_application(name))
    parameters = (group.commands[name] if name else group).params
    return {flag for parameter in parameters for flag in parameter.opts if flag.startswith("-")}


@pytest.mark.parametrize(
    "name", [name for name in PAGES if any(block["tested"] for block in blocks_of(name))]
)
def test_examples_run(name, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    programs = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    with nginx() as server:
        for block in filter(lambda block: block["tested"], blocks_of(name)):
            code = re.sub(r"(127\.0\.0\.1|localhost):8000\b", f"127.0.0.1:{server.port}", block["code"])
            assert all(host == "127.0.0.1" for host in re.findall(r"https?://([\w.-]+)", code)), code
            if block["file"]:
                (tmp_path / block["file"]).write_text(code, encoding="utf-8")
                continue
            done = subprocess.run(
                [*programs[block["language"]], code],
                cwd=tmp_path,
                env=environment(PATH=path),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


def test_toml_examples_are_valid_scenarios(tmp_path):
    examples = [block["code"] for name in PAGES for block in blocks_of(name) if block["language"] == "toml"]
    assert examples
    for code in examples:
        request = (
            ""
            if tomllib.loads(code).keys() & {"request", "journey"}
            else '\n[[request]]\nurl = "http://127.0.0.1:8000/"'
        )
        validate(parse_scenario(code + request, tmp_path))


def test_flags_in_examples_exist():
    flags = {name: flags_of(name) | {"--help"} for name in COMMANDS if name not in ("ab", "wrk")}
    for name in PAGES:
        text = text_of(name).replace("\\\n", " ")
        for command, rest in re.findall(rf"\bloadlens ({'|'.join(flags)}) ([^`\n|]*)", text):
            used = set(re.findall(r"(?<!\S)--[\w-]+", re.sub("'[^']*'", "", rest)))
            assert used <= flags[command], f"{name}: loadlens {command} {rest}"


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(name)))
    for link in re.findall(r'(?:\]\(|src(?:set)?=")(?!https?:)([^)"]+)', prose):
        file, _, anchor = link.partition("#")
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(target.name)), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                link
            )


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"([\w-]+\.md)\)", text_of("README.md")))
    assert PAGES.keys() - linked == {"README.md"}


def test_every_picture_is_shown():
    text = "".join(map(text_of, PAGES))
    assert [each.name for each in ROOT.glob("docs/images/*") if f"images/{each.name})" not in text] == []


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_flag_is_documented(command):
    text = section("commands.md", command) if command else text_of("commands.md")
    shared = flags_of(like) if (like := {"capacity": "run", "wrk": "ab"}.get(command)) else set()
    assert flags_of(command) - shared - {"--json"} - in_code(text) == set()


@pytest.mark.parametrize(
    ("page", "heading", "keys"),
    [
        ("scenarios.md", "request", keys_of(scenario.Request)),
        ("scenarios.md", "defaults", keys_of(scenario.Defaults) - keys_of(scenario.Request)),
        ("scenarios.md", "setup", keys_of(scenario.SetupStep) - keys_of(scenario.Request)),
        ("scenarios.md", "journey", keys_of(scenario.JourneyStep) - keys_of(scenario.Request)),
        ("scenarios.md", "load", keys_of(scenario.Load) | keys_of(scenario.Stage)),
        ("scenarios.md", "connection", keys_of(scenario.Connection)),
        ("scenarios.md", "engine", keys_of(scenario.Engine)),
        ("server.md", "Starting the server", keys_of(scenario.Server)),
        ("experiments.md", "Keys", keys_of(scenario.Experiment) | keys_of(scenario.Variant)),
        ("scenarios.md", "Top level", keys_of(scenario.Scenario)),
        ("scenarios.md", "Templates", set(template._USAGE)),
        ("commands.md", "Summary", keys_of(Summary)),
        ("commands.md", "Comparison", keys_of(Comparison)),
        ("file-formats.md", "chunks", {name for kind in records.DTYPES.values() for name in kind.names}),
        (
            "file-formats.md",
            "tallies",
            {*schema.KEY_COLUMNS, *schema.COUNT_COLUMNS, *schema.HISTOGRAM_COLUMNS},
        ),
        ("file-formats.md", "histograms", set(records.METRICS) - set(schema.HISTOGRAM_COLUMNS)),
    ],
)
def test_every_key_is_documented(page, heading, keys):
    assert keys - in_code(section(page, heading)) == set()


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_every_limit_is_documented(name):
    value = getattr(limits, name)
    if name.endswith("_BYTES"):
        written = f"{value // 2**20} MiB" if value >= 2**20 else f"{value // 2**10} KiB"
    else:
        written = f"{value // 3600} h" if name.endswith("_S") and "_PER_" not in name else f"{value:,}"
    assert re.search(rf"\| {written}(?![\d,])", text_of("limits.md"))


def test_the_architecture_shows_the_tree_as_it_is():
    text = text_of("architecture.md")
    shown, above = set(), []
    for line in text.split("```")[1].strip().splitlines():
        depth = (len(line) - len(line.lstrip())) // 2
        names = re.match(r"\s*((?:\w+/ *)*)", line)[1].split()
        shown |= {"".join([*above[:depth], name]) for name in names}
        above[depth:] = names[-1:]
    files = [
        path for folder in ("app", "engine", "ui", "resources") for path in (ROOT / folder).rglob("*.py")
    ]
    assert shown == {f"{path.parent.relative_to(ROOT).as_posix()}/" for path in files}


def test_source_files_that_the_manual_names_exist():
    text = "".join(map(text_of, PAGES))
    named = re.findall(r"`((?:app|engine|ui|tests|packaging|resources)/[\w/.-]*)`", text)
    assert len(named) > 20 and [name for name in named if not (ROOT / name).exists()] == []

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from loadlens.app.cli.application import COMMANDS
from support.cli import environment, loadlens
from support.nginx import nginx

QT = {"PySide6", "shiboken6", "pyqtgraph"}


def imported_by(*arguments, cwd=None):
    """Top-level packages that the command loads."""
    log = loadlens(*arguments, cwd=cwd, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))
    assert "typer" in packages
    return packages


def test_version():
    assert loadlens("--version").stdout == f"loadlens {version('loadlens')}\n"


def test_help_loads_nothing_slow():
    assert not imported_by("--help") & {*QT, "numpy", "scipy", "aiohttp"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_loads_nothing_slow(command):
    assert not imported_by(command, "--help") & {
        *QT,
        "numpy",
        "scipy",
        "aiohttp",
        "rich",
        "tomlkit",
        "pydantic",
    }


def test_running_and_reporting_load_no_qt(tmp_path):
    with nginx() as server:
        assert not imported_by("run", server.url, "--requests", "20", "--name", "a") & QT
    assert not imported_by("compare", "a", "a", "--html", "a.html", cwd=tmp_path) & QT


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("loadlens c", ["compare", "capacity"]),
        ("loadlens run localhost --ra", ["--rate", "--ramp", "--rank-by", "--raw"]),
        ("loadlens run --transport a", ["auto", "aiohttp"]),
        ("loadlens compare a b --f", ["--fail-if-worse"]),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""
        source <(loadlens --show-completion)
        COMP_WORDS=({typed}) COMP_CWORD={typed.count(" ")}
        $(complete -p loadlens | sed 's/.*-F //; s/ .*//') loadlens
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    done = subprocess.run(["bash", "-c", script], env=environment(PATH=path), capture_output=True, text=True)
    assert sorted(done.stdout.split()) == sorted(offered), done.stderr

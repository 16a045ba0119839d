"""The rules of the source's structure. CI checks the import contracts; here they fail when they should."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
BREACHES = {
    "engine/model/breach.py": "from ...ui import icons",
    "engine/demo/breach.py": "from ..load import pacer",
    "ui/state/breach.py": "import PySide6",
    "ui/panels/breach.py": "import pyqtgraph",
    "ui/workbench/breach.py": "from ..window import frame",
    "engine/runner/breach.py": "import distributed",
    "engine/load/breach.py": "import scipy.special",
}


def test_every_contract_can_be_broken(tmp_path):
    for folder in ("app", "engine", "ui", "resources"):
        shutil.copytree(ROOT / folder, tmp_path / "loadlens" / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for name, code in BREACHES.items():
        (tmp_path / "loadlens" / name).write_text(code)
    # A circle counts even if one side of it is only for types.
    stats = tmp_path / "loadlens" / "engine" / "stats"
    (stats / "hen.py").write_text("from . import egg")
    (stats / "egg.py").write_text(
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from . import hen"
    )
    command = [Path(sys.executable).with_name("lint-imports"), "--config", ROOT / "pyproject.toml"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"COLUMNS": "200"}, capture_output=True, text=True
    )
    assert done.returncode == 1
    for contract in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]:
        assert f"{contract['name']} BROKEN" in done.stdout
    assert "No cycles are allowed in loadlens.engine.stats." in done.stdout
    for name in BREACHES:
        assert f"loadlens.{name.removesuffix('.py').replace('/', '.')} -> " in done.stdout


def sources():
    return [path for folder in ("app", "engine", "ui") for path in (ROOT / folder).rglob("*.py")]


def test_one_name_means_one_class():
    places = defaultdict(list)
    for path in sources():
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(path.relative_to(ROOT).as_posix())
    places["Run"].remove("engine/api.py")  # the public face of the same thing
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


SETTINGS = """
import csv, gc, importlib, locale, logging, os, signal, socket, sys, threading
import aiohttp, distributed, numpy, PySide6.QtWidgets, pyqtgraph, scipy.special, typer  # what they change is not ours

def settings():
    return {
        "csv": csv.field_size_limit(),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "interpreter": (sys.getswitchinterval(), sys.getrecursionlimit(), sys.path[:]),
        "hooks": (sys.excepthook, threading.excepthook, sys.stdout, sys.stderr),
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "logging": (logging.raiseExceptions, logging.root.level, logging.root.handlers[:]),
        "locale": locale.setlocale(locale.LC_ALL),
        "sockets": socket.getdefaulttimeout(),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "pyqtgraph": dict(pyqtgraph.CONFIG_OPTIONS),
        "threads": threading.active_count(),
    }

for module in sys.stdin.read().split():
    before = settings()
    importlib.import_module(module)
    for name, value in settings().items():
        if value != before[name]:
            print(module, "changes", name)
"""


def test_importing_a_module_changes_no_global_setting():
    modules = [".".join(("loadlens", *path.relative_to(ROOT).with_suffix("").parts)) for path in sources()]
    changes = subprocess.check_output(
        [sys.executable, "-P", "-c", SETTINGS], input=" ".join(modules), text=True
    )
    assert changes == ""

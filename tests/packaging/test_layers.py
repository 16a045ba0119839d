"""The import contracts fail when they should. CI checks that they hold."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
BREACHES = {
    "engine/model/breach.py": "from ...ui import icons",
    "engine/demo/breach.py": "from ..load import pacer",
    "ui/state/breach.py": "import PySide6",
    "ui/panels/breach.py": "import pyqtgraph",
    "engine/load/breach.py": "import scipy.special",
}


def test_every_contract_can_be_broken(tmp_path):
    for folder in ("app", "engine", "ui", "resources"):
        shutil.copytree(ROOT / folder, tmp_path / "loadlens" / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for name, code in BREACHES.items():
        (tmp_path / "loadlens" / name).write_text(code)
    command = [Path(sys.executable).with_name("lint-imports"), "--config", ROOT / "pyproject.toml"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"COLUMNS": "200"}, capture_output=True, text=True
    )
    assert done.returncode == 1
    for contract in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]:
        assert f"{contract['name']} BROKEN" in done.stdout
    for name in BREACHES:
        assert f"loadlens.{name.removesuffix('.py').replace('/', '.')} -> " in done.stdout

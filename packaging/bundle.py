"""Builds the one-folder bundle dist/loadlens/, and tries it. `start.py --bundle` runs this."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from try_bundle import try_bundle

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bundle"


def lay_out(source: Path) -> None:
    """Copies the packages to where their names say: PyInstaller cannot follow an editable install."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for package, folder in project["tool"]["setuptools"]["package-dir"].items():
        target = source.joinpath(*package.split("."))
        shutil.copytree(ROOT / folder, target, ignore=shutil.ignore_patterns("__pycache__"))
    (source / "loadlens" / "__init__.py").touch()
    (source / "start_bundle.py").write_text("from loadlens.app.main import main\n\nmain()\n")


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    lay_out(WORK / "source")
    command = [sys.executable, "-P", "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN"]
    command += [
        "--workpath",
        WORK / "work",
        "--distpath",
        ROOT / "dist",
        ROOT / "packaging" / "loadlens.spec",
    ]
    if subprocess.run(command, cwd=WORK).returncode:
        sys.exit("The bundle could not be built.")
    try_bundle(ROOT / "dist" / "loadlens" / "loadlens")
    print(f"The bundle is in {ROOT / 'dist' / 'loadlens'}")


if __name__ == "__main__":
    main()

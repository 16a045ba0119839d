"""Sets Loadlens up in .venv, and starts it. Needs nothing but Python 3.11 or later.

python3 packaging/start.py                    opens the window
python3 packaging/start.py ARGS...            runs `loadlens ARGS...`
python3 packaging/start.py --test [ARGS...]   runs the tests; ARGS go to pytest
python3 packaging/start.py --dask ARGS...     runs `dask ARGS...`, such as a worker for --cluster
python3 packaging/start.py --bundle           builds and checks dist/loadlens/
python3 packaging/start.py --desktop          adds Loadlens to this user's desktop
"""

# An older Python has to get as far as the message that it is too old.
from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

import system_packages

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
OLDEST_PYTHON = (3, 11)
TEST_PROCESSES = 3  # tests mostly wait on sockets, but those that time replies need a core to spare


def main(arguments: list[str]) -> NoReturn:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Loadlens needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["--test"]:
        prepare("dev", system_packages.WINDOW + system_packages.TESTS)
        os.chdir(ROOT)
        # Or each of the tests' many processes would compile the source anew.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        become("-P", "-m", "pytest", "-n", str(TEST_PROCESSES), "--dist", "worksteal", *arguments[1:])
    if arguments == ["--bundle"]:
        prepare("bundle", system_packages.WINDOW + system_packages.BUNDLE)
        become(str(ROOT / "packaging" / "bundle.py"))
    if arguments == ["--desktop"]:
        prepare("", system_packages.WINDOW)
        become(str(ROOT / "packaging" / "desktop.py"), str(SCRIPTS / "loadlens"))
    if arguments[:1] == ["--dask"]:
        prepare("cluster", [])
        become("-P", "-m", "dask", *arguments[1:])
    opens_window = all(map(os.path.isfile, arguments))
    prepare("cluster" if uses_dask(arguments) else "", system_packages.WINDOW if opens_window else [])
    become("-P", "-m", "loadlens.app.main", *arguments)


def uses_dask(arguments: list[str]) -> bool:
    """Once installed, it follows the pins too. For a scenario file or the window, Loadlens calls --dask itself."""
    asked = any(argument.partition("=")[0] == "--cluster" for argument in arguments)
    return asked or (VENV / "installed-cluster").exists()


def prepare(extra: str, needs: list[system_packages.Need]) -> None:
    """Makes sure of the system packages, and of .venv with one of the project's extras, or none."""
    usable = PYTHON.exists() and (SCRIPTS / ("pip.exe" if os.name == "nt" else "pip")).exists()
    system_packages.ensure(needs if usable else [system_packages.VENV, *needs])
    if not usable:
        print(f"Making {VENV}", file=sys.stderr)
        venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
    stamp, wanted = VENV / f"installed-{extra or 'base'}", fingerprint()
    if not stamp.exists() or stamp.read_text() != wanted:
        install(extra)
        for done in {stamp, VENV / "installed-base"}:
            done.write_text(wanted)


def fingerprint() -> str:
    """Changes when the dependencies or their pins do, and when the project's folder moves."""
    files = [ROOT / "pyproject.toml", CONSTRAINTS, VENV / "pyvenv.cfg"]
    return hashlib.sha256(b"".join([bytes(ROOT), *(file.read_bytes() for file in files)])).hexdigest()


def install(extra: str) -> None:
    print("Installing Python packages, which takes a minute or two", file=sys.stderr)
    command = [str(PYTHON), "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    command += ["--constraint", str(CONSTRAINTS), "--editable", f".[{extra}]" if extra else "."]
    if extra == "dev":
        command.append("--no-compile")  # the tests compile the few modules that they use
    # Standard output is kept for the command's result, which may be JSON.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"This failed in {ROOT}:\n\n    {shlex.join(command)}\n")


def become(*arguments: str) -> NoReturn:
    """Hands this process over to the Python in .venv, so that signals and the exit code are its own."""
    command = [str(PYTHON), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Loadlens could not be set up: {error}")

"""Gathers the licences of everything that went into a bundle."""

import os
import platform
import re
import shutil
import subprocess
import sysconfig
from importlib import metadata
from pathlib import Path

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_SHARED_TEXTS = Path("/usr/share/common-licenses")
_PREFACE = """This folder holds Loadlens together with the software listed below, each under its own licence.

Qt and Qt for Python (PySide6, shiboken6) are used unchanged, under the GNU LGPL version 3. They are
shared libraries in _internal/, and you may replace them. Their source, and the notices of the code
that Qt itself includes, are at https://download.qt.io/official_releases/ and
https://doc.qt.io/qt-6/licenses-used-in-qt.html. The source of a system library comes from the
distribution named beside it.
"""


def write_notices(bundled: list[Path], target: Path) -> None:
    """`bundled` lists where each module and library was taken from."""
    if not (shutil.which("dpkg-query") and _SHARED_TEXTS.is_dir()):
        raise SystemExit("The licences of system libraries are read from dpkg; build on Debian or Ubuntu.")
    sections = _python_packages(bundled) | _interpreter() | _system_libraries(bundled)
    named = set(re.findall(r"common-licenses/([\w.-]*\w)", "".join(sections.values())))
    for name in sorted({"LGPL-3", "GPL-3", "Apache-2.0", *named}):
        if (_SHARED_TEXTS / name).is_file():
            sections[f"The text of {name}"] = _text(_SHARED_TEXTS / name)
    rule = "=" * 100
    parts = [_PREFACE, *(f"  {title}" for title in sections)]
    parts += [f"\n{rule}\n{title}\n{rule}\n\n{text}" for title, text in sections.items()]
    target.write_text("\n".join(parts), encoding="utf-8")


def _python_packages(bundled: list[Path]) -> dict[str, str]:
    taken = {os.path.abspath(path) for path in bundled}
    sections = {}
    for package in sorted(metadata.distributions(), key=lambda each: each.name.lower()):
        files = [Path(os.path.abspath(str(package.locate_file(file)))) for file in package.files or ()]
        # PyInstaller's own loader is the program's first stage, and is not among the files.
        if package.name == "pyinstaller" or taken.intersection(map(str, files)):
            licences = [file for file in files if _is_licence(file)]
            stated = package.metadata.get_all("License-Expression") or package.metadata.get_all("License")
            if not (licences or stated):
                raise SystemExit(f"{package.name} would be bundled, but names no licence.")
            sections[f"{package.name} {package.version}"] = (
                "\n\n".join(map(_text, licences)) or (stated or [])[0]
            )
    return sections


def _is_licence(file: Path) -> bool:
    named = _LICENCE_FILE.search(file.name) or file.parent.name == "licenses"
    return bool(named) and file.suffix not in (".py", ".pyc", ".pyi")


def _interpreter() -> dict[str, str]:
    return {f"Python {platform.python_version()}": _text(Path(sysconfig.get_path("stdlib"), "LICENSE.txt"))}


def _system_libraries(bundled: list[Path]) -> dict[str, str]:
    # dpkg knows a library under /lib or /usr/lib, whichever its package used.
    libraries = {str(path.resolve()).removeprefix("/usr") for path in bundled if ".so" in path.name}
    patterns = [f"*{path}" for path in libraries if path.startswith("/lib")]
    found = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True).stdout
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return {
        f"{package}, from {system}": _text(Path("/usr/share/doc", package, "copyright"))
        for package in sorted(set(re.findall(r"^([a-z0-9.+-]+):", found, re.MULTILINE)))
    }


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")

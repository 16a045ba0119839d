"""The set-up scripts' decisions. Their installers are stand-ins that record how they were called."""

import configparser
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[2] / "packaging"


@pytest.fixture
def start(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGING)
    return importlib.import_module("start")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Makes a PATH of only the given scripts, and returns the file in which they note their calls."""

    def make(**exit_codes):
        for name, code in exit_codes.items():
            script = tmp_path / name.replace("_", "-")
            script.write_text(f'#!/bin/sh\necho "{script.name} $*" >> {tmp_path}/calls\nexit {code}\n')
            script.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return tmp_path / "calls"

    return make


def ensure(start, monkeypatch, user_id):
    packages = start.system_packages
    monkeypatch.setattr(os, "geteuid", lambda: user_id)
    packages.ensure(
        [packages.library("libc.so.6", "libc6"), packages.library("libabsent.so.1", "libabsent1")]
    )


@pytest.mark.parametrize(("user_id", "prefix"), [(0, ""), (1000, "sudo ")])
def test_only_missing_packages_are_installed(start, tools, monkeypatch, user_id, prefix):
    calls = tools(apt_get=0, sudo=0)
    ensure(start, monkeypatch, user_id)
    last = calls.read_text().splitlines()[-1]
    assert last == f"{prefix}apt-get install -y --no-install-recommends libabsent1 -qq"


def test_without_permission_the_exact_command_is_printed(start, tools, monkeypatch):
    calls = tools(apt_get=0, sudo=1)
    with pytest.raises(SystemExit, match="sudo apt-get install -y --no-install-recommends libabsent1\n"):
        ensure(start, monkeypatch, 1000)
    assert calls.read_text() == "sudo -n true\n"


def test_without_apt_the_libraries_are_named(start, tools, monkeypatch):
    tools()
    with pytest.raises(SystemExit, match=r"libabsent\.so\.1 \(on Debian: libabsent1\)"):
        ensure(start, monkeypatch, 0)


def test_packages_are_installed_once_and_again_when_the_pins_change(start, tmp_path, monkeypatch):
    pins, installs = tmp_path / "constraints.txt", []
    for name in ("constraints.txt", "pyvenv.cfg", "python", "pip"):
        (tmp_path / name).touch()
    paths = {"VENV": tmp_path, "SCRIPTS": tmp_path, "PYTHON": tmp_path / "python", "CONSTRAINTS": pins}
    for name, value in (paths | {"install": installs.append}).items():
        monkeypatch.setattr(start, name, value)
    for extra in ("dev", "", "dev"):
        start.prepare(extra, [])
    assert installs == ["dev"]
    pins.write_text("numpy==2.0.0")
    for extra in ("", "", "dev"):
        start.prepare(extra, [])
    assert installs == ["dev", "", "dev"]


def test_the_desktop_entry_is_added_and_removed(tmp_path):
    program, share = tmp_path / "my $100% tools" / "loadlens", tmp_path / "share"
    program.parent.mkdir()
    shutil.copy(Path(sys.executable).with_name("loadlens"), program)
    command = [sys.executable, PACKAGING / "desktop.py"]
    environment = os.environ | {"XDG_DATA_HOME": str(share)}
    subprocess.run([*command, program], env=environment, check=True)
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(share / "applications/loadlens.desktop")
    assert entry["Desktop Entry"]["Exec"] == rf'"{tmp_path}/my \\$100%% tools/loadlens" %F'
    assert (
        entry["Desktop Entry"]["MimeType"].rstrip(";") in (share / "mime/packages/loadlens.xml").read_text()
    )
    assert (share / "icons/hicolor/scalable/apps/loadlens.svg").is_file()
    subprocess.run([*command, "--remove"], env=environment, check=True)
    assert not list(share.rglob("*loadlens*"))


def test_the_manual_names_every_system_package(start):
    packages = start.system_packages
    named = re.findall(r"[\w.-]+", (PACKAGING.parent / "docs" / "installing.md").read_text())
    needed = {need.package for need in packages.WINDOW + packages.TESTS + packages.BUNDLE}
    assert needed - set(named) == {"libpython{}.{}".format(*sys.version_info)}

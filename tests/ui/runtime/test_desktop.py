import os
import sys

from loadlens.ui.runtime.desktop import open_on_desktop
from support.window import until


def test_a_browser_gets_the_users_libraries_and_not_the_bundles(qtbot, tmp_path, monkeypatch):
    seen, opener = tmp_path / "seen", tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\n(echo "$1"; env) > {seen}.part; mv {seen}.part {seen}\n')
    opener.chmod(0o755)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", "/mine")
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH", "_PYI_ARCHIVE_FILE"):
        monkeypatch.setenv(name, "/the/bundle")
    open_on_desktop(tmp_path / "a report.html")
    until(qtbot, seen.exists)
    path, *variables = seen.read_text().splitlines()
    assert path == str(tmp_path / "a report.html")
    assert "LD_LIBRARY_PATH=/mine" in variables
    assert not [each for each in variables if "/the/bundle" in each]

"""`--out` replaces a scenario file, as scripts expect, and what its author wrote is not lost."""

from pathlib import Path

import pytest

from support.cli import loadlens
from support.scripted import scripted
from support.synthetic import make_run

RESULTS = Path(__file__).parents[2] / "engine" / "formats" / "fixtures" / "wrk_report.txt"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "urls.txt").write_text("http://127.0.0.1:9/new\n")
    (folder / "shop.toml").write_text("# mine")
    return folder


def backups(folder):
    return [path.read_text() for path in sorted(folder.glob("*.bak"))]


def test_each_version_that_an_import_replaces_is_kept_once(folder):
    said = loadlens("import", "urls.txt", "--out", "shop.toml", cwd=folder).stderr
    assert "/new" in (folder / "shop.toml").read_text() and "shop.toml.1.bak" in said
    assert ".bak" not in loadlens("import", "urls.txt", "--out", "shop.toml", cwd=folder).stderr
    (folder / "shop.toml").write_text("# edited")
    loadlens("import", "urls.txt", "--out", "shop.toml", cwd=folder)
    assert backups(folder) == ["# mine", "# edited"]


@pytest.mark.parametrize("command", [["import", RESULTS], ["export", "run"], ["run", "URL", "--requests", 1]])
def test_no_other_command_loses_it(folder, home, command):
    make_run([1.0] * 10, folder=home)
    with scripted() as server:
        words = [server.url if word == "URL" else word for word in command]
        loadlens(*words, "--out", "shop.toml", cwd=folder)
    assert backups(folder) == ["# mine"]


def test_a_refused_import_leaves_the_folder_as_it_was(folder):
    loadlens("import", RESULTS, "--unit", "ms", "--out", "shop.toml", cwd=folder, code=2)
    assert ((folder / "shop.toml").read_text(), backups(folder)) == ("# mine", [])

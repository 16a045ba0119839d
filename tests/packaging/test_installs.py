"""The project as others get it. Nothing is downloaded: each install borrows this environment's libraries."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from support.cli import environment
from support.nginx import nginx

ROOT = Path(__file__).parents[2]
SOURCE = ("app", "engine", "ui", "resources")
PROJECT = (*SOURCE, "docs", "packaging", "tests", ".ci")


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(project, folders):
    paths = (path for folder in folders for path in (project / folder).rglob("*"))
    return {path.relative_to(project).as_posix() for path in paths if path.is_file()}


@pytest.fixture
def project(tmp_path):
    copy = tmp_path / "project"
    for folder in PROJECT:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "MANIFEST.in", *ROOT.glob("*.md")):
        shutil.copy(ROOT / name, copy)
    return copy


def check_install(requirement, tmp_path):
    """Installs into a new environment, and uses that from a web developer's folder."""
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # A folder named in a .pth file has its own .pth files ignored, and with them the editable install.
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile")
    call(home / "bin/python", "-P", "-m", "pip", "install", *offline, requirement)
    assert {path.name for path in packages.iterdir() if path.suffix == ""} == {"loadlens"}

    site = tmp_path / "site"
    site.mkdir()
    for name in (*SOURCE, "random"):
        (site / f"{name}.py").write_text(f"raise SystemExit('the wrong {name}.py was imported')")
    where = "import loadlens.engine.version as module; print(module.__file__)"
    assert Path(call(home / "bin/python", "-c", where, cwd=site).strip()).is_relative_to(packages)
    with nginx() as server:
        run = ("run", server.url, "--requests", "20", "--out", "a.llrun", "--json")
        assert json.loads(call(home / "bin/loadlens", *run, cwd=site))["requests"]["ok"] == 20
    call(home / "bin/loadlens", "report", "a.llrun", "--html", "a.html", cwd=site)
    assert "<svg" in (site / "a.html").read_text()


def test_sdist_and_wheel_are_complete_and_the_wheel_runs(project, tmp_path):
    everything, source = files_in(project, ["."]), files_in(project, SOURCE)
    call(sys.executable, "-P", "-m", "build", "--no-isolation", cwd=project)  # the wheel from the sdist
    [sdist], [wheel] = project.glob("dist/*.tar.gz"), project.glob("dist/*.whl")
    with tarfile.open(sdist) as archive:
        assert everything - {name.partition("/")[2] for name in archive.getnames()} == set()
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {f"loadlens/{name}" for name in source}
    check_install(wheel, tmp_path)


def test_an_install_from_a_git_url_runs(project, tmp_path):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), ("commit", "-m", "test")):
        call(*git, *step, cwd=project)
    check_install(f"git+{project.as_uri()}", tmp_path)

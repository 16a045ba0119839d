import os
import subprocess
import sys

import pytest

from loadlens.engine.host.git_head import git_head
from loadlens.engine.host.managed_server import ManagedServer
from support.cli import loadlens, loadlens_json
from support.nginx import free_port


def git(folder, *words):
    alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
    return subprocess.run(command, env=alone, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "app" / "src").mkdir(parents=True)
    git(folder.parent, "init", "-b", "main")
    return folder.parent


def test_the_head_is_what_git_says(repository, tmp_path):
    assert git_head(repository) == ("", "")
    first = commit(repository)
    assert git_head(repository / "src") == (first, "main")
    git(repository, "worktree", "add", "-b", "fix/café", tmp_path / "other")
    second = commit(tmp_path / "other")
    git(repository, "pack-refs", "--all")
    assert (git_head(tmp_path / "other"), git_head(repository)) == ((second, "fix/café"), (first, "main"))
    third = commit(repository)  # the packed reference is now stale
    assert git_head(repository) == (third, "main")
    git(repository, "checkout", "--detach", first)
    assert git_head(repository) == (first, "")


@pytest.mark.parametrize(
    "head", [b"", b"\xff\x00", b"ref: refs/\x00", b"ref: refs/../HEAD", b"ref: refs/x", None]
)
def test_a_broken_repository_has_no_commit(repository, head):
    commit(repository)
    (repository / ".git/refs/x").write_text("ref: refs/x")
    (path := repository / ".git/HEAD").unlink()
    os.mkfifo(path) if head is None else path.write_bytes(head)
    assert git_head(repository) == ("", "")


def test_runs_record_the_commit_and_run_nothing_of_the_repository(repository, tmp_path):
    port, ran = free_port(), tmp_path / "ran"
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)]
    (scenario := repository / "s.toml").write_text(
        f'[request]\nurl = "http://127.0.0.1:{port}/"\n[server]\ncommand = {command}\ndirectory = "src"'
    )
    first = commit(repository)
    git(repository, "checkout", "-b", "fix")
    second = commit(repository)
    for key in ("core.fsmonitor", "core.pager", "filter.all.clean"):
        git(repository, "config", key, f"touch {ran}")
    (repository / ".gitattributes").write_text("* filter=all")
    managed = loadlens_json("run", scenario, "--allow-commands", "--requests", 3, cwd=tmp_path)
    assert (managed["commit"], managed["branch"]) == (second, "fix")

    (repository / ".git/HEAD").write_text("ref: refs/heads/main\n")
    server = ManagedServer(command, port=port, folder=repository)
    server.start()
    try:
        watched = loadlens_json("run", f"http://127.0.0.1:{port}/", "--requests", 3, cwd=tmp_path)
    finally:
        server.stop()
    [comparison] = loadlens_json("compare", watched["id"], managed["id"])["comparisons"]
    assert [tuple(each.values()) for each in comparison["differences"][:2]] == [
        ("server", "commit", first[:7], second[:7]),
        ("server", "branch", "main", "fix"),
    ]
    for listed in (loadlens("list").stdout, loadlens("history", managed["id"]).stdout):
        assert first[:7] in listed and second[:7] in listed
    assert not ran.exists()

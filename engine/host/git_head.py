"""The commit that is checked out in a folder.

It is read from git's files. Most git commands run programs that the repository's own settings name, and the
repository may be a stranger's.
"""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..child import user_environment
from ..model import limits

_COMMIT = re.compile(r"[\da-f]{40}|[\da-f]{64}")
_MOST_LINKS = 5  # as in git
_MOST_BYTES = 4096
_MOST_PACKED_BYTES = 64 * 2**20
_GIT_S = 2


class GitHead(NamedTuple):
    commit: str = ""
    branch: str = ""  # none if HEAD is detached


def git_head(folder: Path) -> GitHead:
    """Empty outside a repository, before its first commit, or if it cannot be read."""
    with suppress(OSError, ValueError, RuntimeError, subprocess.SubprocessError):
        if own := _git_folder(folder.resolve()):
            shared = own / _text(own / "commondir")  # a linked worktree has only its HEAD to itself
            commit, ref = _ask_git(own) if (shared / "reftable").is_dir() else _follow_head(own, shared)
            if _COMMIT.fullmatch(commit):
                branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
                return GitHead(commit, "".join(filter(str.isprintable, branch))[: limits.NAME_CHARS])
    return GitHead()


def _git_folder(folder: Path) -> Path | None:
    for place in (folder, *folder.parents):
        if (place / ".git" / "HEAD").exists():
            return place / ".git"
        if (link := _text(place / ".git")).startswith("gitdir: "):
            return place / link.removeprefix("gitdir: ")
    return None


def _follow_head(own: Path, shared: Path) -> tuple[str, str]:
    value, ref = _text(own / "HEAD"), ""
    for _ in range(_MOST_LINKS):
        if not value.startswith("ref: refs/") or ".." in value:
            break
        ref = value.removeprefix("ref: ")
        value = _text(shared / ref) or _packed(shared, ref)
    return value, ref


def _packed(shared: Path, ref: str) -> str:
    before, found, _ = (_text(shared / "packed-refs", _MOST_PACKED_BYTES) + "\n").partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else ""


def _ask_git(own: Path) -> tuple[str, str]:
    """For references in git's binary format. This command reads no index or work tree, and may fetch nothing."""
    environment = {name: value for name, value in user_environment().items() if not name.startswith("GIT_")}
    printed = subprocess.run(
        ["git", f"--git-dir={own}", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"],
        env=environment | {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_S,
        check=True,
    ).stdout
    commit, ref = printed.decode(errors="replace").splitlines()
    return commit, ref


def _text(path: Path, most_bytes: int = _MOST_BYTES) -> str:
    if not path.is_file():  # a pipe would never answer
        return ""
    with path.open("rb") as file:
        return file.read(most_bytes).decode(errors="replace").strip()

"""A program written for 1.0.0 keeps working: a later release may only add to what it gets."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import environment
from support.scripted import scripted

FOLDER = Path(__file__).parent


def broken(old, new, path=""):
    """Null and an empty list say nothing of a shape, as any run may lack a trend or findings."""
    if old is None or new is None:
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        lost = [f"{path}/{key} is gone" for key in old if key not in new]
        return lost + [
            each for key in old if key in new for each in broken(old[key], new[key], f"{path}/{key}")
        ]
    if isinstance(old, list) and isinstance(new, list):
        return broken(old[0], new[0], path) if old and new else []
    return [] if old == new else [f"{path} was {old} and is {new}"]


def test_what_counts_as_broken():
    old = {"a": [{"b": "number", "c": "text", "d": None}], "e": "bool"}
    new = {"a": [{"b": "text", "d": "number", "added": "text"}], "e": None}
    assert broken(old, new) == ["/a/c is gone", "/a/b was number and is text"]


@pytest.mark.timeout(300)
def test_it_runs_and_gets_all_that_it_got_then(tmp_path):
    with scripted() as server:
        command = [sys.executable, "-P", FOLDER / "program_for_1_0_0.py", server.url]
        done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for release in ("1_0_0", "1_1_0"):
        seen = json.loads((FOLDER / f"seen_with_{release}.json").read_text())
        assert broken(seen, json.loads(done.stdout)) == [], release

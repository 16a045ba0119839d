"""Exit codes and output in the places where scripts put the command."""

import json
import os
import subprocess
import sys

import pytest

from support.cli import COMMAND, environment, loadlens, loadlens_json
from support.synthetic import make_run

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="uses /dev/full and file names that are bytes"
)


@pytest.fixture
def saved(tmp_path):
    return make_run([10.0] * 200, folder=tmp_path).path


@pytest.mark.parametrize(("flags", "code"), [(["--json"], 0), ([], 0), (["--require", "p99<1ms"], 1)])
def test_a_closed_pipe_leaves_the_exit_code_alone(saved, flags, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run(
            [*COMMAND, "report", saved, *flags], stdout=pipe, stderr=pipe, env=environment()
        )
    assert done.returncode == code


def test_output_lost_to_a_full_disk_is_an_error(saved):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "report", saved, "--json"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 3
    assert done.stderr == b"Error: The output could not be written: No space left on device\n"


def test_a_path_that_cannot_exist_is_named(saved):
    assert "too long" in loadlens("export", saved, "--out", "a" * 300 + ".csv", code=3).stderr


def test_a_file_name_that_is_not_utf8_survives_json(saved):
    renamed = saved.rename(saved.with_name(os.fsdecode(b"caf\xe9.llrun")))
    assert loadlens_json("report", renamed)["file"] == str(renamed)
    loadlens("export", renamed, "--out", saved.with_suffix(".json"))
    assert json.loads(saved.with_suffix(".json").read_text())["file"] == str(renamed)


def test_a_folder_is_not_taken_for_a_host(tmp_path):
    (tmp_path / "localhost:9").mkdir()
    assert "is a folder" in loadlens("run", "localhost:9", cwd=tmp_path, code=2).stderr


def test_a_varied_load_does_not_silently_replace_a_flag():
    refused = loadlens("run", "http://127.0.0.1:9/", "--concurrency", 2, "--vary", "rate=1,2", code=2)
    assert "concurrency and rate are two loads" in refused.stderr

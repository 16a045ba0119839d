import os
import subprocess
import sys

from support.synthetic import make_run

TERMINATED_WHILE_WRITING = """
import os, signal
from loadlens.app.main import main
os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
main()
"""


def test_an_export_that_is_terminated_leaves_nothing_behind(tmp_path, home):
    run = make_run([1.0] * 10, folder=home)
    (out := tmp_path / "out").mkdir()
    arguments = ["export", run.path, "--format", "csv", "--out", out / "seconds.csv"]
    done = subprocess.run([sys.executable, "-c", TERMINATED_WHILE_WRITING, *arguments], capture_output=True)
    assert (done.returncode, os.listdir(out)) == (130, []), done.stderr

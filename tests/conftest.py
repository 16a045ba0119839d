import os
import signal

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each process would start a spinning thread for each core
# A shell ignores Ctrl+C for a job in the background, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty library for each test, in place of the user's."""
    folder = tmp_path / "home"
    monkeypatch.setenv("LOADLENS_HOME", str(folder))
    return folder

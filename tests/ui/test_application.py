"""The real program in a process of its own, on a real X server."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from loadlens.engine.store.library import Library
from support.cli import COMMAND, environment
from support.nginx import nginx


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def display():
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp", "-noreset"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    with server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def running(display, home, tmp_path):
    """The window's process, some way into a long run that was started from the keyboard."""
    variables = environment(DISPLAY=display, QT_QPA_PLATFORM="xcb")

    def xdotool(*words):
        return subprocess.run(["xdotool", *words], env=variables, capture_output=True, text=True).stdout

    with nginx() as server:
        scenario = tmp_path / "long.toml"
        scenario.write_text(f'[[request]]\nurl = "{server.url}"\n[load]\nrate = 200\nduration = "90s"')
        window = subprocess.Popen([*COMMAND, scenario], env=variables)
        try:
            found = wait_for(lambda: xdotool("search", "--onlyvisible", "--name", "long.toml")).split()[0]
            xdotool("windowfocus", "--sync", found, "key", "ctrl+r")
            wait_for(lambda: Library(home).scan().entries and sent(home) >= 200)
            yield window
        finally:
            window.kill()
            window.wait()
    assert "ERROR" not in (home / "loadlens.log").read_text()


def sent(home):
    [entry] = Library(home).scan().entries
    return Library(home).find(str(entry.path)).data.series("ticks")["sent"].sum()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("number", "code", "status"),
    [(signal.SIGINT, 130, "stopped"), (signal.SIGTERM, 143, "stopped"), (signal.SIGKILL, -9, "interrupted")],
)
def test_a_signal_keeps_the_run_and_leaves_no_process(running, home, number, code, status):
    children, before = psutil.Process(running.pid).children(recursive=True), sent(home)
    assert children
    os.kill(running.pid, number)
    assert running.wait(30) == code
    wait_for(lambda: all(map(has_ended, children)))
    [entry] = Library(home).scan().entries
    assert entry.info.status == status and sent(home) >= before
    assert entry.info.scenario.requests[0].url in (home / "window.json").read_text()

"""Records which commit the server's directory is at."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ...host.git_head import GitHead, git_head
from ...load.protocol import Address
from ...model.run.run import ClockAnchor
from ...model.scenario.scenario import Server
from ...store.run.recorder import Recorder


class ServerCheckout:
    """The directory is the one in which the server's command was started, else the first of `pids`'s."""

    def __init__(self, server: Server | None, pids: Callable[[], Sequence[int]]) -> None:
        self._server, self._pids = server, pids
        self._head = GitHead()

    def prepare(self, reached: Sequence[Address]) -> None:
        if self._server and self._server.command:
            self._head = git_head(Path(self._server.directory))
        elif not self._server and (pids := self._pids()):
            self._head = head_of_process(pids[0])

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        if self._head.commit:
            recorder.file.update(commit=self._head.commit, branch=self._head.branch)

    def sample(self, at_s: float) -> None:
        pass

    def close(self) -> None:
        pass


def head_of_process(pid: int) -> GitHead:
    return git_head(folder) if (folder := _working_directory(pid)) else GitHead()


def _working_directory(pid: int) -> Path | None:
    with suppress(psutil.Error, OSError):
        folder = psutil.Process(pid).cwd()
        # A container's /app is not ours.
        if folder and (sys.platform != "linux" or os.path.samefile(folder, f"/proc/{pid}/cwd")):
            return Path(folder)
    return None

"""The process that runs the profilers, and reads what they write so that the window need not.

The one line in is the watched pids, as JSON. When the input closes, as it does however Loadlens ends, each
profiler hands over what it has and lets go of the server. The lines out are in `reports.py`.
"""

import json
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
import psutil

from ....host.processes import is_alive
from ....host.profiling_rights import other_user_problem
from . import node, perf, py_spy
from .reports import Attached, HelperReport, ProfileError, ProfileProblem, Sampling
from .runtimes import Runtime, label_of, runtime_of, server_of, tree_of

MOST_PROCESSES = 32
_ATTACH_S = 12.0  # then the run begins without those that are not ready
_LOOK_EVERY_S = 1.0  # for new workers
_PROFILERS: dict[Runtime, tuple[str, Callable[[psutil.Process, Sampling], None]]] = {
    "python": ("py-spy", py_spy.record),
    "node": ("node", node.record),
    "native": ("perf", perf.record),
}


class _Helper:
    def __init__(self, pids: list[int]) -> None:
        self.stop = threading.Event()
        self._writing = threading.Lock()
        self._threads: dict[psutil.Process, threading.Thread] = {}
        self._servers: dict[psutil.Process, Runtime] = {}
        for pid in pids:
            try:
                server = server_of(psutil.Process(pid))
                if problem := other_user_problem(server, label_of(server)):
                    self._tell(ProfileProblem(problem))
                else:
                    self._servers[server] = runtime_of(server)
            except psutil.Error:
                self._tell(ProfileProblem(f"Process {pid} had ended. Give the server's id with --watch-pid."))

    def run(self) -> None:
        until_s = time.monotonic() + _ATTACH_S
        for began in self._start_new():
            while not (began.wait(0.1) or self.stop.is_set() or time.monotonic() > until_s):
                pass
        runtimes = dict.fromkeys(self._servers.values())
        self._tell(Attached([_PROFILERS[each][0] for each in runtimes], "native" not in runtimes))
        while not self.stop.wait(_LOOK_EVERY_S):
            self._start_new(settled_s=0.3)
        for thread in self._threads.values():
            thread.join()

    def _start_new(self, settled_s: float = 0.0) -> list[threading.Event]:
        """A child that was forked just now may be about to become another program."""
        self._threads = {each: t for each, t in self._threads.items() if t.is_alive() or is_alive(each)}
        events = []
        for server, runtime in self._servers.items():
            # One perf follows a whole tree.
            for process in tree_of(server)[: 1 if runtime == "native" else None]:
                if process in self._threads or self.stop.is_set() or runtime_of(process) != runtime:
                    continue
                if len(self._threads) >= MOST_PROCESSES:
                    text = f"Only {MOST_PROCESSES} of the server's processes were profiled. Give it fewer workers."
                    self._tell(ProfileProblem(text))
                    break
                events.append(began := threading.Event())
                thread = threading.Thread(target=self._profile, args=(process, runtime, began, settled_s))
                self._threads[process] = thread
                thread.start()
        return events

    def _profile(
        self, process: psutil.Process, runtime: Runtime, began: threading.Event, wait_s: float
    ) -> None:
        name, record = _PROFILERS[runtime]
        problem = ""
        try:
            if not self.stop.wait(wait_s) and is_alive(process) and runtime_of(process) == runtime:
                record(process, Sampling(began.set, self._tell, self.stop.wait))
        except ProfileError as error:
            problem = str(error)
        except Exception as error:  # the other processes go on, and the run says what is missing
            problem = f"{name} failed on {label_of(process)}: {type(error).__name__}: {error}."
        if problem:
            time.sleep(0.05)  # a worker that is ending is no problem
            if is_alive(process):
                self._tell(ProfileProblem(problem))
        began.set()

    def _tell(self, report: HelperReport) -> None:
        with self._writing, suppress(OSError):
            sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
            sys.stdout.buffer.flush()


def main() -> None:
    if not (line := sys.stdin.buffer.readline()):
        return
    helper = _Helper(json.loads(line))
    running = threading.Thread(target=helper.run)
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit())
    try:
        running.start()
        sys.stdin.buffer.read()
    finally:
        helper.stop.set()
        running.join()


if __name__ == "__main__":
    main()

"""Python, through py-spy, which reads a process's memory and never pauses it.

py-spy writes only when it ends, so it records in segments that overlap. Each process has a py-spy of its own:
`--subprocesses` mixes up forked workers, whose threads have the same ids, and writes out their command lines.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import msgspec
import psutil

from ....child import user_environment
from ....host.processes import is_alive
from ....host.profiling_rights import NO_PY_SPY, find_py_spy, ptrace_problem
from ....model.run.stacks import TimedStack
from .python_code import PythonCode
from .reports import FIRST_SEGMENT_S, RATE_PER_S, SEGMENT_S, ProfileError, Sampling, StackSegment
from .runtimes import label_of, shares_namespace

# A sample costs more the more frames there are, and where no core is spare that time is the server's.
_CORE_SHARE, _FIRST_RATE_PER_S, _LEAST_RATE_PER_S = 0.025, 50, 20
_OVERLAP_SAMPLES = 6
_LOOK_EVERY_S = 0.04  # at which threads are alive
_ANSWER_S = 10.0
_THREAD = re.compile(r"thread \((?:(\d+)\))?")
_LOGGED = re.compile(r"\[(\S+) INFO +py_spy::config\]")


class _Place(msgspec.Struct):
    filename: str = ""
    line: int | None = None


class _Event(msgspec.Struct):
    ph: str
    tid: int
    ts: int
    name: str
    args: _Place


def record(process: psutil.Process, sampling: Sampling) -> None:
    if not (program := find_py_spy()):
        raise ProfileError(NO_PY_SPY)
    code = PythonCode(process)
    with ExitStack() as tidy:
        folder = Path(tidy.enter_context(tempfile.TemporaryDirectory(prefix="loadlens-")))
        threads = tidy.enter_context(_LivingThreads(process))
        spy, following = (tidy.enter_context(_Spy(program, process, folder / name)) for name in "ab")
        spy.start(_FIRST_RATE_PER_S)
        from_s, length_s, goes_on = time.monotonic(), FIRST_SEGMENT_S, True
        sampling.began()
        while goes_on:
            goes_on = not sampling.stopped(from_s + length_s - time.monotonic()) and is_alive(process)
            try:
                if goes_on:
                    following.start(affordable_rate_per_s(spy.rate_per_s, spy.core_share()))
                    time.sleep(_OVERLAP_SAMPLES / following.rate_per_s)
            finally:
                to_s = time.monotonic()
                trace = spy.finish()
                timed = read_trace(trace, spy.zero_s, 1 / spy.rate_per_s, code, threads.last_seen_s(from_s))
                sampling.send(StackSegment.of(timed, from_s, to_s, spy.rate_per_s))
            spy, following, from_s, length_s = following, spy, to_s, SEGMENT_S


def affordable_rate_per_s(rate_per_s: int, core_share: float) -> int:
    """For the next segment, from what this one costs."""
    return round(min(max(rate_per_s * _CORE_SHARE / max(core_share, 1e-6), _LEAST_RATE_PER_S), RATE_PER_S))


def read_trace(
    trace: bytes, zero_s: float, interval_s: float, code: PythonCode, last_seen_s: Mapping[int, float] | None
) -> Iterator[TimedStack]:
    """From py-spy's Chrome trace, in which a thread that has ended stays in its last stack to the end."""
    events: defaultdict[int, list[_Event]] = defaultdict(list)
    for event in msgspec.json.decode(trace, type=list[_Event]):
        events[event.tid].append(event)
    for own_events in events.values():
        calls: list[tuple[str, str, int]] = []
        for event, following in pairwise(own_events):
            if event.ph == "B":
                calls.append((event.name, event.args.filename, event.args.line or 0))
            elif event.ph == "E" and calls:
                calls.pop()
            if following.ts <= event.ts or len(calls) < 2:
                continue
            # Samples come at random times, so a change is seen, on average, one interval after it happened.
            start_s, end_s = (zero_s + each.ts / 1e6 - interval_s for each in (event, following))
            thread = _THREAD.match(calls[0][0])
            # A forked process's main thread may carry its parent's id.
            if last_seen_s is not None and thread and thread[1] and calls[1][0].endswith("_bootstrap"):
                end_s = min(end_s, max(start_s + interval_s, last_seen_s.get(int(thread[1]), 0.0)))
            yield TimedStack(start_s, end_s - start_s, *code.stack(tuple(calls[bool(thread) :])))


class _Spy:
    """One py-spy at a time. If the helper is killed too, `--duration` ends it."""

    def __init__(self, program: str, process: psutil.Process, path: Path) -> None:
        self._process, self._path = process, path
        self._command = [program, "record", "--pid", str(process.pid), "--output", str(path)]
        self._command += ["--nonblocking", "--idle", "--threads", "--full-filenames", "--format=chrometrace"]
        self._command += [f"--duration={round(SEGMENT_S + _ANSWER_S)}"]
        self._running: subprocess.Popen[str] | None = None
        self.zero_s, self.rate_per_s = 0.0, RATE_PER_S
        self._began_s = self._began_cpu_s = 0.0

    def __enter__(self) -> "_Spy":
        return self

    def __exit__(self, *_: object) -> None:
        if running := self._running:
            running.kill()
            running.communicate()

    def start(self, rate_per_s: int) -> None:
        """Returns once it samples."""
        self._path.unlink(missing_ok=True)
        self._running = running = subprocess.Popen(
            [*self._command, f"--rate={rate_per_s}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=user_environment() | {"RUST_LOG": "py_spy::config=info", "RUST_BACKTRACE": "0"},
            text=True,
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.zero_s, self.rate_per_s, said = time.monotonic(), rate_per_s, ""
        patience = threading.Timer(_ANSWER_S, running.kill)
        patience.start()
        try:
            for line in running.stdout or ():
                if "Sampling process" in line:
                    self._began_s, self._began_cpu_s = time.monotonic(), self._cpu_s()
                    return
                # The trace counts from just after this is logged, which on a busy machine is well after the start.
                if logged := _LOGGED.match(line):
                    with suppress(ValueError):
                        ago_s = time.time() - datetime.fromisoformat(logged[1]).timestamp()
                        self.zero_s = time.monotonic() - ago_s if "." in logged[1] else self.zero_s
                elif not line.startswith((" ", "}")):
                    said += line
        finally:
            patience.cancel()
        raise ProfileError(self._explain(said))

    def core_share(self) -> float:
        return (self._cpu_s() - self._began_cpu_s) / (time.monotonic() - self._began_s)

    def _cpu_s(self) -> float:
        with suppress(psutil.Error):
            return sum(psutil.Process(self._running.pid).cpu_times()[:2]) if self._running else 0.0
        return 0.0

    def finish(self) -> bytes:
        running = self._running
        assert running
        time.sleep(2 / self.rate_per_s)  # as stacks are moved back by one
        running.send_signal(signal.CTRL_BREAK_EVENT if sys.platform == "win32" else signal.SIGINT)
        try:
            said = running.communicate(timeout=_ANSWER_S)[0]
        except subprocess.TimeoutExpired:
            raise ProfileError(self._explain("")) from None
        self._running = None
        if not self._path.is_file():
            raise ProfileError(self._explain(said))
        return self._path.read_bytes()

    def _explain(self, said: str) -> str:
        label = label_of(self._process)
        if re.search("permission denied|not permitted|requires root|access is denied", said, re.IGNORECASE):
            return f"py-spy may not read {label}. {ptrace_problem()}"
        reason = " ".join(said.split())[:300].removeprefix("Error: ").rstrip(".") or "it did not answer"
        return (
            f"py-spy could not read {label}: {reason}. If that Python is newer than py-spy, "
            "run `pip install --upgrade py-spy` where Loadlens is installed."
        )


class _LivingThreads:
    """When each thread of a process was last seen. Only Linux tells, and only by the ids that it uses here."""

    def __init__(self, process: psutil.Process) -> None:
        self._folder = f"/proc/{process.pid}/task"
        self._can_see = os.path.isdir(self._folder) and shares_namespace(process, "pid")
        self._seen_s: dict[str, float] = {}
        self._lock, self._done = threading.Lock(), threading.Event()

    def __enter__(self) -> "_LivingThreads":
        if self._can_see:
            threading.Thread(target=self._keep_looking, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def last_seen_s(self, since_s: float) -> dict[int, float] | None:
        self._look()
        with self._lock:
            self._seen_s = {thread: at_s for thread, at_s in self._seen_s.items() if at_s >= since_s}
            return {int(thread): at_s for thread, at_s in self._seen_s.items()} if self._can_see else None

    def _keep_looking(self) -> None:
        while not self._done.wait(_LOOK_EVERY_S):
            self._look()

    def _look(self) -> None:
        with suppress(OSError), self._lock:
            self._seen_s |= dict.fromkeys(os.listdir(self._folder), time.monotonic())

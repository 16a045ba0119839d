"""Saves the stacks of the watched server as a run goes on. The profilers are in a helper process."""

import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from ...child import child_command
from ...load.protocol import Address
from ...model.run.run import ClockAnchor
from ...model.run.stacks import Profiling
from ...store.run.recorder import Recorder
from ...store.run.stack_writer import StackWriter
from .profilers.reports import RATE_PER_S, Attached, HelperReport, ProfileProblem, StackSegment

_START_S = 30.0
_END_S = 15.0
_MOST_PROBLEMS = 3
_NO_PROCESS = (
    "No process of the server was found on this machine. Run Loadlens where the server runs, as the same user and "
    "in a process of its own; if a proxy or a container holds the port, name the server's process with --watch-pid."
)


class ServerProfiler:
    """`pids` gives the tops of the watched trees, once the probes before this one are prepared."""

    def __init__(
        self, pids: Callable[[], Sequence[int]], scrub: Callable[[str], str], stopping: Callable[[], bool]
    ) -> None:
        self._pids, self._scrub, self._stopping = pids, scrub, stopping
        self._helper: subprocess.Popen[bytes] | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reports: queue.SimpleQueue[HelperReport] = queue.SimpleQueue()
        self._attached = threading.Event()
        self._writer: StackWriter | None = None
        self._problems: list[str] = []
        self._zero_s = self._sampled_s = self._samples = 0.0

    def prepare(self, reached: Sequence[Address]) -> None:
        if not (pids := self._pids()):
            self._reports.put(ProfileProblem(_NO_PROCESS))
            return
        try:
            self._helper = helper = subprocess.Popen(
                child_command(f"{__package__}.profilers.helper"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # what ends Loadlens must not end it before it has tidied up
            )
            self._reader.start()
            assert helper.stdin
            helper.stdin.write(json.dumps(list(pids)).encode() + b"\n")
            helper.stdin.flush()
        except OSError as error:
            self._reports.put(ProfileProblem(f"The profiler could not start: {error.strerror}."))
            return
        until_s = time.monotonic() + _START_S
        while not (self._attached.wait(0.05) or self._stopping() or time.monotonic() > until_s):
            pass

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        self._zero_s = clock.monotonic_ns / 1e9
        self._writer = StackWriter(recorder.file, Profiling(rate_per_s=RATE_PER_S), self._scrub)
        self._take()

    def sample(self, at_s: float) -> None:
        self._take()

    def close(self) -> None:
        if (helper := self._helper) and helper.stdin:
            with suppress(OSError):
                helper.stdin.close()
            # It is never killed: it may be waiting to close the inspector of a server that is blocked.
            self._reader.join(_END_S)
            if self._reader.is_alive():
                self._reports.put(
                    ProfileProblem("The last seconds are missing, as the profiler did not end in time.")
                )
        self._take()

    def _read(self) -> None:
        helper, decoder = self._helper, msgspec.json.Decoder(HelperReport)
        assert helper and helper.stdout
        with helper.stdout:
            for line in helper.stdout:
                with suppress(msgspec.DecodeError):  # half a line, from a helper that was killed
                    self._reports.put(report := decoder.decode(line))
                    if isinstance(report, Attached):
                        self._attached.set()
        if code := helper.wait():
            self._reports.put(
                ProfileProblem(f"The profiler's process ended early, with code {code}. Run again.")
            )
        self._attached.set()

    def _take(self) -> None:
        while (writer := self._writer) and not self._reports.empty():
            report = self._reports.get()
            if isinstance(report, Attached):
                writer.describe(profiler="+".join(report.profilers), sees_waits=report.sees_waits)
            elif isinstance(report, ProfileProblem):
                self._note(writer, self._scrub(report.text))
            else:
                self._save(writer, report)

    def _save(self, writer: StackWriter, segment: StackSegment) -> None:
        from_s, to_s = segment.from_s - self._zero_s, segment.to_s - self._zero_s
        if (length_s := to_s - max(from_s, 0.0)) > 0:
            self._sampled_s += length_s
            self._samples += length_s * segment.rate_per_s
            writer.describe(rate_per_s=round(self._samples / self._sampled_s, 1))
        writer.add(segment.timed(self._zero_s), from_s, to_s)

    def _note(self, writer: StackWriter, problem: str) -> None:
        """The workers of one server fail alike, and differ only in their ids."""
        known = {"".join(filter(str.isalpha, each)) for each in self._problems}
        if len(known) < _MOST_PROBLEMS and "".join(filter(str.isalpha, problem)) not in known:
            self._problems.append(problem)
            writer.describe(problem=" ".join(self._problems))

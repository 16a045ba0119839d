"""Native code, Go and Rust, through Linux perf. It samples time on a CPU, and so sees no waits."""

import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import psutil

from ....child import user_environment
from ....host.profiling_rights import no_perf_problem, perf_problem
from ....model.run.stacks import StackFrame, TimedStack
from .reports import RATE_PER_S, ProfileError, Sampling, StackSegment
from .runtimes import found_in, label_of, program_of, seen_by, tree_of

# Not quite the rate, or samples would keep step with a load of a round number.
_RATE_PER_S = RATE_PER_S - 1
_SEND_EVERY_S = 1.0
_ANSWER_S = 10.0
_SAMPLE = re.compile(r"\s*(?:-?\d+\s+)?(\d+\.\d+):(.*)")
_FRAME = re.compile(r"\s*[0-9a-f]+ (.*) \((/.*|\[.*\]|inlined)\)")
_SYSTEM = re.compile(r"/(usr/(?!local/|src/)|s?bin/|lib|snap/|nix/)")
_RUST_OWN = {"std", "core", "alloc", "hashbrown"}


class NativeCode:
    """The user's code is the server's program, less the Go and Rust libraries in it; never a system's program."""

    def __init__(self, program: str, readable: Path) -> None:
        self._program = "" if _SYSTEM.match(program) else program
        self._go_modules = self._crates = frozenset[str]()
        if self._program:
            modules = found_in(readable, rb"\n(?:mod|path)\t([\w./~-]+)[\t\n]") | found_in(
                readable, rb"path\t(command-line-arguments)\n"
            )
            is_go = bool(found_in(readable, rb"\xff Go buildinf:"))
            self._go_modules = frozenset({"main", *(each.decode() for each in modules)} if is_go else ())
            crates = found_in(readable, rb"/registry/src/[\w.-]+/([\w-]+?)-\d+\.\d")
            self._crates = frozenset(_RUST_OWN | {each.decode().replace("-", "_") for each in crates})
        self.frame = cache(self._frame)

    def _frame(self, symbol: str, file: str) -> StackFrame:
        file = file.removesuffix(" (deleted)")
        symbol = re.sub(r"::h[0-9a-f]{16}$", "", symbol)  # Rust's, which differs from build to build
        if symbol == "[unknown]":
            return StackFrame("(no symbol)", "" if file == symbol else file)
        if self._go_modules:
            own = any(symbol.startswith((f"{each}.", f"{each}/")) for each in self._go_modules)
        else:
            crate = re.match(r"[<&]*(?:mut |dyn )?(\w+)::", symbol)
            own = not (crate and crate[1] in self._crates) and not symbol.startswith(("__", "_start"))
        return StackFrame(symbol, file, 0, own and file == self._program)


def read_script(lines: Iterable[str], code: NativeCode) -> Iterator[TimedStack]:
    """From `perf script -F tid,time,ip,sym,dso`: a line with the time, the calls from the innermost, an empty line."""
    at_s: float | None = None
    frames: list[StackFrame] = []
    for line in lines:
        sample = _SAMPLE.fullmatch(line := line.rstrip())
        if sample or not line:
            if at_s is not None and frames:
                yield TimedStack(at_s - 0.5 / _RATE_PER_S, 1 / _RATE_PER_S, tuple(reversed(frames)))
            at_s, frames, line = (float(sample[1]), [], sample[2]) if sample else (None, [], "")
        if call := _FRAME.fullmatch(line):
            frame = code.frame(call[1], call[2])
            if frame.name != "(no symbol)" or frames[-1:] != [frame]:
                frames.append(frame)


def record(process: psutil.Process, sampling: Sampling) -> None:
    label = label_of(process)
    if not (program := shutil.which("perf")):
        raise ProfileError(
            f"{label} is neither Python nor Node.js, so it needs Linux perf. {no_perf_problem()}"
        )
    code = NativeCode(program_of(process), seen_by(process, program_of(process)))
    pids = ",".join(str(each.pid) for each in tree_of(process))
    options = ["-g", "-k", "CLOCK_MONOTONIC", "-e", "cpu-clock", "-F", str(_RATE_PER_S), "--no-buffering"]
    # Symbols come from the files here, never from a server on the network.
    environment = user_environment() | {"LC_ALL": "C", "DEBUGINFOD_URLS": "", "PERF_CONFIG": "/dev/null"}
    with ExitStack() as tidy:
        folder = Path(tidy.enter_context(tempfile.TemporaryDirectory(prefix="loadlens-")))
        said, began = tidy.enter_context((folder / "said").open("w+", errors="replace")), folder / "began"
        # perf records until its command ends, which is when our end of the pipe closes, even if we are killed.
        waiter = ["sh", "-c", ': > "$0"; read -r _', str(began)]

        def started(arguments: list[str], source: int) -> subprocess.Popen[str]:
            streams = {"stdin": source, "stdout": subprocess.PIPE, "stderr": said}
            child = subprocess.Popen(
                [program, *arguments], **streams, env=environment, errors="replace", text=True
            )
            tidy.enter_context(child)
            tidy.callback(child.kill)
            return child

        recorder = started(["record", *options, "-N", "-p", pids, "-o", "-", "--", *waiter], subprocess.PIPE)
        assert recorder.stdin and recorder.stdout
        script = started(["script", "-i", "-", "-F", "tid,time,ip,sym,dso"], recorder.stdout.fileno())
        recorder.stdout.close()
        timed: list[TimedStack] = []
        reader = threading.Thread(target=_gather, args=(script.stdout, code, timed), daemon=True)
        reader.start()
        while not (began.exists() or recorder.poll() is not None or sampling.stopped(0.01)):
            pass
        if began.exists():
            from_s = time.monotonic()
            sampling.began()
            while not sampling.stopped(_SEND_EVERY_S) and recorder.poll() is None and reader.is_alive():
                _send(sampling, timed, from_s, None)
            cut_short, to_s = not sampling.stopped(0), time.monotonic()
            recorder.stdin.close()
            reader.join(_ANSWER_S)
            _send(sampling, timed, from_s, to_s)
            with suppress(subprocess.TimeoutExpired):
                cut_short |= bool(script.wait(1))
            if not cut_short:
                return
        elif sampling.stopped(0):
            return
        said.seek(0)
        raise ProfileError(f"perf could not record {label}. {perf_problem(said.read(10_000))}")


def _gather(lines: Iterable[str], code: NativeCode, timed: list[TimedStack]) -> None:
    with suppress(ValueError):  # the pipe was closed
        for each in read_script(lines, code):
            timed.append(each)


def _send(sampling: Sampling, timed: list[TimedStack], from_s: float, to_s: float | None) -> None:
    taken = timed[:]
    del timed[: len(taken)]
    if to_s := to_s or max((each.at_s + each.duration_s for each in taken), default=0.0):
        sampling.send(StackSegment.of(taken, from_s, to_s))

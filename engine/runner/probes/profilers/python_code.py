"""What a Python stack means: which frames the user wrote, and whether the thread is waiting for work.

py-spy sees no C functions, so a wait shows only in the innermost Python frame: by its name, or by its source line.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

import psutil

from ....model.run.stacks import StackFrame
from .runtimes import seen_by

_MOST_SOURCE_BYTES = 2**21
_LIBRARY_ROOT = re.compile(r".*/(?:(?:site|dist)-packages|lib(?:64)?/(?:python|pypy)\d[\d.]*t?|Lib)/")
_SCRIPT = re.compile(r".*/(?:bin|Scripts)/(?P<name>[^/.]+)(?:\.exe/.*)?")  # as pip writes for uvicorn


class _Wait(Enum):
    EVENTS = auto()  # an event loop, select or accept
    READ = auto()
    PARKED = auto()  # a lock, a queue, a signal, another thread
    SLEEP = auto()
    INPUT = auto()


def _calls(text: str) -> re.Pattern[str]:
    """Patterns of MODULE:FUNCTION, with spaces between them."""
    return re.compile("|".join(text.split()))


# Functions that do nothing but wait, and the functions through which they are called.
_WAITS = {
    _Wait.EVENTS: _calls(r"selectors:select socket:accept ssl:accept asyncio.windows_events:(select|_poll)"),
    _Wait.READ: _calls(r"socket:readinto ssl:(read|recv|recv_into) multiprocessing.connection:_?recv\w*"),
    _Wait.PARKED: _calls(r"threading:(wait|wait_for|join|acquire|_wait_for_tstate_lock|_shutdown) queue:get"),
    _Wait.INPUT: _calls(r"multiprocessing.resource_tracker:main"),
}
_EVENT_LOOP = _calls(
    r"asyncio.runners:run asyncio.\w+_events:(run_until_complete|run_forever|_run_once) uvloop:run "
    r"uvicorn._compat:asyncio_run gevent.hub:run eventlet.hubs.\w+:(run|wait|do_poll)"
)
_WAITING_LINES = {
    _Wait.INPUT: re.compile(r"\bsys\.stdin\b|\binput\("),
    _Wait.EVENTS: re.compile(r"\.(select|_?accept|run_forever|run_until_complete)\(|poll\w*\.poll\("),
    _Wait.READ: re.compile(r"\.(recv|recv_into|readline)\("),
    _Wait.PARKED: re.compile(r"queue\.get\(|\.(wait|acquire|pause|sigwait|waitpid)\(|\bjoin\(\)"),
    _Wait.SLEEP: re.compile(r"\bsleep\("),
}
# Whatever these call is work for a request, so a wait beneath them is not a wait for work.
_DISPATCHERS = _calls(
    r"asyncio.events:_run concurrent.futures.thread:run anyio._backends.\w+:run "
    r"(?!socketserver)[\w.]+:(_?handle_request|run_asgi|run_wsgi|wsgi_app|_?get_response|do_[A-Z]+) "
    r"waitress.\w+:service cheroot.server:respond"
)
_REQUEST_READERS = _calls(r"http.server:handle_one_request (gunicorn|cheroot|multiprocessing)[\w.]*:.*")
_SERVERS = _calls(
    r"socketserver:(serve_forever|handle_request) django.core.servers.basehttp:run tornado[\w.]*:start "
    r"(uvicorn|gunicorn|hypercorn|granian|daphne|waitress|cheroot|sanic|werkzeug|aiohttp.web|twisted)[\w.]*:"
    r"_?(run|run_app|run_simple|run_with_reloader|serve|serve_forever|start) django.utils.autoreload:run"
)
# What may stand between the start of a thread and the user's code that starts a server.
_LAUNCHERS = _calls(
    r"(runpy|importlib|threading|multiprocessing|click|typer|fire|absl|hydra|watchfiles|debugpy|pydevd|"
    r"coverage|ddtrace|django.core.management|django.utils.autoreload|loadlens.app.main)\b.* .*:<module>"
)


class PythonCall(NamedTuple):
    """`name` is MODULE:FUNCTION for a library, and the function alone for the user's code."""

    name: str
    own: bool


def is_idle(calls: Sequence[PythonCall], source_line: str) -> bool:
    """`calls` go from the outermost inwards, and `source_line` is the line that the innermost is running."""
    wait, callers = _wait_of(calls, source_line)
    if wait is None:
        return False
    if any(_is(call, _DISPATCHERS) or _is(call, _EVENT_LOOP) for call in callers[:-1]):
        return False
    last_own = max((depth for depth, call in enumerate(callers) if call.own), default=-1)
    if last_own < 0 or any(_is(call, _SERVERS) for call in callers[last_own:]):
        return wait is not _Wait.READ or not callers or _is(callers[-1], _REQUEST_READERS)
    # Beneath the user's code, only if that code is what started the server and does nothing more.
    if last_own < len(callers) - 1 and not all(_is(call, _LAUNCHERS) for call in callers[last_own + 1 :]):
        return False
    if not all(call.own or _is(call, _LAUNCHERS) for call in callers):
        return False
    if wait is _Wait.PARKED:
        return all(call.name in ("<module>", "main") for call in callers if call.own)
    return wait in (_Wait.EVENTS, _Wait.INPUT)


def _wait_of(calls: Sequence[PythonCall], source_line: str) -> tuple[_Wait | None, Sequence[PythonCall]]:
    """How the innermost call waits, and the calls down to the one that asked for the wait."""
    leaf = calls[-1]
    wait = next((kind for kind, names in _WAITS.items() if _is(leaf, names)), None)
    if wait is None and _is(leaf, _EVENT_LOOP) and not leaf.name.endswith(":_run_once"):
        wait = _Wait.EVENTS  # a loop in C, such as uvloop
    if wait is None:
        wait = next((kind for kind, line in _WAITING_LINES.items() if line.search(source_line)), None)
    depth = len(calls)
    while depth and any(_is(calls[depth - 1], names) for names in _WAITS.values()):
        depth -= 1
    if wait is _Wait.EVENTS:
        # The user's own selector class is a part of the loop.
        depth -= (
            depth > 1 and calls[depth - 1].name == "select" and calls[depth - 2].name.endswith(":_run_once")
        )
        while depth and _is(calls[depth - 1], _EVENT_LOOP):
            depth -= 1
    return wait, calls[:depth]


def _is(call: PythonCall, names: re.Pattern[str]) -> bool:
    return not call.own and names.fullmatch(call.name) is not None


class PythonCode:
    """The code that one process runs."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._folder, self._given_as_text = process, "", False
        with suppress(psutil.Error):
            self._folder, words = process.cwd(), process.cmdline()
            self._given_as_text = "-c" in words and not any("multiprocessing." in word for word in words)
        self.stack = lru_cache(20_000)(self._stack)
        self._place = lru_cache(10_000)(self._find_place)
        self._lines = lru_cache(200)(self._read_lines)

    def _stack(self, places: tuple[tuple[str, str, int], ...]) -> tuple[tuple[StackFrame, ...], bool]:
        """From each call's name, file and line: the frames, and whether the thread is idle."""
        frames, calls = [], []
        for name, file, line in places:
            path, module = self._place(file)
            frames.append(StackFrame(name, path, line, own := module is None))
            function = name.rpartition(".")[2]
            calls.append(PythonCall(function if own else f"{module}:{function}", own))
        leaf = frames[-1]
        source_line = b"".join(self._lines(leaf.file)[leaf.line - 1 : leaf.line]).partition(b"#")[0]
        return tuple(frames), is_idle(calls, source_line.decode(errors="replace"))

    def _find_place(self, file: str) -> tuple[str, str | None]:
        """The path, and the module's name unless the code is the user's."""
        if file.startswith("<"):
            own = file == "<stdin>" or (file == "<string>" and self._given_as_text)
            return file, None if own else file.strip("<>").removeprefix("frozen ")
        if not (found := PurePath(file).is_absolute()):  # from `python app.py` before 3.9, or inside a bundle
            whole = str(PurePath(self._folder, file))
            with suppress(OSError, ValueError):
                if found := seen_by(self._process, whole).is_file():
                    file = whole
        path = file.replace("\\", "/")
        if script := _SCRIPT.fullmatch(path):
            return file, script["name"]
        root = _LIBRARY_ROOT.match(path)
        if (found and not root) or "loadlens/engine/demo/" in path:
            return file, None
        return file, path[root.end() if root else 0 :].removesuffix(".py").removesuffix("/__init__").replace(
            "/", "."
        )

    def _read_lines(self, file: str) -> list[bytes]:
        path: Path = seen_by(self._process, file)
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size <= _MOST_SOURCE_BYTES:
                return path.read_bytes().splitlines()
        return []

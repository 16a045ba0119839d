"""Reaching a Node.js process's inspector, and leaving the process as it was found.

The inspector runs any code that it is sent. So only a real node is signalled, only a port that it owns is used,
and one that we opened is closed: by us, or else by a timer in the server once we are no longer heard from.
"""

import asyncio
import re
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import psutil

from ....host.processes import is_alive
from .reports import ProfileError
from .runtimes import found_in, label_of, mapped_files, program_of, seen_by, shares_namespace

if TYPE_CHECKING:
    import aiohttp

DEFAULT_PORT = 9229
UNHEARD_S = 20.0
_OPEN_S = 10.0  # a server that is blocked opens it only afterwards
_ANSWER_S = 120.0
_OPTION = re.compile(r"--(?:inspect|debug)(-brk|-wait|[-_]port)?(?:=(?:(.*):)?(\d+)|=(.+))?")
_TIMER = "globalThis[Symbol.for('loadlens.inspector')]"
_ARM = """{ const inspector = require('inspector');
  const close = () => { inspector.close(); process.debugPort = %d; delete TIMER };
  TIMER = { close, timer: setTimeout(close, %d).unref() } }""".replace("TIMER", _TIMER)
_MOVE = """{ const inspector = require('inspector');
  setTimeout(() => { inspector.close(); inspector.open(0, '127.0.0.1') }) }"""
_START_WITH = "Start the server with `node --inspect=127.0.0.1:0`"
# Unless told otherwise every node wants the same port, so each in turn takes it and then moves to a free one.
_opening = threading.Lock()


class _Port(NamedTuple):
    fd: int
    host: str
    number: int


class _Options(NamedTuple):
    opened: bool = False
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    ignores_signal: bool = False


class NodeInspector:
    """`profiles` gathers those that have ended. `is_ending` says that the process waits for us to leave."""

    def __init__(self, socket: "aiohttp.ClientWebSocketResponse") -> None:
        self.socket = socket
        self.profiles: list[dict[str, Any]] = []
        self.is_ending = False
        self._calls = 0

    async def call(self, method: str, **parameters: object) -> dict[str, Any]:
        self._calls += 1
        await self.socket.send_json({"id": self._calls, "method": method, "params": parameters})
        async with asyncio.timeout(_ANSWER_S):
            while (answer := await self._receive()).get("id") != self._calls:
                pass
        return answer.get("result", {})

    async def evaluate(self, code: str) -> Any:
        """It also tells the timer that would close the inspector that we are still here."""
        code = f"{_TIMER}?.timer.refresh(); {code}"
        answer = await self.call("Runtime.evaluate", expression=code, includeCommandLineAPI=True, silent=True)
        return answer.get("result", {}).get("value")

    async def have_closed(self, code: str) -> None:
        """Runs code that closes the inspector, and lets Node hang up first: if both do at once, it can crash."""
        with suppress(ConnectionError, TimeoutError):
            await self.evaluate(code)
            while not self.is_ending:
                await self._receive(_ANSWER_S)
        await self.socket.close()

    async def listen(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await self._receive(seconds)

    async def _receive(self, seconds: float | None = None) -> dict[str, Any]:
        message = await self.socket.receive(seconds)
        if not isinstance(message.data, str):
            raise ConnectionError("the inspector hung up")
        answer = message.json()
        self.is_ending |= answer.get("method") == "NodeRuntime.waitingForDisconnect"
        if answer.get("method") == "Profiler.consoleProfileFinished":
            self.profiles.append(answer["params"]["profile"])
        return answer


@asynccontextmanager
async def attached(process: psutil.Process, stopped: Callable[[], bool]) -> AsyncIterator[NodeInspector]:
    import aiohttp

    options = _options_of(process)
    connector = aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(_OPEN_S)) as client:
        with _opening:
            found = _found_open(process, options)
            port = found or await _open(process, options, stopped)
            inspector = await _connect(client, process, port)
            if not found:
                await inspector.evaluate(_ARM % (port.number if options.port else 0, UNHEARD_S * 1000))
                if options.port or _reaches_network(port.host):
                    before = _ports(process)
                    await inspector.have_closed(_MOVE)
                    port = await _new_port(process, before, 0, stopped)
                    if port is None:
                        raise ProfileError(
                            f"The inspector of {label_of(process)} did not reopen. {_START_WITH}."
                        )
                    inspector = await _connect(client, process, port)
        try:
            yield inspector
        finally:
            if not (found or inspector.is_ending):
                await inspector.have_closed(f"clearTimeout({_TIMER}.timer); void setTimeout({_TIMER}.close)")
            await inspector.socket.close()
            until_s = time.monotonic() + _OPEN_S
            while not found and port in _ports(process) and time.monotonic() < until_s:
                await asyncio.sleep(0.01)


def _found_open(process: psutil.Process, options: _Options) -> _Port | None:
    """No other port is tried, since the server would see a request that the run did not count."""
    if options.port:
        return next((port for port in _ports(process) if port.number == options.port), None)
    # It was opened before any of the program's own.
    return min(_ports(process), default=None) if options.opened else None


async def _open(process: psutil.Process, options: _Options, stopped: Callable[[], bool]) -> _Port:
    label = label_of(process)
    if not _is_node(process):
        raise ProfileError(f"{label} is named like Node.js but is not, so it was not sent a signal.")
    if not shares_namespace(process, "net"):
        raise ProfileError(
            f"{label} has a network of its own, as in a container, where its inspector cannot be reached. "
            "Run it on this machine's network (`docker run --network host`), or run Loadlens beside it."
        )
    if sys.platform == "win32" or options.ignores_signal or not _catches_signal(process):
        raise ProfileError(f"{label} cannot be asked to open its inspector. {_START_WITH}.")
    if _reaches_network(options.host):
        raise ProfileError(
            f"{label} would open its inspector to the network, on {options.host}. {_START_WITH}."
        )
    if options.port and await _stays_taken(options.port):
        raise ProfileError(
            f"Another program has port {options.port}, which the inspector of {label} needs. {_START_WITH}."
        )
    if stopped():
        raise ProfileError(f"The run ended before the inspector of {label} could be opened. {_START_WITH}.")
    before = _ports(process)
    process.send_signal(signal.SIGUSR1)
    if port := await _new_port(process, before, options.port, stopped):
        return port
    raise ProfileError(
        f"{label} did not open its inspector on SIGUSR1; it may use that signal itself. {_START_WITH}."
    )


async def _new_port(
    process: psutil.Process, before: list[_Port], expected: int, stopped: Callable[[], bool]
) -> _Port | None:
    """It looks for as long as the run lasts, since one that opens late has to be closed too."""
    until_s = time.monotonic() + _OPEN_S
    while is_alive(process) and (time.monotonic() < until_s or not stopped()):
        if new := [port for port in _ports(process) if port not in before]:
            return min(new, key=lambda port: port.number != expected)
        await asyncio.sleep(0.02 if time.monotonic() < until_s else 0.5)
    return None


async def _stays_taken(port: int) -> bool:
    """Another run's inspector may be about to give it up."""
    for _ in range(10):
        with suppress(OSError):
            (await asyncio.get_running_loop().create_server(asyncio.Protocol, "127.0.0.1", port)).close()
            return False
        await asyncio.sleep(0.1)
    return True


async def _connect(client: "aiohttp.ClientSession", process: psutil.Process, port: _Port) -> NodeInspector:
    import aiohttp

    address = ip_address(port.host)
    host = str(address) if not address.is_unspecified else "127.0.0.1" if address.version == 4 else "::1"
    origin = f"http://{f'[{host}]' if address.version == 6 else host}:{port.number}"
    try:
        async with client.get(f"{origin}/json/list", allow_redirects=False) as reply:
            name = re.fullmatch(r"[\w-]+", (await reply.json())[0]["id"])
        if not name:
            raise ValueError
        inspector = NodeInspector(await client.ws_connect(f"{origin}/{name[0]}", max_msg_size=2**28))
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        problem = f"Port {port.number} of {label_of(process)} did not answer as an inspector. {_START_WITH}."
        raise ProfileError(problem) from None
    # Else a server that ends would wait for us without a word.
    await inspector.call("NodeRuntime.notifyWhenWaitingForDisconnect", enabled=True)
    return inspector


def _reaches_network(host: str) -> bool:
    """For a listener, 0.0.0.0 is every address."""
    with suppress(ValueError):
        return not ip_address(host).is_loopback
    return host != "localhost"


def _ports(process: psutil.Process) -> list[_Port]:
    with suppress(psutil.Error):
        listening = (each for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
        return [_Port(each.fd, *each.laddr) for each in listening]
    return []


def _options_of(process: psutil.Process) -> _Options:
    options, words = _Options(), []
    with suppress(psutil.Error):
        words = process.environ().get("NODE_OPTIONS", "").split() + process.cmdline()[1:]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if given := _OPTION.fullmatch(f"{word}={following}" if word == "--inspect-port" else word):
            opened = options.opened or not (given[1] or "").endswith("port")
            host = (given[2] or given[4] or options.host).strip("[]")
            options = _Options(opened, host, int(given[3] or options.port))
    return options._replace(ignores_signal="--disable-sigusr1" in words)


def _is_node(process: psutil.Process) -> bool:
    """By what its program holds, since SIGUSR1 ends most others."""
    files = [path for path in mapped_files(process) if "/libnode." in path] or [program_of(process)]
    program = Path(f"/proc/{process.pid}/exe")  # even if it has been upgraded since
    paths = [*(seen_by(process, path) for path in files), program]
    # One at a time: a plain text is found twenty times faster than either of two.
    return any(
        found_in(path, text) for text in (b"NODE_V8_COVERAGE", b"Starting inspector on") for path in paths
    )


def _catches_signal(process: psutil.Process) -> bool:
    with suppress(OSError):
        status = Path(f"/proc/{process.pid}/status").read_text(errors="replace")
        if sys.platform == "linux" and (caught := re.search(r"^SigCgt:\s*(\w+)", status, re.MULTILINE)):
            return bool(int(caught[1], 16) >> (signal.SIGUSR1 - 1) & 1)
    return True

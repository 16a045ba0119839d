"""The process of one built-in server.

The first line in is JSON: name, settings and port. Each later line names a control, and the end of
the input ends the process. The one line out is `listening PORT` or `failed REASON`.
"""

import asyncio
import ctypes
import json
import os
import select
import selectors
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from aiohttp import web

from ..descriptors import allow_descriptors
from ..model import limits
from . import delays
from .bare import BareProtocol
from .behaviour import Behaviour
from .caches import CacheProxy, Fibonacci
from .compression import Compressing
from .settings import read_settings
from .shop import Shop

_BACKLOG = 4096
_PR_SET_PTRACER = 0x59616D61
_BEHAVIOURS: dict[str, Callable[[Any], Behaviour]] = {
    "find-the-stall": Shop,
    "coordinated-omission": delays.FastThenSlow,
    "stall": delays.Stalling,
    "caching": Fibonacci,
    "cache-proxy": CacheProxy,
    "same-statistics": delays.Twin,
    "hidden-trend": delays.Creeping,
    "blocking-vs-async": delays.Delaying,
    "compression": Compressing,
    "engine-limit": delays.Instant,
    "noise": delays.Noisy,
    "slots": delays.Limited,
}
# uvloop is faster, but its timers can fire early: only servers that never wait get it.
_NEVER_WAIT = {"caching", "compression", "engine-limit", "bare"}


class _FineSelector(selectors.DefaultSelector):
    """epoll waits whole milliseconds, which would comb every histogram, so `select` does the waiting."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout:
            select.select([self], [], [], timeout)
            timeout = 0
        return super().select(timeout)


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    name = order["name"]
    try:
        listener = socket.create_server(("127.0.0.1", order["port"]), backlog=_BACKLOG)
    except OSError as error:
        print(f"failed {os.strerror(error.errno) if error.errno else error}", flush=True)
        return
    allow_descriptors(limits.CONNECTIONS)
    if sys.platform == "linux":  # under Yama, the profiler of the Loadlens that started us needs our leave
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getppid(), 0, 0, 0)))
    behaviour = None if name == "bare" else _BEHAVIOURS[name](read_settings(name, order["settings"]))
    loop = _new_loop(name)
    threading.Thread(target=_obey, args=(loop, behaviour), daemon=True).start()
    loop.run_until_complete(_listen(listener, behaviour))
    print(f"listening {listener.getsockname()[1]}", flush=True)
    loop.run_forever()


def _new_loop(name: str) -> asyncio.AbstractEventLoop:
    if sys.platform != "win32" and name in _NEVER_WAIT:
        import uvloop

        return uvloop.new_event_loop()
    return asyncio.SelectorEventLoop(_FineSelector()) if sys.platform == "linux" else asyncio.new_event_loop()


async def _listen(listener: socket.socket, behaviour: Behaviour | None) -> None:
    protocol = web.Server(behaviour.reply, access_log=None) if behaviour else BareProtocol
    await asyncio.get_running_loop().create_server(protocol, sock=listener, backlog=_BACKLOG)


def _obey(loop: asyncio.AbstractEventLoop, behaviour: Behaviour | None) -> None:
    for line in sys.stdin.buffer:
        if behaviour:
            loop.call_soon_threadsafe(behaviour.control, line.decode().strip())
    os._exit(0)  # Nothing to save, and the loop may be deep in a long queue of work.


if __name__ == "__main__":
    main()

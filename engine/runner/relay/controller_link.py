"""The relay's standard input and output. Threads do the waiting, and answer pings whatever else goes on."""

import os
import platform
import threading
import time
from collections.abc import Callable

from ...host.environment import machine_id
from ...load.outbox import Outbox
from ...load.protocol import Message, framed
from ..hosts.framing import PIECE_BYTES, FrameSplitter
from ..hosts.messages import ORDERS, Hello, Order, Ping, Pong, greeting
from ..planning.worker_count import usable_cores

IDLE_S = 30.0  # of silence, while no load is sent
_MOST_ORDER_BYTES = 2**31
_MOST_UNSENT_BYTES = 128 * 2**20


class ControllerLink:
    """`on_order` is called on the reading thread, and with None once the controller has gone."""

    def __init__(self, on_order: Callable[[Order | None], None]) -> None:
        self._on_order = on_order
        self._heard_s = time.monotonic()
        self._outbox = Outbox(lambda: on_order(None))
        system = f"{platform.system()} {platform.release()} {platform.machine()}"[:200]
        self._outbox.put(
            greeting() + framed(Hello(machine=machine_id(), system=system, cores=usable_cores()))
        )
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    @property
    def clogged(self) -> bool:
        """The link is so far behind that holding more would endanger this machine."""
        return self._outbox.unsent_bytes > _MOST_UNSENT_BYTES

    def send(self, message: Message) -> None:
        """From any thread. Never blocks."""
        self._outbox.put(framed(message))

    def flush(self, wait_s: float) -> None:
        deadline_s = time.monotonic() + wait_s
        while self._outbox.unsent_bytes and time.monotonic() < deadline_s:
            time.sleep(0.005)

    def _read(self) -> None:
        frames = FrameSplitter(_MOST_ORDER_BYTES)
        try:
            while data := os.read(0, PIECE_BYTES):
                self._heard_s = time.monotonic()
                for order in map(ORDERS.decode, frames.feed(data)):
                    if isinstance(order, Ping):
                        self.send(Pong(time.perf_counter_ns(), time.time_ns()))
                    else:
                        self._on_order(order)
        finally:
            self._on_order(None)

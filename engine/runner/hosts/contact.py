"""The controller's end of one link: the handshake, the clock, the pings, and whether the host is still heard."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ...host.environment import machine_id
from ...load.protocol import Message, framed
from ...model import limits
from ...version import VERSION
from .clock import HostClock
from .framing import FrameSplitter, printable
from .link import HostLink
from .messages import FROM_RELAY, GREETING, PING_EVERY_S, Hello, HostAnswer, Ping, Pong, dialect

_FIRST_READINGS = 8
_FIRST_READINGS_S = 1.0
_MOST_NOISE_BYTES = 2**16
_LOGIN_ADVICE = "A login script, such as ~/.bashrc, must neither wait for input nor print in the background"


class HostContact:
    """`deliver` gets each answer on the reading thread, and None once the link has ended with a `problem`."""

    def __init__(self, link: HostLink, deliver: Callable[[HostAnswer | None], None]) -> None:
        self.link, self.clock = link, HostClock()
        self.hello: Hello | None = None
        self.problem = ""
        self.noise = ""  # what a login script printed before the relay began
        self.settled = threading.Event()  # the handshake is over, one way or the other
        self._deliver = deliver
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()  # empty bytes ask for a ping
        self._pinged_ns: deque[int] = deque()
        self._closing = self._delivering = False
        self._silent_s, self._checked_s = 0.0, time.monotonic()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def name(self) -> str:
        return self.link.name

    @property
    def cores(self) -> int:
        return self.hello.cores if self.hello else 1

    @property
    def is_this_machine(self) -> bool:
        return bool(self.hello) and self.hello.machine == machine_id()

    def send(self, message: Message) -> None:
        """Never blocks."""
        self.send_framed(framed(message))

    def send_framed(self, data: bytes) -> None:
        self._outbox.put(data)

    def fall_silent(self) -> None:
        """Sends nothing more, not even pings."""
        self._outbox.put(None)

    def silent_s(self) -> float:
        """How long nothing has come. Ask often: time in which we ourselves did not run is left out."""
        now_s = time.monotonic()
        waited_s, self._checked_s = min(now_s - self._checked_s, 2 * PING_EVERY_S), now_s
        self._silent_s = 0.0 if self._delivering else self._silent_s + waited_s
        return self._silent_s

    def give_up(self, waited_s: float) -> None:
        """On a handshake that does not end."""
        heard = f". It printed “{self.noise}”. {_LOGIN_ADVICE}" if self.noise else ""
        self.problem = self.problem or f"no relay answered in {waited_s:g} s{heard}"

    def close(self) -> None:
        self._closing = True
        self.fall_silent()
        self.link.close()

    def _read(self) -> None:
        try:
            problem = self._listen()
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            problem = (
                f"it sent something that is no message of a relay ({printable(str(error))}). {_LOGIN_ADVICE}"
            )
        self.problem = self.problem or problem
        self.settled.set()
        if not self._closing:
            self._deliver(None)
        while problem and self._closing and self.link.receive():  # lets the link release what it reads from
            pass

    def _listen(self) -> str:
        """Until the link ends; returns why."""
        data = b""
        while not (greeted := GREETING.search(data)):
            self.noise = printable(data.decode(errors="replace"))
            if len(data) > _MOST_NOISE_BYTES:
                return f"it prints a great deal, and no relay answers: “{self.noise}”. {_LOGIN_ADVICE}"
            if not (more := self.link.receive()):
                return self._why_ended(f". It printed “{self.noise}”" if self.noise else "")
            data += more
        self.noise = printable(data[: greeted.start()].decode(errors="replace"))
        version, theirs = greeted[1].decode(), greeted[2].decode()
        if (version, theirs) != (VERSION, dialect()):
            has = f"another build of Loadlens {version}" if version == VERSION else f"Loadlens {version}"
            return f"it has {has}, and this is {VERSION}. {self.link.how_to_install()}"
        threading.Thread(target=self._write, daemon=True).start()
        frames, greeted_s = FrameSplitter(limits.RELAY_MESSAGE_BYTES), time.monotonic()
        data = data[greeted.end() :]
        while True:
            back_ns, back_unix_ns, self._silent_s = time.perf_counter_ns(), time.time_ns(), 0.0
            for frame in frames.feed(data):
                self._take(FROM_RELAY.decode(frame), back_ns, back_unix_ns, greeted_s)
                back_ns, back_unix_ns = time.perf_counter_ns(), time.time_ns()
            if not (data := self.link.receive()):
                return self._why_ended("")

    def _why_ended(self, more: str) -> str:
        return "" if self._closing else self.link.why_ended() + more

    def _take(
        self, answer: Hello | Pong | HostAnswer, back_ns: int, back_unix_ns: int, greeted_s: float
    ) -> None:
        if isinstance(answer, Hello):
            self.hello = self.hello or answer
        elif not self.hello:
            raise ValueError("it did not introduce itself")
        elif not isinstance(answer, Pong):
            self._delivering = True
            self._deliver(answer)
            self._delivering = False
        elif not self._pinged_ns:
            raise ValueError("it answered a ping that was not sent")
        else:
            self.clock.take(
                self._pinged_ns.popleft(), answer.counter_ns, answer.unix_ns, back_ns, back_unix_ns
            )
            if self.clock.readings >= _FIRST_READINGS or time.monotonic() > greeted_s + _FIRST_READINGS_S:
                self.settled.set()
            elif not self.settled.is_set():
                self._outbox.put(b"")

    def _write(self) -> None:
        """Pings from a thread of its own, so that a relay hears them whatever the session is busy with."""
        ping, ping_at_s = framed(Ping()), 0.0
        with suppress(OSError):  # the reader reports the end
            while True:
                data = b""
                if (wait_s := ping_at_s - time.monotonic()) > 0:
                    with suppress(queue.Empty):
                        data = self._outbox.get(timeout=wait_s)
                if data is None:
                    return
                if not data:
                    ping_at_s = time.monotonic() + PING_EVERY_S
                    self._pinged_ns.append(time.perf_counter_ns())
                self.link.send(data or ping)

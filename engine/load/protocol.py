"""All that passes between a worker and its parent: plain data, framed as MessagePack.

Plan → Ready; Reach → Reached; Start → a Report each tick until the last. Failed can replace any answer.
With set-up, SendSetup → SetupSent for each step and then a Share come before Ready, and again during the load.
Times are `perf_counter_ns`, which all processes on a machine share.
"""

import struct
from typing import IO, Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from ..model.cookie import Cookie
from ..model.run.example_reply import ExampleReply
from ..model.run.run import EnginePause, ErrorCause
from ..model.scenario.scenario import Connection
from ..model.scenario.span import Span
from ..model.scenario.syntax.address import Origin
from ..model.scenario.syntax.capture import CaptureKind

# Where a value lands. `json_string` is between a string's quotes, and `json_value` stands by itself.
Encoding = Literal["text", "path", "query", "header", "cookie", "json_string", "json_value", "form", "xml"]


class Message(Struct, frozen=True, tag=True):
    pass


class Slot(Struct, frozen=True):
    """A template field. For `data`, `column` is an index in `Plan.columns`.

    `captured` is a value of the same journey and `shared` one from set-up. Their argument is its name.
    """

    kind: str
    arguments: tuple[str, ...] = ()
    column: int = 0
    encoding: Encoding = "text"


class Text(Struct, frozen=True):
    """Literal pieces, with a slot between each two."""

    pieces: tuple[bytes, ...]
    slots: tuple[Slot, ...] = ()


class CapturePlan(Struct, frozen=True):
    name: str
    kind: CaptureKind
    expression: str
    secret: bool  # its values are to be scrubbed from whatever is kept


class RequestPlan(Struct, frozen=True, kw_only=True):
    title: str  # for error examples; holds no secret
    target: int
    weight: float  # of its arrivals: a journey's first step has the journey's, and the others none
    method: str
    path: Text  # with the query
    headers: tuple[tuple[str, Text], ...]  # all but Content-Length
    body: Text
    expect_status: tuple[int, ...]
    expect_body: bytes
    exact_body: bool = False
    listen_s: float = 0.0  # 0 waits for a stream's end
    captures: tuple[CapturePlan, ...] = ()
    think_s: tuple[float, float] = (0.0, 0.0)  # the least and the most, before this step
    every_s: float | None = None  # for a step of set-up


class JourneyPlan(Struct, frozen=True):
    name: str
    steps: tuple[int, ...]  # indexes in `Plan.requests`


class Address(Struct, frozen=True):
    """An IP address and port, or without a port the path of a Unix socket."""

    host: str
    port: int = 0

    def __str__(self) -> str:
        if not self.port:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Target(Struct, frozen=True):
    origin: Origin
    addresses: tuple[Address, ...]  # to try in turn; the proxy's, if there is one


class Plan(Message, frozen=True, kw_only=True):
    worker: int = 0
    workers: int = 1
    requests: tuple[RequestPlan, ...]  # the plain ones, then each journey's steps
    journeys: tuple[JourneyPlan, ...] = ()
    cookies: tuple[Cookie, ...] = ()  # from set-up; every jar starts with them
    columns: tuple[bytes, ...] = ()  # of data files: packed, and encoded for where their values land
    targets: tuple[Target, ...]
    setup: tuple[RequestPlan, ...] = ()
    setup_targets: tuple[Target, ...] = ()  # those that `setup` refers to
    spans: tuple[Span, ...]
    closed_loop: bool
    request_count: int | None
    seed: int
    connection: Connection
    connection_cap: int  # for each target, over all workers
    transport: str
    precise: bool
    split_header: str
    cpus: tuple[int, ...] = ()
    tells_secrets: bool = False  # those that journeys capture, if the parent keeps text that may repeat them

    def own_part(self, total: int) -> int:
        """This worker's part of users, connections or requests."""
        return (total - self.worker + self.workers - 1) // self.workers


class Share(Message, frozen=True):
    """What set-up has captured and received. It goes from worker to worker, and is never stored."""

    values: dict[str, bytes]
    cookies: tuple[Cookie, ...]


class SendSetup(Message, frozen=True):
    step: int
    turn: int  # how often it was sent before
    known: Share


class SetupSent(Message, frozen=True, kw_only=True):
    step: int
    status: int | None
    elapsed_ms: float
    cause: str  # why it failed, if it did
    location: bytes
    body: bytes  # the start, if it failed
    cookie_values: list[bytes]
    gave: Share  # its own values, and the whole jar


class Reach(Message, frozen=True):
    pass


class Start(Message, frozen=True):
    at_ns: int
    addresses: tuple[Address, ...]


class SetRate(Message, frozen=True):
    at_s: float
    rate_per_s: float


class Stop(Message, frozen=True):
    pass


class Ready(Message, frozen=True):
    pass


class Reached(Message, frozen=True):
    addresses: tuple[Address, ...]


class Failed(Message, frozen=True):
    reason: str


class UnderWay(Struct, frozen=True):
    """The requests that are in flight or connecting, and journeys' steps that wait, as columns.

    `sent_ns` is UNKNOWN until one has left.
    """

    due_ns: list[int]
    sent_ns: list[int]
    requests: list[int]


# Events that one piece of a stream completed. `previous_ns` is when the event before them came, or UNKNOWN.
# A count of 0 says that we ended the stream before its first.
EVENTS = struct.Struct("<qqqIH")
EVENTS_ROW = np.dtype(
    [("due_ns", "<i8"), ("at_ns", "<i8"), ("previous_ns", "<i8"), ("count", "<u4"), ("request", "<u2")]
)
# A Server-Timing entry of the reply in this `row` of the report, which stands for `weight` replies.
TIMING = struct.Struct("<qIIB")
TIMING_ROW = np.dtype([("ns", "<i8"), ("row", "<u4"), ("weight", "<u4"), ("name", "u1")])
LEAST_EXPLAINED, MOST_EXPLAINED = 254, 255  # in place of a name: what all entries of a reply cover


class Example(Struct, frozen=True):
    """As it came. `secrets` are those that only the worker knows."""

    reply: ExampleReply
    secrets: tuple[str, ...]


class Details(Struct, frozen=True):
    """What was read of replies since the last report."""

    events: bytes = b""  # EVENTS
    timings: bytes = b""  # TIMING
    timing_names: list[str] = []  # since the start
    examples: list[Example] = []


class Report(Message, frozen=True, kw_only=True):
    at_ns: int
    rows: bytes  # records.ROW
    journeys: bytes = b""  # records.ENDED_JOURNEY
    thinking: int = 0  # journeys whose next step is not due yet
    under_way: UnderWay
    queued: int  # due, and not yet under way
    positions: tuple[int, ...]  # where each target's queue starts, in this worker's share of the schedule
    oldest_due_ns: int  # of all that is pending; `at_ns` if nothing is
    connections: int
    capped: bool
    streams_per_connection: int | None
    resent: int  # since the start
    cpu_percent: float
    busy_percent: float
    waiting_percent: float
    pauses: list[EnginePause]
    errors: list[ErrorCause]  # since the last report
    details: Details = Details()
    secrets: list[bytes] = []  # since the last report
    labels: list[str]
    split_header: str
    end_ns: int | None = None  # in the last report: when sending ended


Command = Plan | SendSetup | Share | Reach | Start | SetRate | Stop
Answer = SetupSent | Ready | Reached | Failed | Report

COMMANDS = msgspec.msgpack.Decoder(Command)
ANSWERS = msgspec.msgpack.Decoder(Answer)


def framed(message: Message) -> bytes:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(4) + data


def read_message(stream: IO[bytes], decoder: msgspec.msgpack.Decoder[Any]) -> Any:
    """None once the other side has gone."""
    size = int.from_bytes(stream.read(4))
    data = stream.read(size)
    return decoder.decode(data) if size and len(data) == size else None

"""All that passes between the controller and a relay, framed like a worker's messages.

The relay writes its greeting line and Hello. Then Ping → Pong goes on until the link ends, beside all else.
After an Assignment it answers like one worker, on its own clock, but with a PackedReport for each Report.
"""

import re
import zlib
from functools import cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from ...load.protocol import Command, Failed, Message, Reached, Ready, SetupSent
from ...model.run.records import ROW, TICK
from ...version import VERSION
from .packing import SERIES, PackedReport
from .watch_messages import WatchAnswer, WatchOrder

PING_EVERY_S = 0.25
# No version may change this line, by which each knows any other.
GREETING = re.compile(rb"loadlens-relay ([!-~]{1,40}) ([0-9a-f]{8})\r?\n")

Nanoseconds = Annotated[int, Meta(ge=-(2**62), le=2**62)]
Word = Annotated[str, Meta(max_length=200)]


class Hello(Message, frozen=True, kw_only=True):
    machine: Word  # equal on both ends if they share a loopback interface
    system: Word  # such as "Linux 6.1.0 x86_64"
    cores: Annotated[int, Meta(ge=1, le=2**16)]


class Ping(Message, frozen=True):
    pass


class Pong(Message, frozen=True):
    """The host's clocks, for the oldest Ping that has had no answer."""

    counter_ns: Nanoseconds  # perf_counter_ns
    unix_ns: Nanoseconds


class Assignment(Message, frozen=True, kw_only=True):
    """A host's share of the Plan that follows. The names in that are the host's to resolve."""

    first_worker: int
    workers: int
    fine_ticks: int
    every_ticks: int  # between two reports
    raw: bool
    certificates: dict[Literal["cacert", "cert", "key"], bytes]  # the files that the plan's connection names

    @property
    def own_workers(self) -> range:
        return range(self.first_worker, self.first_worker + self.workers)


Order = Ping | Assignment | Command | WatchOrder
HostAnswer = Failed | SetupSent | Ready | Reached | PackedReport | WatchAnswer

ORDERS = msgspec.msgpack.Decoder(Order)
FROM_RELAY = msgspec.msgpack.Decoder(Hello | Pong | HostAnswer)


@cache
def dialect() -> str:
    """A digest of the messages' fields, which may differ between two checkouts of one version."""
    described = [
        f"{kind.__name__}{kind.__struct_fields__}" for kind in _structs_in(Order | Hello | HostAnswer)
    ]
    described += map(str, (ROW, TICK, *SERIES.values()))
    return f"{zlib.crc32(''.join(sorted(described)).encode()):08x}"


def greeting() -> bytes:
    return f"\nloadlens-relay {VERSION} {dialect()}\n".encode()


def _structs_in(kind: object) -> set[type[msgspec.Struct]]:
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return {kind}.union(*(_structs_in(field.type) for field in msgspec.structs.fields(kind)))
    return set().union(*map(_structs_in, getattr(kind, "__args__", ())))

"""The built-in servers by name, and what can be set on each. Light: it does not import aiohttp."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..model.errors import InputError

Milliseconds = Annotated[float, Meta(ge=0, le=120_000)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
Count = Annotated[int, Meta(ge=1, le=1000)]


class DemoSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class OmissionSettings(DemoSettings, frozen=True):
    fast_replies: Annotated[int, Meta(ge=0)] = 120
    fast_ms: Milliseconds = 25
    slow_ms: Milliseconds = 2950


class StallSettings(DemoSettings, frozen=True):
    work_ms: Milliseconds = 5
    freeze_ms: Milliseconds = 1000
    period_s: Seconds = 5


class ShopSettings(DemoSettings, frozen=True):
    download_ms: Milliseconds = 300
    period_s: Seconds = 3
    fixed: bool = False


class FibonacciSettings(DemoSettings, frozen=True):
    cache: bool = False


class ProxySettings(DemoSettings, frozen=True):
    cache: bool = True
    origin_ms: Milliseconds = 40
    hit_ms: Milliseconds = 2
    expiry_s: Seconds = 10
    edits_percent_per_s: Annotated[float, Meta(ge=0, le=100)] = 0


class TwinSettings(DemoSettings, frozen=True):
    shape: Literal["two-modes", "skewed"] = "two-modes"


class TrendSettings(DemoSettings, frozen=True):
    start_ms: Milliseconds = 20
    slope_ms_per_s: Annotated[float, Meta(ge=0, le=1000)] = 0.5
    deviation_ms: Milliseconds = 3


class WaitSettings(DemoSettings, frozen=True):
    blocking: bool = True
    wait_ms: Milliseconds = 500
    threads: Count = 8


class CompressionSettings(DemoSettings, frozen=True):
    level: Annotated[int, Meta(ge=1, le=9)] = 9
    cache: bool = False


class NoiseSettings(DemoSettings, frozen=True):
    work_ms: Milliseconds = 20
    slowdown_percent: Annotated[float, Meta(ge=0, le=1000)] = 0


class SlotSettings(DemoSettings, frozen=True):
    slots: Count = 4
    work_ms: Milliseconds = 20


class Control(NamedTuple):
    """Something that can be done to a running server. It travels by pipe, so it is not load."""

    name: str
    label: str


class ServerKind(NamedTuple):
    settings: type[DemoSettings]
    description: str
    path: str = "/"
    controls: tuple[Control, ...] = ()


FREEZE = Control("freeze", "Freeze the server")
FLUSH = Control("flush", "Flush the cache")

SERVERS = {
    "find-the-stall": ServerKind(ShopSettings, "is a shop that blocks while it downloads its prices"),
    "coordinated-omission": ServerKind(OmissionSettings, "answers quickly at first, then very slowly"),
    "stall": ServerKind(StallSettings, "freezes at regular times", controls=(FREEZE,)),
    "caching": ServerKind(
        FibonacciSettings, "computes Fibonacci numbers on one thread", "/fib/{{random 1 30}}"
    ),
    "cache-proxy": ServerKind(
        ProxySettings, "is a cache in front of a slow origin", "/pages/{{zipf 1 20}}", controls=(FLUSH,)
    ),
    "same-statistics": ServerKind(TwinSettings, "draws its latency from one of two twin distributions"),
    "hidden-trend": ServerKind(TrendSettings, "gets slower every second"),
    "blocking-vs-async": ServerKind(WaitSettings, "waits on a thread pool, or without one"),
    "compression": ServerKind(CompressionSettings, "compresses a 24 KB page as Accept-Encoding asks"),
    "engine-limit": ServerKind(DemoSettings, "replies at once"),
    "noise": ServerKind(NoiseSettings, "has a steady, randomly spread latency"),
    "slots": ServerKind(SlotSettings, "works on a fixed number of requests at a time"),
    "bare": ServerKind(DemoSettings, "replies to GET without parsing it, to outrun the engine"),
}


def server_kind(name: str) -> ServerKind:
    if name not in SERVERS:
        raise InputError(f"There is no built-in server {name!r}. Choose from {', '.join(SERVERS)}.")
    return SERVERS[name]


def read_settings(name: str, values: Mapping[str, object]) -> DemoSettings:
    """Checks named values, which may be text as typed, against the server's settings."""
    kind = server_kind(name).settings
    for key, value in values.items():
        if key not in kind.__struct_fields__:
            known = ", ".join(kind.__struct_fields__) or "none"
            raise InputError(f"The {name} server has no such setting. It has: {known}.", key)
        try:
            msgspec.convert({key: value}, kind, strict=False)
        except msgspec.ValidationError as error:
            reason = str(error).partition(" - at ")[0].replace("`", "")
            raise InputError(f"{value!r} will not do. {reason}.", key) from error
    return msgspec.convert(dict(values), kind, strict=False)

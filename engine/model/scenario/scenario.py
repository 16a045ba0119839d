"""What to send, how hard and how. Field names are the scenario file's keys, except for units."""

from typing import Any, Literal

from msgspec import Struct, field

Arrival = Literal["constant", "poisson"]
Loop = Literal["open", "closed"]
Transport = Literal["auto", "fast", "aiohttp"]
Value = str | int | float | bool

FORMAT = 1
DEFAULT_RATE_PER_S = 100.0
DEFAULT_DURATION_S = 10.0


class Settings(Struct, frozen=True, omit_defaults=True):
    """Base of every table in a scenario."""


class Request(Settings, frozen=True, kw_only=True):
    url: str
    name: str = ""
    method: str = "GET"
    headers: tuple[str, ...] = ()  # "Name: value"
    body: str = ""
    body_file: str = ""
    user: str = ""  # NAME:PASSWORD, for Basic authentication
    bearer: str = ""
    cookie: tuple[str, ...] = ()  # "name=value"
    weight: float = 1
    data_file: str = ""
    expect_status: tuple[int, ...] = ()
    expect_body: str = ""
    templates: bool | None = None  # unset: on, except in a body read from a file


class Stage(Settings, frozen=True, kw_only=True):
    """One of `rate`, `ramp` and `concurrency`, for a time."""

    name: str = ""
    rate_per_s: float | None = field(default=None, name="rate")
    ramp: tuple[float, float] | None = None
    concurrency: int | None = None
    duration_s: float | None = field(default=None, name="duration")
    arrival: Arrival | None = None


class Load(Settings, frozen=True, kw_only=True):
    """At most one of `rate`, `ramp`, `steps`, `concurrency` and `stages`."""

    rate_per_s: float | None = field(default=None, name="rate")
    ramp: tuple[float, float] | None = None
    steps: tuple[float, ...] = ()
    concurrency: int | None = None
    stages: tuple[Stage, ...] = ()
    arrival: Arrival = "constant"
    duration_s: float | None = field(default=None, name="duration")  # infinity: until stopped
    requests: int | None = None
    warmup_s: float = field(default=0.0, name="warmup")
    seed: int = 0

    @property
    def loop(self) -> Loop:
        closed = self.concurrency is not None or any(s.concurrency is not None for s in self.stages)
        return "closed" if closed else "open"


class Connection(Settings, frozen=True, kw_only=True):
    timeout_s: float = field(default=30.0, name="timeout")
    connections: int | None = None  # unset: 1,000, or one for each user if there are more
    no_keepalive: bool = False
    http2: bool = False
    http10: bool = False
    insecure: bool = False
    cacert: str = ""
    cert: str = ""
    key: str = ""
    sni: str = ""
    tls_version: Literal["", "1.2", "1.3"] = ""
    ciphers: str = ""
    connect_to: str = ""  # HOST:PORT, or curl's HOST:PORT:HOST:PORT
    unix_socket: str = ""
    bind: str = ""  # local address
    socket_buffer: int | None = None  # bytes
    proxy: str = ""
    follow_redirects: bool = False
    cookie_jar: bool = False


class Engine(Settings, frozen=True, kw_only=True):
    workers: int = 1
    transport: Transport = "auto"
    pin: str = ""  # "1", "0,2" or "2-5"
    pacing: Literal["precise", "gentle"] = "precise"
    watch_pid: int | None = None  # unset: the local process that listens on the target's port
    split_header: str = ""
    raw: bool = False


class Server(Settings, frozen=True, kw_only=True):
    """A server that Loadlens starts: a command, or the name of a built-in demo server."""

    command: tuple[str, ...] = ()
    demo: str = ""
    port: int | None = None  # unset: a free one. Either way it is `{{var port}}`.
    directory: str = ""  # where the command runs; the scenario file's folder by default
    startup_timeout_s: float = field(default=30.0, name="startup_timeout")
    restart: bool = True  # afresh for each run


class Variant(Settings, frozen=True, kw_only=True):
    """Variables, and tables of settings that replace the scenario's. `request` applies to every request."""

    name: str
    vars: dict[str, Value] = {}
    request: dict[str, Any] = {}
    load: dict[str, Any] = {}
    connection: dict[str, Any] = {}
    engine: dict[str, Any] = {}
    server: dict[str, Any] = {}


class Experiment(Settings, frozen=True, kw_only=True):
    repeat: int = 1
    order: Literal["shuffled", "fixed"] = "shuffled"
    cooldown_s: float = field(default=1.0, name="cooldown")
    rank_by: Literal["p50", "p90", "p95", "p99", "mean", "throughput"] | None = None
    vary: str = ""  # "rate=100,200,400": a short way to write variants
    variants: tuple[Variant, ...] = ()


class Scenario(Settings, frozen=True, kw_only=True):
    name: str = ""
    tags: tuple[str, ...] = field(default=(), name="tag")
    require: tuple[str, ...] = ()
    vars: dict[str, Value] = {}
    requests: tuple[Request, ...] = field(name="request")
    load: Load = Load()
    connection: Connection = Connection()
    engine: Engine = Engine()
    server: Server | None = None
    experiment: Experiment = Experiment()

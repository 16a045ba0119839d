"""What to send, how hard and how. Field names are the scenario file's keys, except for units.

Each key is declared here and nowhere else: see `Option`.
"""

from typing import Annotated, Any, Literal

from msgspec import Struct, field

from .. import limits
from ..figure_names import Figure
from .option import Option

Arrival = Literal["constant", "poisson"]
Loop = Literal["open", "closed"]
Transport = Literal["auto", "fast", "aiohttp"]
Value = str | int | float | bool

FORMAT = 1
DEFAULT_RATE_PER_S = 100.0
DEFAULT_DURATION_S = 10.0

MIX, CONTENT, IDENTITY = "Request mix", "Headers and body", "Authentication"
CHECKS, TIMING, TLS, TRIALS = "Checks and requirements", "Arrival times", "TLS", "Trials and variants"
MACHINES = "Machines"
_RATES, _USERS = (0, limits.RATE_PER_S), (0, limits.CONNECTIONS)


class Settings(Struct, frozen=True, omit_defaults=True):
    """Base of every table in a scenario."""


# fmt: off
class Request(Settings, frozen=True, kw_only=True):
    url: Annotated[str, Option(
        "URL", "Where to send the request.", secret="url", templates=True, flag=None, fold=None)] = ""
    name: Annotated[str, Option(
        "Name", "Results are split by this name.", flag=None, fold=MIX, example="optional")] = ""
    method: Annotated[str, Option(
        "Method", "GET by default, or POST with the flag --body. Any that your server knows will do.",
        syntax="capitals", short="-X", metavar="METHOD", fold=None)] = "GET"
    headers: Annotated[tuple[str, ...], Option(
        "Headers", "A header.", syntax="headers", secret="header", templates=True,
        flag="header", short="-H", metavar="'NAME: VALUE'", example="e.g. Accept: text/html")] = ()
    body: Annotated[str, Option(
        "Body", "The body. Text is sent as UTF-8.", syntax="body", secret="text", templates=True,
        metavar="TEXT|@FILE", example='e.g. {"id": "{{uuid}}"}')] = ""
    body_file: Annotated[str, Option(
        "Body file", "A file to send in place of the text above.", syntax="file", flag=None)] = ""
    json: Annotated[str, Option(
        "JSON", "A JSON body. It sets Content-Type.", syntax="json", secret="text", templates=True,
        flag="json-body", metavar="TEXT", example='e.g. {"id": {{random 1 50}}}')] = ""
    form: Annotated[tuple[str, ...], Option(
        "Form", "A form's field, or with @ a file to upload. It sets Content-Type.", syntax="form",
        secret="field", templates=True, metavar="NAME=TEXT|NAME=@FILE", example="e.g. photo=@cat.png")] = ()
    user: Annotated[str, Option(
        "Basic", "Basic authentication.", secret="password",
        metavar="NAME:PASSWORD", fold=IDENTITY, example="NAME:PASSWORD")] = ""
    bearer: Annotated[str, Option(
        "Bearer", "Bearer authentication.", secret="whole", templates=True,
        metavar="TOKEN", fold=IDENTITY, example="token")] = ""
    cookie: Annotated[tuple[str, ...], Option(
        "Cookies", "A cookie.", secret="whole", templates=True,
        metavar="NAME=VALUE", fold=IDENTITY, example="name=value")] = ()
    weight: Annotated[float, Option(
        "Weight", "This request's share of the mix, against the others'.", limit=(0, limits.WEIGHT),
        flag=None, fold=MIX, example="1")] = 1
    data_file: Annotated[str, Option(
        "Data file", "A CSV file whose columns fill {{data COLUMN}}.", syntax="file", metavar="FILE.csv")] = ""
    expect_status: Annotated[tuple[int, ...], Option(
        "Status", "Only these statuses are ok.", limit=(200, 599),
        metavar="CODE", repeats=True, fold=CHECKS, example="any below 400")] = ()
    expect_body: Annotated[str, Option(
        "Body has", "A reply without this text fails.", syntax="exact", secret="text",
        fold=CHECKS, example="anything")] = ""
    exact_body: Annotated[bool, Option(
        "Body is exactly that", "The reply's body must be the expected text and nothing else.",
        fold=CHECKS)] = False
    listen_s: Annotated[float, Option(
        "Listen for", "End a stream of events as ok after this long.", syntax="duration",
        limit=(0, limits.TIMEOUT_S), fold=CHECKS, example="until it ends")] = field(default=0.0, name="listen")
    templates: Annotated[bool | None, Option(
        "Templates", "Without templates, {{…}} is sent as it is.", flag="no-templates",
        choices=((None, "On, but not in files"), (True, "On"), (False, "Off: send as typed")))] = None
    # No key: those that were written with their default value, such as GET, and so win over [defaults].
    explicit: tuple[str, ...] = ()


class Defaults(Request, frozen=True, kw_only=True):
    """What a request has unless it says otherwise. `effective.py` puts the two together."""

    base_url: Annotated[str, Option(
        "Base URL", "Goes before each URL that starts with /.", secret="url",
        metavar="URL", fold=MIX, example="e.g. http://127.0.0.1:8000/api")] = ""


_CAPTURE = Option(
    "Capture", "Values to take from the reply for {{captured NAME}}: each is $.PATH, header:NAME, cookie:NAME "
    "or regex:PATTERN.", syntax="toml", flag=None, example='e.g. token = "$.access_token"')


class SetupStep(Request, frozen=True, kw_only=True):
    capture: Annotated[dict[str, str], _CAPTURE] = {}
    every_s: Annotated[float | None, Option(
        "Repeat every", "Send it again this often during the run, to renew what it captures.", syntax="duration",
        limit=(0.1, limits.RUN_S), flag=None, example="only before the run")] = field(default=None, name="every")


class JourneyStep(Request, frozen=True, kw_only=True):
    think_s: Annotated[tuple[float, float], Option(
        "Think", "A pause before this step, or a range such as 100ms..1s.", syntax="duration",
        limit=(0, limits.TIMEOUT_S), flag=None, example="e.g. 200ms, or 100ms..1s")] = field(
        default=(0.0, 0.0), name="think")
    capture: Annotated[dict[str, str], _CAPTURE] = {}


class Journey(Settings, frozen=True, kw_only=True):
    name: Annotated[str, Option(
        "Name", "Its steps are named NAME/STEP in the results.", flag=None, example="e.g. buy")] = ""
    weight: Annotated[float, Option(
        "Weight", "This journey's share of the arrivals, against other journeys and requests.",
        limit=(0, limits.WEIGHT), flag=None, example="1")] = 1
    steps: tuple[JourneyStep, ...] = field(default=(), name="step")


class Stage(Settings, frozen=True, kw_only=True):
    """One of `rate`, `ramp` and `concurrency`, for a time. Its keys are read like those of `Load`."""

    name: str = ""
    rate_per_s: float | None = field(default=None, name="rate")
    ramp: tuple[float, float] | None = None
    concurrency: int | None = None
    duration_s: float | None = field(default=None, name="duration")
    arrival: Arrival | None = None


class Load(Settings, frozen=True, kw_only=True):
    """At most one of `rate`, `ramp`, `steps`, `concurrency` and `stages`."""

    rate_per_s: Annotated[float | None, Option(
        "Rate", "Open loop: requests per second, whether or not replies come, as 500, 2k or 30/min. "
        "100 if no load is named.", limit=_RATES, unit="/s", fold=None, example="100 per second",
    )] = field(default=None, name="rate")
    ramp: Annotated[tuple[float, float] | None, Option(
        "Ramp", "Open loop: a rate that changes steadily from the start to the end.", limit=_RATES, unit="/s",
        metavar="FROM:TO", fold=None, example="FROM:TO")] = None
    steps: Annotated[tuple[float, ...], Option(
        "Steps", "Open loop: these rates in turn, each for the duration.", limit=_RATES, unit="/s",
        metavar="A,B,C", fold=None, example="e.g. 100, 200, 400")] = ()
    concurrency: Annotated[int | None, Option(
        "Users", "Closed loop: users who each wait for their reply.", limit=_USERS, fold=None)] = None
    stages: tuple[Stage, ...] = ()
    arrival: Annotated[Arrival, Option(
        "Arrival", "How requests are spaced: evenly, or with random gaps as from independent users.",
        choices=(("constant", "Evenly spaced"),))] = "constant"
    duration_s: Annotated[float | None, Option(
        "Duration", "Measured time, as 1m30s; 10s by default, and 'forever' runs until stopped. "
        "With steps, how long each lasts.", syntax="duration", fold=None, example="10 s",
    )] = field(default=None, name="duration")
    requests: Annotated[int | None, Option(
        "Requests", "End after this many measured requests.", limit=(1, limits.REQUEST_COUNT), fold=None)] = None
    warmup_s: Annotated[float, Option(
        "Warm-up", "Extra time first: plotted, but left out of the figures.", syntax="duration",
        fold=None, example="none")] = field(default=0.0, name="warmup")
    seed: Annotated[int, Option(
        "Seed", "Seeds Poisson arrivals, templates and the order of trials.", example="0")] = 0

    @property
    def loop(self) -> Loop:
        closed = self.concurrency is not None or any(s.concurrency is not None for s in self.stages)
        return "closed" if closed else "open"


class Connection(Settings, frozen=True, kw_only=True):
    timeout_s: Annotated[float, Option(
        "Timeout", "For a reply, and again for a wait in our queue. 30s by default.", syntax="duration",
        limit=(0.001, limits.TIMEOUT_S), example="30 s")] = field(default=30.0, name="timeout")
    connections: Annotated[int | None, Option(
        "Open up to", "The most connections to each host. 1,000 by default, or one for each user.",
        limit=(1, limits.CONNECTIONS), example="1,000 connections")] = None
    no_keepalive: Annotated[bool, Option(
        "New connection for each request", "A new connection for each request, without keep-alive.")] = False
    http2: Annotated[bool, Option("HTTP/2", "HTTP/2, over TLS or in clear text with prior knowledge.")] = False
    http10: Annotated[bool, Option("HTTP/1.0", "Send HTTP/1.0, as ab does.")] = False
    follow_redirects: Annotated[bool, Option(
        "Follow redirects",
        "Follow up to 50 redirects, timed as one request. Uses the slower aiohttp transport.")] = False
    cookie_jar: Annotated[bool, Option(
        "Keep cookies from replies",
        "Send back the cookies that the server sets. Uses the slower aiohttp transport.")] = False
    connect_to: Annotated[str, Option(
        "Connect to", "Connect here, keeping the URL's Host and TLS name.",
        metavar="HOST:PORT", example="HOST:PORT")] = ""
    unix_socket: Annotated[str, Option(
        "Unix socket", "Connect to a Unix socket.", syntax="file", metavar="PATH")] = ""
    proxy: Annotated[str, Option(
        "Proxy", "An HTTP proxy. Uses the slower aiohttp transport.", secret="url",
        metavar="URL", example="none")] = ""
    bind: Annotated[str, Option(
        "Send from", "The local IP address to send from.", metavar="ADDRESS", example="any address")] = ""
    socket_buffer: Annotated[int | None, Option(
        "Buffer", "The size of each socket's buffers, in bytes.", limit=(1, 2**30),
        metavar="BYTES", example="the system's")] = None
    insecure: Annotated[bool, Option(
        "Accept any certificate", "Accept any certificate, without checking who the server is.", fold=TLS)] = False
    cacert: Annotated[str, Option(
        "Trust", "Trust only the CAs in this PEM file.", syntax="file", fold=TLS, example="the system's CAs")] = ""
    cert: Annotated[str, Option("Certificate", "A client certificate in PEM.", syntax="file", fold=TLS)] = ""
    key: Annotated[str, Option(
        "Key", "The client certificate's key, if it is a separate file.", syntax="file", fold=TLS)] = ""
    sni: Annotated[str, Option(
        "SNI", "The server name for TLS, if not the URL's.",
        metavar="NAME", fold=TLS, example="the URL's host")] = ""
    tls_version: Annotated[Literal["", "1.2", "1.3"], Option(
        "Version", "Use only this TLS version.",
        fold=TLS, choices=(("", "Any"), ("1.2", "TLS 1.2"), ("1.3", "TLS 1.3")))] = ""
    ciphers: Annotated[str, Option(
        "Ciphers", "OpenSSL cipher list; implies TLS 1.2.", metavar="LIST", fold=TLS, example="the default")] = ""


class Engine(Settings, frozen=True, kw_only=True):
    workers: Annotated[int | Literal["auto"], Option(
        "Workers", "Processes that share the load; auto takes as many as it needs, and leaves cores for a local "
        "server.", limit=(1, limits.WORKERS), metavar="N|auto", example="1, or auto")] = 1
    transport: Annotated[Transport, Option(
        "Transport", "By default, the fastest that can do the job.",
        choices=(("auto", "Automatic"), ("aiohttp", "aiohttp")))] = "auto"
    pacing: Annotated[Literal["precise", "gentle"], Option(
        "Pacing", "Precise spins just before each send; gentle saves that CPU and sends a little later.",
    )] = "precise"
    pin: Annotated[str, Option(
        "Pin to CPUs", "Pin workers to CPUs, such as 1, 0,2 or 2-5.", metavar="CPUS", example="any")] = ""
    watch_pids: Annotated[tuple[int, ...], Option(
        "Watch", "A process whose CPU and memory are recorded, with its children, in place of the one on the port.",
        limit=(1, 2**31 - 1), metavar="PID", repeats=True, example="the one on the port",
    )] = field(default=(), name="watch_pid")
    split_header: Annotated[str, Option(
        "Split by", "Split the results by this reply header.", metavar="NAME", example="cache headers")] = ""
    raw: Annotated[bool, Option("Keep every request", "Keep every request, for export. Files grow large.")] = False
    profile: Annotated[bool, Option(
        "Profile the server", "Sample the local server's stacks, to see which functions its time goes to.")] = False
    ssh: Annotated[tuple[str, ...], Option(
        "Send the load over SSH from", "Send the load from this machine, through your own ssh. Several share one schedule.",
        metavar="[USER@]HOST", fold=MACHINES, example="e.g. me@gen1, one on each line")] = ()
    cluster: Annotated[str, Option(
        "Or Dask", "Send the load from each worker of the Dask scheduler at this address.",
        metavar="ADDRESS", fold=MACHINES, example="tls://HOST:8786")] = ""
    watch_on: Annotated[str, Option(
        "Watch on", "Record the server's CPU and memory on this machine, over SSH. It sends no load.",
        metavar="[USER@]HOST", fold=MACHINES, example="the server's SSH host")] = ""
    remote_command: Annotated[str, Option(
        "Command", "What starts Loadlens on the SSH hosts, if it is not on their path.",
        metavar="COMMAND", fold=MACHINES, example="loadlens, on their path")] = ""


class Server(Settings, frozen=True, kw_only=True):
    """A server that Loadlens starts: a command, or the name of a built-in demo server. It has no flags."""

    command: Annotated[tuple[str, ...], Option(
        "Command", "Starts the server for the run, once you have accepted it. Quote arguments that hold spaces. "
        "No shell is used.", syntax="command", secret="command", example="e.g. nginx -c my.conf")] = ()
    directory: Annotated[str, Option(
        "Folder", "Where the command runs; the scenario file's folder by default.", syntax="folder")] = ""
    demo: Annotated[str, Option(
        "Or built-in", "A demo server's name, in place of a command.", example="e.g. slots")] = ""
    port: Annotated[int | None, Option(
        "Port", "The port to wait for. It is {{var port}} in the URL and the command.", limit=(1, 65535),
        example="a free one")] = None
    startup_timeout_s: Annotated[float, Option(
        "Wait up to", "How long the server may take to listen.", syntax="duration", example="30 s",
    )] = field(default=30.0, name="startup_timeout")
    restart: Annotated[bool, Option("Start afresh for each run", "Otherwise trials share one server.")] = True


class Variant(Settings, frozen=True, kw_only=True):
    """Variables, and tables of settings that replace the scenario's. `request` applies to every request."""

    name: str
    vars: dict[str, Value] = {}
    defaults: dict[str, Any] = {}
    request: dict[str, Any] = {}
    load: dict[str, Any] = {}
    connection: dict[str, Any] = {}
    engine: dict[str, Any] = {}
    server: dict[str, Any] = {}


class Experiment(Settings, frozen=True, kw_only=True):
    repeat: Annotated[int, Option(
        "Trials", "Trials of each variant. Three or more let a comparison tell change from noise.",
        limit=(1, limits.EXPERIMENT_RUNS), example="1")] = 1
    cooldown_s: Annotated[float, Option(
        "Cool-down", "The rest between runs. 1s by default.", syntax="duration", limit=(0, 3600), example="1 s",
    )] = field(default=1.0, name="cooldown")
    vary: Annotated[str, Option(
        "Vary", "Variants of a setting, a variable or header.NAME.",
        metavar="NAME=A,B,C", example="e.g. rate=100,200,400")] = ""
    order: Annotated[Literal["shuffled", "fixed"], Option(
        "Order", "The order of trials. Shuffling keeps drift in the machine from favouring one variant.",
        choices=(("fixed", "As listed"),))] = "shuffled"
    rank_by: Annotated[Figure | None, Option(
        "Rank by", "The figure that decides which variant is best: p50, p90, p95, p99, mean or throughput; of"
        " streams also such as first_event.p95, gap.p99 or events_per_s.",
        metavar="FIGURE", choices=((None, "Automatic"),))] = None
    variants: Annotated[tuple[Variant, ...], Option(
        "Variants", "A [[variants]] table for each, with a name and the variables or settings that differ.",
        syntax="toml", flag=None, example="[[variants]]")] = ()


class Scenario(Settings, frozen=True, kw_only=True):
    name: Annotated[str, Option(
        "Name", "The run's name.", metavar="NAME", fold=None, example="from the URL")] = ""
    tags: Annotated[tuple[str, ...], Option(
        "Tags", "A word to find the run by.", syntax="words", metavar="TAG", example="none",
    )] = field(default=(), name="tag")
    require: Annotated[tuple[str, ...], Option(
        "Require", "A limit such as 'p99<50ms', 'errors<1%' or 'throughput>500'; for one request, step or journey, "
        "'search:p99<50ms'.",
        metavar="EXPR", fold=CHECKS, example="e.g. p99<50ms\nor search:errors<1%")] = ()
    vars: Annotated[dict[str, Value], Option(
        "Variables", "The value of {{var NAME}}.", syntax="toml",
        flag="var", metavar="NAME=VALUE", fold=TRIALS, example="e.g. level = 1")] = {}
    defaults: Defaults = Defaults()
    setup: tuple[SetupStep, ...] = ()
    requests: tuple[Request, ...] = field(default=(), name="request")
    journeys: tuple[Journey, ...] = field(default=(), name="journey")
    load: Load = Load()
    connection: Connection = Connection()
    engine: Engine = Engine()
    server: Server | None = None
    experiment: Experiment = Experiment()
# fmt: on

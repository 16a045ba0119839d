"""Every scenario key as a field of the form: its label, its help, and how its value is typed."""

from dataclasses import dataclass
from typing import Literal

FieldKind = Literal[
    "text", "secret", "file", "folder", "lines", "body", "words", "command", "toml", "flag", "choice"
]
Choice = tuple[str | bool | None, str]  # a value, and what it is called


@dataclass(frozen=True)
class Field:
    key: str  # as in a scenario file: "load.rate"; "request.…" is of the selected request
    label: str
    help: str
    kind: FieldKind = "text"
    example: str = ""  # shown while the field is empty: the default, or a sample
    choices: tuple[Choice, ...] = ()  # the first is the default
    on_by_default: bool = False


def _choice(key: str, label: str, help: str, *choices: Choice) -> Field:
    return Field(key, label, help, "choice", choices=choices)


TEMPLATES = (
    "Templates: {{counter}}, {{random 1 100}}, {{zipf 1 1000}}, {{uuid}}, {{data COLUMN}}, {{env NAME}}, "
    "{{var NAME}}."
)
URL = Field("request.url", "URL", f"Where to send the request. {TEMPLATES}")
METHOD = Field("request.method", "Method", "The HTTP method. Type any other that your server knows.")
NAME = Field("name", "Name", "What the library calls the run.", example="from the URL")
TAGS = Field("tag", "Tags", "Words to find the run by, with commas between.", "words", "none")

# fmt: off
LOAD = (
    Field("load.rate", "Rate", "Requests started each second, whether or not replies come: 500, 2k or 30/min.",
          example="100 per second"),
    Field("load.ramp", "Ramp", "The rate at the start and at the end, as FROM:TO.", example="FROM:TO"),
    Field("load.steps", "Steps", "Rates to hold in turn, each for the duration.", example="e.g. 100, 200, 400"),
    Field("load.concurrency", "Users", "Each sends its next request only when the last was answered."),
    Field("load.duration", "Duration", "How long to measure, as 10s or 1m30s. With steps, how long each lasts.",
          example="10 s"),
    Field("load.requests", "Requests", "How many requests to send after the warm-up."),
    Field("load.warmup", "Warm-up", "Extra time first: plotted, but left out of the figures.", example="none"),
)
ARRIVAL = _choice("load.arrival", "Arrival", "Even spacing, or random gaps as from independent users.",
                  ("constant", "Evenly spaced"), ("poisson", "Poisson"))
TIMING = (
    ARRIVAL,
    Field("load.seed", "Seed", "The same seed gives the same random times and template values.", example="0"),
)
MIX = (
    Field("request.name", "Name", "Results are split by this name.", example="optional"),
    Field("request.weight", "Weight", "This request's share of the mix, against the others'.", example="1"),
)
CONTENT = (
    Field("request.headers", "Headers", f"One on each line. {TEMPLATES}", "lines", "e.g. Accept: text/html"),
    Field("request.body", "Body", f"Sent as UTF-8. {TEMPLATES}", "body", 'e.g. {"id": "{{uuid}}"}'),
    Field("request.body_file", "Body file", "A file to send in place of the text above.", "file"),
    Field("request.data_file", "Data file", "A CSV file whose columns fill {{data COLUMN}}.", "file"),
    _choice("request.templates", "Templates", TEMPLATES,
            (None, "On, but not in files"), (True, "On"), (False, "Off: send as typed")),
)
IDENTITY = (
    Field("request.user", "Basic", "Basic authentication. Never saved with a run.", "secret", "NAME:PASSWORD"),
    Field("request.bearer", "Bearer", "A bearer token. Never saved with a run.", "secret", "token"),
    Field("request.cookie", "Cookies", "One on each line. Never saved with a run.", "lines", "name=value"),
)
CHECKS = (
    Field("request.expect_status", "Status", "Any other status fails the check.", example="any below 400"),
    Field("request.expect_body", "Body has", "Text that each reply must hold.", example="anything"),
    Field("require", "Require", "Limits for the whole run, one on each line. They are drawn on the plots.",
          "lines", "e.g. p99<50ms"),
)
CONNECTION = (
    Field("connection.timeout", "Timeout", "How long a request may wait for its reply.", example="30 s"),
    Field("connection.connections", "Open up to", "The most connections to open.", example="1,000 connections"),
    Field("connection.no_keepalive", "New connection for each request", "Turns keep-alive off.", "flag"),
    Field("connection.http2", "HTTP/2", "Over TLS, or in clear text with prior knowledge.", "flag"),
    Field("connection.http10", "HTTP/1.0", "As ab speaks it.", "flag"),
    Field("connection.follow_redirects", "Follow redirects", "Uses the slower aiohttp transport.", "flag"),
    Field("connection.cookie_jar", "Keep cookies from replies", "Uses the slower aiohttp transport.", "flag"),
    Field("connection.connect_to", "Connect to", "Dial this in place of the URL's host.", example="HOST:PORT"),
    Field("connection.unix_socket", "Unix socket", "Connect through this socket file.", "file"),
    Field("connection.proxy", "Proxy", "An HTTP proxy. Uses the slower aiohttp transport.", example="none"),
    Field("connection.bind", "Send from", "The local IP address to connect from.", example="any address"),
    Field("connection.socket_buffer", "Buffer", "Socket buffer size in bytes.", example="the system's"),
)
TLS = (
    Field("connection.insecure", "Accept any certificate", "Does not check who the server is.", "flag"),
    Field("connection.cacert", "Trust", "A PEM file of authorities to trust.", "file", "the system's CAs"),
    Field("connection.cert", "Certificate", "A client certificate in PEM.", "file"),
    Field("connection.key", "Key", "The client certificate's key, if it is a separate file.", "file"),
    Field("connection.sni", "SNI", "The server name to ask for in the handshake.", example="the URL's host"),
    _choice("connection.tls_version", "Version", "The only TLS version to offer.",
            ("", "Any"), ("1.2", "TLS 1.2"), ("1.3", "TLS 1.3")),
    Field("connection.ciphers", "Ciphers", "An OpenSSL cipher list.", example="the default"),
)
ENGINE = (
    Field("engine.workers", "Workers", "Processes that share the schedule.", example="1"),
    _choice("engine.transport", "Transport", "Automatic takes the fastest that can do the job.",
            ("auto", "Automatic"), ("fast", "Fast"), ("aiohttp", "aiohttp")),
    _choice("engine.pacing", "Pacing", "Precise spins just before each send; gentle saves that CPU.",
            ("precise", "Precise"), ("gentle", "Gentle")),
    Field("engine.pin", "Pin to CPUs", "The CPUs that workers may use: 1, 0,2 or 2-5.", example="any"),
    Field("engine.watch_pid", "Watch PID", "The process whose CPU and memory are plotted.",
          example="found by its port"),
    Field("engine.split_header", "Split by", "A reply header whose values split the results.",
          example="cache headers"),
    Field("engine.raw", "Keep every request", "Needed for the per-request CSV. Files grow large.", "flag"),
)
EXPERIMENT = (
    Field("experiment.repeat", "Trials", "Three or more let a comparison tell change from noise.", example="1"),
    Field("experiment.cooldown", "Cool-down", "The pause between runs.", example="1 s"),
    Field("experiment.vary", "Vary", "A setting, a variable or header.NAME, and its values.",
          example="e.g. rate=100,200,400"),
    _choice("experiment.order", "Order", "Shuffling keeps drift in the machine from favouring one variant.",
            ("shuffled", "Shuffled"), ("fixed", "As listed")),
    _choice("experiment.rank_by", "Rank by", "The figure that decides which variant is best.", (None, "Automatic"),
            *((metric, metric) for metric in ("p50", "p90", "p95", "p99", "mean", "throughput"))),
    Field("vars", "Variables", "Values of {{var NAME}}, in TOML.", "toml", "e.g. level = 1"),
    Field("experiment.variants", "Variants", "In TOML: a [[variants]] table for each, with a name and the "
          "variables or settings that differ.", "toml", "[[variants]]"),
)
SERVER = (
    Field("server.command", "Command", "Starts the server for the run, once you have accepted it. Quote arguments "
          "that hold spaces. No shell is used.", "command", "e.g. nginx -c my.conf"),
    Field("server.directory", "Folder", "Where the command runs.", "folder"),
    Field("server.demo", "Or built-in", "A demo server's name, in place of a command.", example="e.g. slots"),
    Field("server.port", "Port", "The port to wait for. It is {{var port}} in the URL and the command.",
          example="a free one"),
    Field("server.startup_timeout", "Wait up to", "How long the server may take to listen.", example="30 s"),
    Field("server.restart", "Start afresh for each run", "Otherwise trials share one server.", "flag",
          on_by_default=True),
)
# fmt: on

FOLDS: dict[str, tuple[Field, ...]] = {
    "Request mix": MIX,
    "Headers and body": CONTENT,
    "Authentication": IDENTITY,
    "Checks and requirements": CHECKS,
    "Arrival times": TIMING,
    "Connection": CONNECTION,
    "TLS": TLS,
    "Engine": ENGINE,
    "Trials and variants": EXPERIMENT,
    "Start the server": SERVER,
    "Tags": (TAGS,),
}
FIELDS = {field.key: field for group in ((URL, METHOD, NAME), LOAD, *FOLDS.values()) for field in group}

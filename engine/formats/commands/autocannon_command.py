"""autocannon's command line."""

import re
from collections.abc import Sequence

from ...model.errors import InputError
from ...model.units import parse_duration
from .tool_options import Options, Pasted, scenario_of, unverified, without_dot_segments, workers_for

_LOAD = """-c,--connections= -d,--duration= -a,--amount= -p,--pipelining= -m,--method= -t,--timeout= -b,--body=
    -i,--input= -H,--headers,--header= -r,--connectionRate= -R,--overallRate= -w,--workers= -S,--socketPath=
    -s,--servername= -M,--maxConnectionRequests= -O,--maxOverallRequests= -E,--expectBody= -T,--title=
    --cert= --key= --ca="""
_PRINTING = """-j,--json -l,--latency -n,--no-progress --renderStatusCodes --debug -V,--verbose -L,--sampleInt=
    -C,--ignoreCoordinatedOmission -x,--excludeErrorStats"""
_REFUSED = {
    "-F --form": "put the encoded form in a file and send it with -i",
    "-I --idReplacement": "write {{uuid}} in the request instead",
    "--har": "open the HAR file itself",
    "-W --warmup": "set the warm-up after pasting the rest",
}


def from_autocannon(arguments: Sequence[str]) -> Pasted:
    options = Options("autocannon", arguments, f"{_LOAD} {_PRINTING}", _REFUSED)
    url, notes = without_dot_segments(options.url()), []
    if options.number("-p", 1) > 1:
        raise InputError("autocannon's -p is not supported: requests are never pipelined")
    connections, amount = options.number("-c", 10), options.number("-a")
    rate = options.number("-R") or options.number("-r") * connections
    if rate:
        notes.append("The rate is spread evenly, where autocannon sends a burst each second.")
    typed = (re.sub(r"^([^:=]+)[:=]\s*", r"\1: ", line) for line in options.all("-H"))
    headers = {line.partition(":")[0]: line for line in typed}  # the last of each spelling
    request = {
        "url": url,
        "method": options.plain("-m", "GET"),
        "headers": ["Connection: keep-alive", *headers.values()],
        "body": "" if "-i" in options else options.last("-b"),
        "body_file": options.path("-i"),
        "expect_body": options.last("-E"),
        "exact_body": bool(options.last("-E")),
        "name": options.plain("-T"),
    }
    load = {
        "rate" if rate else "concurrency": rate or connections,
        "duration": None if amount else parse_duration(options.plain("-d", "10"), "autocannon's -d"),
        "requests": amount or options.number("-O") or options.number("-M") * connections or None,
    }
    connection = {
        "timeout": options.number("-t", 10),
        "connections": connections if rate else None,
        "insecure": unverified(url),
        "unix_socket": options.path("-S"),
        "sni": options.plain("-s"),
        "cert": options.path("--cert"),
        "key": options.path("--key"),
        "cacert": options.path("--ca"),
    }
    engine = {"workers": workers_for(options.number("-w", 1), notes)}
    scenario = scenario_of(request, load=load, connection=connection, engine=engine)
    return Pasted("autocannon", scenario, tuple(notes))

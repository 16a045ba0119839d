"""The command line of wrk, and of wrk2, which adds a rate."""

from collections.abc import Sequence

from ...model.errors import InputError
from .tool_options import Options, Pasted, scenario_of, unverified, without_login, workers_for

_LOAD = "-t,--threads= -c,--connections= -d,--duration= -H,--header= -R,--rate= --timeout,-T="
_PRINTING = "--latency,-L --u_latency,-U --batch_latency,-B"
_REFUSED = {"-s --script": "Lua scripts cannot be run; a scenario file has methods, bodies and templates"}
_COUNTS = {"k": 10**3, "m": 10**6, "g": 10**9}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def from_wrk(arguments: Sequence[str]) -> Pasted:
    options = Options("wrk", arguments, f"{_LOAD} {_PRINTING}", _REFUSED)
    notes: list[str] = []
    url = without_login(options.url(), "wrk", notes)
    threads, asked = options.number("-t", 2, _COUNTS), options.number("-c", 10, _COUNTS)
    if asked < threads:
        raise InputError(f"wrk needs at least as many connections (-c {asked}) as threads (-t {threads})")
    connections = asked - asked % threads
    if connections < asked:
        notes.append(f"As in wrk, {threads} threads share {connections} connections evenly, not {asked}.")
    headers = {}
    for line in options.all("-H"):
        name, separator, _ = line.partition(": ")
        if separator:
            headers[name] = line
        else:
            notes.append(f"As in wrk, the header {name.partition(':')[0][:40]!a} is left out: it lacks ': '.")
    rate = options.number("-R", 0, _COUNTS)
    scenario = scenario_of(
        {"url": url, "headers": list(headers.values())},
        load={"duration": options.number("-d", 10, _SECONDS)}
        | ({"rate": rate} if rate else {"concurrency": connections}),
        connection={
            "timeout": options.number("--timeout", 2, _SECONDS),
            "connections": connections if rate else None,
            "insecure": unverified(url),
        },
        engine={"workers": workers_for(threads, notes)},
    )
    return Pasted("wrk2" if rate else "wrk", scenario, tuple(notes))

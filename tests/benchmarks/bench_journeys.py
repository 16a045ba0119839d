"""Journeys against nginx: their rate beside plain requests, and the memory of many that think.

    python tests/benchmarks/bench_journeys.py [rate] [memory] [plain --before FOLDER] [--rounds 5] [--seconds 3]

The method is that of bench_engine.py. FOLDER holds the package `loadlens` of a release without journeys.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import bench_engine
import psutil
from bench_engine import closed, command, in_turn, server, show, show_tool

ORDERS = """
    location = /orders { default_type application/json; return 200 '{"id": "$request_id", "items": [1, 2]}'; }
    location = /session {
        default_type application/json;
        add_header Set-Cookie "sid=$request_id; Path=/; HttpOnly";
        return 200 '{"id": "$request_id", "items": [1, 2]}';
    }
"""
JOURNEY = """
[[journey]]
name = "buy"

[[journey.step]]
url = "BASE/FIRST"
capture = { order = "$.id" }

[[journey.step]]
url = "BASE/real/{{captured order}}"
think = "THINK"
"""
THINKING, ARRIVALS_PER_S = 50_000, 5000


def scenario(folder, site, first, think_s=0):
    path = Path(folder) / f"{first}.toml"
    path.write_text(
        JOURNEY.replace("BASE/", site.url).replace("FIRST", first).replace("THINK", f"{think_s}s")
    )
    return path


def bench_rate(_):
    with server(ORDERS) as site, tempfile.TemporaryDirectory() as folder:
        journeys = {
            "two steps, with a capture": scenario(folder, site, "orders"),
            "the same, with a cookie": scenario(folder, site, "session"),
        }
        measures = {name: partial(closed, site, path) for name, path in journeys.items()}
        rounds = in_turn(plain=partial(closed, site, site.url + "real"), **measures)
    show_tool("plain requests", [each["plain"] for each in rounds])
    for name in journeys:
        show_tool(name, [each[name] for each in rounds])
        show(
            "    requests a second / plain",
            (r[name].rate_per_s / r["plain"].rate_per_s for r in rounds),
            "×",
            0.4,
        )


def bench_memory(_):
    """Each journey holds a captured value and a cookie, and all have begun before the first goes on."""
    seconds, worker, both = THINKING // ARRIVALS_PER_S, 0, 0
    with server(ORDERS) as site, tempfile.TemporaryDirectory() as folder:
        path, out = scenario(folder, site, "session", seconds + 1), Path(folder) / "summary.json"
        arguments = command(
            path, "--rate", ARRIVALS_PER_S, "--out", Path(folder) / "run.llrun", seconds=seconds
        )
        with out.open("w") as file, subprocess.Popen(arguments, stdout=file) as run:
            while run.poll() is None:
                try:
                    parent = psutil.Process(run.pid)
                    children = sum(child.memory_info().rss for child in parent.children())
                    worker, both = max(worker, children), max(both, children + parent.memory_info().rss)
                except psutil.Error:
                    break
                time.sleep(0.2)
        [journeys] = json.loads(out.read_text())["journeys"]
    assert journeys["completed"] == THINKING, journeys
    show(f"{THINKING:,} thinking journeys: the worker", [worker / 1e6], " MB", most=200)
    show("  with the command that records them", [both / 1e6], " MB")


def bench_plain(options):
    def before(site):
        with patch.dict(os.environ, PYTHONPATH=str(options.before.absolute())):
            return closed(site, site.url + "real")

    with server() as site:
        rounds = in_turn(before=partial(before, site), now=partial(closed, site, site.url + "real"))
    assert "journeys" not in rounds[0]["before"].summary, "--before was not the package that ran"
    for name in ("before", "now"):
        show_tool(f"plain requests, {name}", [each[name] for each in rounds])
    show("    rate / before", (r["now"].rate_per_s / r["before"].rate_per_s for r in rounds), "×", 1.0)


if __name__ == "__main__":
    benches = {"rate": bench_rate, "memory": bench_memory, "plain": bench_plain}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["rate", "memory"], help=", ".join(benches))
    parser.add_argument("--before", type=Path)
    parser.add_argument("--rounds", type=int, default=bench_engine.ROUNDS)
    parser.add_argument("--seconds", type=int, default=bench_engine.SECONDS)
    given = parser.parse_args()
    if "plain" in given.workloads and not given.before:
        parser.error("plain needs --before")
    bench_engine.ROUNDS, bench_engine.SECONDS = given.rounds, given.seconds
    with tempfile.TemporaryDirectory() as library:
        os.environ["LOADLENS_HOME"] = library
        for workload in given.workloads:
            benches[workload](given)

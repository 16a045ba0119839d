"""What each profiler costs a saturated server, and whether perf names a stall in native code.

    python tests/benchmarks/bench_profilers.py [python] [node] [native] [stall] [--seconds 10] [--pairs N]

A virtual machine's speed changes by more than the cost from one second to the next. So two like servers share one
core, wrk saturates both at once from another, and each in turn is profiled. `--pairs` compares whole runs instead.
"""

import argparse
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.probes.profiler import ServerProfiler
from loadlens.engine.runner.session.session import Session
from support.nginx import nginx
from support.planted import serving
from support.scripted import scenario_for
from support.synthetic import make_run

FASTAPI = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/")
async def orders(count: int = 10):
    return [{"id": n, "name": f"order {n}", "price": n * 1.5} for n in range(count)]
uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
"""
NODE = """
require("http").createServer((request, reply) => {
  const orders = Array.from({ length: 200 }, (_, id) => ({ id, name: `order ${id}`, price: id * 1.5 }));
  reply.end(JSON.stringify(orders));
}).listen(Number(process.argv[1]), "127.0.0.1");
"""


@contextmanager
def server(kind):
    """Gives its process and port."""
    if kind == "native":
        with nginx("root $FOLDER; gzip on; gzip_comp_level 6;") as started:
            (started.folder / "index.html").write_text("".join(f"<p>order {n}" for n in range(1000)))
            yield psutil.Process(started.pid), started.port
    else:
        with serving([sys.executable, "-c", FASTAPI] if kind == "python" else ["node", "-e", NODE]) as found:
            yield found


def rates_per_s(ports, seconds):
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-H", "Accept-Encoding: gzip"]
    loads = [
        subprocess.Popen([*command, f"http://127.0.0.1:{port}/"], stdout=-1, text=True) for port in ports
    ]
    return [float(re.findall(r"Requests/sec: *(\S+)", load.communicate()[0])[0]) for load in loads]


def cpu_s(process):
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def profiled_turn(pid, ports, seconds, folder):
    """Both rates, the profiler's share of a core, and the bytes that it adds to a run file."""
    run = make_run([1.0] * 100, folder=folder)
    others = psutil.Process().children()
    profiler = ServerProfiler(lambda: [pid], str, bool)
    profiler.prepare(())
    profiler.begin(SimpleNamespace(file=run.data), SimpleNamespace(monotonic_ns=time.monotonic_ns()))
    [helper] = set(psutil.Process().children()) - set(others)
    before_s = cpu_s(helper)
    rates = rates_per_s(ports, seconds)
    core_share = (cpu_s(helper) - before_s) / seconds
    profiler.close()
    run.data.finish()
    assert run.info.profiling.has_stacks and not run.info.profiling.problem, run.info.profiling
    with closing(sqlite3.connect(run.path)) as db:
        places = ("chunks WHERE series = 'profile'", "lists WHERE name LIKE 'profile%'")
        sizes = [db.execute(f"SELECT total(length(data)) FROM {place}").fetchone()[0] for place in places]
    return rates, core_share, sum(sizes)


def cost(kind, seconds):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    with server(kind) as first, server(kind) as second, tempfile.TemporaryDirectory() as folder:
        os.sched_setaffinity(0, cores[1:])
        ports = [first[1], second[1]]
        rates_per_s(ports, 2)
        a, b = (profiled_turn(process.pid, ports, seconds, Path(folder)) for process, _ in (first, second))
    os.sched_setaffinity(0, cores)
    ratios = a[0][0] / a[0][1], b[0][1] / b[0][0]
    print(
        f"{kind}: {sum(a[0]):,.0f}/s together; throughput {(ratios[0] * ratios[1]) ** 0.5 - 1:+.1%} "
        f"({ratios[0] - 1:+.1%}, {ratios[1] - 1:+.1%}); profiler {(a[1] + b[1]) / 2:.1%} of a core; "
        f"{(a[2] + b[2]) / 2 / seconds * 60 / 1e6:.2f} MB a minute",
        flush=True,
    )


def whole(kind, pairs):
    """Nothing is pinned, and Loadlens sends the load itself, so the profiler's own time counts too."""
    with server(kind) as (_, port):

        def rate_per_s(profile):
            load, header = {"concurrency": 16, "duration": 4}, ["Accept-Encoding: gzip"]
            scenario = scenario_for(f"127.0.0.1:{port}", load, engine={"profile": profile}, headers=header)
            return summarize(Session(scenario).execute()).requests.ok

        rate_per_s(False)
        rates = [{each: rate_per_s(each) for each in (pair % 2 > 0, pair % 2 < 1)} for pair in range(pairs)]
    changes = sorted(rate[True] / rate[False] - 1 for rate in rates)
    print(f"{kind}: whole runs {statistics.median(changes):+.1%} ({changes[0]:+.1%} to {changes[-1]:+.1%})")


def stall():
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("stalling_server.c"), f"{folder}/server"
        subprocess.run(["cc", "-fno-omit-frame-pointer", "-o", program, source], check=True)
        with serving([program]) as (_, port):
            load = {"rate": 200, "duration": 5}
            run = Session(scenario_for(f"127.0.0.1:{port}", load, engine={"profile": True})).execute()
    for finding in summarize(run).findings:
        print(f"{finding.code}: {finding.message}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["python", "node", "native", "stall"])
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--pairs", type=int)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "stall":
            stall()
        elif arguments.pairs:
            whole(part, arguments.pairs)
        else:
            cost(part, arguments.seconds)

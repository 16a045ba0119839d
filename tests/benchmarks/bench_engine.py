"""The engine beside wrk, h2load and a bare spinning socket, against nginx.

    python tests/benchmarks/bench_engine.py [WORKLOAD ...] [--rounds 5] [--seconds 3]

nginx runs on CPU 0, and each generator, with all its processes, on CPU 1. Loadlens runs as the real command,
recording and saving. No tool has a warm-up. They take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
import trustme

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cli import COMMAND
from support.nginx import HELLO, nginx

PINNED = ["taskset", "-c", "1"]
SECONDS = 3
ROUNDS = 5
EDGE_S = 0.3  # CPU time is read this far inside a run, so that starting and ending stay out of it

REAL = """
    add_header X-Request-Id $request_id;
    add_header Cache-Control "private, max-age=0";
    add_header Vary Accept-Encoding;
    add_header X-Content-Type-Options nosniff;
    add_header X-Frame-Options SAMEORIGIN;
    add_header Referrer-Policy strict-origin;
    return 200 "Hello world\\n";
"""
TIMING = "db;dur=0.011, cache;desc=miss;dur=0.002, render;dur=0.004, total;dur=0.02"
TOKENS = "data: token\n\n" * 10
PLACES = f"""
    {HELLO}
    location /real {{ {REAL} }}
    location /chunked {{ ssi on; ssi_types *; {REAL} }}
    location /cached {{ add_header X-Cache HIT; {REAL} }}
    location /timed {{ add_header Server-Timing "{TIMING}"; {REAL} }}
    location /untimed {{ add_header Server-Remark "{TIMING}"; {REAL} }}
    location /events {{ default_type text/event-stream; return 200 "{TOKENS}"; }}
    location /page {{ root $FOLDER; open_file_cache max=9; }}
"""


class Result(NamedTuple):
    rate_per_s: float
    cores: float  # all the tool's processes
    first_cores: float  # its first process alone, which for Loadlens is the recorder
    server_cores: float
    summary: dict | None = None

    @property
    def cpu_us(self):
        return self.cores / self.rate_per_s * 1e6


@contextmanager
def server(extra="", **options):
    with nginx(extra + PLACES, connections=11_000, **options) as started:
        os.sched_setaffinity(started.pid, {0})
        started.folder.chmod(0o755)
        (started.folder / "page").write_bytes(os.urandom(24_000))
        yield started


def cpu_s(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def watched(arguments, server, has_begun=lambda: True):
    """A tool's output, and the cores that it, its first process and the server used in mid-run."""
    with subprocess.Popen([*PINNED, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        while not has_begun():
            assert process.poll() is None, "it ended before it began"
            time.sleep(0.02)
        begun = time.perf_counter()
        pids = [server.pid, process.pid, *(child.pid for child in psutil.Process(process.pid).children())]
        readings = []
        for at_s in (EDGE_S, SECONDS - EDGE_S):
            time.sleep(begun + at_s - time.perf_counter())
            readings.append([time.perf_counter(), *map(cpu_s, pids)])
        output = process.stdout.read()
    assert process.returncode == 0, output
    wall_s, *used_s = (after - before for before, after in zip(*readings, strict=True))
    return output, (sum(used_s[1:]) / wall_s, used_s[1] / wall_s, used_s[0] / wall_s)


def command(url, *flags, seconds=None):
    return [*COMMAND, "run", url, *map(str, ("--duration", seconds or SECONDS, *flags)), "--json"]


def loadlens(server, url, *flags):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run.llrun"
        output, cores = watched(command(url, "--out", out, *flags), server, out.exists)
    summary = json.loads(output)
    return Result(summary["rate"]["completed"], *cores, summary)


def closed(server, url, *flags, users=64):
    result = loadlens(server, url, "--concurrency", users, *flags)
    assert result.summary["requests"]["ok"] == result.summary["requests"]["scheduled"], result.summary[
        "errors"
    ]
    return result


def wrk(server, url, users=64):
    output, cores = watched(["wrk", "-t1", f"-c{users}", f"-d{SECONDS}s", url], server)
    assert "Non-2xx" not in output, output
    return Result(float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1]), *cores)


def h2load(server, url):
    output, cores = watched(["h2load", "-c4", "-m16", f"-D{SECONDS}", url], server)
    assert " 0 failed" in output, output
    return Result(float(re.search(r"finished in .*?, ([\d.]+) req/s", output)[1]), *cores)


def spinning_median_ms(port, rate):
    """The least that this machine can measure: one socket, and nothing but the clock between sends."""
    allowed, times = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, {1})
    with socket.create_connection(("127.0.0.1", port)) as sock:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        start = time.perf_counter()
        for index in range(rate * SECONDS):
            due = start + index / rate
            while time.perf_counter() < due:
                pass
            sock.send(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            while time.perf_counter() < due + 5:
                try:
                    sock.recv(4096)
                    break
                except BlockingIOError:
                    pass
            times.append(time.perf_counter() - due)
    os.sched_setaffinity(0, allowed)
    return statistics.median(times) * 1000


def in_turn(**measures):
    return [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]


def show(what, values, unit="", least=None, most=None):
    def number(value):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    values = list(values)
    value, verdict = statistics.median(values), ""
    if least is not None:
        verdict = f"at least {least}{unit}: {'met' if value >= least else 'MISSED'}"
    elif most is not None:
        verdict = f"at most {most}{unit}: {'met' if value <= most else 'MISSED'}"
    spread = f"({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    print(f"{what:<46}{number(value) + unit:>11}  {spread:<24}{verdict}".rstrip(), flush=True)


def show_tool(name, results):
    rate, cpu_us, server_cores = (
        statistics.median(getattr(result, field) for result in results)
        for field in ("rate_per_s", "cpu_us", "server_cores")
    )
    print(f"  {name:<44}{rate:>9,.0f}/s  {cpu_us:.1f} µs of CPU a request; nginx at {server_cores:.0%}")


def compare(title, peer_name, peer, ours, least=None):
    rounds = in_turn(peer=peer, ours=ours)
    print(title)
    show_tool(peer_name, [each["peer"] for each in rounds])
    show_tool("Loadlens", [each["ours"] for each in rounds])
    show(f"  rate / {peer_name}'s", (r["ours"].rate_per_s / r["peer"].rate_per_s for r in rounds), "×", least)
    show(f"  CPU a request / {peer_name}'s", (r["ours"].cpu_us / r["peer"].cpu_us for r in rounds), "×")
    show("  recorder's share of the core", (100 * r["ours"].first_cores for r in rounds), "%", most=8)


def against_wrk(title, path, *flags, least=None, users=64):
    with server() as site:
        url = site.url + path
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            assert ("Transfer-Encoding" in reply.headers) == (path == "chunked")
        compare(
            title,
            "wrk",
            partial(wrk, site, url, users),
            partial(closed, site, url, *flags, users=users),
            least,
        )


def bench_fixed():
    against_wrk("a fixed reply", "", least=1.0)


def bench_real():
    against_wrk("the real reply: a new request id and 5 more headers", "real", least=1.0)


def bench_chunked():
    against_wrk("the real reply, chunked", "chunked", least=1.0)


def bench_tls():
    with tempfile.TemporaryDirectory() as folder:
        trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(f"{folder}/pem")
        with server(f"ssl_certificate {folder}/pem; ssl_certificate_key {folder}/pem;", listen="ssl") as site:
            url = site.url.replace("http", "https") + "real"
            ours = partial(closed, site, url, "--insecure")
            compare("the real reply over TLS", "wrk", partial(wrk, site, url), ours, least=0.95)


def bench_http2():
    with server("http2_max_concurrent_streams 16;", listen="http2") as site:
        url = site.url + "real"
        title = "the real reply over HTTP/2, 4 connections of 16 streams"
        compare(title, "h2load", partial(h2load, site, url), partial(closed, site, url, "--http2"), least=0.6)


def bench_features():
    with server() as site:
        url = site.url + "real"
        features = {
            "{{zipf}} and {{uuid}} in the URL": (url + "/{{zipf 1 100000}}?id={{uuid}}",),
            "a status check": (url, "--expect-status", 200),
            "a body check": (url, "--expect-body", "world"),
            "an X-Cache header in each reply": (site.url + "cached",),
        }
        measures = {name: partial(closed, site, *arguments) for name, arguments in features.items()}
        rounds = in_turn(plain=partial(closed, site, url), **measures)
    print("the real reply, with and without")
    show_tool("nothing", [each["plain"] for each in rounds])
    for name in features:
        show_tool(name, [each[name] for each in rounds])
        ratios = (r[name].rate_per_s / r["plain"].rate_per_s for r in rounds)
        show("    rate / without", ratios, "×", least=None if "X-Cache" in name else 0.85)


def bench_replies():
    """Server-Timing is set against a header of the same length that nothing reads."""
    with server() as site:
        rounds = in_turn(
            **{path: partial(closed, site, site.url + path) for path in ("untimed", "timed", "events")}
        )
    assert all(len(r["timed"].summary["server_timing_ms"]) == 4 for r in rounds)
    assert all(
        r["events"].summary["stream"]["events"] == 10 * r["events"].summary["requests"]["ok"] for r in rounds
    )
    show_tool("the real reply, with one more header", [r["untimed"] for r in rounds])
    for path, name in (
        ("timed", "which is Server-Timing"),
        ("events", "a stream of ten events in one piece"),
    ):
        show_tool(name, [r[path] for r in rounds])
        show("    rate / the first", (r[path].rate_per_s / r["untimed"].rate_per_s for r in rounds), "×")


def bench_large():
    against_wrk("a reply of 24 KB", "page")


def bench_many():
    resource.setrlimit(resource.RLIMIT_NOFILE, (12_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    against_wrk("the real reply on 10,000 connections", "real", users=10_000)


def bench_aiohttp():
    against_wrk("the real reply on the aiohttp transport", "real", "--transport", "aiohttp")


def bench_open():
    with server() as site:
        url = site.url + "real"
        rounds = in_turn(run=lambda: loadlens(site, url, "--rate", round(wrk(site, url).rate_per_s / 2)))
    runs = [each["run"].summary for each in rounds]
    show("open loop at half of wrk's rate", (run["rate"]["target"] for run in runs), "/s")
    show("  unsent", (run["requests"]["unsent"] for run in runs), most=0)
    for figure, most in (("p50", None), ("p90", 1000), ("p99", None)):
        show(f"  send lag, {figure}", (run["send_lag_ms"][figure] * 1000 for run in runs), " µs", most=most)
    show("  worker busy", (run["engine"]["busy_percent"] for run in runs), "%")
    show("  recorder's share of the core", (100 * each["run"].first_cores for each in rounds), "%")


def bench_latency():
    with server() as site:
        rounds = in_turn(
            slow=lambda: loadlens(site, site.url, "--rate", 1000).summary,
            fast=lambda: loadlens(site, site.url, "--rate", 10_000).summary,
            spin=lambda: spinning_median_ms(site.port, 10_000),
        )
    show("median response time at 10k/s", (r["fast"]["response_ms"]["p50"] * 1000 for r in rounds), " µs")
    show("  a spinning socket's", (r["spin"] * 1000 for r in rounds), " µs")
    show("  ours / its", (r["fast"]["response_ms"]["p50"] / r["spin"] for r in rounds), "×", most=1.2)
    for name, rate in (("slow", "1k/s"), ("fast", "10k/s")):
        for figure, most in (("p50", 10), ("p99", 200)):
            lags_us = (r[name]["send_lag_ms"][figure] * 1000 for r in rounds)
            show(f"send lag at {rate}, {figure}", lags_us, " µs", most=most)


def peak_worker_mb(url, seconds):
    peak = 0
    with subprocess.Popen(command(url, "--rate", 10_000, seconds=seconds), stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            try:
                peak = max([peak, *(child.memory_info().rss for child in psutil.Process(run.pid).children())])
            except psutil.Error:
                break
            time.sleep(0.2)
    return peak / 1e6


def first_request_s():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        started = time.perf_counter()
        arguments = [*COMMAND, "run", f"127.0.0.1:{listener.getsockname()[1]}", "--requests", "1"]
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL), listener.accept()[0] as connection:
            connection.recv(4096)
            elapsed = time.perf_counter() - started
            connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
    return elapsed


def help_s():
    started = time.perf_counter()
    subprocess.check_output([*COMMAND, "--help"])
    return time.perf_counter() - started


def bench_cost():
    with server() as site:
        rounds = in_turn(
            idle=lambda: loadlens(site, site.url, "--rate", 100), first=first_request_s, help=help_s
        )
        short, long = peak_worker_mb(site.url, 2), peak_worker_mb(site.url, 20)
    show("CPU of all processes at 100/s", (100 * r["idle"].cores for r in rounds), "%", most=10)
    show("worker memory at 10k/s", [long], " MB", most=120)
    show("  20 s run / 2 s run", [long / short], "×", most=1.1)
    show("--help", (r["help"] for r in rounds), " s", most=0.3)
    show("from start to the first request", (r["first"] for r in rounds), " s", most=1)


if __name__ == "__main__":
    benches = {
        name.removeprefix("bench_"): bench for name, bench in globals().items() if name.startswith("bench_")
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "parts", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(benches)}; all by default"
    )
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--seconds", type=int, default=SECONDS)
    options = parser.parse_args()
    if unknown := set(options.parts) - benches.keys():
        parser.error(f"there is no workload {unknown.pop()}")
    ROUNDS, SECONDS = options.rounds, options.seconds
    with tempfile.TemporaryDirectory() as library:
        os.environ["LOADLENS_HOME"] = library
        for part in options.parts or benches:
            benches[part]()

"""The engine beside wrk, vegeta and a bare spinning socket, against nginx.

    python tests/benchmarks/bench_engine.py [closed] [open] [latency] [cost] [replies] [connections]

nginx runs on CPU 0 and each generator on CPU 1. The tools take turns, and each figure is the median of the
rounds. Loadlens runs as the real command, recording and saving.
"""

import argparse
import json
import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import trustme

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cli import COMMAND
from support.nginx import HELLO, nginx

PINNED = ["taskset", "-c", "1"]
SECONDS = 3
ROUNDS = 3


@contextmanager
def server(*arguments, **options):
    with nginx(*arguments, connections=11_000, **options) as started:
        os.sched_setaffinity(started.pid, {0})
        yield started


def command(url, *flags, seconds=None):
    duration = ["--duration", seconds or SECONDS, "--warmup", "0.5s"]
    return [*COMMAND, "run", url, *map(str, (*duration, *flags)), "--json"]


def loadlens(url, *flags, pin=("--pin", "1")):
    return json.loads(subprocess.run(command(url, *pin, *flags), capture_output=True, check=True).stdout)


def closed(url, *flags, users=64, **options):
    summary = loadlens(url, "--concurrency", users, *flags, **options)
    assert summary["requests"]["ok"] > 0.99 * summary["requests"]["scheduled"], summary["findings"]
    return summary["rate"]["completed"]


def wrk(url, users=64):
    arguments = [*PINNED, "wrk", "-t1", f"-c{users}", f"-d{SECONDS}s", url]
    return float(re.search(r"Requests/sec:\s*([\d.]+)", subprocess.check_output(arguments, text=True))[1])


def vegeta_median_ms(url, rate):
    """With few workers: unlimited, one hiccup can bury vegeta in its own connections, which would flatter us."""
    results = f"{os.environ['LOADLENS_HOME']}/vegeta.bin"
    flags = [f"-rate={rate}", f"-duration={SECONDS}s", "-max-workers=32", f"-output={results}"]
    subprocess.run([*PINNED, "vegeta", "attack", *flags], input=f"GET {url}\n".encode(), check=True)
    report = json.loads(subprocess.check_output(["vegeta", "report", "-type=json", results]))
    return report["latencies"]["50th"] / 1e6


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
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]
    return lambda pick: statistics.median(pick(each) for each in rounds)


def show(what, value, unit="", least=None, most=None):
    target = (
        f"at least {least}{unit}"
        if least is not None
        else f"at most {most}{unit}"
        if most is not None
        else ""
    )
    met = (least is None or value >= least) and (most is None or value <= most)
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(
        f"{what:<52}{number + unit:>12}   {target:<20}{'met' if met else 'MISSED' if target else ''}"
        if target
        else f"{what:<52}{number + unit:>12}",
        flush=True,
    )


def bench_closed():
    with server() as hello:
        url = hello.url
        median = in_turn(
            wrk=lambda: wrk(url), fast=lambda: closed(url), slow=lambda: closed(url, "--transport", "aiohttp")
        )
    for name, title in (("wrk", "wrk"), ("fast", "Loadlens"), ("slow", "Loadlens on aiohttp")):
        show(f"closed loop, 64 connections: {title}", median(lambda r, name=name: r[name]), "/s")
    show("  Loadlens / wrk", median(lambda r: r["fast"] / r["wrk"]), "×", least=0.85)
    show("  fast / aiohttp", median(lambda r: r["fast"] / r["slow"]), "×", least=8)


def bench_open():
    with server() as hello:
        median = in_turn(
            run=lambda: loadlens(hello.url, "--rate", round(wrk(hello.url) / 2), "--timeout", "1s")
        )
    show("open loop at half of wrk's rate", median(lambda r: r["run"]["rate"]["target"]), "/s")
    show(
        "  share completed",
        median(lambda r: 100 * r["run"]["rate"]["completed"] / r["run"]["rate"]["target"]),
        "%",
        least=99,
    )
    show("  unsent", median(lambda r: r["run"]["requests"]["unsent"]), most=0)
    show("  median response time", median(lambda r: r["run"]["response_ms"]["p50"] * 1000), " µs")
    show("  worker busy", median(lambda r: r["run"]["engine"]["busy_percent"]), "%")


def bench_latency():
    with server() as hello:
        measures = {
            1000: lambda: loadlens(hello.url, "--rate", 1000),
            10_000: lambda: loadlens(hello.url, "--rate", 10_000),
            "spin": lambda: spinning_median_ms(hello.port, 10_000),
            "vegeta": lambda: vegeta_median_ms(hello.url, 10_000) if shutil.which("vegeta") else float("nan"),
        }
        median = in_turn(**{str(name): measure for name, measure in measures.items()})

    def ours(r):
        return r["10000"]["response_ms"]["p50"]

    show("median response time at 10k/s: Loadlens", median(ours) * 1000, " µs")
    for name, title, most in (("vegeta", "vegeta", 0.5), ("spin", "a spinning socket", 1.5)):
        show(f"  {title}", median(lambda r, name=name: r[name]) * 1000, " µs")
        show(f"  Loadlens / {title}", median(lambda r, name=name: ours(r) / r[name]), "×", most=most)
    for rate in ("1000", "10000"):
        for figure, most in (("p50", 10), ("p99", 200)):
            lag_us = median(lambda r, rate=rate, figure=figure: r[rate]["send_lag_ms"][figure]) * 1000
            show(f"send lag at {int(rate):,}/s, {figure}", lag_us, " µs", most=most)


def peak_worker_mb(url, seconds):
    peak = 0
    with subprocess.Popen(
        command(url, "--rate", 10_000, "--pin", 1, seconds=seconds), stdout=subprocess.DEVNULL
    ) as run:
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
    with server() as hello:
        median = in_turn(idle=lambda: loadlens(hello.url, "--rate", 100), first=first_request_s, help=help_s)
        short, long = peak_worker_mb(hello.url, 2), peak_worker_mb(hello.url, 20)
    show("worker CPU at 100/s", median(lambda r: r["idle"]["engine"]["cpu_percent"]), "%", most=10)
    show("worker memory at 10k/s", long, " MB", most=120)
    show("  20 s run / 2 s run", long / short, "×", most=1.1)
    show("--help", median(lambda r: r["help"]), " s", most=0.3)
    show("from start to the first request", median(lambda r: r["first"]), " s", most=1)


def workload(title, url, *flags, peer_url=None, users=64, **options):
    median = in_turn(
        wrk=lambda: wrk(peer_url or url, users), ours=lambda: closed(url, *flags, users=users, **options)
    )
    show(title, median(lambda r: r["ours"]), "/s")
    show("  / wrk", median(lambda r: r["ours"] / r["wrk"]), "×")


def bench_replies():
    headers = "".join(f"add_header X-Header-{n} some-value-of-usual-length-{n};" for n in range(9))
    places = f"""{HELLO} location /page {{ root $FOLDER; open_file_cache max=9; }}
        location /headers {{ {headers} add_header X-Other a; return 200 "Hello world\\n"; }}
        location /unique {{ {headers} add_header X-Request-Id $request_id; return 200 "Hello world\\n"; }}
        location /cached {{ {headers} add_header X-Cache HIT; return 200 "Hello world\\n"; }}"""
    with server(places) as hello:
        hello.folder.chmod(0o755)
        (hello.folder / "page").write_bytes(os.urandom(24_000))
        workload("24 KB replies", hello.url + "page")
        workload("15 headers", hello.url + "headers")
        workload("15 headers, one of them X-Cache", hello.url + "cached")
        workload("15 headers, one of them new each time", hello.url + "unique")
        workload("templates: zipf and uuid", hello.url + "{{zipf 1 100000}}?id={{uuid}}", peer_url=hello.url)


def bench_connections():
    resource.setrlimit(resource.RLIMIT_NOFILE, (12_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as folder:
        trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(f"{folder}/pem")
        keys = f"ssl_certificate {folder}/pem; ssl_certificate_key {folder}/pem; {HELLO}"
        with server(keys, listen="ssl") as secure:
            workload("TLS", secure.url.replace("http", "https"), "--insecure")
    with server() as hello, server(listen="http2") as two:
        workload("HTTP/2 (wrk: HTTP/1.1)", two.url, "--http2", peer_url=hello.url)
        workload("10,000 connections", hello.url, "--warmup", "2s", users=10_000)
        workload("two workers, not pinned", hello.url, "--workers", 2, pin=())


if __name__ == "__main__":
    benches = {
        name.removeprefix("bench_"): bench for name, bench in globals().items() if name.startswith("bench_")
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(benches))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--seconds", type=int, default=SECONDS)
    options = parser.parse_args()
    ROUNDS, SECONDS = options.rounds, options.seconds
    with tempfile.TemporaryDirectory() as library:
        os.environ["LOADLENS_HOME"] = library
        for part in options.parts or benches:
            benches[part]()

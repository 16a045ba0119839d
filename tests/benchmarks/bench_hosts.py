"""Load from other hosts: what one controller can follow, and what a relay costs its worker.

    python tests/benchmarks/bench_hosts.py [follow] [relay] [dask] [--hosts 50] [--kinds 1] [--rounds 5]

follow  is simulated. Made-up replies, 100,000 a second from four workers on each host, go through the real relay's
        binning beforehand. The messages are then played in real time to a real session on one core, which saves the run.
relay   is real: a closed loop of 64 users from one worker, locally and through sshd on loopback, in turns. nginx
        has CPU 0. CPU 1 has all else: the worker, the relay, sshd, ssh and the controller.
dask    is the same through a Dask scheduler and worker with TLS, which are on CPU 1 too.
"""

import argparse
import json
import os
import queue
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.host.environment import machine_id
from loadlens.engine.load.protocol import Address, Plan, Reach, Reached, Ready, Start, framed
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.hosts.messages import ORDERS, Hello, Ping, Pong, greeting
from loadlens.engine.runner.session.session import Session

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.dask_cluster import dask_cluster
from support.nginx import nginx
from support.relayed import Relayed, reports_of, rows_at
from support.sshd import LOADLENS, sshd

RATE_PER_S, WORKERS, SECONDS = 100_000, 4, 5


class PlayedLink:
    """Answers as a relay would, and sends no load."""

    private = True

    def __init__(self, name, messages):
        self.name, self._messages, self._start_ns = name, deque(messages), None
        self._played = 0
        self._every_ns = round(10 * SECONDS / (len(messages) - 1)) * 10**8
        self._answers = queue.SimpleQueue()
        self._answers.put(greeting() + framed(Hello(machine=machine_id(), system="", cores=8)))

    def send(self, data):
        order = ORDERS.decode(data[4:])
        if isinstance(order, Start):
            self._start_ns = order.at_ns
        elif isinstance(order, Ping):
            self._answers.put(framed(Pong(time.perf_counter_ns(), time.time_ns())))
        elif isinstance(order, Plan | Reach):
            self._answers.put(
                framed(Ready() if isinstance(order, Plan) else Reached((Address("127.0.0.1", 1),)))
            )

    def receive(self):
        while True:
            wait_s = 0.05
            if self._start_ns and self._messages:
                wait_s = (self._start_ns + (self._played + 1) * self._every_ns - time.perf_counter_ns()) / 1e9
            with suppress(queue.Empty):
                return self._answers.get(timeout=max(wait_s, 0))
            if wait_s <= 0:
                self._played += 1
                return self._messages.popleft()

    def close(self):
        self._answers.put(b"")


def follow(hosts, kinds, rounds):
    scenario = from_data(
        {
            "request": [{"url": f"http://127.0.0.1:1/{n}"} for n in range(kinds)],
            "load": {
                "rate": 1000,
                "duration": SECONDS,
            },  # the controller's work does not depend on the plan's rate
            "engine": {"workers": WORKERS},
        }
    )
    side, recorded = Relayed(scenario, hosts), []
    for host in range(hosts):
        generator, reports = np.random.default_rng(host), []
        for worker in range(WORKERS):
            rows = rows_at(
                np.arange(worker, RATE_PER_S * SECONDS, WORKERS) * (10**9 // RATE_PER_S), generator
            )
            rows["request"] = generator.integers(0, kinds, len(rows))
            reports.append(reports_of(rows, 10 * SECONDS + 1, 0))
        recorded.append(list(side.messages(host, reports, 0)))
    os.sched_setaffinity(0, {1})
    cores = []
    for _ in range(rounds):
        links = [PlayedLink(f"host-{n}", messages) for n, messages in enumerate(recorded)]
        launcher = SimpleNamespace(launch=lambda links=links: links, close=lambda: None)
        with tempfile.TemporaryDirectory() as folder:
            began_s = time.process_time()
            run = Session(scenario, out=Path(folder, "run.llrun"), launcher=launcher).execute()
            cores.append((time.process_time() - began_s) / SECONDS)
            size = run.path.stat().st_size
            assert (run.info.status, summarize(run).requests.ok) == ("complete", hosts * RATE_PER_S * SECONDS)
    used = statistics.median(cores)
    print(
        f"follow: {hosts} hosts take {used:.0%} of a core ({min(cores):.0%} to {max(cores):.0%}), start and end included"
    )
    print(f"  so one core follows {hosts / used:.0f}; the file grows by {size / SECONDS / 1e3:.0f} kB/s")
    print(
        f"  a host sends {sum(map(len, recorded[0])) / SECONDS / 1e3:.0f} kB/s, where its rows are {71 * RATE_PER_S / 1e3:.0f} kB/s"
    )


@contextmanager
def over_ssh():
    with sshd() as machines:
        yield ["--ssh", "alpha"], {"PATH": machines.path}


@contextmanager
def on_dask():
    with tempfile.TemporaryDirectory() as folder, dask_cluster(Path(folder), ["north"]) as cluster:
        yield ["--cluster", cluster.address], cluster.variables


def against_local(name, way, rounds):
    os.sched_setaffinity(0, {1})
    with way() as (flags, needed), nginx() as server, tempfile.TemporaryDirectory() as home:
        os.sched_setaffinity(server.pid, {0})

        def rate_per_s(*more):
            words = [LOADLENS, "run", server.url, "--concurrency", "64", "--duration", "3s", "--json", *more]
            variables = os.environ | needed | {"LOADLENS_HOME": home}
            summary = json.loads(subprocess.run(words, env=variables, capture_output=True, check=True).stdout)
            return summary["requests"]["ok"] / 3

        pairs = [(rate_per_s(), rate_per_s(*flags)) for _ in range(rounds)]
    ratios = [remote / local for local, remote in pairs]
    local, remote = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name}: {remote:,.0f}/s against {local:,.0f}/s locally")
    print(f"  {statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["follow", "relay", "dask"])
    for flag, default in (("--hosts", 50), ("--kinds", 1), ("--rounds", 5)):
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    if "follow" in options.parts:
        follow(options.hosts, options.kinds, options.rounds)
    for name, way in (("relay", over_ssh), ("dask", on_dask)):
        if name in options.parts:
            against_local(name, way, options.rounds)

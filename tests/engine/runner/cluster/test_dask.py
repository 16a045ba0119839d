"""Runs from the workers of a real Dask cluster, held against the server's own log."""

import re
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import LoadlensError, RunError
from loadlens.engine.runner.session.session import Session
from support.cli import COMMAND, environment
from support.dask_cluster import dask_cluster
from support.scripted import running, scenario_for, scripted, wait_until

TOKEN = "k7Qz-not-for-any-log"
NO_LOADLENS = """
import sys
class Absent:
    def find_spec(name, *_):
        if name == "loadlens":
            raise ModuleNotFoundError("No module named 'loadlens'", name=name)
sys.meta_path.insert(0, Absent)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as cluster, cluster.trusted():
        yield cluster


def numbered(server, address, duration, **request):
    load = {"rate": 100, "duration": duration}
    return scenario_for(server.url + "{{counter}}", load, engine={"cluster": address}, **request)


def numbers_at(server):
    return [int(re.match(rb"GET /(\d+)", request)[1]) for request in server.requests]


def processes_of(cluster):
    workers = [psutil.Process(each.pid) for each in cluster.workers.values() if each.poll() is None]
    return [child for worker in workers for child in worker.children(recursive=True)]


def held_by_scheduler(cluster):
    from distributed import Client

    def held(dask_scheduler):
        return [*dask_scheduler.extensions["queues"].queues, *dask_scheduler.task_prefixes]

    with Client(cluster.address, set_as_default=False) as client:
        return client.run_on_scheduler(held)


def test_two_workers_share_one_schedule_and_leave_no_trace(cluster):
    with scripted() as server:
        run = Session(numbered(server, cluster.address, 1.5, bearer=TOKEN)).execute()
    summary, numbers = summarize(run), numbers_at(server)
    assert (run.info.status, summary.requests.ok) == ("complete", 150)
    assert sorted(numbers) == list(range(min(numbers), min(numbers) + 150))
    assert [(host.name, host.scheduled) for host in summary.engine.hosts] == [("north", 75), ("south", 75)]
    # The hosts take turns 10 ms apart. A busy machine only ever makes a request late, so the earliest tell.
    late_ms = 1000 * np.array(server.arrivals)[np.argsort(numbers)] - 10 * np.arange(150)
    apart_ms = np.percentile(late_ms[::2], 10) - np.percentile(late_ms[1::2], 10)
    assert abs(apart_ms) < 3 + sum(host.clock_error_ms for host in summary.engine.hosts)
    assert abs(late_ms[:50].min() - late_ms[100:].min()) < 10

    assert all(TOKEN.encode() in request for request in server.requests)
    wait_until(lambda: not processes_of(cluster) and not held_by_scheduler(cluster))
    logs = "".join(map(cluster.log, ("scheduler", "north", "south")))
    assert "queue_put" in logs and TOKEN not in logs


def test_secrets_are_refused_over_plain_tcp_that_may_leave_this_machine(cluster):
    # 127.1 is loopback to the system, but Loadlens goes by the usual spellings.
    with scripted() as server, pytest.raises(LoadlensError, match="encrypted"):
        Session(numbered(server, f"tcp://127.1:{cluster.plain_port}", 1, bearer=TOKEN)).execute()
    assert not server.requests


def test_a_dead_worker_fails_the_run_and_its_load_is_never_sent_again(cluster):
    with scripted() as server, running(numbered(server, cluster.address, "forever")) as (_, future):
        cluster.workers["south"].kill()
        try:
            run = future.result(30)
        finally:
            cluster.workers["south"] = cluster.start_worker("south")
            cluster.wait_for("south")
    assert run.info.status == "failed" and "south" in run.info.failure and "north" not in run.info.failure
    numbers, counts = numbers_at(server), summarize(run).requests
    assert len(set(numbers)) == len(numbers) and 0 < counts.ok <= len(numbers) <= counts.scheduled + 50
    wait_until(lambda: not processes_of(cluster) and not held_by_scheduler(cluster))


def test_load_stops_when_the_controller_dies(cluster):
    with scripted() as server:
        words = ["run", server.url, "--cluster", cluster.address, "--duration", "60s", "--pacing", "gentle"]
        with subprocess.Popen([*COMMAND, *words], env=environment(), stdout=subprocess.DEVNULL) as controller:
            try:
                wait_until(lambda: len(server.requests) > 20, 60)
            finally:
                controller.kill()
        killed_s = time.perf_counter()
        wait_until(lambda: not processes_of(cluster))
    assert server.arrivals[-1] - killed_s < 15  # room for a busy machine; an idle relay would stay for 30 s
    wait_until(lambda: not held_by_scheduler(cluster))


def test_a_worker_without_loadlens_gets_the_command_before_any_load(cluster, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_LOADLENS)
    bare = cluster.start_worker("bare", PYTHONPATH=str(tmp_path))
    try:
        cluster.wait_for("bare")
        with (
            scripted() as server,
            pytest.raises(RunError, match="bare: its Dask worker has no Loadlens") as raised,
        ):
            Session(numbered(server, cluster.address, 1)).execute()
    finally:
        bare.kill()
        bare.wait()
    assert "/python -m pip install loadlens-" in str(raised.value) and not server.requests


@pytest.mark.parametrize(("scheme", "advice"), [("tcp", "whether it needs tls://"), ("tls", "one CA signed")])
def test_the_wrong_scheme_is_explained(cluster, scheme, advice):
    port = cluster.plain_port if scheme == "tls" else cluster.address.rpartition(":")[2]
    with scripted() as server, pytest.raises(RunError, match=f"No Dask scheduler answered.*{advice}"):
        Session(numbered(server, f"{scheme}://127.0.0.1:{port}", 1)).execute()


def test_a_local_run_needs_no_dask_and_a_cluster_says_how_to_get_it():
    script = """
import sys
sys.modules["dask"] = sys.modules["distributed"] = None
from loadlens.engine import api
print(api.run(sys.argv[1], requests=1).summary()["requests"]["ok"])
sys.prefix = "elsewhere"
for sys.frozen in (False, True):
    try:
        api.run(sys.argv[1], cluster=sys.argv[1].removeprefix("http://"))
    except api.RunError as error:
        print(error)
"""
    with scripted() as server:
        said = subprocess.check_output([sys.executable, "-P", "-c", script, server.url], text=True)
    assert (
        said.startswith("1\n") and "-m pip install distributed" in said and "The bundle has no Dask" in said
    )

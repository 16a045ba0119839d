"""Hosts that die or are cut off, and controllers that do."""

import math
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.hosts import host_histogram
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.store.run.run_file import open_run
from support.nginx import HELLO, nginx
from support.scripted import codes, running, scenario_for, wait_until
from support.sshd import LOADLENS, sshd

RATE = 200
STOPS_S = 15  # room for a busy machine, and still well before an idle relay would leave
LOAD = {"rate": RATE, "duration": 60}
LOGGED = f"access_log $FOLDER/access.log times; {HELLO}"
FORMAT = "log_format times '$msec $arg_n';"


def arrivals(server):
    return [(float(at_s), int(number)) for at_s, number in map(str.split, server.log())]


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def command_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def outcomes_of(run, host):
    name, counts = host_histogram(host, "response"), dict.fromkeys(Outcome, 0)
    for tally in run.data.tallies(0, 1000, [name]):
        counts[tally.group.outcome] += tally.histogram(name).count
    return counts


def has_replies(session):
    return session.run.data.series("ticks")["ok"].sum() > 40


@pytest.mark.parametrize("fault", ["dies", "falls silent"])
def test_a_lost_host_fails_the_run_and_every_request_is_accounted_for(machines, fault):
    with nginx(LOGGED, http=FORMAT) as server:
        scenario = scenario_for(server.url + "?n={{counter 0}}", LOAD, engine={"ssh": ["alpha", "beta"]})
        with running(scenario) as (session, future):
            wait_until(lambda: has_replies(session))
            processes = machines.processes("beta")
            if fault == "dies":
                processes[0].kill()
            else:  # neither end learns that the link is gone
                children = psutil.Process().children()  # an earlier test may have left a zombie
                [ssh] = [each for each in children if "beta" in command_of(each)]
                ssh.suspend()
            struck_s = time.time()
            run = open_run(future.result().path)
        wait_until(lambda: are_gone(processes))
        logged = arrivals(server)
    assert run.info.status == "failed" and run.info.failure.startswith("Host beta: ")
    assert ("cut off" in run.info.failure) == (fault != "dies")
    assert [bool(host.failure) for host in run.info.hosts] == [False, True] and len(processes) == 2
    assert max(at_s for at_s, number in logged if number % 2) < struck_s + STOPS_S
    alpha, beta = outcomes_of(run, 0), outcomes_of(run, 1)
    of_beta = sum(number % 2 for _, number in logged)
    assert 0 < beta[Outcome.OK] <= of_beta <= beta[Outcome.OK] + beta[Outcome.UNFINISHED] + 0.5 * RATE
    assert alpha[Outcome.OK] <= len(logged) - of_beta <= sum(alpha.values())
    summary = summarize(run)
    scheduled = summary.requests.scheduled
    assert summary.response_ms.max < 2500  # the silence is not the server's
    assert "lost_requests" not in codes(summary)
    assert sum(alpha.values()) + sum(beta.values()) == scheduled
    assert scheduled == pytest.approx(math.ceil(run.info.end_s * RATE), abs=2)
    assert len({number for _, number in logged}) == len(logged)


def test_when_the_controller_is_killed_nothing_stays_running(machines, tmp_path):
    with nginx(LOGGED, http=FORMAT) as server:
        path = tmp_path / "run.llrun"
        words = ["run", server.url + "?n=1", "--ssh=alpha", "--rate=200", "--duration=60", "--out", path]
        with subprocess.Popen([LOADLENS, *words], stdout=subprocess.DEVNULL) as controller:
            try:
                wait_until(lambda: path.exists() and len(open_run(path).data.series("ticks")) >= 5)
                processes = [*machines.processes("alpha"), *psutil.Process(controller.pid).children()]
            finally:
                controller.kill()
        struck_s = time.time()
        wait_until(lambda: are_gone(processes))
        assert len(processes) == 3 and arrivals(server)[-1][0] < struck_s + STOPS_S
    run = open_run(path)
    assert (run.info.status, run.info.hosts[0].name) == ("interrupted", "alpha")
    assert summarize(run).requests.scheduled == round(run.info.end_s * RATE)


@contextmanager
def namespace():
    """An empty network, and the command that enters it. It goes with the process that holds it."""
    command = ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield ["nsenter", "--net", "--target", str(holder.pid)]


def can_join_namespaces():
    command = ["unshare", "--net", "ip", "link", "add", "type", "veth"]
    return os.geteuid() == 0 and not subprocess.run(command, capture_output=True).returncode


@pytest.mark.skipif(not can_join_namespaces(), reason="network namespaces cannot be made here")
def test_a_cable_that_is_cut_ends_the_load_on_both_sides(monkeypatch):
    with ExitStack() as stack:
        near, far = stack.enter_context(namespace()), stack.enter_context(namespace())
        for inside, script in (
            (near, f"ip link add near type veth peer far netns {far[-1]}"),
            (near, "ip address add 192.0.2.1/24 dev near && ip link set near up"),
            (far, "ip address add 192.0.2.2/24 dev far && ip link set far up"),
        ):
            subprocess.run([*inside, "sh", "-c", script], check=True)
        machines = stack.enter_context(sshd("192.0.2.2", far, near))
        monkeypatch.setenv("PATH", machines.path)
        server = stack.enter_context(nginx(f"listen 192.0.2.2:$PORT; {LOGGED}", http=FORMAT, inside=far))
        scenario = scenario_for(f"http://192.0.2.2:{server.port}/?n=1", LOAD, engine={"ssh": ["alpha"]})
        with running(scenario) as (session, future):
            wait_until(lambda: has_replies(session))
            processes = machines.processes("alpha")
            sessions = psutil.Process(machines.pid).children()
            stack.callback(kill, sessions)
            subprocess.run([*near, "ip", "link", "set", "near", "down"], check=True)
            cut_s = time.time()
            run = future.result()
        wait_until(lambda: are_gone(processes))
        assert len(processes) == 2 and arrivals(server)[-1][0] < cut_s + STOPS_S
    assert run.info.status == "failed" and run.info.failure.startswith("Host alpha: ")
    assert not run.info.hosts[0].is_this_machine and not run.info.local_target
    assert summarize(run).requests.scheduled == pytest.approx(run.info.end_s * RATE, abs=1)

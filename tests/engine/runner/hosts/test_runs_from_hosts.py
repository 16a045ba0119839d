"""Runs from two hosts through a real sshd, against what a real nginx logs."""

import time
from collections import Counter

import numpy as np
import pytest
import trustme

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError, RunError
from loadlens.engine.model.run.hosts import host_histogram
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.batches.experiment import ExperimentRunner
from loadlens.engine.runner.hosts.ssh import SshLink
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.runner.planning.worker_count import workers_by_host
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.run.run_file import open_run
from support.nginx import HELLO, nginx
from support.scripted import running, scenario_for, wait_until

BOTH = {"ssh": ["alpha", "beta"], "pacing": "gentle"}
TOKEN, PASSWORD = "token-8f3a61c2d9", "correct-horse-9"
# Only this host knows the name, and no resolver is asked for any other.
RESOLVER = """
import socket
def resolve(host, *more, real=socket.getaddrinfo, **options):
    if host not in {names}:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return real("127.0.0.1", *more, **options)
socket.getaddrinfo = resolve
"""
# This host cannot open our files, through Python or through OpenSSL.
NO_FILES = """
import ssl, sys
def check(path):
    assert {folder!r} not in str(path), path
    return path
sys.addaudithook(lambda event, arguments: event == "open" and check(arguments[0]))
for name in ("load_verify_locations", "load_cert_chain"):
    real = getattr(ssl.SSLContext, name)
    setattr(ssl.SSLContext, name, lambda self, path, *a, real=real, **k: real(self, check(path), *a, **k))
"""


def logging(fields, server=HELLO, **options):
    return nginx(
        f"access_log $FOLDER/access.log kept; {server}", http=f"log_format kept '{fields}';", **options
    )


def test_two_hosts_with_different_clocks_share_one_schedule(machines):
    machines.skew("beta", 3.2)
    stages = [{"rate": 20, "duration": 1}, {"rate": 40, "duration": 60}]
    with logging("$msec $arg_n") as server:
        scenario = scenario_for(
            server.url + "?n={{counter 0}}", {"stages": stages}, engine=BOTH | {"raw": True}
        )
        with running(scenario, 1.2) as (session, future):
            session.set_rate(25)
            changed_s = wait_until(lambda: session.run.info.markers)[0].at_s
            wait_until(lambda: session.run.data.series("ticks")[round(changed_s * 10) :]["ok"].sum() > 32)
            asked_s = time.time()
            session.stop()
            run = open_run(future.result().path)
        summary = summarize(run)
        wait_until(lambda: len(server.log()) >= summary.requests.ok)
        arrived_s, numbers = np.array([line.split() for line in server.log()], float).T
    assert run.info.status == "stopped" and arrived_s.max() < asked_s + 15
    rows = np.sort(run.data.series("raw"), order="due_ns")
    assert summary.requests.ok <= len(set(numbers)) == len(numbers) <= len(rows) == summary.requests.scheduled
    assert summary.requests.ok >= len(rows) - 15
    # The hosts stop a moment apart, so the last few due times may have gaps.
    due_s = rows["due_ns"][:-15] / 1e9
    rates = np.select([due_s[:-1] < 1, due_s[:-1] < changed_s], [20, 40], 25)
    changing = (due_s[1:] >= changed_s) & (due_s[:-1] < changed_s + 0.5)  # a busy host may hear of it late
    assert np.diff(due_s)[~changing] == pytest.approx(1 / rates[~changing], abs=1e-6) and rates[-1] == 25
    for host, record in enumerate(run.info.hosts):
        own = (numbers % 2 == host) & (numbers < len(due_s))
        late_s = arrived_s[own] - run.info.clock.unix_ns / 1e9 - due_s[numbers[own].astype(int)]
        error_s = record.clock_error_ms / 1000
        assert -0.002 - error_s < np.median(late_s) < 0.04 + error_s
        assert record.clock_offset_ms == pytest.approx(3200 * host, abs=100)
        name = host_histogram(host, "response")
        counted = sum(tally.histogram(name).count for tally in run.data.tallies(0, 1000, [name]))
        assert counted == pytest.approx(len(rows) / 2, abs=8)
    assert [(each.name, each.first_worker, each.workers) for each in run.info.hosts] == [
        ("alpha", 0, 1),
        ("beta", 1, 1),
    ]
    assert run.info.server_name == f"nginx ({server.pid})"
    wait_until(lambda: not machines.processes("alpha") + machines.processes("beta"))


def test_set_up_files_and_certificates_reach_every_host_in_memory(machines, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("shop.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server")
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert")
    (tmp_path / "words.csv").write_text("word\n" + "".join(f"w{n}\n" for n in range(40)))
    (tmp_path / "upload").write_bytes(b"x" * 300_000)
    for host in BOTH["ssh"]:
        machines.customize(host, RESOLVER.format(names=["shop.test"]) + NO_FILES.format(folder=str(tmp_path)))
    tls = f"ssl_certificate {tmp_path}/server; ssl_certificate_key {tmp_path}/server; ssl_verify_client on;"
    routes = f"""
        {tls} ssl_client_certificate {tmp_path}/ca; {HELLO}
        location /login {{ return 200 '{{"token": "{TOKEN}"}}'; }}
        location /find {{ add_header Server-Timing "db;dur=0.01"; return 200 '{{"id": "$arg_q"}}'; }}
        location /buy {{ return 403 "not for $http_authorization"; }}
    """
    with logging(
        "$uri $ssl_client_verify $http_authorization $content_length", routes, listen="ssl"
    ) as server:
        steps = [
            {
                "url": "/find?q={{data word}}",
                "data_file": str(tmp_path / "words.csv"),
                "capture": {"id": "$.id"},
            },
            {"url": "/buy/{{captured id}}", "method": "POST", "form": [f"file=@{tmp_path}/upload"]},
        ]
        scenario = {
            "defaults": {"base_url": f"https://shop.test:{server.port}", "bearer": "{{captured token}}"},
            "setup": [{"url": "/login", "json": {"password": PASSWORD}, "capture": {"token": "$.token"}}],
            "journey": [{"name": "shop", "step": steps}],
            "connection": {"cacert": str(tmp_path / "ca"), "cert": str(tmp_path / "cert")},
            "load": {"rate": 50, "requests": 40},
            "engine": BOTH,
        }
        run = Session(from_data(scenario)).execute()
        lines = [line.split() for line in wait_until(lambda: len(server.log()) >= 81 and server.log())]
    summary = summarize(run)
    assert (run.info.status, summary.requests.ok, summary.requests.http_error) == ("complete", 40, 40)
    assert Counter(line[0] for line in lines) == {"/login": 1, "/find": 40} | {
        f"/buy/w{n}": 1 for n in range(40)
    }
    assert all(line[1:4] == ["SUCCESS", "Bearer", TOKEN] for line in lines[1:])
    assert all(int(line[4]) > 300_000 for line in lines if line[0].startswith("/buy"))
    assert run.info.examples[0].body == "not for Bearer [secret]"
    assert {"journey", "server_timing:db"} <= set(run.data.names("histograms"))
    assert not any(secret.encode() in run.path.read_bytes() for secret in (TOKEN, PASSWORD))


def test_an_experiment_goes_to_as_many_hosts_as_it_has_users(machines):
    with logging("$uri") as server:
        scenario = {
            "request": {"url": server.url},
            "load": {"concurrency": 1, "requests": 25},
            "experiment": {
                "cooldown": 0,
                "variants": [{"name": "one"}, {"name": "three", "load": {"concurrency": 3}}],
            },
            "engine": BOTH,
        }
        runner = ExperimentRunner(from_data(scenario))
        runner.execute()
        assert len(wait_until(lambda: len(server.log()) >= 50 and server.log())) == 50
    found = {run.info.variant: (len(run.info.hosts), summarize(run).requests.ok) for run in runner.runs}
    assert found == {"one": (1, 25), "three": (2, 25)}


def test_what_a_host_cannot_do_is_refused_before_any_load(machines, monkeypatch):
    machines.customize("beta", RESOLVER.format(names=[]))
    with logging("$uri") as server:
        with pytest.raises(RunError, match=r"Host beta: Cannot reach shop.test: the name is unknown"):
            Session(scenario_for(f"http://shop.test:{server.port}/", engine={"ssh": ["beta"]})).execute()
        machines.customize(
            "beta", "from loadlens.engine.host import environment as e\ne.machine_id = lambda: 'far'"
        )
        with pytest.raises(InputError, match=f"127.0.0.1:{server.port} is on this machine, and beta would"):
            Session(scenario_for(server.url, engine={"ssh": ["beta"]})).execute()
        monkeypatch.setattr(SshLink, "private", False)
        with pytest.raises(InputError, match=r"secrets.* alpha is neither encrypted nor loopback"):
            Session(scenario_for(server.url, engine={"ssh": ["alpha"]}, bearer=TOKEN)).execute()
        assert not server.log()


@pytest.mark.parametrize(
    ("load", "wanted", "counts"),
    [
        ({"rate": 10}, 2, [2, 2, 2]),
        ({"concurrency": 4}, 2, [2, 1, 1]),
        ({"concurrency": 2}, 3, [1, 1, 0]),
        ({"rate": 180_000}, "auto", [4, 1, 4]),
    ],
)
def test_workers_are_shared_out(load, wanted, counts):
    plan = make_plan(scenario_for("http://shop.test/", load), {}, {}, for_hosts=True)
    assert workers_by_host(plan, wanted, [16, 2, 8]) == counts

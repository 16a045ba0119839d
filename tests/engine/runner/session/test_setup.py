"""Set-up before and during a run, against a real framework whose log is the judge."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from urllib.request import urlopen

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.load.protocol import SendSetup, SetupSent, Share
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.model.secrecy.scrubber import Scrubber
from loadlens.engine.runner.batches.experiment import ExperimentRunner
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.runner.session.session import Session
from loadlens.engine.runner.session.setup_keeper import SetupKeeper
from support.paged import TRANSPORTS, Page, paged
from support.shop import PASSWORD, USER, command, logged, shop

LOGIN = {"name": "login", "method": "POST", "url": "/login", "json": {"user": USER, "password": PASSWORD}}
TOKEN = {"capture": {"token": "$.access_token"}}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    log = tmp_path_factory.mktemp("shop") / "log"
    with shop(log) as base_url:
        yield base_url, log


@pytest.fixture
def server(running):
    for _ in range(2):  # by then it has dealt with what a stopped run left behind
        urlopen(running[0].removesuffix("/api") + "/docs").close()
    running[1].write_text("")
    return running


def run_until(scenario, enough):
    """Goes on until the condition holds, however slow the machine is."""
    session = Session(from_data(scenario | {"load": scenario["load"] | {"duration": "60s"}}))
    with ThreadPoolExecutor(1) as thread:
        made = thread.submit(session.execute)
        while not (made.done() or enough()):
            wait([made], 0.05)
        session.stop()
        return made.result()


@pytest.mark.parametrize(
    ("load", "tables"),
    [
        ({"rate": 100}, {"engine": {"workers": 2}}),
        ({"concurrency": 2}, {"request": [{"url": "/search?q=fixed"}]}),
        (
            {"rate": 100},
            {"request": [], "journey": [{"step": [{"url": "/search?q={{random 1 99999999999999999}}"}] * 2}]},
        ),
        ({"rate": 100}, {"connection": {"cookie_jar": True}}),
    ],
    ids=["two workers", "closed loop", "journeys", "cookies"],
)
def test_a_repeated_step_renews_the_token_of_the_load(server, load, tables):
    base_url, log = server
    by_cookie = "connection" in tables
    scenario = {
        "defaults": {"base_url": base_url, "bearer": "" if by_cookie else "{{captured token}}"},
        "setup": [LOGIN | {"every": "150ms"} | ({} if by_cookie else TOKEN)],
        "request": [{"url": "/search?q={{random 1 99999999999999999}}"}],
        "load": load,
    }
    run = run_until(scenario | tables, lambda: len({each["token"] for each in logged(log)}) > 4)
    arrivals, summary = logged(log), summarize(run)
    searches = [each for each in arrivals if each["route"] == "/api/search"]
    assert {each["status"] for each in arrivals} == {200} and len({each["token"] for each in searches}) >= 4
    assert summary.requests.ok <= len(searches) <= summary.requests.ok + summary.requests.unfinished
    [record] = run.info.setup
    assert record.failed == 0 and record.requests - (len(arrivals) - len(searches)) in (
        0,
        1,
    )  # one may be cut off
    drawn = Counter(each["query"] for each in searches if each["query"] != "q=fixed")
    assert set(drawn.values()) <= {1}, "a renewal must not start the draws again"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            {"json": {"user": USER, "password": "hunter-22"}},
            'HTTP 401. The reply starts: {"detail":"The password [secret] is wrong"}',
        ),
        (
            {"capture": {"token": "$.token"}},
            "HTTP 200, nothing captured for token: $.token is null or not in the body. "
            'The reply starts: {"access_token":"[secret]","token_type":"bearer"}',
        ),
    ],
)
def test_no_load_is_sent_after_a_step_fails(server, home, step, message):
    base_url, log = server
    setup = [LOGIN | {"name": "first"}, LOGIN | TOKEN | step, LOGIN]
    session = Session(
        from_data({"defaults": {"base_url": base_url}, "setup": setup, "request": [{"url": "/"}]})
    )
    with pytest.raises(RunError) as caught:
        session.execute()
    assert str(caught.value) == f"Set-up step 2 (login) failed, so no load was sent: {message}"
    assert [each["route"] for each in logged(log)] == ["/api/login"] * 2
    assert list(home.rglob("*.llrun")) == []


def test_a_failed_repeat_keeps_the_old_values_and_is_tried_again_in_its_turn():
    setup = [LOGIN | TOKEN | {"every": "5m"}, {"url": "/warm"}]
    data = {"defaults": {"base_url": "http://127.0.0.1:9"}, "setup": setup, "request": [{"url": "/"}]}
    sent, now_s, scrubber = [], [0.0], Scrubber(())
    keeper = SetupKeeper(
        make_plan(from_data(data), {}, {}), lambda *m: sent.append(m), scrubber, None, lambda: now_s[0]
    )

    def answer(step, cause="", body=b"", **values):
        rest = {"elapsed_ms": 1.0, "location": b"", "cookie_values": [], "gave": Share(values, ())}
        return SetupSent(step=step, status=503 if cause else 200, cause=cause, body=body, **rest)

    def sent_at(at_s):
        now_s[0] = at_s
        keeper.tend()
        taken, sent[:] = sent[:], []
        return taken

    keeper.prepare(iter([answer(0, token=b"first-token"), answer(1)]).__next__)
    first = Share({"token": b"first-token"}, ())
    assert sent_at(299) == [(SendSetup(0, 0, Share({}, ())), 0), (SendSetup(1, 0, first), 0), (first, None)]
    assert sent_at(300) == [(SendSetup(0, 1, first), 0)]
    assert keeper.take(answer(0, "HTTP 503", b"not with first-token")) == "login failed"
    assert sent_at(599) == []
    assert sent_at(600) == [(SendSetup(0, 2, first), 0)]
    assert sent_at(901) == [], "one at a time"
    assert keeper.take(answer(0, token=b"second-token")) == "login works again"
    assert sent == [(Share({"token": b"second-token"}, ()), None)]
    assert scrubber("first-token, second-token") == "[secret], [secret]"
    login, warm = keeper.records
    assert (login.requests, login.failed, warm.requests) == (3, 1, 1)
    assert login.error == "HTTP 503. The reply starts: not with [secret]"


def test_a_token_that_a_journey_captures_is_scrubbed_from_the_servers_output_and_labels(tmp_path):
    steps = [LOGIN | TOKEN, {"url": "/search?q=a"}]
    data = {
        "defaults": {"base_url": "http://127.0.0.1:{{var port}}/api", "bearer": "{{captured token}}"},
        "journey": [{"step": steps}],
        "load": {"concurrency": 1, "requests": 5},
        "engine": {"split_header": "Set-Cookie"},
        "server": {"command": command("{{var port}}", tmp_path / "log"), "startup_timeout": 90},
    }
    [run] = ExperimentRunner(from_data(data), allow_commands=True).execute()
    tokens = {each["token"] for each in logged(tmp_path / "log")} - {None}
    assert len(tokens) == 5 and "issued [secret]" in run.info.server_output
    assert any(label.startswith("session=[secret]") for label in run.info.labels)
    assert [token for token in tokens if token[:16] in repr(run.info)] == []


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_repeated_step_leaves_no_connection_open(transport):
    with paged(transport, {"login": Page({}), "": Page({})}) as server:
        scenario = {
            "setup": [{"url": server.url + "login", "every": "100ms"}],
            "request": [{"url": server.url}],
            "load": {"rate": 1},
            "connection": {"http2": transport == "http2"},
            "engine": {"transport": "aiohttp" if transport == "aiohttp" else "auto"},
        }
        held = []

        def enough():
            if server.asked["login"] >= 8:
                connections = psutil.Process().net_connections()
                held.extend(each for each in connections if each.laddr.port == server.port and each.raddr)
            return server.asked["login"] >= 8

        run_until(scenario, enough)
    assert len(held) <= 4  # the load's, the step's, and those that the server is about to close

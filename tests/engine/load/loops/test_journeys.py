"""Real workers against a scripted shop, whose log has to agree with every count."""

import socket
import subprocess
from collections import Counter

import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.scenario_file import scenario_text
from support.cli import COMMAND, environment
from support.orders import CREATE, READ, orders
from support.scripted import OK, reply, running, scripted, wait_until


def made(scenario):
    run = Session(scenario).execute()
    assert run.info.status == "complete", run.info.failure
    return run


def by_name(summary):
    return {part.name: part.requests for part in summary.by_request}


def counted(summary):
    return [(each.started, each.completed, each.failed) for each in summary.journeys]


def faulty(logged):
    """Of every ten orders, one is refused, one gets no id, and one cannot be read."""
    if logged.order and logged.order % 10 < 2:
        return (500, [], {}) if logged.order % 10 else (200, [], {"other": 1})
    return (404, [], {}) if logged.path.startswith("/orders/") and logged.path.endswith("2") else None


@pytest.mark.parametrize(("transport", "workers"), [("fast", 2), ("http2", 1), ("aiohttp", 1)])
def test_each_journey_keeps_its_own_values_row_and_cookies(transport, workers, tmp_path):
    (users := tmp_path / "users.csv").write_text("user\n" + "".join(f"u{n}\n" for n in range(100)))
    named = {"data_file": str(users), "headers": ["X-User: {{data user}}", "X-Number: {{counter}}"]}
    steps = [
        CREATE | named | {"url": "/orders?wait=0.05"},
        READ | named | {"think": ["100ms", "300ms"], "cookie": ["theme=dark", "sid=typed"]},
        {"name": "pay", "url": "/pay?order={{captured order}}"},
    ]
    with orders(transport, faulty) as shop:
        search = {"name": "search", "url": "/search", "weight": 3}
        load, engine = {"rate": 400, "requests": 160}, {"workers": workers, "raw": True}
        run = made(shop.scenario(steps, load, transport, requests=[search], engine=engine))
    summary, created, read = summarize(run), shop.created, shop.read
    counts = by_name(summary)
    assert summary.engine.transport == transport
    assert summary.requests.scheduled == len(shop.log) == 120 + 40 + 32 + 28
    assert (counts["search"].ok, counts["buy/pay"].ok) == (len(shop.to("/search")), len(shop.to("/pay")))
    assert (counts["buy/create"].http_error, counts["buy/create"].check_failed) == (4, 4)
    assert (counts["buy/read"].ok, counts["buy/read"].http_error) == (28, 4)
    assert counted(summary) == [(40, 28, 12)]
    assert {error.cause for error in summary.errors} == {"HTTP 500", "HTTP 404", "nothing captured for order"}
    assert sorted(read) == [order for order in range(1, 41) if order % 10 >= 2]
    assert {each.headers["x-user"] for each in created.values()} == {f"u{n}" for n in range(40)}
    for order, logged in read.items():
        assert logged.headers["cookie"] == f"theme=dark; sid=s{order}"
        assert all(logged.headers[name] == created[order].headers[name] for name in ("x-user", "x-number"))
        assert logged.at_s - created[order].at_s > 0.148
    assert all(each.headers["cookie"] == f"sid=s{each.query['order']}" for each in shop.to("/pay"))
    assert not any("cookie" in each.headers for each in (*created.values(), *shop.to("/search")))
    # No reply moved an arrival, and a journey's time is that of its steps.
    rows = run.data.series("raw")
    assert np.sort(rows["due_ns"][rows["request"] < 2]).tolist() == list(range(0, 400_000_000, 2_500_000))
    times = summary.journeys[0].response_ms
    assert times.count == 28 and times.min >= 49
    assert times.mean * 28 <= 1.002 * (rows["done_ns"] - rows["due_ns"])[rows["request"] > 0].sum() / 1e6
    assert rows["due_ns"][rows["request"] == 2].max() > 0.4e9


def test_users_make_one_journey_after_another_and_plain_requests_share_the_jar():
    steps = [CREATE | {"think": "10ms"}, READ | {"think": "20ms"}]
    with orders(
        fault=lambda logged: (200, [("set-cookie", "seen=1")], {}) if logged.path == "/a" else None
    ) as shop:
        load, connection = {"concurrency": 3, "requests": 40}, {"cookie_jar": True}
        summary = summarize(made(shop.scenario(steps, load, requests=[{"url": "/a"}], connection=connection)))
    assert summary.engine.transport == "fast"
    journeys = len(shop.created)
    assert journeys + len(shop.to("/a")) == 40 and 18 <= journeys <= 22
    assert (counted(summary), summary.requests.ok) == ([(journeys, journeys, 0)], len(shop.log))
    under_way = np.cumsum([1 if each.order else -1 for each in shop.to("/orders")])
    assert under_way.max() <= 3
    assert Counter(each.headers.get("cookie") for each in shop.to("/a"))["seen=1"] >= 40 - journeys - 3
    assert all(each.headers["cookie"] == f"sid=s{order}" for order, each in shop.read.items())


def test_users_finish_their_journey_when_the_time_is_up_and_begin_no_other():
    with orders("http2") as shop:
        load = {"stages": [{"concurrency": 12, "duration": 0.3}, {"concurrency": 2, "duration": 0.3}]}
        summary = summarize(made(shop.scenario([CREATE, READ | {"think": "700ms"}], load, "http2")))
    assert (counted(summary), summary.duration_s) == ([(len(shop.read), len(shop.read), 0)], 0.6)
    assert len(shop.read) <= 12


def test_cookies_that_a_redirect_sets_stay_with_their_journey():
    def redirecting(logged):
        if logged.order:
            return 303, [("set-cookie", f"sid=s{logged.order}"), ("location", f"/orders/{logged.order}")], {}
        return 200, [], {"id": logged.path.rpartition("/")[2]}

    with orders(fault=redirecting) as shop:
        create = CREATE | {"capture": {"order": "$.id", "sid": "cookie:sid"}}
        steps = [create, {"url": "/pay?order={{captured order}}&sid={{captured sid}}"}]
        connection = {"follow_redirects": True}
        summary = summarize(
            made(shop.scenario(steps, {"concurrency": 4, "requests": 8}, connection=connection))
        )
    assert counted(summary) == [(8, 8, 0)]
    assert [each.headers["cookie"] for each in shop.read.values()] == [f"sid=s{order}" for order in shop.read]
    assert all(each.headers["cookie"] == f"sid=s{each.query['order']}" for each in shop.to("/pay"))
    assert all(each.query["sid"] == f"s{each.query['order']}" for each in shop.to("/pay"))


@pytest.mark.parametrize("load", [{"rate": 50}, {"concurrency": 9}], ids=["open", "closed"])
def test_stop_leaves_journeys_unfinished(load):
    steps = [CREATE, {"name": "hang", "url": "/hang?wait={{random 0 1}}00"}, READ | {"think": "1m"}]
    with orders() as shop, running(shop.scenario(steps, load | {"duration": 60}), 0) as (session, future):
        wait_until(lambda: len(shop.to("/hang")) >= 9 and session.progress().thinking)
        if "rate" in load:
            session.set_rate(0)
            wait_until(lambda: session.run.info.markers)
            wait_until(lambda: session.progress().elapsed_s > session.run.info.markers[0].at_s + 0.3)
        wait_until(lambda: session.progress().thinking + session.progress().pending == len(shop.to("/hang")))
        session.stop()
        summary = summarize(future.result())
    counts, [buy] = by_name(summary), summary.journeys
    assert summary.status == "stopped" and "buy/read" not in counts
    assert (buy.started, buy.completed, buy.failed) == (counts["buy/create"].scheduled, 0, 0)
    assert counts["buy/hang"].scheduled == counts["buy/create"].ok
    assert counts["buy/hang"].unfinished >= sum(each.query["wait"] == "100" for each in shop.to("/hang")) > 0
    assert buy.response_ms.count == summary.requests.unfinished and "p50" in buy.response_ms.at_least
    assert buy.started < 50 * summary.duration_s if "rate" in load else buy.started == 9


def test_steps_that_wait_at_the_cap_expire():
    steps = [CREATE, {"name": "slow", "url": "/slow?wait=60", "think": "300ms"}]
    with orders() as shop:
        connection = {"connections": 2, "timeout": 0.6}
        run = made(shop.scenario(steps, {"rate": 100, "requests": 20}, connection=connection))
    summary = summarize(run)
    slow, [buy] = by_name(summary)["buy/slow"], summary.journeys
    assert slow.scheduled == by_name(summary)["buy/create"].ok == slow.timeout + slow.unsent
    assert slow.timeout >= len(shop.to("/slow")) >= 2 and slow.unsent >= 1
    assert (buy.started, buy.failed, buy.response_ms.count) == (20, 20, 20)
    assert buy.response_ms.min >= 599 and "p50" in buy.response_ms.at_least


def test_a_step_whose_host_has_gone_ends_its_journey():
    with socket.create_server(("127.0.0.1", 0)) as other:
        steps = [
            CREATE,
            {"name": "away", "url": f"http://127.0.0.1:{other.getsockname()[1]}/", "think": "5ms"},
        ]
        with orders(fault=lambda _: other.close()) as shop:
            summary = summarize(made(shop.scenario([*steps, READ], {"rate": 100, "requests": 10})))
    assert (counted(summary), by_name(summary)["buy/away"].connection_error) == ([(10, 0, 10)], 10)
    assert summary.journeys[0].response_ms.count == len(shop.read) == 0


def test_a_killed_run_keeps_the_journeys_that_ended_long_after_they_began(tmp_path):
    path, file = tmp_path / "killed.llrun", tmp_path / "buy.toml"
    steps = [CREATE, READ | {"think": "1.2s"}]
    with orders() as shop:
        file.write_text(scenario_text(shop.scenario(steps, {"rate": 50, "duration": 60})))
        command = [*COMMAND, "run", file, "--out", path]
        with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(path.exists)
                followed = open_run(path)
                wait_until(lambda: sum(each.completed for each in summarize(followed).journeys) >= 25)
            finally:
                process.kill()
    run = open_run(path)
    summary = summarize(run)
    [buy] = summary.journeys
    assert summary.status == "interrupted" and not buy.failed
    assert 25 <= buy.completed <= len(shop.read) and buy.completed + 50 < buy.started
    assert counted(summarize(run, Selection(from_s=0, to_s=0.2))) == [(10, 10, 0)]


def test_a_step_captures_from_a_stream_whose_first_event_has_a_requirement():
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: 24\r\n\r\n"
    stream, plain = reply(head, 0.15, b"data: id=7\n\n", b"data: done\n\n"), reply(OK)

    async def script(server, writer):
        await (stream if b"/chat" in server.requests[-1] else plain)(server, writer)

    with scripted(script) as server:
        steps = [
            {"name": "chat", "url": server.url + "chat", "capture": {"id": r"regex:id=(\d+)"}},
            {"name": "rate", "url": server.url + "rate/{{captured id}}"},
        ]
        run = made(
            from_data({"journey": [{"name": "ask", "step": steps}], "load": {"rate": 100, "requests": 5}})
        )
    assert sum(b"/rate/7 " in request for request in server.requests) == 5
    wanted = {
        "first_event.p95<100ms": False,
        "first_event_ms.min>100ms": True,
        "ask/chat:first_event.p95<1m": True,
        "ask/rate:first_event.p95<1m": False,
        "gap.max<1m": True,
    }
    summary = summarize(run, require=list(wanted))
    assert {each.expression: each.met for each in summary.requirements} == wanted
    values = [each.value for each in summary.requirements]
    assert values[0] == values[2] == summary.stream.first_event_ms.p95 and values[3] is None

"""HTTP/2 by RFC 9113, against nginx, nghttpd and a scripted server."""

import asyncio
import os
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.session.session import Session
from support.nginx import HELLO, free_port, nginx
from support.scripted import scenario_for, send_once, wait_until
from support.scripted_h2 import scripted_h2
from support.simulated import messages, simulate


def over_http2(url, load, connection=None, **request):
    run = Session(scenario_for(url, load, "auto", {"http2": True} | (connection or {}), **request)).execute()
    assert run.info.status == "complete", run.info.failure
    return summarize(run), run.info


def test_nginx_retires_connections_and_sees_each_request_once():
    settings = f"keepalive_requests 1000; access_log $FOLDER/access.log own; {HELLO}"
    with nginx(settings, http="log_format own $uri;", listen="http2") as server:
        summary, _ = over_http2(server.url + "{{counter}}", {"concurrency": 50, "requests": 2500})
        logged = wait_until(lambda: len(server.log()) >= 2500 and server.log())
    assert summary.requests.ok == 2500
    assert sorted(int(path[1:]) for path in logged) == list(range(1, 2501))
    assert summary.engine.resent <= 100
    assert summary.phases_ms["connect"].count == 3


def test_one_goaway_costs_one_connection_and_its_streams_keep_their_due_time():
    async def script(server, peer, stream, headers):
        if peer.number == 1 and stream >= 21:
            await asyncio.sleep(0.3)
            if stream > 21:
                return
            peer.go_away(21)
        peer.answer(stream)

    with scripted_h2(script) as server:
        summary, _ = over_http2(server.url, {"concurrency": 5, "requests": 200})
    assert (summary.requests.ok, server.connections, summary.engine.resent) == (200, 2, 4)
    assert summary.response_ms.p99 > 290
    assert summary.bytes.sent <= server.bytes_read


def test_a_refused_stream_is_sent_again_but_not_for_ever():
    async def script(server, peer, stream, headers):
        path = dict(headers)[b":path"]
        if path == b"/1" or (path == b"/2" and server.requests.count(headers) < 3):
            peer.h2.reset_stream(stream, ErrorCodes.REFUSED_STREAM)
        elif path == b"/3":
            peer.h2.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)
        else:
            peer.answer(stream)
        peer.flush()

    with scripted_h2(script) as server:
        summary, _ = over_http2(server.url + "{{counter}}", {"concurrency": 2, "requests": 6})
    assert (summary.requests.ok, summary.engine.resent, len(server.requests)) == (4, 12, 18)
    assert {error.cause: error.count for error in summary.errors} == {"stream refused": 1, "stream reset": 1}


@pytest.mark.parametrize("load", [{"concurrency": 10, "requests": 40}, {"rate": 400, "requests": 40}])
def test_a_lowered_stream_limit_fails_no_request(load):
    async def script(server, peer, stream, headers):
        if stream == 19:
            peer.h2.update_settings({SettingCodes.MAX_CONCURRENT_STREAMS: 2})
            peer.flush()
        await asyncio.sleep(0.03)
        peer.answer(stream)

    with scripted_h2(script) as server:  # the library ends a connection that exceeds its limit
        summary, info = over_http2(server.url, load, {"connections": 1})
    assert summary.requests.ok == len(server.requests) == 40
    assert (server.connections, info.streams_per_connection) == (1, 2)


def test_a_stream_that_never_gets_a_place_is_unsent():
    with scripted_h2(streams=0) as server:
        summary, _ = over_http2(server.url, {"rate": 50, "requests": 5}, {"timeout": 0.3})
    assert (summary.requests.unsent, server.connections, server.requests) == (5, 1, [])


def test_a_malformed_reply_fails_alone():
    async def script(server, peer, stream, headers):
        status, length, body = {
            b"/5": (200, 9, b"ok"),
            b"/6": (200, 1, b"ok"),
            b"/7": (304, 500, b""),
            b"/8": ("two", 2, b"ok"),
        }.get(dict(headers)[b":path"], (200, 2, b"ok"))
        await asyncio.sleep(0.02)
        peer.answer(stream, status, [("content-length", str(length))], body)

    with scripted_h2(script) as server:
        summary, _ = over_http2(server.url + "{{counter}}", {"concurrency": 40, "requests": 40})
    assert summary.status_codes == {"200": 36, "304": 1}
    assert (summary.requests.connection_error, server.connections) == (3, 1)


def test_a_goaway_with_an_error_names_it():
    async def script(server, peer, stream, headers):
        peer.go_away(stream, ErrorCodes.ENHANCE_YOUR_CALM)
        peer.writer.close()

    with scripted_h2(script) as server:
        exchange = send_once(scenario_for(server.url, connection={"http2": True}))
    assert "GOAWAY" in exchange.error and "ENHANCE_YOUR_CALM" in exchange.error


def test_nghttpd_with_padding_trailers_small_windows_and_long_headers(tmp_path):
    program, port = shutil.which("nghttpd", path=f"{os.environ['PATH']}:/usr/sbin"), free_port()
    (tmp_path / "page").write_bytes(b"a" * 100_000 + b"needle")
    flags = ["--no-tls", "-a127.0.0.1", f"-d{tmp_path}", "-b40", "--trailer=x-sum: 1", "-m7", "-w12", "-c0"]

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    url = f"http://127.0.0.1:{port}/page"
    mix = [
        {"url": url + "?{{uuid}}", "expect_body": "needle", "headers": ["X-Long: " + "b" * 20_000]},
        {"url": url, "method": "HEAD"},
        {"url": url, "method": "POST", "body": "c" * 50_000 + "needle", "expect_body": "cneedle"},
        {"url": url + "-gone", "expect_status": [404]},
    ]
    with subprocess.Popen([program, *flags, "--echo-upload", str(port)]) as process:
        try:
            wait_until(listens)
            summary, info = over_http2(mix, {"concurrency": 20, "requests": 200})
        finally:
            process.kill()
    assert (summary.requests.ok, summary.status_codes) == (200, {"200": 150, "404": 50})
    assert (info.streams_per_connection, summary.phases_ms["connect"].count) == (7, 3)


def test_the_advice_about_the_cap_counts_streams():
    info = {"transport": "http2", "connection_cap": 2, "streams_per_connection": 10}
    run = simulate(lambda _: 0.25, cap=20, rate_per_s=180, info=info)  # 45 streams are needed
    message = messages(summarize(run))["connections_exhausted"]
    assert "cap of 2 connections of 10 streams" in message and "needs about 5," in message

"""Odd and broken replies, on both HTTP/1 transports."""

import gzip
import os
import re
import socket

import brotli
import pytest
import zstandard

from support.scripted import CLOSE, OK, measure, reply, scripted

pytestmark = pytest.mark.parametrize("transport", ["fast", "aiohttp"])

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def sized(body, *headers):
    return b"HTTP/1.1 200 OK\r\n%bContent-Length: %d\r\n\r\n%b" % (
        b"".join(header + b"\r\n" for header in headers),
        len(body),
        body,
    )


def in_turn(*scripts):
    async def script(server, writer):
        return await scripts[(len(server.requests) - 1) % len(scripts)](server, writer)

    return script


def count(requests):
    return {"concurrency": 1, "requests": requests}


def test_replies_without_a_body_end_at_the_headers(transport):
    replies = {
        b"/a": b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n",
        b"/b": b"HTTP/1.1 204 No Content\r\n\r\n",
        b"/c": b"HTTP/1.1 304 Not Modified\r\nContent-Length: 500\r\n\r\n",
    }

    async def script(server, writer):
        writer.write(replies[server.requests[-1].split()[1]])

    with scripted(script) as server:
        mix = [
            {"url": server.url + "a", "method": "HEAD"},
            {"url": server.url + "b"},
            {"url": server.url + "c"},
        ]
        summary = measure(mix, count(9), transport)
    assert summary.status_codes == {"200": 3, "204": 3, "304": 3}
    assert server.connections == (1 if transport == "fast" else 2)  # aiohttp cannot reuse the check's


def test_interim_replies_belong_to_their_request(transport):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    final = sized(b"ok", b"X-Cache: HIT")
    with scripted(
        in_turn(reply(hints, 0.02, final), reply(b"HTTP/1.1 100 Continue\r\n\r\n" + final))
    ) as server:
        summary = measure(server.url, count(4), transport)
    assert summary.status_codes == {"200": 4}
    assert len(server.requests) == summary.cache.hit_ms.count == 4


def test_a_body_ended_by_closing_is_a_success(transport):
    script = in_turn(
        reply(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nsome", 0.03, b"more", CLOSE),
        reply(b"HTTP/1.0 200 OK\r\n\r\n", 0.03, b"old", CLOSE),
        reply(0.03, b"HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nold", CLOSE),
    )
    with scripted(script) as server:
        summary = measure(server.url, count(6), transport)
    assert summary.requests.ok == len(server.requests) == 6
    assert summary.service_ms.min > 25


def test_slow_chunks_with_trailers_are_timed_to_the_last_byte(transport):
    pieces = (CHUNKED + b"2\r\nab\r\n", 0.1, b"2\r\ncd\r\n0\r\n", 0.1, b"X-Sum: 1\r\n\r\n")
    with scripted(reply(*pieces)) as server:
        summary = measure(server.url, count(2), transport, expect_body="abcd")
    assert summary.requests.ok == 2
    assert summary.service_ms.min > 195
    assert summary.phases_ms["transfer"].max > 100
    assert summary.bytes.received == 2 * sum(len(piece) for piece in pieces[::2])
    assert summary.bytes.sent == sum(map(len, server.requests))


def test_a_reply_split_at_any_byte(transport):
    whole = b"HTTP/1.1 200 OK\r\nx-cache: hit\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    cuts = range(1, len(whole))
    with scripted(in_turn(*(reply(whole[:cut], 0.003, whole[cut:]) for cut in cuts))) as server:
        summary = measure(server.url, count(len(cuts)), transport)
    assert summary.requests.ok == summary.cache.hit_ms.count == len(cuts)
    assert summary.bytes.received == len(whole) * len(cuts)


def test_broken_replies_are_errors_and_never_sent_again(transport):
    script = in_turn(
        reply(OK),
        reply(CLOSE),
        reply(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 50\r\n\r\nshort", CLOSE),
        reply(CHUNKED + b"5\r\nab", CLOSE),
        reply(b"SSH-2.0-OpenSSH\r\n\r\n", 5),
        reply(os.urandom(20_000) + b"\r\n\r\n", 5),
    )
    with scripted(script) as server:
        summary = measure(server.url, count(12), transport)
    assert (summary.requests.ok, summary.requests.connection_error, len(server.requests)) == (2, 10, 12)
    assert summary.response_ms.count == 2
    assert {error.cause: error.count for error in summary.errors} == {
        "connection closed before a reply": 2,
        "reply cut short": 4,
        "reply is not valid HTTP": 4,
    }


def endless(start, piece):
    async def script(server, writer):
        writer.write(start)
        for _ in range(50_000):
            writer.write(piece)
            await writer.drain()
            await reply(0)(server, writer)

    return script


def test_endless_headers_and_bodies_are_counted(transport):
    script = in_turn(
        endless(b"HTTP/1.1 200 OK\r\n", b"X-More: " + b"a" * 8000 + b"\r\n"),
        endless(b"HTTP/1.1 200 OK\r\nX-Long: ", b"a" * 8000),
        reply(CHUNKED, *[b"1000\r\n" + b"a" * 4096 + b"\r\n", 0.001] * 10_000),
    )
    with scripted(script) as server:
        summary = measure(server.url, count(3), transport, {"timeout": 1.5}, expect_body="a")
    assert (summary.requests.connection_error, summary.requests.timeout) == (2, 1)


def test_a_huge_or_mislabelled_body_is_dropped_undecoded(transport):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 100000000\r\n\r\n"
    with scripted(reply(head, *[b"x" * 1_000_000] * 100)) as server:
        summary = measure(server.url, count(1), transport)
    assert (summary.requests.ok, summary.bytes.received) == (1, len(head) + 100_000_000)


def test_checks_on_status_and_decoded_body(transport):
    script = in_turn(
        reply(sized(gzip.compress(b"a needle"), b"Content-Encoding: gzip")),
        reply(sized(brotli.compress(b"a needle"), b"content-encoding: br")),
        reply(sized(zstandard.compress(b"a needle"), b"Content-Encoding: zstd")),
        reply(sized(b"a needle", b"Content-Encoding: gzip")),
        reply(sized(b"a needle").replace(b"200 OK", b"404 Not Found")),
        reply(sized(b"only hay")),
        reply(sized(b"a needle").replace(b"200 OK", b"202 Accepted")),
        reply(sized(b"a needle").replace(b"200 OK", b"503 Busy")),
    )
    with scripted(script) as server:
        summary = measure(server.url, count(8), transport, expect_status=[200, 404], expect_body="needle")
    assert (summary.requests.ok, summary.requests.check_failed, summary.requests.http_error) == (5, 2, 1)
    assert "503 Busy" in next(finding.message for finding in summary.findings if finding.code == "errors")


def test_the_server_sees_the_request_as_typed(transport):
    with scripted(
        reply(b"HTTP/1.1 302 Found\r\nLocation: /b\r\nSet-Cookie: a=1\r\nContent-Length: 0\r\n\r\n")
    ) as server:
        url = server.url + "a b/é/%2F/../c%7E?x=%2F&y=a b#fragment"
        summary = measure(url, count(2), transport, headers=["hOsT: shop.test", "X-A: 1", "X-A: 2"])
    assert summary.status_codes == {"302": 2}
    line = b"GET /a%20b/%C3%A9/%2F/../c%7E?x=%2F&y=a%20b HTTP/1.1\r\n"
    sent = [re.sub(b"(?i)host:", b"Host:", request) for request in server.requests]
    assert sent == [line + b"Host: shop.test\r\nX-A: 1\r\nX-A: 2\r\n\r\n"] * 2


def test_a_templated_body_gets_its_real_length(transport):
    with scripted() as server:
        measure(
            server.url,
            count(3),
            transport,
            method="POST",
            body="é{{counter 9}}",
            headers=["Content-Length: 1"],
        )
    assert [request.partition(b"\r\n\r\n")[2].decode() for request in server.requests] == ["é9", "é10", "é11"]


def test_replies_slower_than_the_timeout_stay_in_the_distribution(transport):
    with scripted(reply(3, OK)) as server:
        summary = measure(server.url, {"rate": 20, "requests": 10}, transport, {"timeout": 0.3})
    assert summary.requests.timeout + summary.requests.unsent == summary.response_ms.count == 10
    assert summary.response_ms.min >= 299
    assert {"min", "p50", "p99", "mean", "max"} <= set(summary.response_ms.at_least)


def test_the_rate_holds_when_the_server_closes_connections(transport):
    closing = reply(sized(b"ok", b"Connection: close"), CLOSE)
    with scripted(in_turn(reply(OK), reply(OK), closing)) as server:
        summary = measure(server.url, {"rate": 100, "duration": 0.6}, transport)
    assert summary.requests.ok == len(server.requests) == 60


def test_an_idle_connection_that_was_closed_is_no_error(transport):
    with scripted(idle_s=0.2) as server:
        summary = measure(server.url, {"rate": 2, "duration": 1.1}, transport)
    assert summary.requests.ok == len(server.requests) == 3
    assert server.connections >= 3


def test_without_keepalive_each_request_connects(transport):
    with scripted() as server:
        summary = measure(server.url, count(5), transport, {"no_keepalive": True})
    assert summary.requests.ok == summary.phases_ms["connect"].count == 5
    assert all(b"Connection: close" in request for request in server.requests)


def test_ipv6_and_a_name_served_on_one_family(transport, monkeypatch):
    if not socket.has_dualstack_ipv6():
        pytest.skip("no IPv6 here")
    both = [(0, 0, 0, "", ("127.0.0.1", 0)), (0, 0, 0, "", ("::1", 0))]
    with scripted(host="::1") as server:
        direct = measure(f"http://[::1]:{server.port}/", None, transport)
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: both)
        named = measure(f"localhost:{server.port}", None, transport)
    assert direct.requests.ok == named.requests.ok == 5
    assert named.engine.addresses == (f"[::1]:{server.port}",)
    assert f"Host: [::1]:{server.port}\r\n".encode() in server.requests[0]

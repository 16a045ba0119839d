"""Redirects are followed as curl follows them."""

import subprocess
from contextlib import ExitStack

import pytest

from support.scripted import OK, scenario_for, scripted, send_once

HEADERS = ["Host: shop.test", "Authorization: Bearer t", "Cookie: a=1", "X-Tag: a"]


@pytest.fixture(scope="module")
def servers():
    """The first answers /start/here with whatever `redirect` holds."""

    async def script(server, writer):
        head = b"HTTP/1.1 %d X\r\nLocation: %b\r\nContent-Length: 4\r\n\r\ngone"
        writer.write(head % server.redirect if b" /start/here " in server.requests[-1] else OK)

    with ExitStack() as stack:
        yield [stack.enter_context(scripted(script, host=h)) for h in ("127.0.0.1", "127.0.0.1", "127.0.0.2")]


def arrived(servers):
    """Which server got the last request, and what it was."""
    [(number, request)] = [
        (n, each)
        for n, server in enumerate(servers)
        for each in server.requests
        if b" /start/here " not in each
    ]
    for server in servers:
        server.requests.clear()
    head, _, body = request.partition(b"\r\n\r\n")
    line, *lines = head.split(b"\r\n")
    return number, line, sorted(lines), body


@pytest.mark.parametrize(
    ("status", "location", "method"),
    [
        (302, "/f?k=a%2Fb%3Ac&%7e", "GET"),
        (302, "../up/./%2E%2F//x#part", "GET"),
        (302, "?only=query", "GET"),
        (302, "/a b?c d", "GET"),
        (302, "http://127.0.0.1:{0}/a/../b?c=/../", "GET"),
        (302, "http://127.0.0.1:{1}/other-port", "GET"),
        (302, "//127.0.0.2:{2}/other-host", "GET"),
        (302, "http://routed.localhost:81/", "GET"),
        (301, "/moved", "POST"),
        (303, "/see", "PUT"),
        (302, "/kept", "PUT"),
        (307, "http://127.0.0.2:{2}/kept", "POST"),
        (308, "/kept", "POST"),
    ],
)
def test_the_second_request_is_curls(servers, status, location, method, tmp_path):
    servers[0].redirect = status, location.format(*(server.port for server in servers)).encode()
    url, route = servers[0].url + "start/here", f"routed.localhost:81:127.0.0.2:{servers[2].port}"
    (tmp_path / "body").write_text("a=1")
    body = {"GET": [], "POST": ["-d", "a=1"], "PUT": ["-T", tmp_path / "body"]}[method]
    typed = [*HEADERS, "Accept:", "User-Agent:", "Content-Type:", "Expect:"]
    flags = [flag for header in typed for flag in ("-H", header)]
    subprocess.run(["curl", "-qsL", "--noproxy", "*", "--connect-to", route, *flags, *body, url], check=True)
    expected = arrived(servers)
    connection = {"follow_redirects": True, "connect_to": route}
    request = {"method": method, "body": "a=1" if body else "", "headers": HEADERS}
    exchange = send_once(scenario_for(url, connection=connection, **request))
    assert arrived(servers) == expected
    assert (exchange.status, exchange.reply_body) == (200, "ok")


@pytest.mark.parametrize("location", [b"here", b"ftp://127.0.0.1/", b"http://[", b"http://127.0.0.1:x/"])
def test_redirects_that_lead_nowhere(servers, location):
    servers[0].redirect = 302, location
    exchange = send_once(scenario_for(servers[0].url + "start/here", connection={"follow_redirects": True}))
    count, servers[0].requests = len(servers[0].requests), []
    assert "redirects lead nowhere" in exchange.error
    assert count == (51 if location == b"here" else 1)

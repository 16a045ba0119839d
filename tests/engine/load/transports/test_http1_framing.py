"""Our framer against llhttp, and both HTTP/1 transports against curl."""

import subprocess
from itertools import pairwise
from types import SimpleNamespace

import pytest
from httptools import HttpResponseParser
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.transports.http1.framer import ReplyFramer
from support.scripted import CLOSE, scenario_for, scripted, send_once


@st.composite
def replies(draw):
    version, status = (
        draw(st.sampled_from([b"1.0", b"1.1", b"1.1"])),
        draw(st.sampled_from([200, 204, 304, 500])),
    )
    pieces = draw(st.lists(st.binary(min_size=1, max_size=40) | st.just(b"\r\n\r\n0\r\n"), max_size=4))
    lines = draw(
        st.lists(
            st.sampled_from(
                [b"X-A: 1", b"x-a:2 ", b"X-Content-Length: 9", b"X-B: transfer-encoding: chunked"]
            ),
            max_size=3,
        )
    )
    lines += draw(st.sampled_from([[], [], [b"Connection: close"], [b"connection: Keep-Alive"]]))
    body, framing = b"".join(pieces), draw(st.sampled_from(["sized", "chunked", "closed"]))
    if framing == "sized":
        lines.append(b"content-LENGTH: %d" % len(body))
    elif framing == "chunked" and version == b"1.1":
        lines.append(b"Transfer-Encoding: chunked")
        extension, trailer = (
            draw(st.sampled_from([b"", b";a=b"])),
            draw(st.sampled_from([b"", b"X-T: 1\r\n"])),
        )
        body = b"".join(b"%X%b\r\n%b\r\n" % (len(p), extension, p) for p in pieces) + b"0\r\n%b\r\n" % trailer
    interim = draw(
        st.sampled_from([b"", b"HTTP/1.1 100 Continue\r\n\r\n", b"HTTP/1.1 103 A\r\nX-A: 3\r\n\r\n"])
    )
    head = b"\r\n".join([b"HTTP/%b %d Fine" % (version, status), *draw(st.permutations(lines)), b"", b""])
    return interim, head + (body if status not in (204, 304) else b"")


@given(replies(), st.lists(st.integers(0, 10**4), max_size=20))
def test_a_reply_cut_anywhere_is_read_as_llhttp_reads_it(reply, cuts):
    fields, body, ends = [], [], []
    parser = HttpResponseParser(
        SimpleNamespace(
            on_header=lambda name, value: ends or body or fields.append((name, value.strip())),
            on_body=body.append,
            on_message_complete=lambda: ends.append(parser.should_keep_alive()),
        )
    )
    parser.feed_data(reply[1])
    data, pieces = b"".join(reply), []
    framer = ReplyFramer(pieces.append, bodiless=False)
    edges = sorted({0, len(data), *(cut % len(data) for cut in cuts)})
    ended = [framer.feed(data[start:end]) for start, end in pairwise(edges)]
    assert ended == [False] * (len(ended) - 1) + [bool(ends)]
    assert framer.ends_at_close == (not ends)
    assert framer.reusable == (ends == [True])
    assert b"".join(pieces) == b"".join(body)
    assert framer.reply.status == parser.get_status_code()
    assert framer.reply.fields() == [field for field in fields if field[0] != b"X-T"]
    assert framer.reply.header(b"x-a") == tuple(value for name, value in fields if name.lower() == b"x-a")


START = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: 2\r\n\r\nok"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
ODD = [
    b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
    b"HTTP/1.1 200\nTransfer-Encoding: chunked\n\n2\nok\n0\nA: b\n\n",
    *(
        START + CHUNKED + line + b"\r\nok\r\n0\r\n\r\n"
        for line in (b"2 ;a=b", b"2\t", b"02; a = b", b"2 junk")
    ),
    *(
        line + b"\r\n" + SIZED
        for line in (b"HTTP/1.1  200 OK", b"http/1.1 200", b"HTTP/2 200", b"HTTP/1.1 200OK")
    ),
    *(
        START + line + b"\r\n" + SIZED
        for line in (
            *(b"A: b\r\n c", b"A : b", b"A\xe9 B: b", b": b", b"A: b\x01\rc", b"Set-Cookie: a=\x01"),
            *(b"Content-Length: 2", b"A: b\r\n" * 300 + b"C: d", b"Transfer-Encoding: identity"),
        )
    ),
    *(START + b"Content-Length:%b\r\n\r\nok" % length for length in (b" 2, 2", b" +2", b"\t2 \t")),
    START + b"Content-Length: 9\r\n" + CHUNKED + b"2\r\nok\r\n0\r\n\r\n",
    START + SIZED + b"junk",
]
BROKEN = [
    *(START + CHUNKED + body + b"0\r\n\r\n" for body in (b"x\r\nok\r\n", b"2\r\nokxx\r\n", b"2\r\nok")),
    *(START + b"Content-Length: %b\r\n\r\nok" % length for length in (b"x", b"-2", b"3")),
    b"HTTP/1.1 099 OK\r\n" + SIZED,
    b"ok\r\n",
]


@pytest.fixture(scope="module")
def odd_server():
    async def script(server, writer):
        writer.write([*ODD, *BROKEN][int(server.requests[-1].split()[1][1:])])
        return CLOSE

    with scripted(script) as server:
        yield server


@pytest.mark.parametrize("number", range(len(ODD) + len(BROKEN)))
def test_we_accept_what_curl_accepts(number, odd_server):
    url, sound = f"{odd_server.url}{number}", number < len(ODD)
    curl = subprocess.run(["curl", "-qs", "--noproxy", "*", url], capture_output=True)
    assert (curl.returncode == 0 and curl.stdout == b"ok") == sound
    for transport in ("fast", "aiohttp"):
        exchange = send_once(scenario_for(url, None, transport))
        assert (exchange.status, exchange.reply_body) == ((200, "ok") if sound else (None, ""))
        assert bool(exchange.error) != sound

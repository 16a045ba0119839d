"""The same awkward exchanges on all three transports."""

import asyncio
from contextlib import suppress

import pytest

from support.paged import TRANSPORTS, on
from support.scripted import (
    CLOSE,
    OK,
    Scripted,
    measure,
    reply,
    scenario_for,
    scripted,
    send_once,
    serving,
    wait_until,
)
from support.scripted_h2 import scripted_h2

ALL = pytest.mark.parametrize("transport", TRANSPORTS)
UPLOAD_BYTES = 30_000_000


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    path = tmp_path_factory.mktemp("upload") / "body"
    path.write_bytes(b"x" * UPLOAD_BYTES)
    return {"method": "POST", "body_file": str(path)}


class SlowReader(Scripted):
    """Follows its script at the end of a head, and then reads whatever else comes."""

    bytes_read = 0

    async def serve(self, reader, writer):
        self.connections += 1
        with suppress(OSError, EOFError, asyncio.CancelledError):
            self.requests.append(await reader.readuntil(b"\r\n\r\n"))
            await self._script(self, writer)
            size = len(self.requests[-1])
            while data := await reader.read(2**20):
                size += len(data)
            self.bytes_read += size
        writer.close()


@ALL
def test_a_typed_connection_close_closes(transport):
    with scripted_h2() if transport == "http2" else scripted(reply(OK, 0.01, CLOSE)) as server:
        load = {"concurrency": 2, "requests": 40}
        summary = measure(server.url, load, **on(transport), headers=["connection: Close"])
    assert summary.requests.ok == len(server.requests) == 40
    # HTTP/2 has no such header.
    assert summary.phases_ms["connect"].count == (1 if transport == "http2" else 40)


@ALL
def test_no_request_waits_behind_an_upload_that_was_answered_early(transport, upload):
    early = (
        scripted_h2(reads_bodies=False) if transport == "http2" else serving(SlowReader(reply(OK, 20), None))
    )
    with early as server:
        summary = measure(server.url, {"concurrency": 1, "requests": 3}, **on(transport, timeout=5), **upload)
    assert summary.requests.ok == len(server.requests) == 3
    assert summary.bytes.sent < UPLOAD_BYTES


@ALL
def test_an_upload_that_times_out_counts_the_bytes_that_left(transport, upload):
    async def silent(*_):
        await asyncio.sleep(1.2)

    slow = (
        scripted_h2(silent, reads_bodies=False) if transport == "http2" else serving(SlowReader(silent, None))
    )
    with slow as server:
        summary = measure(
            server.url, {"concurrency": 1, "requests": 1}, **on(transport, timeout=0.4), **upload
        )
        wait_until(lambda: server.bytes_read)
    assert summary.requests.timeout == 1
    assert 60_000 < summary.bytes.sent == pytest.approx(server.bytes_read, abs=100 * (transport == "http2"))
    assert summary.bytes.sent < UPLOAD_BYTES / 2


@ALL
def test_headers_arrive_as_typed_whatever_their_case_or_bytes(transport):
    with scripted_h2() if transport == "http2" else scripted() as server:
        headers = ["X-Tag: a", "x-tag: b", "X-Tag: é", "Expect: 100-continue"]
        exchange = send_once(
            scenario_for(server.url, **on(transport), method="PUT", body="b", headers=headers)
        )
    [request] = server.requests
    fields = request if transport == "http2" else [line.split(b": ") for line in request.split(b"\r\n")]
    assert [field[1] for field in fields if field[0].lower() == b"x-tag"] == [b"a", b"b", "é".encode()]
    assert (exchange.status, exchange.reply_body) == (200, "ok")


@ALL
def test_an_idle_connection_that_closes_as_we_send_is_named(transport):
    async def second_ends_it(server, peer, stream, headers):
        peer.answer(stream) if stream == 1 else peer.writer.close()

    async def every_other(server, writer):
        return await reply(OK if len(server.requests) % 2 else CLOSE)(server, writer)

    with scripted_h2(second_ends_it) if transport == "http2" else scripted(every_other) as server:
        summary = measure(server.url, {"rate": 5, "requests": 6}, **on(transport))
    assert (summary.requests.ok, summary.requests.connection_error, len(server.requests)) == (3, 3, 6)
    [idle] = [e for e in summary.errors if e.cause == "the server closed an idle connection as we sent"]
    assert "keep-alive timeout" in idle.example


@ALL
def test_a_check_on_one_request_leaves_the_others_alone(transport):
    with scripted_h2() if transport == "http2" else scripted() as server:
        checks = {"met": "ok", "unmet": "okok", "none": ""}
        mix = [{"url": server.url, "name": name, "expect_body": text} for name, text in checks.items()]
        summary = measure(mix, {"concurrency": 1, "requests": 30}, **on(transport))
    assert {part.name: part.requests.ok for part in summary.by_request} == {"met": 10, "unmet": 0, "none": 10}

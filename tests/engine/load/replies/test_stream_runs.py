"""Streams over real sockets. Waits are lower bounds that the server keeps, so a busy machine cannot break them."""

import gzip
import zlib

import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.run.run_file import open_run
from support.paged import NDJSON, SSE, TRANSPORTS, Page, mix_of, on, paged
from support.scripted import measure, running, scenario_for, send_once, wait_until
from support.simulated import messages

ENDLESS = Page(SSE, [b"data: tick\n\n", 0.02] * 1500)


def gzipped(*pieces):
    packer = zlib.compressobj(wbits=31)
    return [*(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces), packer.flush()]


def parts_of(run):
    return {name: summarize(run, Selection(request=n)) for n, name in enumerate(run.info.request_names)}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_events_are_counted_from_the_first_reply_on(transport):
    pages = {
        "tokens": Page(
            SSE, [b": hello\n\nevent: ping\n\nda", 0.15, b"ta: a\r", b"\n\r\n", *[0.05, b"data: b\n\n"] * 3]
        ),
        "whole": Page(SSE, b"data: a\n\ndata: b\n\ndata: cut short"),
        "lines": Page(NDJSON, [b"\n{}\n\n{", 0.01, b"}\n{}"]),
        "packed": Page(SSE | {"content-encoding": "gzip"}, gzipped(b"data: a\n", b"\ndata: b\n\n")),
        "packed-whole": Page(NDJSON | {"content-encoding": "gzip"}, gzip.compress(b"{}\n" * 5)),
        "checked": Page(SSE, [b"data: a\n\n", 0.01, b"data: [DONE]\n\n"]),
        "listened": Page(SSE, [b"data: a\n\n"]),
        "garbled": Page(SSE | {"content-encoding": "gzip"}, [b"data: a\n\n"]),
        "refused": Page(SSE, [b"data: slow down\n\n"], 429),
        "plain": Page({"content-type": "text/plain"}, [b"data: a\n\n"]),
    }
    with paged(transport, pages) as server:
        mix = mix_of(server, pages, checked={"expect_body": "[DONE]"}, listened={"listen": "20s"})
        run = Session(scenario_for(mix, {"concurrency": 10, "requests": 30}, **on(transport))).execute()
    whole, parts = summarize(run), parts_of(run)
    each = {"tokens": 4, "whole": 2, "lines": 3, "packed": 2, "packed-whole": 5, "checked": 2, "listened": 1}
    assert {name: part.stream.events for name, part in parts.items() if part.stream} == {
        name: count * server.asked[name] for name, count in each.items()
    }
    assert (whole.stream.events, whole.stream.first_event_ms.count, whole.stream.gap_ms.count) == (57, 21, 36)
    tokens = parts["tokens"]
    assert 149 <= tokens.stream.first_event_ms.min <= tokens.response_ms.min
    assert tokens.stream.first_event_ms.mean + 3 * tokens.stream.gap_ms.mean <= 1.01 * tokens.response_ms.mean
    assert whole.requests.ok == 24
    assert {error.cause: (error.count, error.example_body) for error in whole.errors} == {
        "the stream cannot be decoded": (3, "data: a"),
        "HTTP 429": (3, "data: slow down"),
    }


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_listen_ends_only_a_stream_that_has_begun(transport):
    pages = {
        "heard": ENDLESS,
        "quiet": Page(SSE, [b": alive\n\n", 0.02] * 1500),
        "unheard": ENDLESS,
        "late": ENDLESS._replace(delay_s=30),
        "text": ENDLESS._replace(headers={"content-type": "text/plain"}),
    }
    with paged(transport, pages) as server:
        mix = mix_of(server, pages, **{name: {"listen": "1.2s"} for name in pages if name != "unheard"})
        load = {"concurrency": 5, "requests": 5}
        run = Session(scenario_for(mix, load, **on(transport, timeout=1))).execute()
    parts = parts_of(run)
    assert {name: (part.requests.ok, part.requests.timeout) for name, part in parts.items()} == {
        name: (1, 0) if name in ("heard", "quiet") else (0, 1) for name in pages
    }
    assert parts["heard"].response_ms.min >= 1199
    assert parts["heard"].stream.events > 0 < parts["unheard"].stream.events
    assert (parts["quiet"].stream.events, parts["quiet"].stream.first_event_ms.p50) == (0, None)
    assert "max" in summarize(run).stream.first_event_ms.at_least
    unheard = parts["unheard"]
    assert "listen (--listen 5s)" in messages(unheard)["errors"]
    assert unheard.limited_by is None
    assert "The reply is text/plain, and listen ends only" in messages(parts["text"])["errors"]
    assert parts["late"].stream is parts["text"].stream is None


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_send_once_listens_too(transport):
    with paged(transport, {"": ENDLESS}) as server:
        exchange = send_once(scenario_for(server.url, **on(transport), listen="50ms"))
    assert (exchange.status, exchange.error) == (200, "")


def test_a_user_goes_on_after_listening_and_open_streams_are_on_disk_already(tmp_path):
    pages = {"": lambda asked: ENDLESS if asked <= 2 else Page(SSE, [b"data: a\n\n" * 1000, 30])}
    with paged("http2", pages) as server:
        short = {"url": server.url, "listen": "50ms"}
        mix = [short | {"name": "short"}, short | {"name": "again"}, {"url": server.url, "name": "open"}]
        scenario = scenario_for(mix, {"concurrency": 1, "duration": 30}, **on("http2", timeout=30))
        with running(scenario, 0.1, out=tmp_path / "run.llrun") as (session, future):
            opened = Selection(request=2)
            wait_until(lambda: session.run and summarize(session.run, opened).stream)
            session.run.data.save_as(tmp_path / "copy.llrun")
        stopped = summarize(future.result())
    assert (stopped.requests.ok, stopped.requests.unfinished, server.connections) == (2, 1, 1)
    copy = summarize(open_run(tmp_path / "copy.llrun"), opened)
    assert (copy.status, copy.stream.events, copy.stream.first_event_ms.count) == ("interrupted", 1000, 1)
    assert not copy.stream.first_event_ms.at_least


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_listening_that_is_over_before_the_head_is_read_ends_each_request_once(transport):
    pages = {"whole": Page(SSE | {"connection": "close"}, b"data: a\n\n"), "empty": Page(SSE, b"")}
    with paged(transport, pages) as server:
        mix = mix_of(server, pages, **{name: {"listen": 1e-6} for name in pages})
        summary = measure(mix, {"concurrency": 1, "requests": 6}, **on(transport))
    assert summary.requests.scheduled == summary.requests.ok == len(server.requests) == 6

"""A loopback server that follows a script and keeps what really arrived, and a way to run load at it."""

import asyncio
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.session.send_once import walk
from loadlens.engine.runner.session.session import Session

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CLOSE = object()


def reply(*pieces):
    """A script that sends bytes, sleeps for numbers, and hangs up at CLOSE."""

    async def script(server, writer):
        for piece in pieces:
            if piece is CLOSE:
                return CLOSE
            if isinstance(piece, bytes):
                writer.write(piece)
                await writer.drain()
            else:
                await asyncio.sleep(piece)
        return None

    return script


class Scripted:
    def __init__(self, script, idle_s):
        self.requests, self.arrivals = [], []
        self.connections = self.port = 0
        self._script, self._idle_s = script, idle_s

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    async def serve(self, reader, writer):
        self.connections += 1
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), self._idle_s)
                length = re.search(rb"\ncontent-length: *(\d+)", head, re.IGNORECASE)
                self.requests.append(head + await reader.readexactly(int(length[1]) if length else 0))
                self.arrivals.append(time.perf_counter())
                if await self._script(self, writer) is CLOSE:
                    break
        writer.close()


def scripted(script=None, *, host="127.0.0.1", idle_s=None):
    return serving(Scripted(script or reply(OK), idle_s), host)


@contextmanager
def serving(server, host="127.0.0.1"):
    ready, stop = threading.Event(), threading.Event()

    async def main():
        listener = await asyncio.start_server(server.serve, host, 0, backlog=2048)
        server.port = listener.sockets[0].getsockname()[1]
        ready.set()
        await asyncio.to_thread(stop.wait)
        listener.close()

    thread = threading.Thread(target=asyncio.run, args=(main(),))
    thread.start()
    assert ready.wait(10)
    try:
        yield server
    finally:
        stop.set()
        thread.join()


def scenario_for(url, load=None, transport="auto", connection=None, engine=None, **request):
    """Five requests, one after the other, unless `load` says otherwise."""
    return from_data(
        {
            "request": {"url": url, **request} if isinstance(url, str) else url,
            "load": load or {"concurrency": 1, "requests": 5},
            "connection": {"timeout": 10} | (connection or {}),
            "engine": {"transport": transport, "pacing": "gentle"} | (engine or {}),
        }
    )


def measure(*arguments, **options):
    """The summary of a complete run whose outcomes add up."""
    run = Session(scenario_for(*arguments, **options)).execute()
    assert run.info.status == "complete", run.info.failure
    return summarize(run)


def send_once(scenario, request=0, secrets=None):
    """The exchange of one plain request, after set-up."""
    walked = walk(scenario, f"request[{request + 1}]", secrets)
    if walked.failure:
        raise RunError(walked.failure)
    return walked.steps[-1]


def codes(summary):
    return {finding.code for finding in summary.findings}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


@contextmanager
def running(scenario, after_s=0.3, **options):
    """A session that is under way, and the future of its run."""
    session = Session(scenario, **options)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(session.execute)
        try:
            wait_until(lambda: future.done() or session.progress().elapsed_s >= after_s)
            yield session, future
        finally:
            session.stop()

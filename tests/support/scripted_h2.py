"""A loopback HTTP/2 server on the h2 library, which follows a script and keeps what really arrived."""

import asyncio
from contextlib import suppress

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings
from hyperframe.frame import GoAwayFrame

from support.scripted import Scripted, serving


class Peer:
    """One connection. `number` counts from 1, and `seen` the requests that began on it."""

    def __init__(self, number, writer, settings):
        self.number, self.writer, self.seen, self.last_id = number, writer, 0, None
        self.h2 = H2Connection(H2Configuration(client_side=False, validate_outbound_headers=False))
        self.h2.local_settings = Settings(client=False, initial_values=settings)
        self.h2.initiate_connection()

    def flush(self):
        self.writer.write(self.h2.data_to_send())

    def answer(self, stream, status=200, headers=(), body=b"ok"):
        self.h2.send_headers(stream, [(":status", str(status)), *headers], end_stream=not body)
        if body:
            self.h2.send_data(stream, body, end_stream=True)
        self.flush()

    def go_away(self, last_id, code=0):
        """Past the library, which would answer no stream afterwards. Later streams are ignored."""
        self.last_id = last_id
        self.flush()
        self.writer.write(GoAwayFrame(last_stream_id=last_id, error_code=code).serialize())


async def answer_ok(server, peer, stream, headers):
    peer.answer(stream)


class ScriptedH2(Scripted):
    def __init__(self, script, settings, reads_bodies):
        super().__init__(script, None)
        self._settings, self._reads_bodies, self._tasks = settings, reads_bodies, set()
        self.bytes_read = 0

    async def serve(self, reader, writer):
        self.connections += 1
        peer = Peer(self.connections, writer, self._settings)
        peer.flush()
        with suppress(OSError, asyncio.CancelledError):
            while data := await reader.read(65536):
                self.bytes_read += len(data)
                for event in peer.h2.receive_data(data):
                    self._take(peer, event)
                peer.flush()
        writer.close()

    def _take(self, peer, event):
        if isinstance(event, events.RequestReceived):
            peer.seen += 1
            self._tasks.add(asyncio.create_task(self._follow(peer, event.stream_id, event.headers)))
        elif isinstance(event, events.DataReceived) and self._reads_bodies:
            peer.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)

    async def _follow(self, peer, stream, headers):
        if peer.last_id is None or stream <= peer.last_id:
            self.requests.append(headers)
            with suppress(H2Error):
                await self._script(self, peer, stream, headers)


def scripted_h2(script=answer_ok, *, streams=100, reads_bodies=True):
    return serving(ScriptedH2(script, {SettingCodes.MAX_CONCURRENT_STREAMS: streams}, reads_bodies))

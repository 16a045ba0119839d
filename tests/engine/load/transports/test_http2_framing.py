"""Our frames and HPACK against the h2 and hpack libraries."""

import asyncio
import random
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import hpack
import numpy as np
import pytest
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.ledger import Ledger
from loadlens.engine.load.replies.causes import BadReplyError
from loadlens.engine.load.replies.reply_body import keep_body
from loadlens.engine.load.requests.mix import Mix
from loadlens.engine.load.requests.requests import RequestKind
from loadlens.engine.load.transports.http2.fields import BlockReply, FieldReader, encoded_field
from loadlens.engine.load.transports.http2.link import Link
from loadlens.engine.load.transports.http2.stream import Stream
from loadlens.engine.load.transports.targets import pool_for
from loadlens.engine.model.run.records import ROW, Outcome
from loadlens.engine.runner.planning.run_plan import make_plan
from support.scripted import scenario_for

NAMES = st.sampled_from([b"server", b"etag", b"x-a", b"x-b", b"x-" + b"long" * 50, b"www-authenticate"])
VALUES = st.sampled_from([b"", b"a", b"nginx"]) | st.binary(max_size=300)
FIELDS = st.lists(st.tuples(NAMES, VALUES), max_size=12)


@given(st.lists(st.tuples(FIELDS, st.booleans(), st.sampled_from([None, None, 0, 100, 4096])), max_size=20))
def test_we_read_what_hpack_encodes(blocks):
    encoder, reader, replies = hpack.Encoder(), FieldReader(), []
    for fields, huffman, table_size in blocks:
        if table_size is not None:
            encoder.header_table_size = table_size
        marked = [(name, value, name == b"etag") for name, value in fields]  # never to be indexed
        replies.append(BlockReply(200, *reader.read(encoder.encode(marked, huffman))))
    for reply, (fields, _, _) in zip(replies, blocks, strict=True):  # read only after the table has moved on
        assert reply.fields() == fields
        assert reply.header(b"x-a") == tuple(value for name, value in fields if name == b"x-a")


def test_the_oldest_entry_of_a_full_table_is_still_known():
    encoder, reader, draw = hpack.Encoder(), FieldReader(), random.Random(1)
    for _ in range(300):
        fields = [(b"a", draw.randrange(160).to_bytes()) for _ in range(10)]
        assert BlockReply(200, *reader.read(encoder.encode(fields))).fields() == fields


@given(FIELDS)
def test_hpack_reads_what_we_encode(fields):
    fields = [(b":method", b"GET"), (b":path", b"/" * 200), *fields]
    assert hpack.Decoder().decode(b"".join(encoded_field(*field) for field in fields), raw=True) == fields


def test_a_damaged_block_that_hpack_still_reads_is_read_alike():
    fields = [(b"server", b"nginx"), (b"x-a", b"b" * 130), (b"etag", b"1"), (b"x-a", b"b" * 130)]
    sound, draw, compared = hpack.Encoder().encode(fields, huffman=False), random.Random(1), 0
    for _ in range(500):
        block = bytearray(sound)
        block[draw.randrange(len(block))] = draw.randrange(256)
        try:
            expected = hpack.Decoder().decode(bytes(block), raw=True)
        except hpack.HPACKError:
            continue
        found = BlockReply(200, *FieldReader().read(bytes(block))).fields()
        assert found == [field for field in expected if field[0][:1] != b":"]
        compared += 1
    assert compared > 300


@pytest.mark.parametrize("block", [b"\x80", b"\xbe", b"\x0f", b"\x00\x01a\x05bc", b"\xff" * 9])
def test_a_block_that_points_nowhere_or_is_cut_short_is_refused(block):
    with pytest.raises(hpack.HPACKError):
        hpack.Decoder().decode(block, raw=True)
    with pytest.raises(BadReplyError):
        FieldReader().read(block)


class Wire:
    """A link with the library's server at its other end, and no socket."""

    def __init__(self, body):
        request = {"method": "POST", "body": body, "headers": ["X-Big: " + "h" * len(body)]} if body else {}
        plan = make_plan(scenario_for("127.0.0.1:9", connection={"http2": True}, **request), {}, {})
        self.pool = pool_for(plan, plan.targets[0], None, Ledger(""))
        self.kind = RequestKind(plan, 0, Mix.of(plan))
        self.kind.on_body = keep_body
        self.server = H2Connection(H2Configuration(client_side=False))
        self.server.encoder.encode = partial(self.server.encoder.encode, huffman=False)  # which is slow
        self.server.initiate_connection()
        self.events, self.written, self.read, self.aborted = [], 0, 0, False
        self.link = Link(lambda: None)
        self.link.connection_made(
            SimpleNamespace(write=self._write, is_closing=lambda: self.aborted, abort=self._abort)
        )
        self.deliver()

    def _write(self, data):
        self.written += len(data)
        for event in self.server.receive_data(data):
            self.events.append(event)
            if isinstance(event, events.DataReceived):
                self.server.acknowledge_received_data(event.flow_controlled_length, event.stream_id)

    def _abort(self):
        self.aborted = True

    def deliver(self, cuts=()):
        while data := self.server.data_to_send():
            self.read += len(data)
            for start, end in pairwise(sorted({0, len(data), *(cut % len(data) for cut in cuts)})):
                self.link.data_received(data[start:end])

    def send(self):
        stream = Stream(self.pool, self.pool.transport)
        stream.link = self.link
        stream.send(self.pool.transport.prepare(self.kind)(0), 1, 0)
        return stream


REPLY = st.fixed_dictionaries(
    {
        "status": st.sampled_from([200, 201, 404]),
        "header": st.sampled_from([0, 10, 30_000]),
        "pieces": st.lists(st.sampled_from([0, 1, 700, 16_000]), max_size=4),
        "padding": st.none() | st.integers(0, 255),
        "hints": st.booleans(),
        "trailers": st.booleans(),
    }
)


@given(
    st.lists(REPLY, min_size=1, max_size=4),
    st.sampled_from([0, 5, 40_000]),
    st.lists(st.integers(0, 10**6), max_size=30),
    st.randoms(use_true_random=False),
)
def test_interleaved_replies_cut_anywhere_arrive_whole(replies, upload, cuts, draw):
    def steps(server, number, reply):
        if reply["hints"]:
            yield server.send_headers(number, [(":status", "103"), ("link", "</a>")])
        headers = [(":status", str(reply["status"])), ("content-length", str(sum(reply["pieces"])))]
        yield server.send_headers(
            number,
            [*headers, ("x-own", f"{number}" + "z" * reply["header"])],
        )
        for size in reply["pieces"]:
            yield server.send_data(number, number.to_bytes() * size, pad_length=reply["padding"])
        yield server.ping(b"12345678")
        if reply["trailers"]:
            yield server.send_headers(number, [("x-own", "trailer")], end_stream=True)
        else:
            yield server.end_stream(number)

    async def exchange():
        wire = Wire("b" * upload)
        streams = [wire.send() for _ in replies]
        while sum(isinstance(event, events.StreamEnded) for event in wire.events) < len(streams):
            wire.deliver(cuts)
            await asyncio.sleep(0)
        pending = [steps(wire.server, s.id, reply) for s, reply in zip(streams, replies, strict=True)]
        while pending:
            if next(chosen := draw.choice(pending), "end") == "end":
                pending.remove(chosen)
        wire.deliver(cuts)
        return wire, streams

    wire, streams = asyncio.run(exchange())
    for stream, reply in zip(streams, replies, strict=True):
        assert stream.reply().status == reply["status"]
        assert stream.body == stream.id.to_bytes() * sum(reply["pieces"])
        [own] = stream.reply().header(b"x-own")
        assert own.startswith(b"%d" % stream.id) and own.count(b"z") == reply["header"]
        sent = [
            e.data for e in wire.events if isinstance(e, events.DataReceived) and e.stream_id == stream.id
        ]
        assert b"".join(sent) == b"b" * upload
    rows = np.frombuffer(wire.pool.ledger.take_rows(), ROW)
    assert len(rows) == len(replies) and (rows["outcome"] <= Outcome.HTTP_ERROR).all()
    assert (rows["bytes_sent"].sum(), rows["bytes_received"].sum()) == (wire.written, wire.read)
    assert sum(isinstance(event, events.PingAckReceived) for event in wire.events) == len(replies)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_frames_end_each_request_once_and_raise_nothing(seed):
    async def exchange(draw):
        wire = Wire("")
        stream = wire.send()
        wire.server.send_headers(1, [(":status", "200"), ("content-length", "2"), ("x-a", "b")])
        wire.server.ping(b"12345678")
        wire.server.send_data(1, b"ok", end_stream=True, pad_length=3)
        data = bytearray(wire.server.data_to_send())
        for _ in range(draw.randint(1, 3)):
            data[draw.randrange(len(data))] = draw.choice([*range(10), draw.randrange(256)])
        wire.aborted = True  # the library need not hear our answer to this
        wire.pool.transport.close()
        wire.link.data_received(bytes(data))
        wire.link.connection_lost(None)
        return len(wire.pool.ledger.take_rows()) // ROW.itemsize + bool(stream.sent_ns)

    async def many():
        draw = random.Random(seed)
        return {await exchange(draw) for _ in range(150)}

    assert asyncio.run(many()) == {1}

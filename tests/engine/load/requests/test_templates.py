"""Template values, and how they are encoded for where they land."""

import json
import uuid
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote

import numpy as np
import pytest

from loadlens.engine.load.requests.mix import Mix
from loadlens.engine.load.requests.requests import Requests
from loadlens.engine.load.requests.values import zipf_ranks
from loadlens.engine.load.transports.http1.text import text_of
from loadlens.engine.runner.planning.run_plan import make_plan
from support.scripted import CLOSE, measure, reply, scenario_for, scripted

URL = "http://127.0.0.1:9/"
NASTY = 'a&b=/?# "é"\r\nX-Evil: 1;<'


def parts_of(text):
    head, _, body = text.partition(b"\r\n\r\n")
    line, *lines = head.split(b"\r\n")
    _, target, _ = line.split(b" ")
    return SimpleNamespace(target=target, headers=[line.split(b": ", 1) for line in lines], body=body)


def built(count, url=URL, load=None, **request):
    plan = make_plan(scenario_for(url, load, **request), {}, {})
    requests = Requests(plan, Mix.of(plan), lambda kind: text_of(kind, b"HTTP/1.1"))
    return [parts_of(requests.at(index)) for index in range(count)]


@pytest.mark.parametrize("field", ["{{data v}}", "{{env NASTY}}"])
def test_values_cannot_break_out_of_their_place(field, tmp_path, monkeypatch):
    monkeypatch.setenv("NASTY", NASTY)
    data = tmp_path / "d.csv"
    data.write_bytes(('id,v\n1,"' + NASTY.replace('"', '""') + '"\n').encode())
    request = {"data_file": str(data), "method": "POST", "cookie": [f"c={field}"]}
    [sent] = built(
        1, f"{URL}{field}?q={field}", headers=[f"X-V: {field}"], body=f'{{"v": "{field}"}}', **request
    )
    path, query = sent.target.decode().split("?")
    assert unquote(path) == "/" + NASTY
    assert parse_qs(query) == {"q": [NASTY]}
    assert [name for name, _ in sent.headers] == [b"Host", b"X-V", b"Cookie", b"Content-Length"]
    assert b";" not in dict(sent.headers)[b"Cookie"]
    assert json.loads(sent.body) == {"v": NASTY}
    [form] = built(
        1, headers=["Content-Type: application/x-www-form-urlencoded"], body=f"v={field}", **request
    )
    assert parse_qs(form.body.decode()) == {"v": [NASTY]}


def test_counters_numbers_and_uuids():
    url = URL + "{{counter}}/{{random 1 3}}/{{uuid}}/100%25"
    counters, numbers, ids, rest = zip(
        *(sent.target.decode()[1:].split("/") for sent in built(300, url)), strict=True
    )
    assert counters == tuple(str(n) for n in range(1, 301))
    assert set(numbers) == {"1", "2", "3"}
    assert set(rest) == {"100%25"}
    assert len({uuid.UUID(text) for text in ids if uuid.UUID(text).version == 4}) == 300
    again = [sent.target.decode().split("/") for sent in built(300, url)]
    assert tuple(parts[2] for parts in again) == numbers
    assert not {parts[3] for parts in again} & set(ids)


@pytest.mark.parametrize(("keys", "exponent"), [(1000, 1.0), (10**6, 1.0), (10**6, 0.7), (1, 2.0)])
def test_zipf_follows_its_law(keys, exponent):
    ranks = zipf_ranks(keys, exponent)(np.random.default_rng(1).random(200_000))
    exact = (np.arange(1.0, keys + 1) ** -exponent).cumsum()
    assert 1 <= ranks.min() <= ranks.max() <= keys
    for rank in {1, min(10, keys), max(keys // 3, 1)}:
        assert (ranks <= rank).mean() == pytest.approx(exact[rank - 1] / exact[-1], abs=0.005)


def test_a_mix_is_exact_and_skips_no_data_row(tmp_path):
    (tmp_path / "d.csv").write_text("n\n1\n2\n3\n4\n")
    mix = [
        {"url": URL + "a", "weight": 0.5},
        {"url": URL + "{{data n}}", "weight": 0.5, "data_file": str(tmp_path / "d.csv")},
    ]
    rows = [sent.target for sent in built(10_000, mix) if sent.target != b"/a"]
    assert rows == [b"/1", b"/2", b"/3", b"/4"] * 1250


def test_templates_can_be_turned_off():
    assert (
        built(1, method="PUT", body="{{uuid}} {{nonsense}}", templates=False)[0].body
        == b"{{uuid}} {{nonsense}}"
    )


def test_replies_of_one_length_are_not_mistaken_for_each_other():
    heads = [b"200 OK\r\nX-Node: a", b"200 OK\r\nX-Node: b", b"500 NO\r\nX-Node: a"]

    async def script(server, writer):
        number = len(server.requests)
        if number == 300:  # the same head, but the body falls short
            return await reply(b"HTTP/1.1 %b\r\nContent-Length: 2\r\n\r\no" % heads[0], CLOSE)(server, writer)
        return await reply(b"HTTP/1.1 %b\r\nContent-Length: 2\r\n\r\nok" % heads[number % 3])(server, writer)

    with scripted(script) as server:
        summary = measure(server.url, {"concurrency": 1, "requests": 300}, engine={"split_header": "x-node"})
    assert summary.status_codes == {"200": 199, "500": 100}
    assert summary.requests.connection_error == 1
    assert {part.name: part.requests.scheduled for part in summary.by_header} == {"a": 199, "b": 100}

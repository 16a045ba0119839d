import gzip
import json
import subprocess
import sys
from urllib.parse import parse_qs, unquote
from xml.etree import ElementTree

import brotli
import jsonpath
import pytest
import zstandard
from hypothesis import example, given, settings
from hypothesis import strategies as st

from loadlens.engine.load.captures.encodings import ENCODERS
from loadlens.engine.load.captures.extractor import Extractor, NothingCapturedError
from loadlens.engine.load.replies.reply import TextReply

BODY = (
    '{"id": 12345678901234567890123, "v": 1.10, "ok": true, "none": null, "empty": "", "x-y": "é\\n",'
    ' "items": [{"id": "a", "n": 1.50}, {"id": "b", "n": 2}], "odd key": {"a": [1, 2]}}'
).encode()


def captured(kind, expression, body=BODY, *headers):
    reply = TextReply(200, b"\r\n".join([b"HTTP/1.1 200 OK", *headers, b"", b""]))
    return Extractor([("x", kind, expression)]).extract(reply, body)["x"]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("$.id", "12345678901234567890123"),
        ("$['id']", "12345678901234567890123"),
        ("$.v", "1.10"),
        ("$['v']", "1.10"),
        ("$.ok", "true"),
        ("$.x-y", "é\n"),
        ("$.items[1].id", "b"),
        ("$.items[-1]", '{"id":"b","n":2}'),
        ("$.items[*].id", "a"),
        ("$.items[?@.n > 1.7].id", "b"),
        ("$..n", "1.50"),
        ("$['odd key']", '{"a":[1,2]}'),
    ],
)
def test_a_json_value_is_taken_as_it_was_written(path, value):
    assert captured("json", path) == captured("json", path, b"\xef\xbb\xbf" + BODY) == value


def test_a_body_that_is_one_string_is_not_parsed_twice():
    assert captured("json", "$", b'"[1]"') == "[1]"


documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab0"), inner),
    max_leaves=8,
)


@settings(max_examples=100)
@given(documents, st.lists(st.sampled_from([".a", ".b", "[0]", "[1]", "[-1]"]), min_size=1, max_size=3))
def test_the_short_cut_agrees_with_the_library(document, steps):
    path, body = "$" + "".join(steps), json.dumps(document, ensure_ascii=False).encode()
    [found] = jsonpath.findall(path, body.decode(), strict=True) or [None]
    if found is None or found == "":
        with pytest.raises(NothingCapturedError):
            captured("json", path, body)
    else:
        value = captured("json", path, body)
        assert (value if isinstance(found, str) else json.loads(value)) == found


def test_headers_cookies_and_patterns():
    cookies = b"Set-Cookie: sid=old", b"set-cookie: xsid=1", b"Set-Cookie: sid = a=b ; Path=/"
    assert captured("header", "ETag", b"", b'etag:  "7" ') == '"7"'
    assert captured("cookie", "sid", b"", *cookies) == "a=b"
    assert captured("regex", r'name="csrf" value="(\w+)"', '<i name="csrf" value="é1">'.encode()) == "é1"
    assert captured("regex", r"\d+", b"\xff 42") == "42"
    assert captured("regex", r"a=(\d)|b=(\d)", b"b=2") == "2"


@pytest.mark.parametrize(
    ("name", "pack"), [(b"gzip", gzip.compress), (b"br", brotli.compress), (b"zstd", zstandard.compress)]
)
def test_a_compressed_body_is_unpacked(name, pack):
    assert captured("json", "$.v", pack(BODY), b"Content-Encoding: " + name) == "1.10"


NOTHING = [
    ("json", "$.missing", BODY, "null or not in the body"),
    ("json", "$.none", BODY, "null or not in the body"),
    ("json", "$.id.deeper", BODY, "null or not in the body"),
    ("json", "$..absent", BODY, "null or not in the body"),
    ("json", "$.empty", BODY, "its value is empty"),
    ("json", "$.id", b"", "the body is empty"),
    ("json", "$.id", b"<html>", "the body is not JSON"),
    ("json", "$.id", b"404 not found", "the body is not JSON"),
    ("json", "$.id", b'{"id": "\xff"}', "the body is not JSON"),
    ("json", "$..id", b'{"id": 1', "the body is not JSON"),
    ("json", "$[0]", b"[" * 100_000 + b"]" * 100_000, "nested too deeply"),
    ("json", "$..id", b"[" * 200 + b"]" * 200, "nested too deeply"),
    ("json", "$.id", b'{"id": "%b"}' % (b"x" * 70_000), "over 64 KiB"),
    ("json", "$.id", b'{"id": 1, "rest": "%b"}' % (b"x" * 2**20), "the first 1 MiB of the body"),
    ("regex", "z", b"abc", "matches nothing"),
    ("header", "ETag", b"", "no ETag header"),
    ("cookie", "sid", b"", "sets no cookie sid"),
]


@pytest.mark.parametrize(("kind", "expression", "body", "reason"), NOTHING, ids=range(len(NOTHING)))
def test_capturing_nothing_says_why(kind, expression, body, reason):
    with pytest.raises(NothingCapturedError, match=reason):
        captured(kind, expression, body)


@settings(max_examples=100)
@given(st.text(st.sampled_from('\r\n\0 \t"\\/?#&=;%+<>,:{}[].1aé'), min_size=1, max_size=8))
@example("..")
@example('1, "admin": true')
@example('"quoted"')
def test_a_value_stays_one_value_wherever_it_lands(value):
    at = {name: encode(value).decode() for name, encode in ENCODERS.items()}
    assert not set(at["path"]) & set("/?# \r\n") and unquote(at["path"]) not in (".", "..")
    assert unquote(at["path"]) == value or value in (".", "..")
    assert parse_qs(f"q={at['query']}") == parse_qs(f"q={at['form']}") == {"q": [value]}
    assert not set(at["header"] + at["cookie"]) & set("\r\n\0") and ";" not in at["cookie"]
    assert at["header"] == at["header"].strip(" \t")
    assert json.loads(f'["{at["json_string"]}"]') == [value]
    [landed] = json.loads(f"[{at['json_value']}]")
    assert landed == (value if isinstance(landed, str) else json.loads(value))
    element = ElementTree.fromstring(f'<a b="{at["xml"]}">{at["xml"]}</a>'.replace("\0", ""))
    assert len(element) == 0 and list(element.attrib) == ["b"]


def test_bytes_that_are_not_utf8_go_back_as_they_came():
    value = captured("header", "X-Id", b"", b"X-Id: a\xff")
    assert [ENCODERS[name](value) for name in ("header", "path")] == [b"a\xff", b"a%FF"]
    assert json.loads(ENCODERS["json_value"](value)) == "a\ufffd"


def test_a_worker_imports_only_what_its_plan_needs():
    code = (
        "import sys, loadlens.engine.load.worker.worker\n"
        "assert 'loadlens.engine.load.captures.extractor' not in sys.modules\n"
        "from loadlens.engine.load.captures.extractor import Extractor\n"
        "Extractor([('x', 'json', '$.a[0].b')])\n"
        "assert 'jsonpath' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-P", "-c", code], check=False).returncode == 0

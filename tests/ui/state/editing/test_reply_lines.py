import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.captures.extractor import Extractor
from loadlens.engine.model.scenario.syntax.capture import parse_capture
from loadlens.ui.state.editing.field_text import capture_line, captures_in
from loadlens.ui.state.editing.reply_lines import body_lines, capture_name, head_lines

KEYS = st.text("a0_-.'\"\\ []$*@#~=\n\u2029é😀", max_size=4) | st.sampled_from(["and", "true", "length"])
SHAPES = st.recursive(
    st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


class PlainReply:
    def header(self, name):
        return []


@given(SHAPES, st.booleans())
def test_the_engine_captures_the_very_value_that_was_clicked(shape, ascii_only):
    numbers = []

    def numbered(value):
        if value is None:
            numbers.append(str(len(numbers)))
            return len(numbers) - 1
        return (
            {k: numbered(v) for k, v in value.items()} if isinstance(value, dict) else [*map(numbered, value)]
        )

    body = json.dumps(numbered(shape), ensure_ascii=ascii_only)
    clickable = [(text[value.start : value.end], value.source) for text, value in body_lines(body) if value]
    assert [shown for shown, _ in clickable] == numbers
    for shown, source in clickable:
        typed = captures_in(capture_line("it", source))["it"]
        assert Extractor([("it", *parse_capture(typed))]).extract(PlainReply(), body.encode()) == {
            "it": shown
        }


def test_only_what_can_be_captured_can_be_clicked():
    lines = body_lines('{"none": null, "empty": "", "twice": 1, "twice": 2, "list": [], "ok": false}')
    assert [(text.strip(), value.source) for text, value in lines if value] == [
        ('"twice": 2,', "$.twice"),
        ('"ok": false', "$.ok"),
    ]
    assert body_lines('{"cut": "of\r\nf') == [('{"cut": "of', None), ("f", None)]


def test_headers_and_cookies_can_be_clicked():
    head = "HTTP/1.1 201 Created\nX-Csrf-Token: abc\nSet-Cookie: sid=7; Path=/\nVary: a\nvary: b\nEmpty: "
    found = [(text[v.start : v.end], v.source, capture_name(v, "/", ())) for text, v in head_lines(head) if v]
    assert found == [
        ("abc", "header:X-Csrf-Token", "csrf_token"),
        ("sid=7", "cookie:sid", "sid"),
        ("a", "header:Vary", "vary"),
    ]


@pytest.mark.parametrize(
    ("body", "url", "name"),
    [
        ('{"accessToken": "x"}', "/login", "access_token"),
        ('{"id": 1}', "http://shop.test/api/v2/orders?x=1", "order_id"),
        ('{"data": {"id": 1}}', "/categories/{{captured a}}", "category_id"),
        ('{"addresses": [{"id": 1}]}', "/users", "address_id"),
        ('{"id": 1}', "localhost:80/", "id"),
        ('{"2fa code": 1}', "/", "value_2fa_code"),
        ('{"名前": 1}', "/", "value"),
        ('{"taken": 1}', "/", "taken_3"),
    ],
)
def test_a_capture_gets_a_telling_name(body, url, name):
    [value] = [line.value for line in body_lines(body) if line.value]
    assert capture_name(value, url, {"taken", "taken_2"}) == name

"""Escaped text stays text, wherever a template may stand."""

import base64
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.naming import default_name
from loadlens.engine.model.scenario.secrets import missing_secrets, split_secrets
from loadlens.engine.model.scenario.syntax.template import escape, parse, unescape
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.store.scenario_file import parse_scenario, scenario_text

PIECES = [
    "{{",
    "}}",
    "{",
    "}",
    " ",
    "x",
    "1",
    "secret X",
    "env HOME",
    "var v",
    "uuid",
    "braces",
    "{{braces}}",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


def request_with(text):
    return {
        "url": f"http://127.0.0.1:9/a{text}z",
        "name": "{{secret NAME}}",
        "headers": [f"X-Text: a{text}z"],
        "cookie": [f"c=a{text}z"],
        "user": f"me:{text}",
        "body": text,
        "expect_body": text,
    }


@given(TEXTS)
def test_escaping_is_undone_exactly(text):
    assert unescape(escape(text)) == "".join(parse(escape(text), "body")) == text


@given(TEXTS)
def test_escaped_text_is_sent_as_it_is_also_after_saving(tmp_path_factory, text):
    scenario = from_data({"request": request_with(escape(text)), "vars": {"v": "filled"}})
    assert missing_secrets(scenario) == []
    saved = parse_scenario(scenario_text(scenario), tmp_path_factory.getbasetemp())
    for each, secrets in ((scenario, {}), (saved, split_secrets(scenario)[1])):
        [request] = make_plan(each, {}, secrets).requests
        [path], [body] = request.path.pieces, request.body.pieces
        headers = [f"{name}: {b''.join(value.pieces).decode()}" for name, value in request.headers]
        assert unquote(path) == f"/a{text}z"
        basic = base64.b64encode(f"me:{text}".encode()).decode()
        assert {f"X-Text: a{text}z", f"Cookie: c=a{text}z", f"Authorization: Basic {basic}"} < set(headers)
        assert body == request.expect_body == text.encode()


def test_a_template_typed_beside_escaped_text_works():
    scenario = from_data({"request": {"url": "127.0.0.1:9/" + escape("{{id}}") + "/{{counter}}"}})
    [request] = make_plan(scenario, {}, {}).requests
    assert (request.path.pieces[0], request.path.slots[0].kind) == (b"/{{id}}/", "counter")
    assert default_name(scenario) == "127.0.0.1:9/{{id}}/{{counter}}"


def test_text_that_needs_no_escape_is_left_readable():
    text = '{"a":{"b":{}}} {{#each}} {{ .Name }} {{1}}'
    assert escape(text) == text


def test_an_unknown_template_says_how_to_send_it():
    with pytest.raises(InputError, match=r"write its \{\{ as \{\{braces\}\}"):
        parse("{{name}}", "body")


def test_with_templates_off_it_is_text_too():
    scenario = from_data({"request": {"url": "127.0.0.1:9", "body": "{{braces}}", "templates": False}})
    assert make_plan(scenario, {}, {}).requests[0].body.pieces == (b"{{braces}}",)


def test_bytes_that_are_not_utf8():
    text = escape(b"{{caf\xe9\xff}".decode(errors="surrogateescape"))
    assert text == "{{braces}}caf{{bytes e9ff}}}"
    scenario = from_data({"request": {"url": f"127.0.0.1:9/{text}", "headers": [f"A: {text}"], "body": text}})
    [request] = make_plan(scenario, {}, {}).requests
    assert request.path.pieces == (b"/{{caf%E9%FF}",)
    assert request.body.pieces == dict(request.headers)["A"].pieces == (b"{{caf\xe9\xff}",)
    with pytest.raises(InputError, match="from 80 to ff"):
        parse("{{bytes 0d0a}}", "headers")


def test_a_secret_that_is_nothing_but_bytes_is_taken_out():
    scenario = from_data({"request": {"url": "127.0.0.1:9", "cookie": ["sid={{bytes e9}}"]}})
    assert "e9" not in scenario_text(scenario)

import json

import pytest

from loadlens.engine.formats.requests.request_lists import (
    is_request_list,
    mix_of,
    parse_url_list,
    read_entries,
)
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.validation import validate
from loadlens.engine.store.scenario_file import read_scenario
from support.cli import loadlens


def entry(url, method="GET", **request):
    headers = {":authority": "x", "Content-Length": "9", "If-None-Match": "1", "Cookie": "sid=hunter2"}
    listed = [{"name": name, "value": value} for name, value in headers.items()]
    return {
        "request": {"method": method, "url": url, "headers": listed, **request},
        "response": {"status": 200},
    }


@pytest.fixture
def har(tmp_path):
    entries = [
        *[entry("http://127.0.0.1:9/items?token=hunter2")] * 3,
        entry("http://127.0.0.1:9/order", "POST", postData={"mimeType": "a/b", "text": "{{uuid}}"}),
        entry("http://127.0.0.1:9/logo.png?v=1"),
        entry("http://127.0.0.2:9/beacon"),
        entry("data:image/png;base64,AAAA"),
    ]
    path = tmp_path / "site.har"
    path.write_text(json.dumps({"log": {"entries": entries}}, indent=1), encoding="utf-8-sig")
    return path


def test_a_har_file_becomes_a_weighted_mix(har):
    assert is_request_list(har)
    entries = read_entries(har)
    assert [(e.count, e.is_asset) for e in entries] == [(3, False), (1, False), (1, True), (1, False)]
    items, order = validate(mix_of(entries[:2])).requests
    assert (items.name, items.weight, items.headers) == ("GET /items", 3, ("Cookie: sid=hunter2",))
    assert (order.body, order.templates, order.headers[-1]) == ("{{uuid}}", False, "Content-Type: a/b")


def test_the_command_needs_a_host_and_saves_no_secret(har, tmp_path):
    out = tmp_path / "mix.toml"
    assert "127.0.0.1:9, 127.0.0.2:9" in loadlens("import", har, "--out", out, code=2).stderr
    loadlens("import", har, "--host", "127.0.0.1:9", "--out", out)
    assert [request.name for request in read_scenario(out).requests] == ["GET /items", "POST /order"]
    assert "hunter2" not in out.read_text()


def test_a_cut_har_file_is_refused(har):
    har.write_bytes(har.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole HAR file"):
        read_entries(har)


def test_a_list_of_urls():
    text = "URL\r\n# shop\r\nhttp://127.0.0.1/a?p=1\r\n\r\n delete http://127.0.0.1/b\r\nhttp://127.0.0.1/a?p=2\r\n"
    requests = mix_of(parse_url_list(text + "http://127.0.0.1/a?p=1")).requests
    assert [(r.name, r.weight) for r in requests] == [("GET /a", 2), ("DELETE /b", 1), ("GET /a (2)", 1)]
    with pytest.raises(InputError, match="line 7"):
        parse_url_list(text + "htp://127.0.0.1/c")

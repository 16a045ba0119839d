import email
import json

import pytest

from loadlens.engine.formats.requests.mix import mix_of
from loadlens.engine.formats.requests.sources import read_requests
from loadlens.engine.formats.requests.traffic.recordings import list_source
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.store.scenario_file import read_scenario
from loadlens.ui.state.pasted import needs_importing
from support.cli import loadlens


def read_entries(path):
    return read_requests(path).listed({}, False).entries


def parse_url_list(text):
    return list_source(text).listed({}, False).entries


def scenario_of(entries):
    return validate(mix_of(list_source("localhost/"), entries).scenario)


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
    entries = read_entries(har)
    assert [(e.count, e.is_asset) for e in entries] == [(3, False), (1, False), (1, True), (1, False)]
    items, order = scenario_of(entries[:2]).requests
    assert (items.name, items.weight, items.headers) == ("GET /items", 3, ("Cookie: sid=hunter2",))
    assert (order.body, order.templates, order.headers[-1]) == ("{{braces}}uuid}}", None, "Content-Type: a/b")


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
    requests = scenario_of(parse_url_list(text + "http://127.0.0.1/a?p=1")).requests
    assert [(r.name, r.weight) for r in requests] == [("GET /a", 2), ("DELETE /b", 1), ("GET /a (2)", 1)]
    with pytest.raises(InputError, match="line 7"):
        parse_url_list(text + "htp://127.0.0.1/c")


@pytest.mark.parametrize(
    "first",
    ["localhost:8000/a", "127.0.0.1/a", "get api:8000/a", "shop.test/a", '"[::1]:80/a";;', "GET,localhost/a"],
)
@pytest.mark.parametrize("titles", ["", "URL\n", "Exported 31/12/2024\nMethod;URL\n;;\n"])
def test_a_first_line_without_a_scheme_is_kept(tmp_path, titles, first):
    path = tmp_path / "urls.txt"
    path.write_text(f"{titles}{first}\nlocalhost:8000/b\n")
    assert needs_importing(path.read_text())
    found = [(entry.request.method, entry.request.url) for entry in read_entries(path)]
    assert found == [("GET", "/a"), ("GET", "/b")]


@pytest.mark.parametrize(
    "first",
    ["/a", "GET /a", "api/users", "shop.test", "localhost:8000/a b", "http:/a", "See http://127.0.0.1/"],
)
def test_a_first_line_that_may_be_a_url_is_never_taken_for_a_title(first):
    with pytest.raises(InputError, match="line 1 of"):
        parse_url_list(f"{first}\nhttp://127.0.0.1/b")


def replayed(tmp_path, **request):
    path = tmp_path / "one.har"
    entries = [{"request": {"method": "POST", "url": "http://127.0.0.1:9/up", **request}}]
    path.write_text(json.dumps({"log": {"entries": entries}}))
    return scenario_of(read_entries(path)).requests[0]


def test_a_har_files_multipart_params_are_sent_as_multipart(tmp_path):
    kind = "multipart/form-data; boundary=old"
    params = [{"name": "a", "value": "b c&"}, {"name": "f", "fileName": "x.png", "contentType": "image/png"}]
    headers = [{"name": "content-type", "value": kind}]
    request = replayed(tmp_path, headers=headers, postData={"mimeType": kind, "params": params})
    [header] = request.headers
    parts = email.message_from_string(f"{header}\r\n\r\n{request.body}").get_payload()
    assert [(part.get_filename(), part.get_content_type(), part.get_payload()) for part in parts] == [
        (None, "text/plain", "b c&"),
        ("x.png", "image/png", ""),
    ]
    assert request.name == "POST /up (its upload is empty)"


def test_a_har_files_other_bodies_and_its_cookies(tmp_path):
    params = [{"name": "a", "value": "b c&"}]
    request = replayed(tmp_path, cookies=params, postData={"params": params})
    assert (request.name, request.body) == ("POST /up", "a=b+c%26")
    assert request.headers == ("Cookie: a=b c&", "Content-Type: application/x-www-form-urlencoded")
    assert replayed(tmp_path, postData={"text": "Y2Fm6Q==", "encoding": "base64"}).body == "caf{{bytes e9}}"


def test_other_columns_never_become_part_of_a_url(tmp_path):
    with pytest.raises(InputError, match=r"line 2 .* several columns"):
        parse_url_list("url,weight\nhttp://127.0.0.1/a,5")
    assert parse_url_list("Shop, main pages\nhttp://127.0.0.1/a,5")[0].request.url.endswith("a,5")
    path = tmp_path / "results.csv"
    path.write_text("URL,timeStamp,elapsed\nhttp://127.0.0.1/a,1700000000000,5\n")
    assert not read_requests(path)

"""Secrets are sent, and never stored."""

import pytest

from loadlens.engine.formats.exports.exporting import FORMATS, export_run
from loadlens.engine.formats.report.html_report import write_report
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.secrets import (
    missing_secrets,
    scrub,
    secret_values,
    split_secrets,
    without_secrets,
)
from loadlens.engine.model.scenario.tables import from_data, to_data
from loadlens.engine.model.scenario.variants import variants_of
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.runner.session.session import Session
from support.scripted import scenario_for, scripted

URL = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    "data",
    [
        {"request": {"url": "me:hunter2@127.0.0.1:9/"}},
        {"request": {"url": URL + "?access_token=hunter2&page=1"}},
        {"request": {"url": URL, "headers": ["x-api-key: hunter2"]}},
        {"request": {"url": URL, "headers": ["Cookie: a={{env A}}; b=hunter2"]}},
        {"request": {"url": URL, "user": "me:hunter2"}},
        {"request": {"url": URL, "bearer": "hunter2", "templates": False}},
        {"request": {"url": URL, "body": '{"user": "me", "Password": "hunter2"}'}},
        {"request": {"url": URL, "body": "user=me&password=hunter2"}},
        {"request": {"url": URL}, "connection": {"proxy": "http://me:hunter2@127.0.0.1:3"}},
        {"request": {"url": URL, "bearer": "{{var t}}"}, "vars": {"t": "hunter2"}},
        {"request": {"url": URL}, "experiment": {"vary": "header.Authorization=hunter2,hunter22"}},
        {
            "request": {"url": URL},
            "experiment": {"variants": [{"name": "a", "request": {"cookie": "s=hunter2"}}]},
        },
        {"request": {"url": URL}, "server": {"command": ["app", "--db-password=hunter2"]}},
    ],
)
def test_secrets_are_taken_out_wherever_they_stand(data):
    scenario = from_data(data)
    cleaned, found = split_secrets(scenario)
    assert "hunter2" not in str(to_data(cleaned)) + str([variant.name for variant in variants_of(scenario)])
    assert "hunter2" in str(found)
    assert missing_secrets(cleaned, {"A": "1"}) == list(found)
    assert without_secrets(cleaned) == cleaned


def test_what_is_no_secret_stays():
    request = {"url": URL + "a:b@c?author=x&key={{zipf 1 9}}", "headers": ["Authorization: Bearer {{env T}}"]}
    scenario = from_data({"request": request})
    assert without_secrets(scenario) == scenario


@pytest.mark.parametrize(
    "request_", [{"url": URL + "{{env KEY}}"}, {"user": "me:{{env KEY}}"}, {"bearer": "{{env KEY}}"}]
)
def test_a_value_of_the_environment_that_is_no_text_is_refused(request_, monkeypatch):
    monkeypatch.setenv("KEY", "caf\udce9")
    with pytest.raises(InputError, match="KEY holds bytes that are not UTF-8"):
        make_plan(from_data({"request": {"url": URL} | request_}), {}, {})


def test_nothing_stored_or_exported_holds_a_secret_and_a_rerun_asks(tmp_path, home, monkeypatch):
    async def echo(server, writer):
        writer.write(
            b"HTTP/1.1 401 bad key hunter2-env\r\nX-Who: hunter2-cookie\r\nContent-Length: 0\r\n\r\n"
        )

    monkeypatch.setenv("KEY", "hunter2-env")
    with scripted(echo) as server:
        url = server.url.replace("//", "//me:hunter2-url@") + "{{env KEY}}"
        engine = {"raw": True, "split_header": "X-Who"}
        run = Session(scenario_for(url, engine=engine, cookie=["s=hunter2-cookie"])).execute()
        keys = FORMATS.keys() - {"speedscope", "folded"}
        for key in keys:
            export_run(run, key, tmp_path / key)
        write_report(tmp_path / "report", [[run]])
        stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        assert len(stored) == len(keys) + 2
        assert not any(b"hunter2" in data for data in stored)

        monkeypatch.delenv("KEY")
        assert missing_secrets(run.info.scenario) == ["PASSWORD", "KEY", "COOKIE"]
        with pytest.raises(InputError, match="LOADLENS_SECRET_PASSWORD"):
            Session(run.info.scenario).execute()
        given = {"PASSWORD": "hunter2-url", "KEY": "hunter2-env", "COOKIE": "s=hunter2-cookie"}
        Session(run.info.scenario, secrets=given).execute()
    assert server.requests[-1] == server.requests[0]
    assert b"s=hunter2-cookie" in server.requests[0]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("401 bad Basic bWU6aHVudGVyMg==", "401 bad Basic [secret]"),
        ("401 Basic authentication failed", "401 Basic authentication failed"),
        ('"GET /?k=a%2Bb%2Fc%22d%3D HTTP/1.1" 200', '"GET /?k=[secret] HTTP/1.1" 200'),
        ('{"k": "a+b/c\\"d="}', '{"k": "[secret]"}'),
        ("401 expired " + "0123456789" * 6, "401 expired [secret]"),
    ],
)
def test_a_secret_is_known_when_a_server_repeats_it_encoded_or_cut_short(said, kept):
    requests = [
        {"url": URL + "?k={{env K}}", "user": "me:hunter2"},
        {"url": URL, "bearer": "0123456789" * 20},
    ]
    assert scrub(said, secret_values(from_data({"request": requests}), {"K": 'a+b/c"d='})) == kept

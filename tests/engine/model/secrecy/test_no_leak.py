"""No known secret, in any form in which it was sent, is in anything that Loadlens writes."""

import itertools
import json
import random
import sqlite3
import sys
import zlib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadlens.engine.formats.exports.exporting import FORMATS, export_run
from loadlens.engine.formats.report.html_report import write_report
from loadlens.engine.model.scenario.secrets import scrub, secret_values, split_secrets, without_secrets
from loadlens.engine.model.scenario.tables import from_data, to_data
from loadlens.engine.runner.batches.experiment import ExperimentRunner
from loadlens.engine.store.scenario_file import write_scenario
from loadlens.ui.runtime.faults import log
from loadlens.ui.state.draft import Draft
from support.scripted import scripted, send_once
from support.secret_requests import AWKWARD, FILLED, LOGGED, NAMES, TYPED, marks_in, request_to
from support.window import make_window, type_into

SECRETS = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3).map(
    lambda between: "zq0000" + "".join(f"{text}zq{n:04}" for n, text in enumerate(between, 1))
)


@pytest.fixture(scope="module")
def server():
    with scripted() as server:
        yield server


def sent(server, scenario, secrets):
    send_once(scenario, 0, secrets)
    return server.requests[-1]


def assert_no_log_keeps_it(data, secrets):
    assert marks_in(data.decode(errors="replace"))
    for logged in LOGGED.values():
        assert not marks_in(scrub(logged(data), secrets))


@pytest.mark.parametrize("place", TYPED)
@settings(max_examples=8)
@given(st.sampled_from(NAMES), SECRETS)
def test_a_typed_secret_is_taken_out_put_back_and_scrubbed(server, place, name, secret):
    scenario = from_data({"request": request_to(server.url, TYPED[place](name, secret))})
    stored, found = split_secrets(scenario)
    assert not marks_in(json.dumps([to_data(stored), Draft(scenario).snapshot()]))
    assert (len(found), without_secrets(stored)) == (1, stored)
    data = sent(server, scenario, {})
    assert sent(server, stored, found) == data
    assert_no_log_keeps_it(data, secret_values(scenario))
    assert_no_log_keeps_it(data, secret_values(stored, found))


@pytest.mark.parametrize("place", FILLED)
@settings(max_examples=15)
@given(SECRETS)
def test_a_secret_is_scrubbed_in_each_encoding_that_loadlens_applies(server, place, secret):
    scenario = from_data({"request": request_to(server.url, FILLED[place]("{{env KEY}}"))})
    assert without_secrets(scenario) == scenario
    assert_no_log_keeps_it(sent(server, scenario, {"KEY": secret}), secret_values(scenario, {"KEY": secret}))


# Prints each request, and repeats some of it in the status line and a header, which are kept cut short.
TATTLER = r"""
import socketserver, sys
class Tattler(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n") if self.rfile.peek(1) else ())
        if head:
            size = int(head.lower().partition(b"content-length:")[2].split()[0])
            request = head + self.rfile.read(size)
            print(request, flush=True)
            line = request.splitlines()[-1 if size else 0]
            self.wfile.write(b"HTTP/1.1 %d %b\r\nX-Echo: %b\r\nContent-Length: 0\r\n\r\n" % (
                400 + len(request) % 90, line, line))
print("started with", sys.argv[2:], flush=True)
socketserver.TCPServer.allow_reuse_address = True
socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Tattler).serve_forever()
"""


def contents(path):
    """With what a run file holds compressed."""
    text = path.read_bytes().decode("latin-1")
    if text.startswith("SQLite"):
        with closing(sqlite3.connect(path)) as db:
            blobs = db.execute("SELECT data FROM chunks UNION ALL SELECT data FROM lists").fetchall()
        text += "".join(zlib.decompress(blob).decode("latin-1") for (blob,) in blobs)
    return f"{path.name} {text}"


def test_nothing_that_is_written_holds_a_secret(qtbot, tmp_path, home, monkeypatch):
    draw, numbers = random.Random(1), itertools.count()

    def secret():
        return f"zq{next(numbers):04}{draw.choice(AWKWARD)}zq{next(numbers):04}"

    given_files, out, origin = tmp_path / "given", tmp_path / "out", "http://127.0.0.1:{{var port}}/"
    given_files.mkdir()
    out.mkdir()
    (given_files / "server.py").write_text(TATTLER)
    (given_files / "body.json").write_text(json.dumps({"password": secret()}))
    rows = "".join('"{}"\n'.format(secret().replace('"', '""')) for _ in range(3))
    (given_files / "users.csv").write_text(f"word\n{rows}")
    monkeypatch.setenv("KEY", secret())
    repeated = "zq9998zq9999"
    requests = [
        *(typed(draw.choice(NAMES), secret()) for typed in TYPED.values()),
        *(filled("{{env KEY}}") for filled in FILLED.values()),
        *(
            filled("{{data word}}") | {"data_file": str(given_files / "users.csv")}
            for filled in FILLED.values()
        ),
        {"body_file": str(given_files / "body.json")},
        {"body": '{"password": 27182818284}'},
        {"body": "token={{var t}}&pass={{var n}}"},
        {"headers": [f"Authorization: Bearer {repeated}"], "url": f"a/{repeated}", "name": f"as {repeated}"},
    ]
    command = [sys.executable, str(given_files / "server.py"), "{{var port}}", "--db-password", secret()]
    scenario = from_data(
        {
            "tag": [repeated],
            "vars": {"n": 31415926535},
            "request": [request_to(origin, request) for request in requests],
            "load": {"concurrency": 1, "requests": len(requests)},
            "connection": {"no_keepalive": True},
            "engine": {"raw": True, "split_header": "X-Echo", "pacing": "gentle", "profile": True},
            "server": {"command": command, "restart": False},
            "experiment": {"vary": "t=zq9000zq9001,zq9002zq9003", "cooldown": 0},
        }
    )
    runs = ExperimentRunner(scenario, allow_commands=True).execute()
    for number, run in enumerate(runs):
        assert (
            run.info.server_output.count("b'POST ")
            == len(requests)
            < run.info.server_output.count("[secret]")
        )
        assert len(run.info.errors) > 10 and len(run.info.labels) > 10
        for key in FORMATS:
            export_run(run, key, out / f"{number}.{key}")
    write_report(out / "report.html", [[run] for run in runs])
    write_scenario(scenario, out / "saved.toml")

    window = make_window(qtbot)
    window.editor.replace(scenario)
    log.error("failed on %r", scenario)
    type_into(window, load__rate="not yet", request__cookie="half typed zq9100zq9101")
    window.shut_down()

    written = {
        path.name: contents(path) for folder in (home, out) for path in folder.rglob("*") if path.is_file()
    }
    assert len(written) >= 2 * len(FORMATS) + 6
    assert "failed on" in written["loadlens.log"] and "{{secret " in written["window.json"]
    assert {name: marks_in(text) for name, text in written.items() if marks_in(text)} == {}
    assert not [name for name, text in written.items() if "27182818284" in text or "31415926535" in text]

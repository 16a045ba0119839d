"""Failures explain themselves: against real nginx and FastAPI, and with no guess where the data has none."""

import base64
import gzip
import signal
import subprocess

import numpy as np
import pytest
import trustme

from loadlens.engine.analysis.findings.failing import is_failing
from loadlens.engine.analysis.findings.likely_causes import Evidence, likely_cause
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.run.example_reply import CLOSED, ExampleReply, RequestFacts
from loadlens.engine.model.run.records import TICK, blank
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.model.secrecy.excerpts import excerpt
from loadlens.engine.model.secrecy.scrubber import Scrubber
from loadlens.engine.runner.session.session import Session
from support import shop
from support.cli import COMMAND, environment
from support.nginx import free_port, nginx
from support.paged import TRANSPORTS, Page, mix_of, on, paged
from support.scripted import scenario_for, send_once
from support.simulated import messages

OLD_JWT = "eyJhbGciOiJIUzI1NiJ9." + base64.urlsafe_b64encode(b'{"exp":1700000000}').decode() + ".c2ln"


def told(run):
    """For each request, what its `errors` or `redirected` finding says."""
    found = {
        name: messages(summarize(run, Selection(request=n))) for n, name in enumerate(run.info.request_names)
    }
    return {name: each.get("errors") or each.get("redirected", "") for name, each in found.items()}


def missing(expected, found):
    return {name: found[name] for name, text in expected.items() if text not in found[name]}


def test_nginx_refusals_name_their_causes(tmp_path):
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    tls, h2, dead = free_port(), free_port(), free_port()
    others = f"""
        server {{ listen 127.0.0.1:{tls} ssl; ssl_certificate {tmp_path}/pem; ssl_certificate_key {tmp_path}/pem; }}
        server {{ listen 127.0.0.1:{h2} http2; }}
    """
    server = f"""
        root $FOLDER; client_max_body_size 10; absolute_redirect off;
        location /moved {{ return 301 /new/; }}
        location /private {{ return 302 /login?ticket=one-time-value; }}
        location /basic {{ auth_basic shop; auth_basic_user_file $FOLDER/pid; }}
        location /dead {{ proxy_pass http://127.0.0.1:{dead}; }}
        location /hangup {{ return 444; }}
    """
    with nginx(server, http=others) as web:
        requests = {
            "tls": {"url": f"http://127.0.0.1:{tls}/"},
            "h2": {"url": f"http://127.0.0.1:{h2}/"},
            "moved": {},
            "moved-checked": {"expect_status": 200},
            "moved-meant": {"expect_status": 301},
            "private": {},
            "basic": {},
            "basic-jwt": {"bearer": OLD_JWT},
            "pid": {"method": "PUT"},
            "large": {"body": "x" * 99},
            "dead": {},
            "hangup": {},
        }
        mix = [{"name": name, "url": web.url + name} | own for name, own in requests.items()]
        run = Session(scenario_for(mix, {"concurrency": 1, "requests": 24})).execute()
        with pytest.raises(RunError, match="start the URL with http://"):
            send_once(scenario_for(web.url.replace("http:", "https:")))
    found = told(run)
    expected = {
        "tls": "expects TLS; start the URL with https://. The reply: 400 The plain HTTP request was sent",
        "h2": "speaks only HTTP/2",
        "moved": "Most replies are redirects (HTTP 301), so the figures are not those of the page.",
        "private": "redirects to /login?…, so the request is probably not logged in",
        "moved-checked": "The server redirects to /new/, and redirects are not followed",
        "basic": "no Authorization header or cookie; give it Basic authentication",
        "basic-jwt": "The token expired at 2023-11-14 22:13:20 UTC",
        "pid": "does not take PUT",
        "large": "larger than the server",
        "dead": "A proxy got no valid reply",
    }
    assert not missing(expected, found)
    assert not found["moved-meant"]
    assert "TLS" not in found["hangup"]  # others were answered
    assert "redirected" not in messages(summarize(run))


def test_fastapi_refusals_name_their_causes_at_once_and_after_a_stop(tmp_path):
    with shop.shop(tmp_path / "log") as base:
        login = {"url": "/login", "method": "POST"}
        text = f'{{"user": "demo", "password": "{shop.PASSWORD}"}}'
        requests = {
            "untyped": login | {"body": text},
            "as-form": login | {"body": text, "headers": ["Content-Type: application/x-www-form-urlencoded"]},
            "invalid": login | {"json": {"user": "demo"}},
            "anonymous": {"url": "/search?q=1"},
            "stale": {"url": "/search?q=1", "bearer": "a-token-of-yesterday"},
            "slash": {"url": "/search/"},
        }
        tables = {"defaults": {"base_url": base}, "load": {"concurrency": 1, "requests": 12}}
        scenario = from_data(tables | {"request": [{"name": name} | own for name, own in requests.items()]})
        run = Session(scenario, out=tmp_path / "run.llrun").execute()
        command = [*COMMAND, "run", f"{base}/search", "--rate", "50", "--warmup", "1m"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": environment()}
        with subprocess.Popen(command, **options) as process:
            try:
                alarm = process.stderr.readline()
            finally:
                process.send_signal(signal.SIGINT)
            printed = " ".join(process.stdout.read().split())
    found = told(run)
    expected = {
        "untyped": "no Content-Type; add the header Content-Type: application/json",
        "as-form": "The body is JSON, but its Content-Type is application/x-www-form-urlencoded",
        "invalid": '"loc":["body","password"]',
        "anonymous": "no Authorization header or cookie",
        "stale": 'has expired; get a fresh one with a set-up step that logs in. The reply: {"detail":"The token [secret] has',
    }
    assert not missing(expected, found)
    assert "Content-Type" not in found["invalid"]
    stored = (tmp_path / "run.llrun").read_bytes()
    assert shop.PASSWORD.encode() not in stored
    assert b"yesterday" not in stored
    for shown in (alarm, printed):
        assert "HTTP 401" in shown
        assert '{"detail":"Not authenticated"}' in shown
    assert "Most requests are failing" in alarm


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_example_body_is_decoded_and_has_no_secrets(transport):
    made = b'{"access_token": "fresh-from-the-server", "for": "cookie-of-the-reply", "why": "\x1b[31mno\x07"}'
    pages = {
        "made": Page({"set-cookie": "id=cookie-of-the-reply; Path=/"}, made, 400),
        "packed": Page({"content-encoding": "gzip"}, [gzip.compress(b"word " * 9000)], 500),
        "latin": Page({"content-type": "text/plain; charset=ISO-8859-1"}, [b"d\xe9j\xe0", b"\r\n vu"], 409),
        "empty": Page({}, b"", 404),
        "other": Page({}, [b"created"], 201),
        "wrong": Page({}, b"nothing here"),
        "rare": lambda asked: Page({}, [b"at ", b"last"], 503 if asked == 130 else 200),
    }
    with paged(transport, pages) as server:
        own = {"other": {"expect_status": 200}, "wrong": {"expect_body": "x"}, "rare": {"weight": 130}}
        load = {"concurrency": 4, "requests": 136}
        run = Session(scenario_for(mix_of(server, pages, **own), load, **on(transport))).execute()
    assert {error.cause: error.example_body for error in summarize(run).errors} == {
        "HTTP 400": '{"access_token": "[secret]", "for": "[secret]", "why": "no"}',
        "HTTP 500": ("word " * 100)[:499] + "…",
        "HTTP 409": "déjà vu",
        "HTTP 404": "",
        "unexpected status": "created",
        "expected text not in the body": "nothing here",
        "HTTP 503": "at last",
    }


def test_a_journey_s_own_secret_is_not_kept_when_a_reply_repeats_it():
    pages = {
        "in": Page({}, b'{"t": "only-the-worker-knows"}'),
        "use": Page({}, b"bad only-the-worker-knows", 401),
    }
    with paged("fast", pages) as server:
        steps = [
            {"url": server.url + "in", "capture": {"access": "$.t"}},
            {"url": server.url + "use", "bearer": "{{captured access}}"},
        ]
        journeys = [
            {"name": "a", "step": steps},
            {"name": "b", "step": [steps[0] | {"capture": {"id": "$.id", "token": "$.t"}}]},
        ]
        run = Session(from_data({"journey": journeys, "load": {"concurrency": 1, "requests": 2}})).execute()
    assert sorted(error.example_body for error in summarize(run).errors) == [
        "bad [secret]",
        '{"t": "[secret]"}',
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a hun\u200bter2-pw\x00 \u202eb", "a [secret] b"),
        (f"seen {OLD_JWT} before", "seen [secret] before"),
        ("x" * 50 + " hunter2-pw", "x" * 50 + " [secret]"),
        ("x" * 55 + " hunter2-pw", "x" * 55 + " [se…"),
        ('<input name="csrf_token" value="abc123">', '<input name="csrf_token" value="[secret]">'),
        ("\ufffd\x01PNG" * 9, "(not text)"),
    ],
)
def test_an_excerpt(text, kept):
    assert excerpt(text, 60, Scrubber(["hunter2-pw"])) == kept


def cause(status, *, ever_ok=False, since_s=None, body="", name="", **sent):
    example = ExampleReply(cause=name, request=0, status=status, body=body, sent=RequestFacts(**sent))
    return likely_cause(Evidence(example, ever_ok, bool(status), since_s, 1e9))


def test_causes_that_only_the_course_of_a_run_shows():
    assert "worked until 8 s" in cause(401, credentials="setup", ever_ok=True, since_s=8.0)
    assert "`every`" in cause(401, credentials="setup", ever_ok=True, since_s=8.0)
    assert "try https://" in cause(0, name=CLOSED)


def test_no_cause_is_named_without_support():
    assert not cause(500, body="json")
    assert not cause(0, name=CLOSED, secure=True)
    assert not cause(401, credentials="typed", ever_ok=True)  # now and then, as with one bad row of data
    assert not cause(401, credentials="unknown")
    assert not cause(403, credentials="typed", expires_at=2e9)
    sent = RequestFacts(body="json")
    for reply, ever_ok in (
        ('[{"loc":["query","q"]}]', False),
        ('[{"loc":["body","item"]}]', False),
        ("", True),
    ):
        example = ExampleReply(cause="HTTP 422", request=0, status=422, body=reply, sent=sent)
        assert not likely_cause(Evidence(example, ever_ok, True, None, None))


@pytest.mark.parametrize(
    ("sent", "ok", "failed", "failing"),
    [
        ([9] * 3, [0] * 3, [9] * 3, True),
        ([9] * 600, [9] * 598 + [0] * 2, [0] * 598 + [9] * 2, True),
        ([1] + [0] * 5, [0] * 6, [1] + [0] * 5, True),
        ([9] * 20, [0] * 17 + [9] * 3, [9] * 17 + [0] * 3, False),
        ([10] * 9, [0] * 9, [2] * 9, False),  # the good replies are still to come
        ([1, 0, 0] * 9, [1, 0, 0] * 8 + [0] * 3, [0] * 24 + [1, 0, 0], False),
        ([0] * 9, [0] * 9, [0] * 9, False),
    ],
)
def test_a_run_is_failing_by_its_latest_requests(sent, ok, failed, failing):
    ticks = blank(TICK, len(sent))
    ticks["sent"], ticks["ok"], ticks["failed"] = np.array([sent, ok, failed])
    assert is_failing(ticks) == failing

import email
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.formats.commands.pasted import is_command, parse_command
from loadlens.engine.formats.commands.shell_words import split_words
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.tables import overridden
from support.cli import loadlens
from support.recording_server import recording_server
from support.scripted import send_once

URL = "http://127.0.0.1:9/x"
BODY = '{"note":"it\'s \\"100%\\" é!",\n"path":"a\\\\b & c"}'
BASH = r"""curl 'http://127.0.0.1:9/x?a\[\]=1&b=2' \
  -H 'content-type: application/json' \
  -b 'sid=1; theme=dark' \
  --data-raw $'{"note":"it\'s \\"100%\\" \xc3\xa9\u0021",\n"path":"a\\\\b & c"}' \
  --compressed"""
CMD = r"""curl ^"http://127.0.0.1:9/x?a^\^[^\^]=1^&b=2^" ^
  -H ^"content-type: application/json^" ^
  -b ^"sid=1; theme=dark^" ^
  --data-raw ^"^{^\^"note^\^":^\^"it's ^\^\^\^"100^%^\^\^\^" ^é^!^\^",^

^\^"path^\^":^\^"a^\^\^\^\b ^& c^\^"^}^" ^
  --compressed"""
words = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=5)


@pytest.mark.parametrize(
    "text", [BASH, BASH.replace("\n", " "), BASH.replace("\n", "\r\n"), CMD, CMD.replace("\n", "\r\n")]
)
def test_a_browsers_copy_as_curl(text):
    [request] = validate(parse_command(text).scenario).requests
    assert (request.method, request.url) == ("POST", "http://127.0.0.1:9/x?a[]=1&b=2")
    assert (request.body, request.cookie, request.templates) == (BODY, ("sid=1; theme=dark",), None)
    assert [h for h in request.headers if "ontent-" in h] == ["content-type: application/json"]


def test_a_named_file_is_listed_and_not_read(tmp_path):
    pasted = parse_command(f"curl -d @{tmp_path}/absent --cacert {tmp_path}/ca.pem {URL}")
    assert pasted.files == (f"{tmp_path}/absent", f"{tmp_path}/ca.pem")


def test_a_variable_is_read_only_when_the_run_starts(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    pasted = parse_command(f"""curl -H "A: $TOKEN" -H 'B: $TOKEN' {URL} | jq .""")
    [request] = pasted.scenario.requests
    assert request.headers[-2:] == ("A: {{env TOKEN}}", "B: $TOKEN")
    assert request.templates is None
    assert len(pasted.notes) == 2


@pytest.mark.parametrize(
    ("text", "load", "connections"),
    [
        ("ab -n10 -c2", (2, None, 10, None), None),
        ("ab -n 10 -t 5", (1, None, 50_000, 5), None),
        ("ab -t 5 -n 10 -qlr", (1, None, 10, 5), None),
        ("me@host:~$ ./wrk", (10, None, None, 10), None),
        ("wrk -t3 -c1k -d2m --latency", (999, None, None, 120), None),
        ("wrk2 --threads=1 --connections 50 -R2k -d 1h", (None, 2000, None, 3600), 50),
        ("npx autocannon -c 5 -a 100", (5, None, 100, None), None),
        ("autocannon -c4 -r 25 -d 1m", (None, 100, None, 60), 4),
    ],
)
def test_loads(text, load, connections):
    scenario = validate(parse_command(f"{text} {URL}").scenario)
    found = scenario.load
    assert (found.concurrency, found.rate_per_s, found.requests, found.duration_s) == load
    assert scenario.connection.connections == connections


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wrk -s post.lua", "-s is not supported: Lua"),
        ("wrk --script=post.lua", "--script is not supported"),
        ("wrk -t4 -c2", "at least as many connections"),
        ("wrk -d 1.5s", "-d needs a whole number"),
        ("ab -n 1 -c 2", "more than its number of requests"),
        ("ab -f SSL3", "-f SSL3"),
        ("autocannon -p 10", "pipelined"),
        ("curl --digest", "--digest is not supported"),
        ("curl -F a=@one.png,two.png", "an -F for each file"),
        ("curl -F a=@-", "standard input"),
        ("curl -d @-", "standard input"),
        ('curl -H "A: $(id)"', "needs a shell"),
        ("curl -H 'A: b", "never closed"),
        ("curl -d $'a\\0b'", "NUL byte"),
        ('curl -d "price=$5"', "needs a shell"),
        ('curl --json "$BODY"', "BODY cannot be a whole body"),
        ("curl --cacert $NOT_SET_ANYWHERE/ca.pem", "NOT_SET_ANYWHERE, which is not set"),
        ("curl -L -e 'a;auto'", "-e with ;auto"),
        ("curl -F 'a=b;c'", "--form-string"),
        ("curl -d a -F b=c", "two kinds of request"),
        ("curl -H Host:", "without a Host"),
        ("curl --tls-max 1.1", "--tls-max 1.1"),
        ("curl --connect-to 127.0.0.1:80", "HOST:PORT:HOST:PORT"),
        ("curl --resolve a.test:80:b.test", "HOST:PORT:ADDRESS"),
        ("ab -A ann", "NAME:PASSWORD"),
        ("curl other", "2 words that could be URLs"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_command(f"{text} {URL}")


@pytest.mark.parametrize("text", ["http://127.0.0.1/ab x", "ab", "curl.example/a b", "localhost:80/a#b"])
def test_an_address_is_not_a_command(text):
    assert not is_command(text)


@given(words)
def test_quoted_words_come_back(original):
    assert split_words(shlex.join(["curl", *original])).words == ("curl", *original)


@given(words)
def test_escaped_bytes_come_back(original):
    quoted = ["$'" + "".join(f"\\x{byte:02x}" for byte in word.encode()) + "'" for word in original]
    assert split_words(" \\\n ".join(["curl", *quoted])).words == ("curl", *original)


PIECES = [
    *[
        "-H",
        "-d",
        "-F",
        "-n",
        "-c",
        "-t",
        "-u",
        "-b",
        "-x",
        "-X",
        "-R",
        "-T",
        "-m",
        "-P",
        "--",
        "--resolve",
        "--json",
    ],
    *"'\"\\^$@{}\n 0;=é",
    URL,
]


@given(st.sampled_from(["curl", "ab", "wrk", "autocannon"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_command_is_read_or_refused(tool, pieces):
    try:
        scenario = parse_command(f"{tool} {URL} {' '.join(pieces)}").scenario
    except InputError as error:
        assert error.reason
    else:
        assert scenario.requests[0].url.startswith(URL)


def test_a_form_of_text_fields():
    [request] = parse_command(f"""curl -F a=b -F 'c="d;e"' --form-string f=@g {URL}""").scenario.requests
    form = email.message_from_string(f"{request.headers[-1]}\r\n\r\n{request.body}")
    fields = {
        part.get_param("name", header="content-disposition"): part.get_payload()
        for part in form.get_payload()
    }
    assert (request.method, fields) == ("POST", {"a": "b", "c": "d;e", "f": "@g"})


def test_a_template_typed_after_pasting_works_and_pasted_braces_do_not(monkeypatch):
    monkeypatch.setenv("WHO", "ann")
    with recording_server() as server:
        scenario = parse_command(
            f"""curl {server.url} -H "A: $WHO" -d '{{{{secret X}}}} {{{{uuid}}}}'"""
        ).scenario
        typed = {"request": {"url": server.url + "/{{zipf 7 7}}"}}
        send_once(validate(overridden(scenario, typed)))
        [arrival], _ = server.take()
    assert (arrival.line, arrival.body) == ("POST /7 HTTP/1.1", b"{{secret X}} {{uuid}}")
    assert ("a", "ann") in arrival.headers


def test_a_variable_in_a_files_name_is_filled_in(monkeypatch, tmp_path):
    monkeypatch.setenv("CERTS", str(tmp_path))
    assert parse_command(f"curl --cacert $CERTS/ca.pem {URL}").files == (str(tmp_path / "ca.pem"),)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("-x 127.0.0.1", {"proxy": "http://127.0.0.1:1080"}),
        ("-x 127.0.0.1:8 --noproxy a.test,127.0.0.1", {"proxy": ""}),
        ("-0 --http1.1", {"http10": False}),
        ("-L -c jar.txt", {"cookie_jar": True}),
        ("--resolve a.test:80:[::1],127.0.0.1", {"connect_to": "a.test:80:[::1]:80"}),
    ],
)
def test_curls_connection(flags, settings):
    connection = parse_command(f"curl {flags} {URL}").scenario.connection
    assert {key: getattr(connection, key) for key in settings} == settings


@pytest.mark.parametrize("tool", ["ab", "wrk"])
def test_tools_that_do_not_send_a_urls_login(tool):
    pasted = parse_command(f"{tool} http://ann:pw@127.0.0.1:9/x")
    assert (pasted.scenario.requests[0].url, "not sent" in pasted.notes[0]) == (URL, True)


def test_the_command_line_shows_the_notes():
    with recording_server() as server:
        command = f'curl "{server.url}" --data-raw "{{""n"":""x""}}"'
        done = loadlens("run", "--curl", command, "--requests", "1")
        [arrival], _ = server.take()
    assert arrival.body == b'{"n":"x"}'
    assert "Windows' cmd" in done.stderr


@pytest.mark.parametrize(("expected", "passes"), [("ok", True), ("o", False)])
def test_autocannon_expects_the_whole_body(expected, passes):
    with recording_server() as server:
        exchange = send_once(
            validate(parse_command(f"autocannon -E {expected} {server.url}/a/../b").scenario)
        )
    assert exchange.request_text.startswith("GET /b ")
    assert (exchange.reply_body, not exchange.error) == ("ok", passes)

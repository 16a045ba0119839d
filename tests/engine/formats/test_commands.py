import email
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.formats.commands.own_curl import parse_curl
from loadlens.engine.formats.commands.pasted import is_command, parse_command
from loadlens.engine.formats.commands.shell_words import split_words
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.validation import validate
from loadlens.engine.runner.session.send_once import send_once
from support.recording_server import recording_server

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
    assert (request.body, request.cookie, request.templates) == (BODY, ("sid=1; theme=dark",), False)
    assert [h for h in request.headers if "ontent-" in h] == ["content-type: application/json"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize(
    "flags",
    [
        "-sSL",
        "-d a=1 -d 'b=2 3' --data-urlencode 'c=é &'",
        "-d @body.txt",
        "--data-binary @body.txt -H 'content-type: a/b' -XPATCH",
        "--json '{\"a\": \"{{uuid}}\"}' -H Accept: -H 'Empty;'",
        "-G -d a=1 --data-urlencode 'q=x y' -I",
        "-u ann:p:w -b a=1 -e http://127.0.0.1/from -r 0-9 -H 'host: other'",
        "-T body.txt --oauth2-bearer abc",
        "--http1.0",
    ],
)
def test_real_curl_sends_the_same(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "body.txt").write_text("a=1\n&b=2\n")
    with recording_server() as server:
        line = f"curl -q --noproxy '*' -A probe {flags} {server.url}/dir/"
        if "-T" in flags:
            line += " -H Expect:"
        subprocess.run(shlex.split(line), check=True, capture_output=True)
        assert send_once(validate(parse_curl(line))).status == 200
        (theirs, ours), _ = server.take()
    assert ours == theirs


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
        ("curl -F a=@photo.png", "-F is supported for NAME=TEXT only"),
        ("curl -d @-", "standard input"),
        ('curl -H "A: $(id)"', "needs a shell"),
        ("curl -H 'A: b", "never closed"),
        ("curl -d $'\\xff'", "not UTF-8"),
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

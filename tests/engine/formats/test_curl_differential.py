"""Real curl, through real bash, against Loadlens: the same requests have to arrive at the same servers.

To explore further: CURL_CASES=5000 pytest --timeout 0 tests/engine/formats/test_curl_differential.py
"""

import os
import random
import re
import socket
import subprocess
from dataclasses import replace
from itertools import pairwise
from urllib.parse import quote

import pytest

from loadlens.engine.formats.commands.own_curl import parse_curl
from loadlens.engine.formats.commands.pasted import parse_command
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.validation import validate
from support.curl_corpus import ADDRESSES, FILES, generated_command, logging_servers
from support.scripted import send_once

CASES = int(os.environ.get("CURL_CASES", 120))
MALFORMED_URL = 3
REFUSALS = "set of URLs|two kinds of|-r with a body|-F is supported|-F with an empty|-G with data|;auto|Host header|line break"


@pytest.fixture
def servers(tmp_path, monkeypatch):
    real = socket.getaddrinfo

    def only_addresses(host, *arguments, **options):
        assert host in ADDRESSES, f"{host} was looked up"
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_addresses)
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    with logging_servers() as found:
        yield found


def by_curl(command, log):
    log.clear()
    environment = {"PATH": os.environ["PATH"], "CURL_HOME": ".", "HOME": "."}
    done = subprocess.run(["bash", "-c", command], env=environment, capture_output=True, timeout=60)
    assert done.returncode in (0, MALFORMED_URL), (command, done.stderr)
    return [comparable(arrival) for arrival in log]


def by_loadlens(command, log):
    log.clear()
    notes = []
    assert send_once(validate(parse_curl(command, notes.append))).error == "", command
    return [comparable(arrival) for arrival in log], notes


def comparable(arrival):
    """Without the differences that docs/other-tools.md lists."""
    headers, body = [], arrival.body
    for name, value in arrival.headers:
        if boundary := name == "content-type" and re.search(rb"boundary=(-{24}\w+)$", value):
            value, body = value.replace(boundary[1], b"B"), body.replace(boundary[1], b"B")
        if name == "user-agent":
            value = re.sub(rb"curl/[\d.]+", b"curl", value)
        if name == "accept-encoding" and value.startswith(b"deflate"):
            value = b"all"
        if name == "cookie":
            value = re.sub(rb"; ?", b"; ", value)
        if name not in ("expect", "proxy-connection", "content-length"):
            headers.append((name, value))
    target = quote(arrival.target, safe=bytes(range(0x21, 0x7F))).encode()
    target = re.sub(rb"%[0-9a-f]{2}", lambda match: match[0].upper(), target, flags=re.IGNORECASE)
    return replace(
        arrival, target=target, headers=tuple(sorted(headers, key=lambda pair: pair[0])), body=body
    )


def with_less_after_redirects(hops):
    """curl's -b follows to other origins, and a typed Content-Type outlives the body. Ours do not."""
    kept, gone = hops[:1], set()
    for before, hop in pairwise(hops):
        if re.search(rb"/go/\d+/%68", before.target):  # a Location that starts with http
            gone.add("cookie")
        if hop.method != before.method:
            gone.add("content-type")
        kept.append(replace(hop, headers=tuple(pair for pair in hop.headers if pair[0] not in gone)))
    return kept


@pytest.mark.parametrize("redirected", [False, True])
def test_generated_commands(servers, redirected):
    ports, log = servers
    compared = 0
    for seed in range(CASES):
        command = generated_command(random.Random(seed), ports, redirected)
        try:
            ours, notes = by_loadlens(command, log)
        except InputError as error:
            assert re.search(REFUSALS, str(error)), command
            continue
        if theirs := by_curl(command, log):  # it refuses a space in a URL, which we encode
            if any("method of -X" in note for note in notes):
                ours, theirs = (
                    [hops[0], *((hop.server, hop.target) for hop in hops)] for hops in (ours, theirs)
                )
                assert ours == theirs, command
            else:
                assert ours == with_less_after_redirects(theirs), command
            compared += 1
    assert compared > CASES / 2


@pytest.mark.parametrize(
    "flags",
    [
        "--resolve a.test:{0}:127.0.0.2 --resolve b.test:{0}:127.0.0.1 http://a.test:{0}/",
        "--connect-to 127.0.0.1:{0}:127.0.0.2:{1} --connect-to b.test:{0}:127.0.0.1:{1} http://127.0.0.1:{0}/",
        "-F a=b -H 'Content-Type: multipart/form-data' 127.0.0.1:{0}",
        "127.0.0.1:{0}/a/../b --url-query +a=%20 -e 'http://a.test/;auto'",
        "127.0.0.1:{0} -d $'caf\\xe9' -d '{{{{secret X}}}}'",
        "-L 127.0.0.1:{0}/go/303/%2Fend -d ''",
    ],
)
def test_commands_that_once_differed(servers, flags):
    ports, log = servers
    command = "curl " + flags.format(*ports)
    assert by_loadlens(command, log)[0] == by_curl(command, log) != []


@pytest.mark.parametrize(
    "flags",
    [
        "-F 'f=@raw bytes.bin' -F g=@lines.txt -F 'a=b{{uuid}}' --form-string b=@c",
        "-F 'f=@{{uuid}}.json' -F 'meta={\"a\":1};type=application/json'",
        "-F 'f=@lines.txt;filename=é.PNG' -F 'f=@lines.txt;type=a/b;filename=\"x y\"'",
        "-F 'f=@\"raw bytes.bin\";filename=x;type=text/csv' -H 'Content-Type: multipart/form-data' -X PUT",
    ],
)
def test_uploads_arrive_as_from_curl(servers, flags, tmp_path):
    ports, log = servers
    (tmp_path / "{{uuid}}.json").write_text("{}")
    command = f"curl {flags} 127.0.0.1:{ports[0]}"
    assert by_loadlens(command, log)[0] == by_curl(command, log) != []


def test_a_pasted_upload_is_listed_for_consent_and_not_read(tmp_path):
    assert parse_command(f"curl -F f=@{tmp_path}/absent.png 127.0.0.1:9").files == (f"{tmp_path}/absent.png",)

"""Real curl, through real bash, against Loadlens: the same requests have to arrive at the same servers.

To explore further: CURL_CASES=5000 pytest tests/engine/formats/test_curl_differential.py
"""

import os
import random
import re
import socket
import subprocess
from dataclasses import replace
from urllib.parse import quote

import pytest

from loadlens.engine.formats.commands.own_curl import parse_curl
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.validation import validate
from loadlens.engine.runner.session.send_once import send_once
from support.curl_corpus import ADDRESSES, FILES, generated_command, logging_servers

CASES = int(os.environ.get("CURL_CASES", 200))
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


@pytest.mark.parametrize("redirected", [False])
def test_generated_commands(servers, redirected):
    ports, log = servers
    compared = 0
    for seed in range(CASES):
        command = generated_command(random.Random(seed), ports, redirected)
        if "x58\\x2d\\x4f" in command:
            continue
        try:
            ours, _ = by_loadlens(command, log)
        except InputError as error:
            assert re.search(REFUSALS, str(error)), command
            continue
        if theirs := by_curl(command, log):  # it refuses a space in a URL, which we encode
            assert ours == theirs, command
            compared += 1
    assert compared > CASES / 2

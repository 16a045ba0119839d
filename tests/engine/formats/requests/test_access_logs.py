import gzip
import random
import socket
import time
from collections import Counter

import pytest

from loadlens.engine.formats.requests.traffic import grouping
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.planning.run_plan import make_plan
from support.apache import apache
from support.cli import loadlens
from support.importing import BASE, imported
from support.nginx import HELLO, nginx

ODD = ['/q?a="b"\\c', "/x/../y//%7e%2F?a=%zz,;+[]", "/{{env%20HOME}}/{{uuid}}", "/f#g"]


def log_of(*requests):
    """Each is a target, perhaps after a method or before a status."""
    lines = []
    for request in requests:
        text, status = request if isinstance(request, tuple) else (request, 200)
        line = "GET " * text.startswith("/") + text
        lines.append(
            f'192.0.2.1 - - [10/Oct/2024:13:55:36 +0000] "{line} HTTP/1.1" {status} 12 "-" "curl/8"\n'
        )
    return "".join(lines)


def visit(server, lines):
    """As bytes, since a client would tidy them. Returns when all are logged."""
    for line in lines:
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            head = f'{line} HTTP/1.1\r\nHost: a\r\nReferer: x" "GET /forged HTTP/1.1" 200 1\r\nConnection: close\r\n\r\n'
            connection.sendall(head.encode())
            connection.makefile("rb").read()
    wait_for_lines(server, len(lines))


def wait_for_lines(server, count):
    deadline = time.monotonic() + 20
    while len(server.log()) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def all_paths(result):
    """Each as often as its group's weight says."""
    return Counter(
        path
        for name, sent in result.sent().items()
        for path in sent.paths or [sent.target] * int(result.weights[name])
    )


def test_a_log_of_real_nginx_replays_with_the_same_paths_in_the_same_proportions(tmp_path):
    draw = random.Random(1)
    targets = [f"/items/{int(draw.paretovariate(1))}" for _ in range(120)]
    targets += [f"/search?q={draw.choice('abc')}" for _ in range(40)] + ["/"] * 12 + ODD * 2
    json_format = """log_format j escape=json '{"request":"$request","status":$status}';"""
    logs = "access_log $FOLDER/as.json j; access_log $FOLDER/access.log combined;"
    with nginx(logs + HELLO, http=json_format) as server:
        visit(server, [f"GET {target}" for target in targets] + ["POST /orders", "\x16\x03\x01"])
        before = server.log()
        assert all_paths(imported(tmp_path, server.folder / "as.json")) == Counter(targets)
        log, out = tmp_path / "access.log.gz", tmp_path / "site.toml"
        log.write_bytes(gzip.compress((server.folder / "access.log").read_bytes()))
        notes = loadlens("import", log, "--base-url", server.url, "--out", out).stderr
        assert "POST /orders" in notes and f"line {len(before)}" in notes
        assert server.log() == before
        moved = tmp_path / "moved"
        moved.mkdir()
        for name in ("site.toml", "site.paths.csv"):
            (tmp_path / name).rename(moved / name)
        loadlens("run", moved / "site.toml", "--requests", 2 * len(targets), "--rate", 1000)
        wait_for_lines(server, len(before) + 2 * len(targets))
        replayed = server.log()[len(before) :]
    assert Counter(line.split('"')[1] for line in replayed) == Counter(
        line.split('"')[1] for line in before[:-2] * 2
    )


def test_the_logs_of_real_apache(tmp_path):
    common = r"%h %l %u %t \"%r\" %>s %b"
    formats = {"common": common, "access.log": rf"%v:%p {common} \"%{{Referer}}i\" \"%{{User-Agent}}i\""}
    with apache("\n".join(f'CustomLog $FOLDER/{name} "{text}"' for name, text in formats.items())) as server:
        visit(server, [f"GET {target}" for target in (*ODD, "/café")])
        for name in formats:
            assert all_paths(imported(tmp_path, server.folder / name)) == Counter([*ODD, "/caf%C3%A9"])


@pytest.mark.parametrize(
    ("targets", "names"),
    [
        (["/a/1", "/a/22?x=1", "/a/3/b", "/a/4/b", "/a/new"], {"/a/{id}": 2, "/a/{id}/b": 2, "/a/new": 1}),
        (["/u/3fa85f64-5717-4562-b3fc-2c963f66afa6", "/u/5f1d7a9bc3e84f0012ab34cd", "/u/a@b.test"], {"/u/{id}": 3}),
        (["/c/cus_N3x9Qa", "/c/2024-01-05", "/c/01ARZ3NDEKTSV4RRFFQ69G5FAV"], {"/c/{id}": 3}),
        (["/i/1.png", "/i/2.png", "/i/1.json"], {"/i/{id}.png": 2, "/i/{id}.json": 1}),
        (["/v1/a", "/v2/a", "/v1beta1/a", "/ipv4", "/ipv6", "/my%20own%20page"], None),
        (["/api/2.0/a/1", "/api/2.0/a/2"], {"/api/2.0/a/{id}": 2}),
        ([f"/p/item-{n}" for n in (1, 2, 3, 44, 555)], {"/p/{id}": 5}),
        ([f"/u/{a}{b}/posts" for a in "abcdefgh" for b in "abcdefgh"] + ["/u/me"] * 9, {"/u/{name}/posts": 64, "/u/me": 9}),
    ],
)  # fmt: skip
def test_paths_that_differ_only_by_an_id_are_one_request(tmp_path, targets, names):
    result = imported(tmp_path, log_of(*targets))
    assert result.weights == {f"GET {name}": n for name, n in (names or Counter(targets)).items()}
    assert all_paths(result) == Counter(targets)


def test_a_scanners_guesses_join_no_real_path_and_keep_their_share(tmp_path):
    guesses = [(f"/{a}{b}.php", 404) for a in "abcdefghijklmno" for b in "abcdefghijklmno"]
    result = imported(tmp_path, log_of(*["/health"] * 2, *guesses))
    assert (result.weights["GET /health"], result.weights["GET (other paths)"]) == (2, 126)
    assert len(result.weights) == 101 and "225 of the 227 requests got a status of 400" in result.notes


def test_paths_are_saved_without_their_secrets(tmp_path):
    secret = "hunter2hunter2hunter2"
    cleaned = {
        f"/a?access_token={secret}&page=2&token=1": "/a?page=2&token=1",
        f"/a?user%5Bpassword%5D={secret}": "/a",
        f"/a?code={secret}&key=7": "/a?key=7",
        f"/a?next=%2Fb%3Ftoken%3D{secret}": "/a?next=%2Fb%3Ftoken%3Dsecret",
        f"/a;jsessionid={secret}?b=1": "/a?b=1",
        f"/reset-password/{secret}": "/reset-password/secret",
        f"/v/eyJhbGciOi.{secret}.c2ln": "/v/secret",
    }
    result = imported(tmp_path, log_of(*cleaned))
    assert all_paths(result) == Counter(cleaned.values()) and "access_token" in result.notes
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.glob("out.*"))


def test_a_template_in_a_log_stays_text(tmp_path):
    targets = ["/one/{{env HOME}}", "/many/1?{{secret A}}", "/many/2?{{env HOME}}", "/{{path many}}"]
    assert all_paths(imported(tmp_path, log_of(*targets))) == Counter(t.replace(" ", "%20") for t in targets)


@pytest.mark.parametrize("most_shapes", [100, 1])
def test_too_many_paths_give_a_seeded_sample_at_their_real_frequency(tmp_path, monkeypatch, most_shapes):
    monkeypatch.setattr(grouping, "MOST_PATHS", 1000)
    monkeypatch.setattr(grouping, "_MOST_SHAPES", most_shapes)
    log = log_of(*["/a/1"] * 3000, *["/a/2"] * 1000, *["/b"] * 1000)
    result = imported(tmp_path, log)
    paths = result.sent()["GET /a/{id}"].paths
    assert sum(result.weights.values()) == 5000 and "sample of 1,000 of the 5,000" in result.notes
    assert result.weights["GET /b"] == pytest.approx(1000, abs=0 if most_shapes > 1 else 200)
    assert paths[:300].count("/a/2") == pytest.approx(75, abs=25)  # a short run has it too
    assert imported(tmp_path, log).sent()["GET /a/{id}"].paths == paths


def test_a_list_and_a_har_file_are_grouped_when_asked(tmp_path):
    urls = [f"{BASE}/items/{n}?api_key=hunter2" for n in (1, 1, 2)] + [f"{BASE}/t/t0ken-of-the-header"]
    assert len(imported(tmp_path, "\n".join(urls), "").weights) == 3
    result = imported(tmp_path, "\n".join([*urls[:3], f"DELETE {BASE}/items/1"]), "", group=True)
    assert result.weights == {"GET /items/{id}": 3, "DELETE /items/{id}": 1}
    headers = [{"name": "Authorization", "value": "Bearer t0ken-of-the-header"}]
    har = {
        "log": {"entries": [{"request": {"method": "GET", "url": url, "headers": headers}} for url in urls]}
    }
    result = imported(tmp_path, har, "http://127.0.0.2:9", group=True)
    assert all_paths(result) == {"/items/1": 2, "/items/2": 1, "/t/secret": 1}
    assert result.scenario.defaults.base_url == "http://127.0.0.2:9"
    assert all(sent.headers == {"authorization": "<AUTHORIZATION>"} for sent in result.sent().values())


def test_a_log_that_is_cut_short_says_so(tmp_path):
    log = log_of(*(f"/a/{n}" for n in range(300)))
    assert imported(tmp_path, log[:-40]).left_out == {"the last line": "it is cut short"}
    with pytest.raises(InputError, match="cut short"):
        imported(tmp_path, gzip.compress(log.encode())[:-20])
    with pytest.raises(InputError, match="does not say where its server is"):
        imported(tmp_path, log, "")


@pytest.mark.parametrize(
    ("request_keys", "cause"),
    [
        ({"url": BASE + "/{{path item}}"}, "no row of the group 'item'; did you mean items"),
        ({"url": BASE + "/a{{path items}}"}, "only in a URL, after a /"),
        ({"url": BASE, "body": "/{{path items}}"}, "only in a URL"),
        ({"url": BASE + "/{{path items}}", "data_file": ""}, "needs a data file"),
    ],
)
def test_a_path_template_that_cannot_be_filled(tmp_path, request_keys, cause):
    (tmp_path / "paths.csv").write_text("path,group\n/a,items\n")
    with pytest.raises(InputError, match=cause):
        make_plan(from_data({"request": [{"data_file": str(tmp_path / "paths.csv")} | request_keys]}), {}, {})

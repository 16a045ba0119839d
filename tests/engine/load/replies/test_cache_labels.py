"""Hits and misses of chained caches, and of those that give only an Age."""

import pytest

from loadlens.engine.load.replies.labels import AGE_ZERO, AGED_MISS, Labeler
from loadlens.engine.load.replies.reply import TextReply
from loadlens.engine.load.transports.http2.fields import BlockReply, encoded_string
from loadlens.engine.model.run.records import HIT, MISS, NO_LABEL
from support.apache import apache
from support.nginx import nginx
from support.scripted import codes, measure, scripted, wait_until


def block(fields):
    return BlockReply(
        200, [name.lower() for name, _ in fields], [encoded_string(value) for _, value in fields]
    )


@pytest.mark.parametrize(
    ("lines", "label"),
    [
        ("X-Cache: Hit from cloudfront", HIT),
        ("x-cache: MISS from whitehall", MISS),
        ("X-Cache: MISS from hit.example.com", MISS),
        ("X-Cache: MISS from inner|X-Cache: HIT from outer", HIT),
        ("X-Cache: MISS, HIT", HIT),
        ("X-Cache: TCP_MEM_HIT", HIT),
        ("X-Cache: hit-for-pass", MISS),
        ("X-Cache-Status: STALE", HIT),
        ("X-Cache-Status: EXPIRED", MISS),
        ("X-Cache-Status: MISS|X-Other: 1|x-cache-status: HIT", HIT),
        ("X-Cache-Status: MISS|X-Cache-Status: MISS", MISS),
        ("X-Cache-Status: MISS|CF-Cache-Status: HIT", HIT),
        ("CF-Cache-Status: DYNAMIC", MISS),
        ("Cache-Status: edge; hit; ttl=5", HIT),
        ("Cache-Status: hit-server; fwd=stale", MISS),
        ("Cache-Status: inner; fwd=uri-miss; stored, outer; hit", HIT),
        ("Cache-Status: inner; fwd=miss|Cache-Status: outer;hit=?1", HIT),
        ("Cache-Status: inner; hit=?0, hit; fwd=miss; hit-rate=3", MISS),
        ('Cache-Status: "a; hit, b"; fwd=miss; key="/\\"; hit;"', MISS),
        ("X-Varnish: 32770 3|Age: 0", HIT),
        ("X-Varnish: 32770|Age: 0", MISS),
        ("Age: 10", HIT),
        ("Age: 0", AGE_ZERO),
        ("Age: 5|X-Cache: MISS", AGED_MISS),
        ("X-Cache-Key: hit", NO_LABEL),
    ],
)
def test_cache_headers_are_read_in_the_head_alone(lines, label):
    fields = [tuple(line.encode().split(b": ", 1)) for line in lines.split("|")]
    texts = [f"HTTP/1.1 200 OK|{lines}||||X-Cache-Status: HIT|".replace("|", end) for end in ("\r\n", "\n")]
    for reply in (block(fields), *(TextReply(200, text.encode()) for text in texts)):
        labeler = Labeler("")
        assert [labeler.label(reply) for _ in range(30)] == [label] * 30


def test_a_header_that_comes_late_is_noticed_at_the_next_beat():
    labeler = Labeler("")
    while labeler.wanted:
        assert labeler.label(block([])) == NO_LABEL
    labeler.search_again()
    assert {labeler.label(block([(b"x-CACHE", b"HIT")])) for _ in range(100)} == {HIT}
    assert labeler.wanted and labeler.header == "x-cache"


CHAIN = """
    proxy_cache_valid 200 10m;
    proxy_cache_lock on;
    add_header X-Cache-Status $upstream_cache_status;
    location /outer/ {
        proxy_pass http://127.0.0.1:$PORT/inner/;
        proxy_cache outer;
        access_log $FOLDER/access.log status;
    }
    location /inner/ { proxy_pass http://127.0.0.1:$PORT/origin/; proxy_cache inner; }
    location /origin/ { return 200 "item"; }
"""


def test_two_chained_nginx_caches():
    zones = "".join(f"proxy_cache_path $FOLDER/{name} keys_zone={name}:1m;" for name in ("outer", "inner"))
    with nginx(CHAIN, http=zones + "log_format status $upstream_cache_status;") as server:
        summary = measure(server.url + "outer/{{random 1 3}}", {"concurrency": 1, "requests": 300})
        logged = wait_until(lambda: len(server.log()) == 300 and server.log())
    assert summary.cache.hit_ratio == logged.count("HIT") / 300 == 0.99
    assert "hit_ratio_uncertain" not in codes(summary)


@pytest.mark.parametrize("workers", [1, 2])
def test_apache_gives_fresh_hits_an_age_of_zero(workers):
    directives = """
        CacheRoot $FOLDER
        CacheEnable disk /
        Header set Cache-Control max-age=600
        CustomLog $FOLDER/access.log "%{cache-hit}e"
    """
    with apache(directives, ("cache", "cache_disk", "headers")) as server:
        (server.folder / "item").write_text("item")
        load = {"rate": 200, "requests": 200}
        summary = measure(server.url + "item?{{random 1 4}}", load, engine={"workers": workers})
        logged = wait_until(lambda: len(server.log()) == 200 and server.log())
    hits = 200 - logged.count("-")
    assert (summary.cache.hit_ms.count, summary.cache.miss_ms.count) == (hits, 200 - hits)
    assert hits > 150
    assert "hit_ratio_uncertain" not in codes(summary)


def test_an_age_of_zero_on_misses_makes_no_false_hits_and_is_called_uncertain():
    cached = []

    async def script(server, writer):
        age = b""
        if server.requests[-1].startswith(b"GET /cached"):
            cached.append(len(cached) % 4)
            age = b"Age: %d\r\n" % cached[-1]
        writer.write(b"HTTP/1.1 200 OK\r\n%bContent-Length: 0\r\n\r\n" % age)

    with scripted(script) as server:
        mix = [{"url": server.url + "cached", "weight": 4}, {"url": server.url + "direct"}]
        summary = measure(mix, {"concurrency": 1, "requests": 100})
    assert summary.cache.hit_ms.count == 60
    [finding] = [finding for finding in summary.findings if finding.code == "hit_ratio_uncertain"]
    assert "20 replies" in finding.message and "between 60% and 80%" in finding.message

"""Server-Timing: its grammar, a fair sample, and a remainder that is never wrong."""

from itertools import cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.run.server_timing import breakdown_of
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.load.replies.server_timing import ReplySampler, entries_in, timings_in
from loadlens.engine.runner.session.session import Session
from support.nginx import nginx
from support.paged import TRANSPORTS, Page, mix_of, on, paged
from support.scripted import measure, scenario_for


def read(*lines):
    return [(name, ns / 1e6) for name, ns in entries_in(line.encode() for line in lines)]


@pytest.mark.parametrize(
    ("line", "entries"),
    [
        ("db;dur=53, app;dur=47.2", [("db", 53), ("app", 47.2)]),
        ('cache;desc="Cache, Read;dur=9";dur=23.2', [("cache", 23.2)]),
        (r'a;desc="say \"b;dur=1, c\\";dur=2,d;dur=3', [("a", 2), ("d", 3)]),
        ("miss, dc;desc=atl, a;dur, b;dur=, c;duration=4", []),
        ('a \t; DUR = "1.5" ; x=y ,, b;dur=.5e1', [("a", 1.5), ("b", 5)]),
        ("a;dur=1;dur=2, b;dur=x;dur=2", [("a", 1)]),
        ("a;dur=-1, b;dur=nan, c;dur=inf, d;dur=1e999, e;dur=5ms, f;dur=1_0, g;dur=0", [("g", 0)]),
        (';dur=1, "x,y";dur=2, a;desc="open;dur=3', []),
        ("n" * 99 + ";dur=1", [("n" * 60, 1)]),
        ("a;dur=1," * 3000, []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_grammar(line, entries):
    assert read(line) == entries


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "B.c", "d-1"]), st.integers(0, 999), st.text(' ,;="\\dur1', max_size=9)
        )
    )
)
def test_no_description_disturbs_the_entries(entries):
    def written(name, ms, text):
        quoted = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'{name};desc="{quoted}";dur={ms}'

    lines = [written(*entry) for entry in entries]
    assert read(", ".join(lines)) == read(*lines) == [entry[:2] for entry in entries]


@pytest.mark.parametrize(
    ("line", "by_name", "covered"),
    [
        ("db;dur=5", {"db": 5}, (5, 5)),
        ("db;dur=5, db;dur=7", {"db": 12}, (7, 12)),
        ("db;dur=5, app;dur=8", {"db": 5, "app": 8}, (8, 13)),
        ("db;dur=5, Total;dur=9", {"db": 5, "Total": 9}, (9, 9)),
        ("total;dur=9, total;dur=11", {"total": 11}, (11, 11)),
        ("total;dur=9, edge;dur=20", {"total": 9, "edge": 20}, (20, 29)),
    ],
)
def test_what_entries_cover(line, by_name, covered):
    found = timings_in([line.encode()])
    assert {name: ns / 1e6 for name, ns in found.by_name_ns.items()} == by_name
    assert (found.least_ns / 1e6, found.most_ns / 1e6) == covered


def test_a_sample_favours_neither_a_place_in_a_cycle_nor_a_quiet_time():
    sampler, found, picks = ReplySampler(1), {"a": 0, "b": 0, "slow": 0}, 0
    for period in range(200):
        for reply in ["slow"] * 300 if period % 5 == 4 else islice(cycle("aaab"), 2000):
            sampler.left -= 1
            if not sampler.left:
                found[reply] += sampler.stride
                picks += 1
                sampler.picked()
        sampler.aim_at(100)
    assert found == pytest.approx({"a": 240_000, "b": 80_000, "slow": 12_000}, rel=0.04)
    assert picks < 45_000


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_each_reply_is_broken_down(transport):
    def page(line, body=b"ok"):
        return Page({"server-timing": line}, body, delay_s=0.03)

    pages = {
        "total": page("db;dur=10, total;dur=25, cache;desc=hit"),
        "parts": page("db;dur=4, render;dur=8, db;dur=2", [b"in", b"pieces"]),
        "cached": page("db;dur=900000"),
        "none": Page({}),
    }
    with paged(transport, pages) as server:
        load = {"concurrency": 4, "requests": 12}
        run = Session(scenario_for(mix_of(server, pages), load, **on(transport))).execute()
    total, parts, cached, none = (summarize(run, Selection(request=n)) for n in range(4))
    assert {name: (each.count, round(each.p50)) for name, each in total.server_timing_ms.items()} == {
        "total": (3, 25),
        "db": (3, 10),
    }
    for summary, least, most in ((total, 25, 25), (parts, 14, 8)):
        rest, mean = summary.unexplained_ms, summary.response_ms.mean
        assert rest.response == summary.response_ms
        assert (rest.least.mean, rest.most.mean) == pytest.approx((mean - least, mean - most), abs=mean / 400)
    shown = [
        [row.name for row in breakdown_of(s.server_timing_ms, s.unexplained_ms).rows]
        for s in (total, parts, cached)
    ]
    assert shown == [
        ["total", "db", "Unexplained", "Response"],
        ["render", "db", "Unexplained, at least", "Unexplained, at most", "Response"],
        ["db", "Response"],
    ]
    assert (none.server_timing_ms, none.unexplained_ms) == ({}, None)
    assert summarize(run).server_timing_ms["db"].count == 9


def test_many_replies_and_names_from_nginx_stay_bounded():
    server = """
        add_header Server-Timing "db;dur=0.001";
        add_header Server-Timing "q$request_id;dur=0.002";
        location / { return 200 ok; }
    """
    with nginx(server) as web:
        summary = measure(web.url, {"concurrency": 16, "requests": 20_000}, engine={"workers": 2})
    timings = summary.server_timing_ms
    assert (len(timings), timings["db"].max, next(iter(timings))) == (21, 0.001, "(others)")
    assert 19_000 < timings["db"].count <= summary.requests.ok == 20_000

"""Native code. A kernel may refuse perf, so a stand-in prints what perf 6.1 does; bench_profilers.py uses the real one."""

import os
import sys
import time

import psutil
import pytest

from loadlens.engine.runner.probes.profilers import perf
from loadlens.engine.runner.probes.profilers.reports import ProfileError
from support.planted import sampled

SAMPLE = """\
 4310  {at_s:.6f}: 
\t            11f2 rebuild_index (/srv/shop/server)
\t               0 [unknown] ([unknown])
\t               0 [unknown] ([unknown])
\t           2724a __libc_start_call_main (/usr/lib/x86_64-linux-gnu/libc.so.6)

"""  # noqa: W291
STAND_IN = f"""#!{sys.executable} -I
import os, sys, time
if sys.argv[1] == "record":
    assert "-g -k CLOCK_MONOTONIC" in " ".join(sys.argv)
    os.execvp("sh", sys.argv[sys.argv.index("--") + 1 :])
sys.stdin.read()
print({SAMPLE!r}.format(at_s=float(open(sys.argv[0] + ".at").read())))
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (path := tmp_path / "perf").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    return path


def test_samples_keep_their_times_and_perf_ends_with_its_input(stand_in, monkeypatch):
    stand_in.write_text(STAND_IN)
    monkeypatch.setattr(perf, "program_of", lambda _: "/srv/shop/server")
    at_s = []

    def during(_):
        at_s.append(time.monotonic() + 0.02)
        stand_in.with_suffix(".at").write_text(str(at_s[0]))
        time.sleep(0.04)

    [stack] = [each for part in sampled(perf.record, psutil.Process(), during) for each in part.timed(0)]
    assert stack.at_s < at_s[0] < stack.at_s + stack.duration_s < stack.at_s + 0.011
    assert [(frame.name, frame.own) for frame in stack.frames] == [
        ("__libc_start_call_main", False),
        ("(no symbol)", False),
        ("rebuild_index", True),
    ]


def test_a_refusal_names_the_remedy(stand_in):
    stand_in.write_text("#!/bin/sh\necho 'Access to performance monitoring is limited.' >&2; exit 255")
    with pytest.raises(ProfileError, match=r"perf could not record .*(perf_event_paranoid=2|PERFMON)"):
        sampled(perf.record, psutil.Process())


@pytest.mark.parametrize(
    ("holds", "own", "others"),
    [
        (
            b"\xff Go buildinf:..path\texample.com/shop\nmod\texample.com/shop\t(devel)\n",
            ["main.rebuild", "example.com/shop/cart.(*Cart).Add"],
            ["runtime.mallocgc", "net/http.(*conn).serve", "example.com/shopping.New"],
        ),
        (
            b"/home/me/.cargo/registry/src/index.crates.io-6f17/tokio-util-0.7.1/src/lib.rs",
            ["shop::rebuild::h0123456789abcdef", "<shop::Cart as core::fmt::Debug>::fmt"],
            ["std::rt::lang_start", "tokio_util::codec::decode", "<alloc::vec::Vec<T> as shop::Add>::add"],
        ),
    ],
    ids=["go", "rust"],
)
def test_libraries_inside_the_program_are_not_the_users_code(tmp_path, holds, own, others):
    (tmp_path / "server").write_bytes(holds)
    code = perf.NativeCode("/srv/server", tmp_path / "server")
    frames = [code.frame(symbol, "/srv/server") for symbol in own + others]
    assert [frame.own for frame in frames] == [True] * len(own) + [False] * len(others)
    assert not frames[0].name.endswith("abcdef")

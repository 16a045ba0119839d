"""The recorder rests between stretches of work, unless it has fallen behind. The clock is made up."""

import sys
from types import SimpleNamespace

import pytest

from loadlens.engine.runner.collecting import giving_way as module


@pytest.mark.parametrize(("reported_ns", "rests"), [(0, 16), (-(10**9), 0)])
def test_it_rests_after_each_half_millisecond(reported_ns, rests, monkeypatch):
    clock, slept = SimpleNamespace(ns=0), []
    monkeypatch.setattr(module, "perf_counter_ns", lambda: clock.ns)
    monkeypatch.setattr(module, "time", SimpleNamespace(sleep=slept.append))

    def step():
        clock.ns += 100_000

    with module.giving_way(reported_ns):
        for _ in range(100):
            step()
    assert len(slept) == rests
    assert sys.getprofile() is None

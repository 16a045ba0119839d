"""Made-up profiles, through the real writer and run file."""

import numpy as np

from loadlens.engine.model.run.stacks import Profiling, StackFrame, TimedStack
from loadlens.engine.store.run.stack_writer import StackWriter
from support.synthetic import make_run


def frames(path):
    """From "main:3 lib.run handle:12". `lib.run` is a library's, in lib.py; the others are the user's, in app.py."""
    made = []
    for word in path.split():
        name, _, line = word.partition(":")
        library, _, name = name.rpartition(".")
        file = f"/usr/lib/python3/{library}.py" if library else "/srv/shop/app.py"
        made.append(StackFrame(name, file, int(line or 1), not library))
    return tuple(made)


def stack(at_s, duration_s, path, idle=False):
    return TimedStack(at_s, duration_s, frames(path), idle)


def with_profile(run, stacks, **profiling):
    """Adds stacks to a run from `make_run` or `simulate`, and returns it. `profiling` sets fields of Profiling."""
    writer = StackWriter(run.data, Profiling(**{"profiler": "py-spy", "rate_per_s": 100.0} | profiling))
    writer.add(stacks, 0.0, run.info.end_s)
    run.data.finish()
    return run


def server_stacks(end_s, stalls_s=(), culprit="refresh_prices:41"):
    """One thread: of each 10 ms it works for 4 and waits for 6, and during `stalls_s` it is in `culprit`."""
    loop, made = "main:60 asyncio.run asyncio._run_once", []
    for at_s in np.arange(0, end_s - 0.005, 0.01).tolist():
        if any(start_s <= at_s + 0.005 < stop_s for start_s, stop_s in stalls_s):
            made.append(stack(at_s, 0.01, f"{loop} {culprit}"))
            continue
        made.append(stack(at_s, 0.001, f"{loop} handle:12"))
        made.append(stack(at_s + 0.001, 0.003, f"{loop} handle:14 render:25 json.dumps"))
        made.append(stack(at_s + 0.004, 0.006, f"{loop} selectors.select", idle=True))
    return made


def profiled_run(duration_s=10.0, stalls_s=((3.0, 3.3), (6.0, 6.3), (9.0, 9.3)), rate_per_s=200.0, **info):
    """A server that answers in 2 ms, except that it stands still in `refresh_prices` during `stalls_s`."""
    due_s = np.arange(round(duration_s * rate_per_s)) / rate_per_s
    latencies_ms = np.full(len(due_s), 2.0)
    for start_s, end_s in stalls_s:
        held = (due_s >= start_s) & (due_s < end_s)
        latencies_ms[held] += (end_s - due_s[held]) * 1000
    return with_profile(make_run(latencies_ms, rate_per_s, **info), server_stacks(duration_s, stalls_s))


def varied_stacks(end_s, threads=4, paths=20_000, depth=40, seed=1):
    """A large application: each thread is in another of many deep stacks every 10 ms."""
    random = np.random.default_rng(seed)
    pool = [frames(f"{'lib.' * (n % 5 > 0)}function_{n}:{n % 90 + 1}")[0] for n in range(3000)]
    known = [tuple(pool[:10])]
    for _ in range(paths):
        caller = known[int(len(known) * random.random() ** 2)][: depth - 3]
        known.append(caller + tuple(pool[n] for n in random.integers(len(pool), size=3)))
    picks = (len(known) * random.random(round(end_s * 100) * threads) ** 3).astype(int).tolist()
    return [TimedStack(n // threads / 100, 0.01, known[pick]) for n, pick in enumerate(picks)]

"""Counts false and true verdicts between single simulated runs that are short, or whose server stalls in a rhythm.

Usage: python tests/benchmarks/bench_single_runs.py [--seed FIRST] [WORD...]

Words pick servers by name.
"""

import argparse
import random
import sys
from itertools import combinations, product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from loadlens.engine.analysis.compare.trial_groups import trial_set
from loadlens.engine.analysis.compare.verdicts import judge_sets, trusted
from loadlens.engine.model.figure_names import FIGURES
from support.stalling import Server, around, bimodal, every

RUNS, CHANGED = 30, 5
SHAPES = {"narrow": around(20, 0.2), "long tail": around(20, 1.2), "two modes": bimodal(0.1, 600, 20)}


def short(work_s, requests, closed):
    """The change makes every request three times slower."""

    def run(seed, changed):
        server = Server(lambda draw, at_s: work_s(draw, at_s) * (1 + 2 * changed))
        if closed:
            draw = random.Random(0)
            load = {
                "concurrency": 1,
                "duration_s": round(sum(work_s(draw, 0) for _ in range(999)) / 999 * requests, 1),
            }
        else:
            load = {"rate_per_s": requests / 4, "duration_s": 4.0}
        return server.run(seed, **load)[0]

    return run


def stalling(period_s, pause_s):
    """Each run meets the rhythm at another point, and each stall varies by 15%. The change takes them away."""

    def run(seed, changed):
        draw = random.Random(seed)
        beats = [] if changed else every(period_s, pause_s, first_s=draw.uniform(0, period_s))
        pauses_s = [(at_s, at_s + pause_s * draw.lognormvariate(0, 0.15)) for at_s, _ in beats]
        return Server(around(5), pauses_s).run(seed, rate_per_s=100)[0]

    return run


SERVERS = {
    **{
        f"{requests} requests, {shape}{', 1 user' * closed}": (
            short(work_s, requests, closed),
            "p50",
            "worse",
        )
        for requests, (shape, work_s), closed in product((12, 50, 300), SHAPES.items(), (False, True))
    },
    **{
        f"stalls of {pause_s * 1000:g} ms every {period_s} s": (stalling(period_s, pause_s), "p99", "better")
        for period_s, pause_s in ((2, 0.05), (3, 0.3), (6, 0.15), (6, 0.3))
    },
}


def share(verdicts, name, pairs):
    return sum(trusted(name, judge_sets(name, *pair), *pair).verdict in verdicts for pair in pairs) / len(
        pairs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    print(f"{'false verdicts on':<34}", *(f"{name:>10}" for name in FIGURES), "change found")
    for name, (run, figure, verdict) in SERVERS.items():
        if options.words and not any(word in name for word in options.words):
            continue
        sides = [trial_set([run(options.seed + n, n >= RUNS)]) for n in range(RUNS + CHANGED)]
        pairs = list(combinations(sides[:RUNS], 2))
        false = (share(("better", "worse"), each, pairs) for each in FIGURES)
        found = share((verdict,), figure, list(product(sides[:RUNS], sides[RUNS:])))
        print(f"{name:<34}", *(f"{each:>10.1%}" for each in false), f"{found:>12.0%}", flush=True)


if __name__ == "__main__":
    main()

"""Simulated servers: are their pauses found and timed, and is nothing else taken for one?

Usage: python tests/benchmarks/bench_stalls.py [--runs N] [--seed FIRST] [--late] [WORD...]

Words pick servers by name. `--late` records as a run does after five minutes: few samples, histograms by the second.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from loadlens.engine.analysis.run.stalls.search import stalls_of
from loadlens.engine.analysis.run.stalls.stall import figures_of
from support.stalling import NOT_PAUSING, PAUSING


def judged(server, seed, late):
    """Pauses, those found, stalls that are none, and the errors in duration and period."""
    run, pauses_s = server.run_late(seed) if late else server.run(seed)
    stalls, pauses_s = stalls_of(run), [] if server in NOT_PAUSING.values() else pauses_s
    meets = np.array(
        [[s.start_s < end_s and start_s < s.end_s for s in stalls] for start_s, end_s in pauses_s]
    )
    meets, figures = meets.reshape(len(pauses_s), len(stalls)), figures_of(stalls)
    duration = period = 0.0
    if figures and pauses_s:
        duration = abs(figures.duration_ms / 1000 / (pauses_s[0][1] - pauses_s[0][0]) - 1)
        gaps_s = np.diff([start_s for start_s, _ in pauses_s])
        regular = len(gaps_s) > 1 and np.ptp(gaps_s) < 1e-6
        period = abs((figures.period_s or 0) / gaps_s[0] - 1) if regular else float(bool(figures.period_s))
    return len(pauses_s), meets.any(axis=1).sum(), (meets.sum(axis=0) == 0).sum(), duration, period


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--late", action="store_true")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    print(
        f"{'':<36}{'pauses':>7}{'found':>7}{'runs with a false one':>23}{'worst duration':>16}{'period':>8}"
    )
    for servers in (PAUSING, NOT_PAUSING):
        for name, server in servers.items():
            if options.words and not any(word in name for word in options.words):
                continue
            seeds = range(options.seed, options.seed + options.runs)
            pauses, found, false, duration, period = np.array(
                [judged(server, seed, options.late) for seed in seeds]
            ).T
            print(
                f"{name:<36}{pauses.sum():>7.0f}{found.sum():>7.0f}{np.count_nonzero(false):>23}"
                f"{duration.max():>16.0%}{period.max():>8.0%}",
                flush=True,
            )


if __name__ == "__main__":
    main()

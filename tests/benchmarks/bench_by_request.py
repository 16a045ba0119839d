"""Counts false and true verdicts on the requests of simulated mixes.

Usage: python tests/benchmarks/bench_by_request.py [CASE...]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from loadlens.engine.analysis.compare.by_request import changes_by_request
from loadlens.engine.analysis.compare.trial_groups import TrialSet, trial_set
from support.mixes import cached, heavy, mix_run, narrow

COMPARISONS = 100
CASES = {"few": (3, 0.03), "many": (20, 0.03), "noisy": (20, 0.07)}  # requests, and noise
POOL = 60  # runs, from which each comparison draws its own
SIDES = {"single": (1, 1), "1 against 3": (1, 3), "3 a side": (3, 3), "5 a side": (5, 5)}


def main():
    print("requests, noise, trials: any false verdict; a 20× faster one found; a 2× slower one found")
    for size, noise in (CASES[name] for name in sys.argv[1:] or CASES):
        draw = np.random.default_rng(size + 1)
        medians_ms = {f"r{number}": 20.0 for number in range(size)}
        options = {
            "weights": [1 / (n + 1) for n in range(size)],
            "shapes": (narrow, cached, heavy),
            "noise": noise,
        }
        same, changed = (
            [trial_set([mix_run(draw, each, 2000, **options)]).trials[0] for _ in range(POOL)]
            for each in (medians_ms, medians_ms | {"r1": 40.0, "r2": 1.0})
        )
        for label, (before, after) in SIDES.items():
            counts = np.zeros(3)
            for _ in range(COMPARISONS):
                picked = draw.permutation(POOL)
                baseline = TrialSet("a", tuple(same[n] for n in picked[:before]))
                unchanged, fixed = (
                    changes_by_request(baseline, side, 0.05, side if after >= 3 else None)
                    for side in (
                        TrialSet("b", tuple(pool[n] for n in picked[-after:])) for pool in (same, changed)
                    )
                )
                verdicts = {each.name: each.metrics["p50"].verdict for each in fixed}
                counts += (
                    any(each.stands_out for each in unchanged),
                    verdicts["r2"] == "better",
                    verdicts["r1"] == "worse",
                )
            print(
                f"{size:3} {noise:4.0%} {label:12}",
                *(f"{share:7.1%}" for share in counts / COMPARISONS),
                flush=True,
            )


if __name__ == "__main__":
    main()

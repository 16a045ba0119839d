"""Ten real runs of one unchanged nginx: how often does a comparison of two of them cry wolf?

Usage: python tests/benchmarks/bench_false_alarms.py
"""

import os
import sys
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from loadlens.engine.analysis.compare.comparison import compare_sets
from loadlens.engine.analysis.compare.trial_groups import FIGURES, report_trials, trial_set
from loadlens.engine.analysis.compare.verdicts import judge
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.scenario.scenario import Engine, Load, Request, Scenario
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.library import Library
from support.nginx import nginx

RUNS = 10
TARGET = 0.05


def measure(folder):
    cores = sorted(os.sched_getaffinity(0))
    with nginx() as server:
        os.sched_setaffinity(server.pid, cores[:1])
        scenario = Scenario(
            requests=(Request(url=server.url),),
            load=Load(rate_per_s=2000, duration_s=2.5, warmup_s=0.5),
            engine=Engine(pin=str(cores[-1])),
        )
        return [Session(scenario, library=Library(folder)).execute() for _ in range(RUNS)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        runs = measure(Path(folder))
        pairs = [compare_sets(a, b) for a, b in combinations([trial_set([run]) for run in runs], 2)]
        together = trial_set(runs)
        findings = Counter(finding.code for run in runs for finding in summarize(run).findings)
    spreads = report_trials(together).metrics
    print(f"{'':<11}{'noise':>7}{'single runs':>14}{'5 against 5':>14}   (called better or worse)")
    for name in FIGURES:
        values = together.values(name)
        splits = [
            judge(name, [values[i] for i in side], [v for i, v in enumerate(values) if i not in side])
            for side in combinations(range(RUNS), RUNS // 2)
        ]
        singles = sum(pair.metrics[name].decided for pair in pairs)
        in_trials = sum(split.decided for split in splits) / len(splits)
        print(f"{name:<11}{spreads[name].noise:>7.1%}{f'{singles} of {len(pairs)}':>14}{in_trials:>14.1%}")
    print(f"shapes called different: {sum(pair.shape.differs for pair in pairs)} of {len(pairs)}", end="; ")
    print(f"largest scaled KS distance {max(pair.shape.ks_scaled for pair in pairs):.2f}")
    print(f"findings of the runs: {dict(findings)}")
    print(f"findings of the pairs: {dict(Counter(f.code for pair in pairs for f in pair.findings))}")
    share = sum(pair.metrics["p50"].decided for pair in pairs) / len(pairs)
    print(f"false alarms on p50: {share:.1%} (target: at most {TARGET:.0%})")
    return share > TARGET


if __name__ == "__main__":
    sys.exit(main())

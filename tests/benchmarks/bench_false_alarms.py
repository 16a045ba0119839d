"""Real runs of one unchanged nginx: how often does a comparison cry wolf, and does it still see a doubling?

Usage: python tests/benchmarks/bench_false_alarms.py [--keep FOLDER]

Runs that the folder already holds are judged again, not made again.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from msgspec.structs import replace

from loadlens.engine.analysis.compare.comparison import compare_sets
from loadlens.engine.analysis.compare.trial_groups import FIGURES, trial_set
from loadlens.engine.analysis.compare.trial_report import report_trials
from loadlens.engine.analysis.compare.verdicts import judge
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.run import Run, new_id
from loadlens.engine.model.scenario.scenario import Engine, Load, Request, Scenario
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.recorder import record_requests
from loadlens.engine.store.run.run_file import open_run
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
            engine=Engine(pin=str(cores[-1]), raw=True),
        )
        for _ in range(RUNS):
            Session(scenario, library=Library(folder)).execute()


def doubled(run):
    """The same run, with every request taking twice as long."""
    rows = run.data.series("raw").copy()
    rows["done_ns"] += rows["done_ns"] - rows["due_ns"]
    file = record_requests(None, replace(run.info, id=new_id(), status="running"), rows)
    file.finish(status="complete")
    return Run(file)


def split_share(name, values, size):
    """Of all the ways to take two sets of this size."""
    splits = [
        judge(name, [values[i] for i in first], [values[i] for i in second]).decided
        for first in combinations(range(RUNS), size)
        for second in combinations(sorted(set(range(RUNS)) - set(first)), size)
        if first < second
    ]
    return sum(splits) / len(splits)


def report(runs):
    singles, slower = [trial_set([run]) for run in runs], [trial_set([doubled(run)]) for run in runs]
    pairs = [compare_sets(a, b) for a, b in combinations(singles, 2)]
    together = trial_set(runs)
    spreads, worst = report_trials(together).metrics, 0.0
    print(
        f"{'called better or worse':<23}{'noise':>7}{'single runs':>14}{'3 against 3':>14}{'5 against 5':>14}"
    )
    for name in FIGURES:
        alarms = sum(pair.metrics[name].decided for pair in pairs)
        three, five = (split_share(name, together.values(name), size) for size in (3, 5))
        worst = max(worst, alarms / len(pairs), five)  # three against three is 5% only on average
        print(
            f"{name:<23}{spreads[name].noise:>7.0%}{f'{alarms} of {len(pairs)}':>14}{three:>14.1%}{five:>14.1%}"
        )
    found = [
        compare_sets(singles[a], slower[b]).metrics["p50"].verdict for a, b in permutations(range(RUNS), 2)
    ]
    print(f"a doubled p50 called worse: {found.count('worse')} of {len(found)}")
    print(f"shapes called different: {sum(pair.shape.differs for pair in pairs)} of {len(pairs)}")
    print(f"findings of the runs: {dict(Counter(f.code for run in runs for f in summarize(run).findings))}")
    print(f"findings of the pairs: {dict(Counter(f.code for pair in pairs for f in pair.findings))}")
    print(f"false alarms at worst, of single runs or five a side: {worst:.1%} (target: at most {TARGET:.0%})")
    return worst > TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        if not any(folder.glob("*.llrun")):
            measure(folder)
        return report([open_run(path) for path in sorted(folder.glob("*.llrun"))])


if __name__ == "__main__":
    sys.exit(main())

"""Servers with known behaviour: does the first finding name the true cause, a wrong one or none?

Usage: python tests/benchmarks/bench_findings.py [--keep FOLDER] [--messages] [WORD...]

Words pick servers by name. Runs that the folder already holds are judged again, not made again.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil
import tomlkit

sys.path.insert(0, str(Path(__file__).parents[1]))

import known_servers
from known_servers import CASES, DURATION_S

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.store.run.run_file import open_run
from support.nginx import nginx

# Each states a measurement of this machine or of the run's size, whatever the server does.
OF_THE_MACHINE = {"cpu_contention", "engine_stalled", "few_samples"}


@contextmanager
def serving(name):
    if CASES[name].answer == "nginx":
        with nginx() as server:
            yield server.port
        return
    command = [sys.executable, "-P", known_servers.__file__, name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield int(server.stdout.readline())


def record(name, path):
    case = CASES[name]

    def limit():
        if case.descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (case.descriptors, case.descriptors))

    with serving(name) as port, tempfile.TemporaryDirectory() as folder:
        requests = [{"url": f"http://127.0.0.1:{port}{each}", "name": each} for each in case.paths]
        tables = {"format": 1, "request": requests, "load": case.load | {"duration": DURATION_S}}
        (file := Path(folder) / "scenario.toml").write_text(tomlkit.dumps(tables | case.tables))
        command = [sys.executable, "-P", "-m", "loadlens.app.main", "run", file, "--out", path]
        environment = os.environ | {"LOADLENS_HOME": folder}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment, preexec_fn=limit) as run:
            if case.pause_s:
                pause(run, path, case)


def pause(run, path, case):
    while not path.exists() and run.poll() is None:
        time.sleep(0.05)
    time.sleep(DURATION_S / 2)
    workers = psutil.Process(run.pid).children()
    if case.paused == "all":
        workers += [each for each in psutil.Process().children() if each.pid != run.pid]
    for worker in workers:
        worker.suspend()
    time.sleep(case.pause_s)
    for worker in workers:
        worker.resume()


def judged(case, summary):
    """`true`, `wrong` or `none`, and the finding that earned it. A wrong one counts wherever it stands."""

    def true(finding):
        claims = (truth.partition(" ") for truth in case.truth)
        return any(finding.code == code and words in finding.message for code, _, words in claims)

    def symptom(finding):
        """What a true limit does to the requests: they fail, or wait before they are sent."""
        return case.limited_by and finding.code in ("errors", "coordinated_omission")

    findings = [each for each in summary.findings if true(each) or each.code not in OF_THE_MACHINE]
    paused = any(each.code == "engine_stalled" for each in summary.findings)
    if wrong := [each for each in findings if not true(each) and not symptom(each)]:
        return "wrong", wrong[0].code
    if summary.limited_by not in (None, case.limited_by, "engine" if paused else None):
        return "wrong", f"limited by {summary.limited_by}"
    return ("true", findings[0].code) if findings and true(findings[0]) else ("none", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--messages", action="store_true")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    totals = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name, case in CASES.items():
            if options.words and not any(word in name for word in options.words):
                continue
            if not (path := folder.resolve() / (re.sub(r"\W+", "-", name) + ".llrun")).exists():
                record(name, path)
            summary = summarize(open_run(path))
            verdict, code = judged(case, summary)
            busy = any(each.code == "cpu_contention" for each in summary.findings)
            totals["with a cause to name" if case.truth else "with none to name", verdict] += 1
            print(f"{name:<30}{verdict:<7}{code:<24}{'machine busy' * busy}", flush=True)
            for finding in summary.findings if options.messages else ():
                print(f"    {finding.code}: {finding.message}")
    for (kind, verdict), count in sorted(totals.items()):
        print(f"servers {kind}: {count} {verdict}")
    return any(verdict == "wrong" for _, verdict in totals)


if __name__ == "__main__":
    sys.exit(main())

"""Imports files of a million requests, and prints the time and memory beside the targets.

Usage: python tests/benchmarks/bench_import.py [CASE...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

ROWS = 1_000_000
TARGET_S, TARGET_MB = 10, 300
JMETER = (
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,failureMessage,"
    "bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n"
)


def requests(seconds, names):
    """Start in ms, latency in ms, name and status; one in a hundred fails."""
    random = np.random.default_rng(1)
    for block in range(0, ROWS, 10_000):
        yield from zip(
            (1_700_000_000_000 + np.arange(block, block + 10_000) * seconds * 1000 // ROWS).tolist(),
            random.lognormal(3.5, 0.7, 10_000).tolist(),
            random.integers(names, size=10_000).tolist(),
            np.where(random.random(10_000) < 0.01, 500, 200).tolist(),
            strict=True,
        )


def jmeter(seconds, names, stamp=str):
    yield JMETER
    for at, ms, name, status in requests(seconds, names):
        yield (
            f"{stamp(at)},{ms:.0f},page {name},{status},OK,Users 1-1,text,{str(status == 200).lower()},,"
            f"1520,120,8,8,http://127.0.0.1/{name},{ms * 0.9:.0f},0,{int(at % 50 == 0)}\n"
        )


def date(at_ms):
    return datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(timespec="milliseconds")


def vegeta():
    for at, ms, name, status in requests(100, 1):
        yield (
            f'{{"attack":"","seq":0,"code":{status},"timestamp":"{date(at)}","latency":{ms * 1e6:.0f},'
            f'"bytes_out":0,"bytes_in":2,"error":"","body":"b2s=","method":"GET","url":"http://127.0.0.1/{name}",'
            '"headers":{"Content-Length":["2"]}}\n'
        )


def ab():
    yield "starttime\tseconds\tctime\tdtime\tttime\twait\n"
    for at, ms, _, _ in requests(100, 1):
        yield f"Tue Nov 14 22:13:20 2023\t{at // 1000}\t0\t{ms:.0f}\t{ms:.0f}\t{ms:.0f}\n"


CASES = {
    "jmeter-100s": lambda: jmeter(100, 1),
    "jmeter-hour-5-names": lambda: jmeter(3600, 5),
    "jmeter-hour-20-names": lambda: jmeter(3600, 20),
    "jmeter-dates": lambda: jmeter(1000, 3, date),
    "vegeta-json": vegeta,
    "ab-g": ab,
}


def main():
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "results"), Path(folder, "run.llrun")
            with path.open("w") as file:
                file.writelines(CASES[case]())
            command = [
                sys.executable,
                "-P",
                "-m",
                "loadlens.app.main",
                "import",
                path,
                "--out",
                out,
                "--json",
            ]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                summary = json.load(process.stdout)
                usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - started
            assert summary["requests"]["scheduled"] == ROWS
            print(
                f"{case:22} {seconds:5.1f} s (target {TARGET_S}), {usage.ru_utime + usage.ru_stime:4.1f} s of CPU,"
                f" {usage.ru_maxrss / 1e3:4.0f} MB (target {TARGET_MB})"
                f"  run file {out.stat().st_size / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()

"""What a large data file adds to the time before the first request, and to the memory of each process.

python tests/benchmarks/bench_data_file.py
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cli import COMMAND
from support.scripted import scripted

ROUNDS = 3
MILLION = range(1_000_000)
FILES = {
    "two rows": lambda: "v\n1\n2\n",
    "a million rows of three columns": lambda: (
        "id,v,city\n" + "".join(f"{n},user{n}@example.com,Berlin\n" for n in MILLION)
    ),
    "the same in quotes": lambda: (
        "id,v,city\n" + "".join(f'"{n}","user{n}@example.com","Berlin"\n' for n in MILLION)
    ),
    "63 MiB of rows of one digit": lambda: "v\n" + "7\n" * (63 * 2**19),
}


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def measure(path):
    """Seconds to the first request, and the most memory that the command and its worker took until then."""
    with scripted() as server:
        command = [*COMMAND, "run", server.url + "{{data v}}", "--data-file", path, "--duration", "0.3s"]
        began_s = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            while not server.arrivals:
                assert run.poll() is None, "it ended before it began"
                time.sleep(0.01)
            parent = psutil.Process(run.pid)
            return server.arrivals[0] - began_s, peak_mb(parent), max(map(peak_mb, parent.children()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOADLENS_HOME"], path = folder, Path(folder) / "data.csv"
        for name, text in FILES.items():
            size_mb = path.write_text(text()) / 1e6
            seconds, command_mb, worker_mb = map(
                statistics.median, zip(*(measure(path) for _ in range(ROUNDS)), strict=True)
            )
            print(
                f"{name:<34}{size_mb:4.0f} MB  {seconds:.2f} s  command {command_mb:.0f} MB  worker {worker_mb:.0f} MB",
                flush=True,
            )

"""Imports access logs of a million lines, and prints the time and memory beside the targets.

Usage: python tests/benchmarks/bench_access_log.py [CASE...]
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES = 1_000_000
TARGET_S, TARGET_MB = 15, 300
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36"
draw = random.Random(1)


def shop():
    number = int(draw.paretovariate(0.3)) % 10**6
    return draw.choice(("/", f"/api/items/{number}", f"/api/users/{number}/orders", f"/search?q=w{number}"))


def distinct():
    return f"/api/orders/{draw.getrandbits(128):032x}?page={draw.randrange(9)}&token={draw.getrandbits(96):x}"


def slugs():
    return f"/blog/{''.join(draw.choices('abcdefghijklmnopqrstuvwxyz-', k=30))}/comments"


def combined(target):
    return f'192.0.2.7 - - [10/Oct/2024:13:55:36 +0000] "GET {target} HTTP/1.1" 200 1520 "-" "{AGENT}"\n'


def as_json(target):
    return f'{{"request":"GET {target} HTTP/1.1","status":"200","http_user_agent":"{AGENT}"}}\n'


CASES = {
    "shop": (shop, combined, open),
    "shop-gzipped": (shop, combined, lambda path, mode: gzip.open(path, mode, 1)),  # noqa: SIM115
    "shop-json": (shop, as_json, open),
    "distinct-with-tokens": (distinct, combined, open),
    "distinct-slugs": (slugs, combined, open),
}


def main():
    for case in sys.argv[1:] or CASES:
        target, line, opened = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "access.log"), Path(folder, "site.toml")
            with opened(path, "wt") as file:
                file.writelines(line(target()) for _ in range(LINES))
            flags = ["--base-url", "http://127.0.0.1:8000", "--out", out, "--json"]
            command = [sys.executable, "-P", "-m", "loadlens.app.main", "import", path, *flags]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                requests = json.load(process.stdout)["requests"]
                usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - started
            assert sum(request["weight"] for request in requests) == LINES
            print(
                f"{case:22} {seconds:5.1f} s (target {TARGET_S}), {usage.ru_utime + usage.ru_stime:4.1f} s of CPU,"
                f" {usage.ru_maxrss / 1e3:4.0f} MB (target {TARGET_MB})  {len(requests)} requests"
            )


if __name__ == "__main__":
    main()

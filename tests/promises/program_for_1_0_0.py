"""A program that uses only what the manual of Loadlens 1.0.0 promised. Never adapt it to a later release.

It checks what it can know, and prints the shape of everything else that it got. `seen_with_RELEASE.json` is what it
printed with each release. Usage, in an empty folder with LOADLENS_HOME set: python program_for_1_0_0.py URL
"""

import csv
import json
import re
import sqlite3
import struct
import subprocess
import sys
import zlib
from base64 import b64encode
from pathlib import Path

from hdrh.histogram import HdrHistogram

from loadlens.engine import api

URL = sys.argv[1]
COMMANDS = "run report compare list history capacity demo serve doctor import export ab wrk"
OF_THE_MACHINE = ("facts", "canaries")
SCENARIO = f"""
format = 1
name = "shop"
tag = ["nightly"]
require = ["errors<1%"]
vars = {{ kind = "item" }}

[[request]]
name = "item"
url = "{URL}?{{{{var kind}}}}={{{{zipf 1 100}}}}"
weight = 3
headers = {{ Accept = "text/plain" }}
expect-status = [200]

[[request]]
name = "order"
method = "post"
url = "{URL}"
body = '{{"id": "{{{{uuid}}}}", "user": "{{{{data user}}}}", "password": "hunter2"}}'
data_file = "users.csv"

[load]
stages = [{{ rate = 100, duration = "200ms" }}, {{ ramp = [100, 100], duration = "200ms" }}]

[connection]
timeout = "20s"

[engine]
raw = true
pacing = "gentle"
"""
seen = {}


def shape(value):
    if isinstance(value, dict):
        return {key: {} if key in OF_THE_MACHINE else shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shape(item) for item in value[:1]]
    return None if value is None else {bool: "bool", str: "text"}.get(type(value), "number")


def loadlens(*arguments, code=0):
    command = [sys.executable, "-P", "-m", "loadlens.app.main", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == code, (arguments, done.stdout, done.stderr)
    return done.stdout


def asked(label, *arguments, code=0):
    value = json.loads(loadlens(*arguments, "--json", code=code))
    seen[label] = shape(value)
    return value


def flags():
    for command in COMMANDS.split():
        lines = re.findall(
            r"^  (-.*?)(?:  |$)", loadlens(command, "--help").partition("Options:")[2], re.MULTILINE
        )
        seen[f"{command} --help"] = {
            flag: "takes a value" if re.search(r" [^-]", line) else "switch"
            for line in lines
            for flag in re.findall(r"(?:^| )(--?\w[\w-]*)", line)
        }


def commands():
    Path("shop.toml").write_text(SCENARIO)
    Path("users.csv").write_text("user\nann\nbo\n")
    summary = asked("run", "run", "shop.toml", "-H", "X-Trace: 1", "--seed", "3")
    assert (summary["format"], summary["name"], summary["status"]) == (1, "shop", "complete")
    assert (summary["requests"]["ok"], summary["status_codes"]) == (40, {"200": 40})
    assert [(part["name"], part["requests"]["ok"]) for part in summary["by_request"]] == [
        ("item", 30),
        ("order", 10),
    ]

    report = asked("report", "report", "shop", "--from", "0.2s", "--require", "p50<1ns", code=1)
    assert (report["requests"]["scheduled"], report["requirements"][0]["met"]) == (20, False)
    once = asked("once", "run", URL, "--once", "--body", "a=1", "--bearer", "b", "--cookie", "c=d")
    assert once["exchanges"][0]["request_text"].startswith("POST / HTTP/1.1")
    trials = asked("experiment", "run", URL, "--vary", "users=1,2", "--requests", "20", "--cooldown", "0")
    assert [run["variant"] for run in trials["runs"]] in (["users=1", "users=2"], ["users=2", "users=1"])
    search = (
        "--rate",
        "50",
        "--max",
        "50",
        "--duration",
        "200ms",
        "--require",
        "errors<1%",
        "--cooldown",
        "0",
    )
    assert asked("capacity", "capacity", URL, *search)["capacity"] == 50
    assert (
        asked("compare", "compare", "shop", summary["file"])["comparisons"][0]["metrics"]["p50"]["ratio"] == 1
    )
    assert summary["id"] in [entry["id"] for entry in asked("list", "list")]
    assert len(asked("history", "history", "shop")["runs"]) == 1
    assert "stall" in [demo["name"] for demo in asked("demo", "demo")]

    for kind in ("csv", "raw-csv"):
        [path] = asked("export", "export", "shop", "--format", kind, "--out", f"{kind}.csv")["files"]
        seen[kind] = dict.fromkeys(next(csv.reader(Path(path).read_text().splitlines())))
    loadlens("export", "shop", "--out", "shop.hlog")
    assert asked("import", "import", "shop.hlog", "--name", "imported")["response_ms"]["count"] == 40
    loadlens("run", URL, "--rate", "fast", code=2)
    return Path(summary["file"])


def sql(path):
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    assert db.execute("PRAGMA application_id").fetchone() == (0x4C4C524E,)
    rows = db.execute("SELECT response FROM tallies WHERE level = 10 AND outcome = 0")
    assert sum(HdrHistogram.decode(b64encode(blob)).get_total_count() for (blob,) in rows) == 40
    seen["tallies"] = {name: str(number) for number, name, *_ in db.execute("PRAGMA table_info(tallies)")}
    meta = {key: json.loads(value) for key, value in db.execute("SELECT key, value FROM meta")}
    assert (meta["scenario"]["format"], meta["info"]["request_names"]) == (1, ["item", "order"])
    assert '"password": "{{secret PASSWORD}}"' in meta["scenario"]["request"][1]["body"]
    seen["meta"] = shape(meta)

    def records(series, layout):
        blobs = db.execute("SELECT data FROM chunks WHERE series = ? ORDER BY slot, part", (series,))
        return list(struct.iter_unpack(layout, b"".join(zlib.decompress(blob) for (blob,) in blobs)))

    assert sum(tick[3] for tick in records("ticks", "<2f4If3I13f")) == 40
    assert [row[5] for row in records("raw", "<5qH3BIHI2q")] == [200] * 40
    assert {row[1] for row in records("workers", "<dH3f")} == {0}


def python(path):
    made = api.run(URL, rate=100, duration="200ms", headers=["Accept: */*"], name="made", out="made.llrun")
    made.save("copy.llrun")
    copy, shop = api.open_run("copy.llrun"), api.open_run("shop")
    assert (copy.id, copy.name, made.file.name, shop.file) == (made.id, "made", "made.llrun", path)
    assert copy.summary(from_s=0, to_s=0.1)["requests"]["scheduled"] == 10
    assert copy.histogram()[1].sum() == round(copy.series()["ok_per_s"].sum() / 10) == 20
    seen["series"] = {name: values.dtype.name for name, values in copy.series().items()}
    seen["api.compare"] = shape(api.compare([shop], copy, margin=0.1))
    wrong = {
        "load.rate": {"rate": 2e6},
        "load.ramp": {"ramp": "1:2:3"},
        "load.steps": {"rate": 1, "steps": [1]},
        "load.duration": {"duration": "25h"},
        "load.requests": {"requests": 0},
        "load.stages[2]": {"stages": [{"rate": 1}, {"rate": 2e6}]},
        "request[1].weight": {"weight": 2e6},
        "request[1].expect_status": {"expect_status": [99]},
        "request[1].headers": {"headers": ["no colon"]},
        "request[1].body": {"body": "{{nonsense}}"},
        "connection.timeout": {"timeout": 0},
        "engine.workers": {"workers": 65},
        "server.port": {"server": {"demo": "bare", "port": 70000}},
        "name": {"tag": ["a\nb"]},
        "nonsense": {"nonsense": 1},
    }
    for field, settings in wrong.items():
        try:
            api.run(URL, **settings)
        except api.InputError as error:
            assert isinstance(error, api.LoadlensError) and error.field == field, (field, error)
        else:
            raise AssertionError(field)


flags()
run_file = commands()
sql(run_file)
python(run_file)
print("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in seen.items()) + "\n}")

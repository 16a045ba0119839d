"""Run files as another program sees them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "engine" / "store" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


def query(path, statement):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(statement).fetchall()


def changed(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def meta_of(path):
    return {key: json.loads(value) for key, value in query(path, "SELECT key, value FROM meta")}


def set_meta(path, key, value):
    changed(path, "INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))

"""Imports a file of requests in this process, and shows what its scenario would send."""

import contextlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from loadlens.app.cli.work.import_requests import RequestFlags
from loadlens.app.cli.work.import_results import execute
from loadlens.engine.load.requests.columns import unpacked
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.store.scenario_file import read_scenario

BASE = "http://127.0.0.1:9"


@dataclass
class Imported:
    path: Path
    notes: str
    result: dict

    @property
    def scenario(self):
        return read_scenario(self.path)

    @property
    def weights(self):
        return {each["name"]: each["weight"] for each in self.result["requests"]}

    @property
    def left_out(self):
        return {each["name"]: each["reason"] for each in self.result["left_out"]}

    def sent(self, **secrets):
        """By name. A secret that is not given is <NAME>, and a template that varies is <kind>."""
        given = {name: f"<{name}>" for name in self.result["secrets"]} | secrets
        plan = make_plan(self.scenario, {}, given)
        return {
            each.title: SimpleNamespace(
                method=each.method,
                target=_text(each.path),
                paths=[
                    f"/{value}"
                    for slot in each.path.slots
                    if slot.kind == "data"
                    for value in unpacked(plan.columns[slot.column])
                ],
                headers={name.lower(): _text(value) for name, value in each.headers if name != "Host"},
                body=_text(each.body),
            )
            for each in plan.requests
        }


def _text(text):
    slots = [f"<{slot.kind}>" for slot in text.slots]
    return "".join(piece.decode() + slot for piece, slot in zip(text.pieces, [*slots, ""], strict=True))


def imported(folder, content, base_url=BASE, **flags):
    """`content` is a file, text, bytes, or what is to be written as JSON."""
    path, out = folder / "input", folder / "out.toml"
    if isinstance(content, Path):
        path = content
    else:
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    printed, notes = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(notes):
        execute(path, out, None, "", RequestFlags(base_url=base_url, **flags), True)
    return Imported(out, notes.getvalue(), json.loads(printed.buffer.getvalue()))

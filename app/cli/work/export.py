"""`loadlens export`."""

from pathlib import Path

from ....engine.formats.exports.export_formats import FORMATS
from ....engine.formats.exports.exporting import export_run, export_trials
from ....engine.model.errors import InputError
from ....engine.store.library import Library
from ..backup import keeping_scenario
from ..terminal.output import print_json, print_note


def execute(reference: str, out: str, key: str, as_json: bool) -> None:
    path = Path(out)
    named = (
        "speedscope" if path.name.lower().endswith(FORMATS["speedscope"].suffix) else path.suffix.lower()[1:]
    )
    key = key.lower() or named
    if key not in FORMATS:
        raise InputError(f"name one of {', '.join(FORMATS)}", "--format")
    runs = Library().find_trials(reference)
    named_as_file = FORMATS[key].suffix.endswith(path.suffix.lower() or "/") or path.is_file()
    if path.is_dir() or out.endswith(("/", "\\")) or (len(runs) > 1 and not named_as_file):
        paths = export_trials(runs, key, path)
    else:
        with keeping_scenario(path):
            export_run(runs[-1], key, path)
        paths = [path]
        if len(runs) > 1 and key != "toml":
            print_note(f"This is the newest of {len(runs)} trials; name a folder to get them all.")
    if as_json:
        print_json({"files": [str(each) for each in paths]})
    else:
        print_note(f"Wrote {paths[0]}" if len(paths) == 1 else f"Wrote {len(paths)} files to {path}")

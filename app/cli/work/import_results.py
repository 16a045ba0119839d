"""`loadlens import`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import Progress

from ....engine.analysis.summary import summarize
from ....engine.formats.requests.request_lists import is_request_list, mix_of, read_entries
from ....engine.formats.results.importing import import_results
from ....engine.formats.results.reading import result_file
from ....engine.formats.results.reading.imported import Unit
from ....engine.model import limits
from ....engine.model.errors import InputError
from ....engine.model.scenario.validation import validate
from ....engine.store.scenario_file import write_scenario
from ..terminal.output import messages, print_json, print_note
from ..terminal.show_summary import print_summary, print_table

_MOST_LISTED = 50


def execute(
    file: Path,
    out: Path | None,
    unit: Unit | None,
    name: str,
    host: list[str] | None,
    assets: bool,
    as_json: bool,
) -> None:
    if is_request_list(file):
        _import_requests(file, out, [each.lower() for each in host or ()], assets, as_json)
        return
    if host or assets:
        raise InputError(f"--host and --assets are for a HAR file or a list of URLs, and {file} is neither")
    with _progress_bar() as progress:
        run = import_results(file, out=out, unit=unit, name=name, progress=progress)
    (print_json if as_json else print_summary)(summarize(run))
    if run.info.note:
        print_note(run.info.note)


@contextmanager
def _progress_bar() -> Iterator[result_file.OnProgress]:
    with Progress(console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task("Importing", total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def _import_requests(file: Path, out: Path | None, hosts: list[str], assets: bool, as_json: bool) -> None:
    entries = read_entries(file)
    known = list(dict.fromkeys(entry.host for entry in entries))
    listed = ", ".join(known[:_MOST_LISTED])
    if unknown := [host for host in hosts if host not in known]:
        raise InputError(f"{file} has no request to {unknown[0]}; its hosts are {listed}", "host")
    if not hosts and len(known) > 1:
        raise InputError(f"{file} has requests to several hosts; pick yours with --host: {listed}")
    if not out or out.suffix.lower() != ".toml":
        raise InputError(
            f"{file} holds requests, which become a scenario; name its file with --out NAME.toml"
        )
    picked = [entry for entry in entries if not hosts or entry.host in hosts]
    kept = [entry for entry in picked if assets or not entry.is_asset] or picked
    if len(kept) > limits.REQUEST_KINDS:
        print_note(f"Only the {limits.REQUEST_KINDS} most frequent of {len(kept):,} requests are taken.")
    scenario = validate(mix_of(sorted(kept, key=lambda entry: -entry.count)[: limits.REQUEST_KINDS]))
    write_scenario(scenario, out)
    if as_json:
        requests = [{"name": request.name, "weight": request.weight} for request in scenario.requests]
        print_json({"file": str(out), "requests": requests})
    else:
        print_table(
            ["Request", "weight"], ([r.name, f"{r.weight:g}"] for r in scenario.requests[:_MOST_LISTED])
        )
    if len(kept) < len(picked):
        print_note(
            f"{len(picked) - len(kept):,} images, styles, scripts and fonts are left out; see --assets."
        )
    print_note(
        f"Wrote {len(scenario.requests):,} requests to {out}. Look them over, then: loadlens run {out}"
    )

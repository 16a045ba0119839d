"""`loadlens report`: one run's figures and findings."""

from pathlib import Path

import typer
from msgspec.structs import replace

from ....engine.analysis.run.selection import Selection, check_request, last_due_s, request_number
from ....engine.analysis.summary import summarize
from ....engine.model.errors import InputError
from ....engine.model.run.run import Run
from ....engine.model.units import format_seconds, parse_duration
from ....engine.store.library import Library
from ..exit_codes import NOT_MET
from ..terminal.output import print_json, print_note
from ..terminal.show_summary import print_summary


def execute(
    reference: str,
    start: str | None,
    end: str | None,
    request: str | None,
    require: list[str] | None,
    html: Path | None,
    as_json: bool,
) -> None:
    run = Library().find(reference)
    selection = _window(run, start, end)
    if request is not None:
        check_request(request, [run.info], "--request")
        selection = replace(selection, request=request_number(run.info, request))
        print_note(f"Only the request {request} is counted.")
    summary = summarize(run, selection, require or None)
    if html:
        from ....engine.formats.report.html_report import write_report

        write_report(html, [[run]], selection=selection)
        print_note(f"Wrote {html}")
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
    # Requirements saved with the run are shown, but only those asked for now decide the exit code.
    if require and not all(result.met for result in summary.requirements):
        raise typer.Exit(NOT_MET)


def _window(run: Run, start: str | None, end: str | None) -> Selection:
    from_s = None if start is None else parse_duration(start, "--from")
    to_s = None if end is None else parse_duration(end, "--to")
    if run.info.reported and (start, end) != (None, None):
        raise InputError(f"{run.info.source} gave only a summary of this run, so it has no time windows")
    if from_s is not None and from_s >= last_due_s(run):
        raise InputError(f"the run ends at {format_seconds(last_due_s(run))}", "--from")
    if from_s is None and to_s is not None and to_s <= run.info.warmup_s:
        begins = f"the measured part begins at {format_seconds(run.info.warmup_s)}"
        raise InputError(begins + ("; add --from 0 to see the warm-up" if to_s else ""), "--to")
    return Selection(from_s=from_s, to_s=to_s)

"""`loadlens report`: one run's figures and findings."""

from pathlib import Path
from typing import Annotated

import typer

from ...engine.analysis.run.selection import Selection, sending_end_s
from ...engine.analysis.summary import summarize
from ...engine.model.errors import InputError
from ...engine.model.run.run import Run
from ...engine.model.units import format_seconds, parse_duration
from ...engine.store.library import Library
from .exit_codes import NOT_MET
from .output import AsJson, print_json, print_note
from .show_summary import print_summary

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run file, an id or its prefix, or a name.")]
HtmlFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a single-file HTML report.")]


def command(
    reference: RunName,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Count from here; 0 is the start of warm-up.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Count up to here.")] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPR", help="Exit 1 unless this holds, such as 'p99<50ms'. Repeatable."),
    ] = None,
    html: HtmlFile = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's figures and findings, for all of it or for a time window."""
    run = Library().find(reference)
    selection = _window(run, start, end)
    summary = summarize(run, selection, require or None)
    if html:
        from ...engine.formats.report.html_report import write_report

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
    if from_s is not None and from_s >= sending_end_s(run):
        raise InputError(f"the run ends at {format_seconds(sending_end_s(run))}", "--from")
    if from_s is None and to_s is not None and to_s <= run.info.warmup_s:
        begins = f"the measured part begins at {format_seconds(run.info.warmup_s)}"
        raise InputError(begins + ("; add --from 0 to see the warm-up" if to_s else ""), "--to")
    return Selection(from_s=from_s, to_s=to_s)

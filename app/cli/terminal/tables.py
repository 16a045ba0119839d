"""The tables, lists of facts and findings that results are made of."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from ....engine.model.plain_text import plain
from ....engine.model.run.finding import Finding
from ....engine.model.units import NO_DATA
from .output import console

VERDICT_STYLES = {"better": "bold green", "worse": "bold red", "same": "", "inconclusive": "dim"}
_SEVERITY_STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan"}
_WIDEST = 40


def print_findings(findings: Sequence[Finding]) -> None:
    if findings:
        console.print()
        print_facts((Text(f.severity, _SEVERITY_STYLES[f.severity]), f.message) for f in findings)


def print_facts(facts: Iterable[tuple[str | Text, str]]) -> None:
    """Labels, each with text that wraps beside it. Those without text are left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in facts:
        if text:
            grid.add_row(Text(plain(label), "dim") if isinstance(label, str) else label, Text(plain(text)))
    console.print(grid)


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    text_columns: int = 1,
    *,
    ends_in_text: bool = False,
) -> None:
    """The first columns hold text, and the rest figures. One line a row, however narrow the terminal.

    Rich's own table would take seconds over a large library.
    """
    table = [headings, *rows]
    lines = [[_one_line(str(cell)) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    segments = [Segment.line()]
    for number, (row, line) in enumerate(zip(table, lines, strict=True)):
        for index, (cell, text, width) in enumerate(zip(row, line, widths, strict=True)):
            gap = " " * (width - cell_len(text))
            style = cell.style if isinstance(cell, Text) else "" if number else "bold"
            gap *= not (ends_in_text and index == len(widths) - 1)
            padded = "  " * bool(index) + (text + gap if index < text_columns else gap + text)
            segments.append(Segment(padded, console.get_style(style) if style else None))
        segments.append(Segment.line())
    console.print(Segments(segments), crop=False)


def format_started(started: datetime | None) -> str:
    return f"{started.astimezone():%Y-%m-%d %H:%M}" if started else NO_DATA


def short_name(name: str) -> str:
    """Cut in the middle, as reruns, variants and trials differ at the end."""
    return name if len(name) <= _WIDEST else f"{name[:15]}…{name[-24:]}"


def _one_line(text: str) -> str:
    text = " ".join(plain(text).split())
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"

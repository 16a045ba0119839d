"""`loadlens import`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import Progress

from ....engine.analysis.summary import summarize
from ....engine.formats.requests.sources import read_requests
from ....engine.formats.results.importing import import_results
from ....engine.formats.results.reading import result_file
from ....engine.formats.results.reading.imported import Unit
from ....engine.model.errors import InputError
from ..backup import keeping_scenario
from ..terminal.output import messages, print_json, print_note
from ..terminal.show_summary import print_summary
from .import_requests import RequestFlags, import_requests


def execute(
    file: Path, out: Path | None, unit: Unit | None, name: str, flags: RequestFlags, as_json: bool
) -> None:
    with _progress_bar() as progress:
        source = read_requests(file, progress)
    if source:
        import_requests(source, out, name, flags, as_json)
        return
    if flags != RequestFlags():
        raise InputError(
            f"{file} {'is empty, or ' * (not file.stat().st_size)}is no OpenAPI description, Postman collection, "
            "nginx or Apache access log, HAR file or list of URLs, and the flags that you gave are for those"
        )
    with keeping_scenario(out), _progress_bar() as progress:
        run = import_results(file, out=out, unit=unit, name=name, progress=progress)
    (print_json if as_json else print_summary)(summarize(run))
    if run.info.note:
        print_note(run.info.note)


@contextmanager
def _progress_bar() -> Iterator[result_file.OnProgress]:
    with Progress(console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task("Importing", total=1)
        yield lambda fraction: bar.update(task, completed=fraction)

"""Another tool's results, recognised by their content, become a run."""

import re
from pathlib import Path

from ...analysis.summary import headline_of
from ...model.errors import InputError
from ...model.run.run import Run, RunInfo
from ...store.library import Library
from ...store.run.run_file import open_run
from ...store.run.run_writer import RunWriter
from . import ab_results, autocannon_results, hgrm, hlog, jmeter, k6, oha, vegeta, wrk_results
from .reading.imported import Import, Reader, Unit
from .reading.request_log import foreign_text
from .reading.result_file import OnProgress, ResultFile

# Tables come first, as their cells can quote anything; wrk2 prints an .hgrm table within its report.
_READERS: tuple[Reader, ...] = (
    jmeter.read,
    k6.read_csv,
    ab_results.read_requests,
    ab_results.read_percentiles,
    vegeta.read_csv,
    vegeta.read_json,
    k6.read_summary,
    oha.read,
    autocannon_results.read,
    hlog.read,
    ab_results.read_report,
    wrk_results.read,
    hgrm.read,
)
_OTHER_FILES = {
    r"\A\s*\Z": "is empty",
    r"\ASQLite format 3": "is a run file or another database; open a run directly, with no import",
    r"(?s)\A.{0,20}Result.{0,60}Latency": "is in vegeta's binary format; convert it with: vegeta encode --to json",
    r"\A\ufffd\ufffd.?\x00": "is UTF-16 text; save it as UTF-8",
    r"\APK\x03\x04": "is a spreadsheet or a ZIP archive; save the results as CSV",
    r"<testResults": "is JMeter's XML; save the results as CSV (jmeter.save.saveservice.output_format=csv)",
    r'"type":\s*"(Metric|Point)"|http_req_duration\.\.': "is an output of k6 that is not read; use --out csv or --summary-export",
    r'"latencies"\s*:|Latencies +\[': "is a report of vegeta; import its results, from vegeta encode --to json",
    r"(?i)metric_(name|value)": "lacks one of k6's columns metric_name, timestamp and metric_value",
    r"(?i)responseCode|threadName": "lacks one of JMeter's columns timeStamp and elapsed",
    r"(?i)Percentage served|\bdtime\b": "lacks one of the columns that ab writes",
    r"request-start,DNS": "is oha's CSV, which is not read; import its JSON output",
    r"Response time histogram:": "is a text report of oha or hey; import oha's JSON output",
    r"(?m)^[\d/]+ [\d:]+ \[(error|notice|warn)\] \d+#|^\[.{20,35}\] \[\w+:\w+\]": "is a server's error log; import its access log",
    r'\A\s*\{\s*"log"\s*:': "is a HAR file, which holds requests to send and no results",
}
_READING_SHARE = 0.5


def import_results(
    path: Path,
    *,
    library: Library | None = None,
    out: Path | None = None,
    unit: Unit | None = None,
    name: str = "",
    progress: OnProgress = lambda fraction: None,
) -> Run:
    """Saves the run as `out`, or else in the library, and only once it is whole.

    `unit` is for .hlog (ns by default) and .hgrm (ms). To cancel, raise an exception from `progress`.
    """
    if out and out.exists() and path.exists() and out.samefile(path):
        raise InputError(f"{out} is the file to import; name another one for the run")
    file = ResultFile(path, lambda fraction: progress(fraction * _READING_SHARE))
    info = RunInfo(name=foreign_text(name or path.stem) or "imported", started=None)
    job = Import(
        file, info, unit, lambda fraction: progress(_READING_SHARE + fraction * (1 - _READING_SHARE))
    )
    recorded = _read(job)
    if unit and recorded.info.source != "HdrHistogram":
        raise InputError(
            f"a unit is for .hlog and .hgrm files only; {recorded.info.source} has its own", "unit"
        )
    note = f"{recorded.info.note} {_garbled(recorded.info)}".strip()
    recorded.finish(status="complete", note=note, headline=headline_of(Run(recorded)))
    progress(1.0)
    if out:
        recorded.save_as(out)
    return open_run(out or (library or Library()).add(Run(recorded)))


def _garbled(info: RunInfo) -> str:
    texts = (*info.request_names, *(error.example for error in info.errors))
    if not (example := next((text for text in texts if "\ufffd" in text), "")):
        return ""
    return (
        f"The file is not UTF-8, so letters are missing from {example[:40]!r}, and names that differ only in such "
        "letters are merged. Save it as UTF-8 and import it again."
    )


def _read(job: Import) -> RunWriter:
    for reader in _READERS:
        if recorded := reader(job):
            return recorded
    for pattern, problem in _OTHER_FILES.items():
        if re.search(pattern, job.file.head):
            raise job.file.problem(problem)
    raise job.file.problem(
        "is not a known kind of result, or is cut short. Results of ab, wrk, wrk2, JMeter (CSV), vegeta (JSON or "
        "CSV), k6 (CSV or summary), oha and autocannon (JSON), and .hlog and .hgrm files can be imported; and "
        "requests from OpenAPI, Postman, nginx's and Apache's access logs, HAR files and lists of URLs"
    )

"""Reading result files as people bring them. fixtures/README.md says where the files are from."""

import base64
import csv
import gzip
import struct
import zlib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hdrh.histogram import HdrHistogram
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.formats.results.reading import result_file
from loadlens.engine.model.errors import InputError
from support.cli import loadlens, loadlens_json

FIXTURES = Path(__file__).parent / "fixtures"
RESULTS = sorted(path for path in FIXTURES.iterdir() if path.suffix not in (".bin", ".md"))
JMETER = """timeStamp,elapsed,label,responseCode,responseMessage,success,bytes,Latency
1700000002500,1300,pay,500,"Server
Error",false,10,20
1700000000000,100,home,200,OK,true,1000,20
1700000001000,200,home,200,OK,false,1000,20
1700000000000,1600,all,200,"Number of samples in transaction : 3, number of failing samples : 2",false,2010,60
1700000003000,400,pay,Non HTTP response code: java.net.SocketTimeoutException,Read timed out,false,0,0
"""


@pytest.fixture
def imported(tmp_path):
    def read(content, **options):
        path = tmp_path / "results"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return summarize(import_results(path, out=tmp_path / "run.llrun", **options))

    return read


def figures(summary):
    return summary.requests, summary.rate, summary.response_ms, summary.bytes, summary.duration_s


def test_jmeter_outcomes_names_and_transactions(imported):
    summary = imported(JMETER)
    counts = summary.requests
    assert (counts.scheduled, counts.ok, counts.check_failed, counts.http_error, counts.timeout) == (
        4,
        1,
        1,
        1,
        1,
    )
    assert [(part.name, round(part.response_ms.min)) for part in summary.by_request] == [
        ("home", 100),
        ("pay", 400),
    ]
    assert (summary.bytes.sent, summary.bytes.received, summary.duration_s) == (None, 2010, 3.8)
    assert summary.started == datetime.fromtimestamp(1_700_000_000, UTC)


def dated(pattern):
    def change(text):
        for ms in (1700000002500, 1700000000000, 1700000001000, 1700000003000):
            text = text.replace(str(ms), datetime.fromtimestamp(ms / 1000).strftime(pattern))
        return text

    return change


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(";1300;", ";1.300;"),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "Friday's test\n\n" + text + ",,,,,,,\n\n" + text.partition("\n")[0],
        lambda text: text.replace(",1300,", ',"1,300",').rstrip(),
        lambda text: gzip.compress(text.encode()),
        dated("%Y/%m/%d %H:%M:%S.%f"),
        dated("%d.%m.%Y %H:%M:%S.%f"),
        dated("%m/%d/%y %I:%M:%S.%f %p"),
        dated("%d %b %Y %H:%M:%S.%f"),
        dated("%Y-%m-%dT%H:%M:%S.%f+02:00"),
        dated("01/02/2024 %H:%M:%S.%f"),
    ],
)
def test_a_table_as_people_save_it(imported, change):
    assert figures(imported(change(JMETER))) == figures(imported(JMETER))


def test_dates_across_midnight(imported):
    summary = imported(
        "timeStamp,elapsed\n2023-12-31T23:59:59.250Z,1\n2024-01-01T00:00:00.500Z,1\n2024-01-01T00:00:01.250Z,1\n"
    )
    assert (summary.started, summary.duration_s) == (datetime(2023, 12, 31, 23, 59, 59, tzinfo=UTC), 2.001)


@pytest.mark.parametrize("size", [1, 40, 100])
def test_pieces_may_end_within_a_quoted_field(imported, monkeypatch, size):
    whole = figures(imported(JMETER))
    monkeypatch.setattr(result_file, "_PIECE_CHARS", size)
    assert figures(imported("a title\n" + JMETER)) == whole
    with pytest.raises(InputError, match=r"line 5 of .* 'slow' as elapsed"):
        imported(JMETER.replace(",200,home", ",slow,home"))


@pytest.mark.parametrize(
    "name", ["ab_report.txt", "wrk_report.txt", "autocannon.json", "vegeta.jsonl", "vegeta.csv"]
)
def test_a_prompt_a_bom_and_crlf_change_nothing(imported, name):
    text = (FIXTURES / name).read_text()
    pasted = "\ufeffme@host:~$ bench -c2 http://127.0.0.1/\n" + text.replace("  ", " \xa0") + "```\n"
    assert figures(imported(pasted.replace("\n", "\r\n"))) == figures(imported(text))


def test_numbers_that_a_data_frame_made_floats(imported):
    floats = JMETER.replace(",500,", ",500.0,").replace(",200,OK", ',"200,00",OK').replace(",true,", ",1.0,")
    summary = imported(floats.replace(",1300,", ",1300.0,"))
    assert figures(summary) == figures(imported(JMETER))
    assert summary.status_codes == {"200": 2, "500": 1}


def test_a_name_in_another_encoding_is_pointed_out(tmp_path):
    path, notes = tmp_path / "results", {}
    for encoding in ("cp1252", "utf-8"):
        path.write_text(JMETER.replace("home", "Übersicht"), encoding)
        notes[encoding] = import_results(path).info.note
    assert "not UTF-8, so letters are missing from '\ufffdbersicht'" in notes["cp1252"]
    assert "UTF-8" not in notes["utf-8"]


def test_a_long_field_is_read_and_the_limit_of_the_csv_module_stays(imported):
    text = (FIXTURES / "vegeta_reset.csv").read_text()
    assert imported(text.replace("b2s=", "b2s=" * 50_000, 1)).requests == imported(text).requests
    assert csv.field_size_limit() == 128 * 1024


def test_secrets_in_urls_are_not_kept(imported, tmp_path):
    url = "http://ann:hunter2@127.0.0.1/a?token=hunter2"
    line = f'{{"code":0,"timestamp":"2024-01-01T00:00:00Z","latency":5,"error":"Get {url}: refused","url":"{url}"}}'
    assert imported(line).errors[0].example == "Get http://127.0.0.1/a refused"
    assert b"hunter2" not in (tmp_path / "run.llrun").read_bytes()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.lists(st.integers(1, 10**9), min_size=1, max_size=30), st.integers(1, 4), st.sampled_from([1, 1000])
)
def test_a_log_of_any_precision_keeps_its_percentiles(imported, values_us, digits, lowest):
    histogram = HdrHistogram(lowest, 10**10, digits)
    for value in values_us:
        histogram.record_value(value)
    response = imported(f"0.000,1.000,1.0,{histogram.encode().decode()}", unit="us").response_ms
    assert response.count == len(values_us)
    assert response.max == pytest.approx(
        histogram.get_highest_equivalent_value(max(values_us)) / 1e3, rel=1e-3
    )


def log_line(cookie, payload):
    packed = zlib.compress(payload)
    return f"0.0,1.0,1.0,{base64.b64encode(struct.pack('>II', cookie, len(packed)) + packed).decode()}\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("name,age\nann,31\n", "not a known kind of result"),
        ((FIXTURES / "vegeta.bin").read_bytes(), "vegeta encode"),
        ((FIXTURES / "wrk_report.txt").read_text() * 2, "several reports"),
        ("NaN" + (FIXTURES / "vegeta.csv").read_text()[19:], "line 1 .* 'NaN'"),
        (JMETER.replace("elapsed", "time"), "JMeter's columns timeStamp and elapsed"),
        ("timestamp,metric_value\n1700000000,1\n", "k6's columns"),
        ('[\n{"code": 200, "latency": 1, "timestamp": "2024-01-01T00:00:00Z"}\n]', "one JSON array"),
        ("request-start,DNS,DNS+dialup\n0.1,0,0\n", "oha's CSV"),
        (JMETER.encode("utf-16"), "UTF-16"),
        (JMETER.replace("1700000002500", "1.7E+12"), "a spreadsheet has rounded"),
        (JMETER.replace("1700000003000", "1700090000000"), "24 hours"),
        ("timeStamp,elapsed\n01/02/2024 23:59:59,1\n02/02/2024 00:00:01,1", "the day and the month"),
        (log_line(0x1C849322, b"x"), "V1"),
        (log_line(0x1C849314, bytes(2**24)), "unpacks to far more"),
        (gzip.compress(JMETER.encode() + b" " * 2**25), "a line of more than"),
    ],
    ids=range(16),
)
def test_refusals_name_the_cause_and_leave_nothing(tmp_path, home, content, cause):
    path = tmp_path / "results"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause):
        import_results(path)
    assert not home.exists()


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_cut_file_is_refused(imported, path):
    text = path.read_text()
    cut = text.index("\n", len(text) * 3 // 4) + 4 if text.count("\n") > 1 else len(text) // 2
    with pytest.raises(InputError, match="cut short"):
        imported(text[:cut])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from([JMETER.encode(), *(path.read_bytes() for path in RESULTS)]),
    st.floats(0, 1),
    st.integers(0, 12),
    st.sampled_from([b"", b"-", b"9" * 25, b"\n", b'"', b",", b"\0", b"\xff", b"1e999", b"null", b".", b"{"]),
)
def test_any_damage_is_read_or_refused(imported, data, place, length, insert):
    at = int(place * len(data))
    try:
        summary = imported(data[:at] + insert + data[at + length :])
    except InputError as error:
        assert error.reason
    else:
        assert summary.status == "complete"


def test_progress_rises_and_can_cancel(home):
    seen = []

    def cancel(fraction):
        seen.append(fraction)
        if fraction == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_results(FIXTURES / "vegeta.csv", progress=cancel)
    assert len(seen) > 2 and seen == sorted(seen)
    assert not home.exists()


def test_imports_compare_on_the_command_line():
    assert loadlens_json("import", FIXTURES / "wrk_report.txt")["response_ms"]["p95"] is None
    printed = loadlens("import", FIXTURES / "vegeta.csv", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "imported from vegeta" in printed
    [comparison] = loadlens_json("compare", "wrk_report", "vegeta")["comparisons"]
    assert comparison["metrics"]["p50"]["baseline"] == 4.68

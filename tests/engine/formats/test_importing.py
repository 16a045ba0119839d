"""The files in fixtures/ are from the real tools, at a server where each tenth reply is a 503."""

import base64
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
SAMPLES = Path(__file__).parents[3] / "../shared/samples"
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


def near(value):
    return value and pytest.approx(value, rel=1e-3)


def check(path, loop, counts, per_s, latency):
    summary = summarize(import_results(path))
    assert (summary.loop, summary.requests.scheduled, summary.requests.ok) == (loop, *counts)
    assert per_s is ... or summary.rate.completed == near(per_s)
    assert {name: summary.response_ms.figure(name) for name in latency} == {
        k: near(v) for k, v in latency.items()
    }
    assert summary.send_lag_ms.p50 is None


@pytest.mark.parametrize(
    ("name", "loop", "counts", "per_s", "latency"),
    [
        ("ab_report.txt", "closed", (40, 36), 169.16 * 0.9, {"mean": 11.823, "p50": 6, "p99.9": None}),
        ("ab_percentiles.csv", "closed", (None, None), None, {"p50": 5.53, "p99": None, "mean": None}),
        ("ab_requests.tsv", "closed", (40, None), ..., {"min": 5, "max": 33}),
        ("wrk_report.txt", "closed", (206, 186), 185.65, {"mean": 11.44, "p99": 30.81, "p95": None}),
        ("autocannon.json", "closed", (40, 36), 36, {"p50": 5, "p99.9": 49, "p95": None}),
        ("vegeta.jsonl", "open", (20, 18), 18, {"min": 4.688, "mean": 10.596, "max": 30.867}),
        ("vegeta.csv", "open", (20, 18), 18, {"min": 4.688, "mean": 10.596, "max": 30.867}),
    ],
)
def test_results_of_the_real_tools(name, loop, counts, per_s, latency):
    check(FIXTURES / name, loop, counts, per_s, latency)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="no folder of other projects' samples")
@pytest.mark.parametrize(
    ("name", "loop", "counts", "per_s", "latency"),
    [
        ("ab_2.4_e.csv", "closed", (None, None), None, {"min": 4.604, "p99": 41.776, "max": 41.966}),
        ("ab_2.4_g.tsv", "closed", (200, None), ..., {"p50": 5, "max": 42}),
        ("ab_2.4_report.txt", "closed", (200, 200), 309.67, {"mean": 12.917, "p90": 41}),
        ("ab_g.tsv", "closed", (10, None), ..., {"min": 232, "max": 247}),
        ("autocannon_2017.json", "closed", (201763, 201763), 18339.64, {"p99.9": 2, "p95": None}),
        ("autocannon_9.json", "closed", (668, 668), 334, {"p90": 40, "p99.9": 42}),
        ("hdr_example1.hgrm", None, (None, None), None, {"mean": 25.048, "max": 9420.8, "p99": None}),
        ("hdr_tagged_V2.hlog", None, (16145, None), ..., {"max": 1551.892}),
        ("jmeter_multiline.jtl", "closed", (2, 1), ..., {"min": 118, "max": 1898}),
        ("jmeter_transactions.csv", "closed", (210, 210), ..., {"max": 2553}),
        ("k6_1.2_summary_export.json", None, (201, 201), 40.057, {"p50": 5.0377, "mean": None}),
        ("k6_handleSummary.json", None, (878, 529), 21.658, {"p95": 30.026, "max": 143.33}),
        ("k6_out.csv", None, (4, 2), ..., {"min": 382.01}),
        ("oha.json", None, (562925, 562925), 56289.08, {"p50": 0.913146, "max": 4.118395}),
        ("oha_1.17.json", None, (200, 200), 325.44, {"p99.9": 41.477}),
        ("vegeta_12.jsonl", "open", (150, 150), ..., {"p50": 5.263}),
        ("vegeta_results.csv", "open", (4, 4), ..., {"max": 16.093}),
        ("wrk2_both_blocks.txt", "open", (301, 301), 100.13, {"p50": 5.54, "p99": 43.39, "mean": 12.673}),
        ("wrk2_latency.txt", "open", (119802, 119802), 1996.65, {"p99": 11.72, "p99.9": 30.74}),
        ("wrk_latency.txt", "closed", (18, 18), 17.81, {"p50": 40.25, "mean": 42.28}),
    ],
)
def test_results_from_other_projects(name, loop, counts, per_s, latency):
    check(SAMPLES / name, loop, counts, per_s, latency)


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
    assert (summary.bytes.sent, summary.bytes.received, summary.duration_s) == (None, 2010, 4)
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
    assert (summary.started, summary.duration_s) == (datetime(2023, 12, 31, 23, 59, 59, tzinfo=UTC), 3)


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


def test_wrk_units_and_errors(imported):
    text = (FIXTURES / "wrk_report.txt").read_text().replace("4.68ms", "468.00us").replace("30.81ms", "1.50m")
    summary = imported(
        text.replace("  Non-2xx", "  Socket errors: connect 1, read 2, write 0, timeout 6\n  Non-2xx")
    )
    assert (summary.response_ms.p50, summary.response_ms.p99) == (0.468, 90_000)
    assert (summary.requests.scheduled, summary.requests.ok, summary.requests.connection_error) == (
        209,
        180,
        3,
    )


def test_ab_length_mismatches_are_not_errors(imported):
    failed = "Failed requests:        30\n   (Connect: 0, Receive: 0, Length: 30, Exceptions: 0)"
    text = (FIXTURES / "ab_report.txt").read_text().replace("Failed requests:        0", failed)
    assert imported(text).requests.ok == 36


def test_oha_counts_a_500_as_an_error(imported):
    summary = imported(
        '{"summary": {"successRate": 1, "total": 2}, "statusCodeDistribution": {"200": 6, "500": 4},'
        '"errorDistribution": {"aborted due to deadline": 1, "timeout": 2}}'
    )
    assert (summary.requests.error_share, summary.requests.unfinished, summary.rate.completed) == (0.5, 1, 3)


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
        (JMETER.encode("utf-16"), "UTF-16"),
        (JMETER.replace("1700000002500", "1.7E+12"), "a spreadsheet has rounded"),
        (JMETER.replace("1700000003000", "1700090000000"), "24 hours"),
        ("timeStamp,elapsed\n01/02/2024 23:59:59,1\n02/02/2024 00:00:01,1", "the day and the month"),
        (log_line(0x1C849322, b"x"), "V1"),
        (log_line(0x1C849314, bytes(2**24)), "unpacks to far more"),
        (gzip.compress(JMETER.encode() + b" " * 2**25), "a line of more than"),
    ],
    ids=range(12),
)
def test_refusals_name_the_cause_and_leave_nothing(tmp_path, home, content, cause):
    path = tmp_path / "results"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause):
        import_results(path)
    assert not home.exists()


@pytest.mark.parametrize(
    "path", sorted(set(FIXTURES.iterdir()) - {FIXTURES / "vegeta.bin"}), ids=lambda p: p.name
)
def test_a_cut_file_is_refused(imported, path):
    text = path.read_text()
    cut = text.index("\n", len(text) * 3 // 4) + 4 if text.count("\n") > 1 else len(text) // 2
    with pytest.raises(InputError, match="cut short"):
        imported(text[:cut])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from([JMETER.encode(), *(path.read_bytes() for path in sorted(FIXTURES.iterdir()))]),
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

"""The right figures from each tool's output. fixtures/README.md says what the server really did."""

import json
import subprocess
from pathlib import Path

import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.model.errors import InputError
from support.recording_server import recording_server

FIXTURES = Path(__file__).parent / "fixtures"
DOUBTS = {"inconsistent_import", "lost_requests", "odd_lengths"}


@pytest.fixture
def imported(tmp_path):
    def read(text):
        (tmp_path / "results").write_text(text)
        return summarize(import_results(tmp_path / "results", out=tmp_path / "run.llrun"))

    return read


def fixture(name, *changes):
    text = (FIXTURES / name).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def doubts(summary):
    return {finding.code: finding.message for finding in summary.findings if finding.code in DOUBTS}


def near(value):
    return value and pytest.approx(value, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "loop", "counts", "per_s", "latency"),
    [
        ("ab_report.txt", "closed", (40, 36), 169.16 * 0.9, {"mean": 11, "p50": 6, "p99.9": None}),
        ("ab_slow.txt", "closed", (11, 11), 10.83, {"min": 502, "mean": 512, "max": 514}),
        ("ab_reset.txt", "closed", (100, 75), 148.06, {"p50": 7}),
        ("ab_percentiles.csv", "closed", (None, None), None, {"p50": 5.53, "p99": None, "mean": None}),
        ("ab_requests.tsv", "closed", (40, None), ..., {"min": 5, "max": 33}),
        ("wrk_report.txt", "closed", (206, 186), 185.65, {"mean": 11.44, "p99": 30.81, "p95": None}),
        ("wrk_dropped.txt", "closed", (237, 178), 177.33, {"max": 34.83, "p50": None}),
        ("wrk2_report.txt", "open", (200, 180), 9, {"min": 5, "p50": 5.61, "p99": 31.94, "max": 31.99}),
        ("autocannon.json", "closed", (40, 36), 36, {"p50": 5, "p99.9": 49, "p95": None}),
        ("autocannon_paced.json", "closed", (83, 83), 41.5, {"min": 0, "max": 32}),
        ("autocannon_paced_uncorrected.json", "closed", (82, 82), 41, {"p50": 5}),
        ("jmeter.csv", "closed", (20, 18), 18 / 0.391, {"min": 7, "mean": 32.9, "max": 192}),
        ("vegeta.jsonl", "open", (20, 18), 18, {"min": 4.688, "mean": 10.596, "max": 30.867}),
        ("vegeta.csv", "open", (20, 18), 18, {"min": 4.688, "mean": 10.596, "max": 30.867}),
        ("vegeta_reset.csv", "open", (20, 15), 30.02, {"max": 32.807}),
        ("k6.csv", None, (10, 9), ..., {"min": 4.1, "mean": 9.75, "max": 31}),
        ("k6_export.json", None, (10, 9), 4.5, {"p50": 4.65, "mean": 9.75, "p95": 30.775, "p99": None}),
        ("oha.json", None, (40, 36), 155.06, {"min": 4.905, "mean": 10.762, "p99.9": 32.822}),
        ("oha_dropped.json", None, (242, 180), 179.52, {"p50": 5.507}),
        ("java.hlog", None, (60, None), ..., {"min": 5.37, "p50": 7.864, "max": 41.943}),
        ("java.hgrm", None, (None, None), None, {"mean": 13.14, "p50": 7.86, "p99": None, "max": 41.94}),
    ],
)
def test_each_format(imported, name, loop, counts, per_s, latency):
    summary = imported(fixture(name))
    assert (summary.loop, summary.requests.scheduled, summary.requests.ok) == (loop, *counts)
    assert per_s is ... or summary.rate.completed == near(per_s)
    found = {key: summary.response_ms.figure(key) for key in latency}
    assert found == {key: near(ms) for key, ms in latency.items()}
    assert summary.send_lag_ms.p50 is None
    assert not doubts(summary)


@pytest.mark.parametrize("command", ["ab -n 30 -c 3", "wrk -t1 -c2 -d1s --latency --timeout 30s"])
def test_the_installed_tools_agree_with_the_server(imported, command):
    with recording_server(lambda number: (503 if number <= 3 else 200, 0.002)) as server:
        printed = subprocess.run([*command.split(), f"{server.url}/"], capture_output=True, text=True).stdout
        arrivals, _ = server.take()
    summary = imported(printed)
    assert 0 <= len(arrivals) - summary.requests.scheduled <= 2  # wrk leaves its last ones in flight
    assert (summary.requests.http_error, summary.requests.ok) == (3, summary.requests.scheduled - 3)
    assert 2 <= summary.response_ms.mean <= summary.response_ms.max
    assert not doubts(summary)


def test_jmeters_time_runs_to_its_last_reply(imported):
    rows = "".join(f"{1_700_000_000_000 + 10 * number},2000,true\n" for number in range(10))
    summary = imported("timeStamp,elapsed,success\n" + rows)
    assert (summary.duration_s, summary.rate.completed) == (2.09, near(10 / 2.09))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("starttime\tseconds\tctime\tdtime\tttime\twait", "-\t1700000000\t0\t2000\t2000\t2000"),
        ("metric_name,timestamp,metric_value,status", "http_req_duration,1700000002,2000,200"),
        ("metric_name,timestamp,metric_value,status", "http_req_duration,1700000002001,2000,200"),
    ],
)
def test_ten_users_who_wait_two_seconds_get_five_a_second_at_most(imported, header, row):
    assert 3.3 < imported("\n".join([header, *[row] * 10, ""])).rate.completed <= 5


def test_requests_that_ab_lost_are_pointed_out(imported):
    summary = imported(fixture("ab_dropped.txt"))
    assert summary.requests.ok == 100
    assert doubts(summary)["odd_lengths"].startswith(
        "25 replies differed in length from the first. They may be lost"
    )


@pytest.mark.parametrize(("length", "codes"), [(4, set()), (36, set()), (30, {"odd_lengths"})])
def test_error_pages_explain_abs_lengths(imported, length, codes):
    failed = f"Failed requests:        {length}\n   (Connect: 0, Receive: 0, Length: {length}, Exceptions: 0)"
    summary = imported(fixture("ab_report.txt", ("Failed requests:        0", failed)))
    assert (summary.requests.ok, set(doubts(summary))) == (36, codes)


def test_abs_refused_connections_are_not_among_its_complete_requests(imported):
    counts = imported(fixture("ab_reset.txt", ("(Connect: 0", "(Connect: 3"))).requests
    assert (counts.scheduled, counts.ok, counts.connection_error) == (103, 75, 28)


def test_requests_that_autocannon_lost_are_counted(imported):
    summary = imported(fixture("autocannon_dropped.json"))
    assert (summary.requests.scheduled, summary.requests.ok, summary.requests.connection_error) == (
        186,
        140,
        46,
    )
    assert [finding.code for finding in summary.findings] == ["lost_requests", "few_samples"]
    assert "sent 46 requests" in summary.findings[0].message


def test_autocannons_other_sample_lengths_and_old_keys(imported):
    summary = imported(fixture("autocannon.json", ('"sampleInt":1000', '"sampleInt":500'), ("p99_9", "p999")))
    assert (summary.rate.completed, summary.response_ms.p99_9) == (72, 49)


def test_iterations_that_k6_dropped(imported):
    summary = imported(fixture("k6_handle_summary.json"))  # 3 iterations, of 2 requests each
    assert (summary.requests.scheduled, summary.requests.ok, summary.requests.unsent) == (16, 9, 6)
    assert (summary.duration_s, summary.response_ms.p90) == (2, 30.55)
    assert "dropped 3 iterations" in doubts(summary)["lost_requests"]
    table = fixture("k6.csv") + ("dropped_iterations,1700000001,1.000000" + "," * 16 + "\n") * 2
    assert "dropped 2 iterations" in doubts(imported(table))["lost_requests"]


@pytest.mark.parametrize(
    ("name", "size"), [("wrk2_report.txt", 100), ("wrk_dropped.txt", 64), ("ab_reset.txt", 40)]
)
def test_bytes_are_shared_by_all_replies_timed_or_not(imported, name, size):
    assert imported(fixture(name)).bytes.per_reply == size


def test_wrk2s_uncorrected_block_is_the_service_time(imported):
    summary = imported(fixture("wrk2_report.txt"))
    assert (summary.response_ms.p50, summary.service_ms.p50) == (5.61, 4.61)


@pytest.mark.parametrize(("timeouts", "counts"), [(6, (209, 180, 6)), (200, (209, 0, 186))])
def test_wrk_units_and_errors(imported, timeouts, counts):
    errors = f"  Socket errors: connect 1, read 2, write 0, timeout {timeouts}\n  Non-2xx"
    changes = ("4.68ms", "468.00us"), ("30.81ms", "1.50m"), ("  Non-2xx", errors)
    summary = imported(fixture("wrk_report.txt", *changes))
    assert (summary.response_ms.p50, summary.response_ms.p99) == (0.468, 90_000)
    assert (summary.requests.scheduled, summary.requests.ok, summary.requests.timeout) == counts


def test_oha_counts_a_500_as_an_error(imported):
    errors = {"aborted due to deadline": 1, "timeout": 2}
    found = {"summary": {"successRate": 1, "total": 2}, "statusCodeDistribution": {"200": 6, "500": 4}}
    summary = imported(json.dumps(found | {"errorDistribution": errors}))
    assert (summary.requests.error_share, summary.requests.unfinished, summary.rate.completed) == (0.5, 1, 3)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("ab_slow.txt", ("502  512", "502  916"), "the mean, 916 ms, is above the maximum, 514 ms"),
        ("k6_export.json", ('"min": 4.1', '"min": 14.1'), "the minimum, 14.1 ms, is above the mean"),
        ("wrk_report.txt", ("30.50ms", "3.50ms"), "is above p90, 3.50 ms"),
        ("autocannon.json", ('{"count":36}', '{"count":30}'), "34 statuses for 40 replies"),
    ],
)
def test_figures_that_contradict_each_other(imported, name, change, words):
    assert words in doubts(imported(fixture(name, change)))["inconsistent_import"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ab_report.txt", ("responses:      4", "responses:      41")),
        ("wrk_report.txt", ("responses: 20", "responses: 207")),
        ("autocannon.json", ('"5xx":4', '"5xx":41')),
        ("k6_export.json", ('"passes": 1', '"passes": 11')),
    ],
)
def test_more_failures_than_requests_are_refused(imported, name, change):
    with pytest.raises(InputError, match="counts that do not add up"):
        imported(fixture(name, change))

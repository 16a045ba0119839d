"""Data files as people save and type them."""

import random
import tracemalloc

import pytest

from loadlens.engine.load.requests.columns import packed, rows_of, unpacked
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.planning import csv_rows
from loadlens.engine.runner.planning.data_columns import DataColumns
from loadlens.engine.runner.planning.data_file import read_columns
from loadlens.engine.runner.planning.request_plan import _ENCODERS
from loadlens.engine.runner.planning.run_plan import make_plan
from support.scripted import measure, scripted


@pytest.fixture
def read(tmp_path):
    def read(text, *names):
        notes = []
        (tmp_path / "d.csv").write_bytes(text.encode())
        columns = read_columns(tmp_path / "d.csv", names, on_note=notes.append)
        return [list(unpacked(each)) for each in columns.values()], notes

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,user name\n1,ann\n2,bo\n",
        '\ufeffUsers\r\n\r\nID;User_Name\r\n1;"ann"\r\n;\r\n2;bo',
        "user name\tid\nann\t1\nbo\t2\n\n",
        "\fUsers\u2028of the shop\nid,user name\n1,ann\n2,bo\n",
    ],
)
def test_data_files_as_people_save_them(text, tmp_path):
    (tmp_path / "d.csv").write_bytes(text.encode())
    assert read_columns(tmp_path / "d.csv", ["user name"]) == {"user name": packed(["ann", "bo"])}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("usr\n1\n", "did you mean usr"),
        ("id,user\n", "no rows"),
        ("\n", "is empty"),
        ("id,user\n1\n", "line 2"),
    ],
)
def test_bad_data_files_name_the_cause(text, cause, tmp_path):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_columns(tmp_path / "d.csv", ["user"])


@pytest.mark.parametrize(
    "text",
    [
        "name , city\nAnna , Berlin\n Bo  ,New York \n",
        'name ; city \r\n"Anna" ;\t"Berlin" \r\nBo\xa0;\xa0New York',
        "name \t city\nAnna \t Berlin\nBo\tNew York ",
        "| name | city     |\n| Anna | Berlin   |\n| Bo   | New York |\n",
    ],
)
def test_spaces_around_a_value_are_no_part_of_it(read, text):
    assert read(text, "name", "city") == ([["Anna", "Bo"], ["Berlin", "New York"]], [])


def test_spaces_within_quotes_stay(read):
    text = 'a,b\n" x , ""y"" \n z " , 5" nail \n"",  "\tz"\n'
    assert read(text, "a", "b")[0] == [[' x , "y" \n z ', ""], ['5" nail', "\tz"]]
    assert read("a\n x, y \n", "a")[0] == [["x, y"]]


@pytest.mark.parametrize(
    "text",
    [
        "name,n\nAnna,2\nBo,3\nTotal,5\n",
        "name,n\nAnna,2\nBo,3\n\n TOTAL: ,5\n,\n",
        'name;n\nAnna;"1.200,50 €"\nBo;3,25 €\nSumme;1.203,75 €\n',
        "name,city,n\nAnna,Berlin,2\nBo,Rome,\nGrand total,,9\n",
        "n,name\n1,Anna\n2,Bo\nTotal\n",
        "id,name\n7,Anna\n9,Bo\n,Total\n",
    ],
)
def test_a_closing_row_of_totals_is_left_out_with_a_note(read, text):
    columns, [note] = read(text, "name")
    assert columns == [["Anna", "Bo"]]
    assert note.startswith("The last row of d.csv (line ") and note.endswith("is not sent.")


@pytest.mark.parametrize("text", ["name,n\nShell,2\nBP,3\nTotal,4\n", "name\nShell\nBP\nTotal\n"])
def test_a_last_row_that_may_be_data_is_sent_with_a_note(read, text):
    columns, [note] = read(text, "name")
    assert columns == [["Shell", "BP", "Total"]]
    assert "(line 4) begins with 'Total', but" in note


def test_a_row_of_units_is_not_sent_without_a_word(read):
    note = "On line 2 of d.csv, the columns in use are empty, and are sent so."
    assert read("name,price\n,EUR\nAnna,3\n", "name") == ([["", "Anna"]], [note])


def test_other_rows_are_data_whatever_they_say(read):
    assert read("name,n\nTotal,\nTotal Recall,\n", "name") == ([["Total", "Total Recall"]], [])


def test_the_server_gets_no_total_and_the_run_says_so(tmp_path):
    (tmp_path / "d.csv").write_text("name,n\nAnna , 2\nBo,3\nTotal,5\n")
    with scripted() as server:
        summary = measure(server.url + "{{data name}}", data_file=str(tmp_path / "d.csv"))
    assert [request.split()[1] for request in server.requests] == [b"/Anna", b"/Bo"] * 2 + [b"/Anna"]
    [message] = [finding.message for finding in summary.findings if finding.code == "data_file"]
    assert "begins with 'Total', so it is taken for a row of totals" in message


def test_where_a_file_is_cut_into_pieces_changes_nothing(read, monkeypatch):
    def outcome(text, piece_bytes):
        monkeypatch.setattr(csv_rows, "PIECE_BYTES", piece_bytes)
        try:
            return read(text, "b")
        except InputError as error:
            return str(error).replace("not valid CSV", "line").count("line")

    draw, read_well = random.Random(1), 0
    odd = [
        "",
        " ",
        " a",
        "b ",
        '"q"',
        '""',
        '"\t"',
        '"a,b"',
        'a"b"',
        '"x\ny "',
        ' "a""b" ',
        '5" n',
        "é",
        "\xa0z",
        "a\0",
        '"\n\n"',
        "\u3000",
        ",",
    ]
    for _ in range(120):
        header, end = draw.choice(["b", "a,b"]), draw.choice(["\n", "\r\n", "\r"])
        rows = [",".join(draw.choice(odd + ["1", "2"] * 20) for _ in header.split(",")) for _ in range(8)]
        text = end.join([header, *rows, draw.choice(["", "Total", "Total,12"])])
        whole = outcome(text, 2**16)
        assert outcome(text, draw.choice([1, 5, 12])) == whole, text
        read_well += isinstance(whole, tuple)
    assert read_well > 70


@pytest.mark.parametrize("encoding", _ENCODERS)
def test_a_column_is_encoded_as_its_values_would_be(encoding):
    values = ["".join(map(chr, range(300))), "a+b c%20&amp;\\n", "", "12", "€😀"]
    data = DataColumns()
    place = data.place_encoded(packed(values), encoding, _ENCODERS[encoding])
    assert list(unpacked(data.all[place])) == list(map(_ENCODERS[encoding], values))


@pytest.mark.parametrize("width", [0, 40])
def test_each_row_of_a_long_column_is_found(width):
    values = [f"{number:0{width}}" * (number % 7 > 0) for number in range(70_001)]
    value, count = rows_of(packed(values))
    assert [value(row).decode() for row in range(count)] == values


def test_short_rows_take_little_more_memory_than_their_file(tmp_path, monkeypatch):
    monkeypatch.setattr("loadlens.engine.model.limits.DATA_FILE_BYTES", 2**21)  # a read reserves this much
    (path := tmp_path / "d.csv").write_text("n\n" + "7\n" * 1_000_000)
    scenario = from_data({"request": [{"url": "127.0.0.1:9/{{data n}}", "data_file": str(path)}] * 5})
    tracemalloc.start()
    try:
        [column] = make_plan(scenario, {}, {}).columns
        assert rows_of(column)[1] == 1_000_000
        assert tracemalloc.get_traced_memory()[1] < 4 * path.stat().st_size
    finally:
        tracemalloc.stop()

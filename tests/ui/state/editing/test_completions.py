import pytest

from loadlens.engine.model.scenario.syntax import template
from loadlens.engine.runner.planning.data_file import column_names, read_columns
from loadlens.ui.state.editing.completions import TemplateScope, begun_template, completions

SCOPE = TemplateScope({"access_token": "login"}, ["level"], ["user name"])


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("/a?x={{", "captured access_token"),
        ('{"a":{{ r', "random 1 100"),
        ("{{tok", "captured access_token"),
        ("{{captured tok", "captured access_token"),
        ("{{Data user n", "data user name"),
        ("{{v", "var level"),
        ("{{random 5", None),
        ("{{uuid}} ", None),
        ('{{"a', None),
    ],
)
def test_what_is_offered_first(before, first):
    begun = begun_template(before)
    offered = completions(begun, SCOPE) if begun else []
    assert next((each.words for each in offered), None) == first


def test_every_offer_is_a_template_that_the_engine_takes():
    offered = completions("{{", SCOPE)
    assert len(offered) == 10
    for each in offered:
        assert len(template.parse(each.template, "url")) == 1 and each.words.endswith(each.sample)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id,user name\n1,ann\n2,bo\n", ["id", "user name"]),
        ('\ufeffUsers, by id\r\n\r\nID;Price\r\n1;"2,50"\r\n;\r\n2;3,10', ["ID", "Price"]),
        ("a\tb\tc\n1\t2\t3\n", ["a", "b", "c"]),
        ("query\nred shoes\nshoes, blue\nhat\n", ["query"]),
    ],
)
def test_the_columns_on_offer_are_those_that_a_run_finds(text, names, tmp_path):
    (path := tmp_path / "d.csv").write_bytes(text.encode())
    assert column_names(path) == names == list(read_columns(path, names))


def test_a_data_file_that_cannot_be_read_offers_nothing(tmp_path):
    (tmp_path / "empty.csv").touch()
    assert [column_names(tmp_path / name) for name in ("", "none.csv", "empty.csv", "\0")] == [[]] * 4

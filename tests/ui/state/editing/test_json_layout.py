import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.model.scenario.tables import overridden
from loadlens.engine.store.scenario_file import ScenarioFile, read_scenario
from loadlens.ui.state.editing.json_layout import formatted, json_fault

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES)
def test_plain_json_is_laid_out_as_the_standard_library_does(value):
    text = json.dumps(value, separators=(",", ":"))
    assert json_fault(text) is None
    assert formatted(text) == json.dumps(value, indent=2)


def test_templates_and_spellings_survive():
    text = '{"item":{{random 1 50}},"{{var k}}":["a, {{data x:y}}",-{{counter}}.50,1E3,{ }],"item":{"n":{{counter}}}}'
    assert json_fault(text) is None
    assert formatted(text).split("\n") == [
        "{",
        '  "item": {{random 1 50}},',
        '  "{{var k}}": [',
        '    "a, {{data x:y}}",',
        "    -{{counter}}.50,",
        "    1E3,",
        "    {}",
        "  ],",
        '  "item": {',
        '    "n": {{counter}}',
        "  }",
        "}",
    ]
    assert formatted(formatted(text)) == formatted(text)
    assert json_fault(text, templates=False)


@pytest.mark.parametrize(
    ("text", "at", "reason"),
    [
        ('{"a": {{counter}} "b": 2}', '"b": 2}', "comma"),
        ('{"a": 1,\n}', ",\n}", "no comma may follow"),
        ("[1, ]", ", ]", "no comma may follow"),
        ("{'a': 1}", "'a': 1}", "double quotes"),
        ('{"a": yes}', "yes}", "double quotes"),
        ('{"a": "b', '"b', "no closing quote"),
        ('{"a": [1 ', "1 ", "before its end"),
        ('["NaN", NaN]', "NaN]", "has no NaN"),
        ('"C:\\users"', 'users"', "backslash"),
        ("{} {}", "{}", "has ended"),
        ('{"id": {{uuid}}}', "{{uuid}}}", "needs double quotes"),
        ("[" * 100_000, "[" * 100_000, "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_found_where_it_is(text, at, reason):
    fault = json_fault(text)
    assert text[fault.position :] == at and reason in fault.reason


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_json_that_is_laid_out_is_saved_as_it_looks(tmp_path, newline):
    (path := tmp_path / "s.toml").write_bytes(f'[[request]] # mine{newline}url = "a"{newline}'.encode())
    for text in ('{"a": "\\n # b"}', '{"a": [{{counter}}, "it\'s"]}'):
        file = ScenarioFile.read(path)
        file.write(overridden(file.scenario, {"request": {"json": formatted(text)}}))
        assert read_scenario(path).requests[0].json == formatted(text)
        assert formatted(text) in path.read_text() and "# mine" in path.read_text()

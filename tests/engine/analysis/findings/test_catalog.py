import re
from pathlib import Path

from loadlens.engine.analysis.findings import catalog

SOURCE = "".join(path.read_text() for path in Path(catalog.__file__).parent.glob("*.py"))


def test_every_finding_is_listed():
    written = re.findall(
        r"^def ([a-z]\w+)\(run: Examination\) -> (?:Iterator|list)\[Finding\]", SOURCE, re.MULTILINE
    )
    assert sorted(written) == sorted(finder.__name__ for finder in catalog.FINDERS)


def test_every_code_is_documented():
    manual = (Path(__file__).parents[4] / "docs" / "findings.md").read_text()
    codes = set(re.findall(r'Finding\(\s*"(\w+)"', SOURCE))
    assert "step_change" in codes and {code for code in codes if f"| `{code}` |" not in manual} == set()

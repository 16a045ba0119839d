"""Something that a reader of the figures should know."""

from typing import Literal

from msgspec import Struct

Severity = Literal["info", "warning", "error"]
LimitedBy = Literal["engine", "machine", "server", "connections"]


class Finding(Struct, frozen=True):
    """A stable code, and a sentence with the number, the problem and the next step."""

    code: str
    severity: Severity
    message: str


def worst_first(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: ("error", "warning", "info").index(finding.severity)))

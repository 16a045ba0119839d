"""Lets a reader put templates among a file's text, while that text stays text."""

import re
import uuid

from ...model.scenario.syntax import template


class Holes:
    """A hole is a word that no file can guess and no encoding changes. `filled` turns it into its template."""

    def __init__(self) -> None:
        self.secrets: dict[str, str] = {}  # the values that are known
        self._stem = f"h{uuid.uuid4().hex}"
        self._numbers: dict[str, int] = {}
        self._templates: list[str] = []

    def template(self, text: str) -> str:
        if self._numbers.setdefault(text, len(self._templates)) == len(self._templates):
            self._templates.append(text)
        return f"{self._stem}{self._numbers[text]}h"

    def typed(self, text: str) -> str:
        """What the user gave, in which templates do count."""
        return template.FIELD.sub(lambda field: self.template(field[0]), text)

    def secret(self, name: str, value: str = "") -> str:
        """A value that is only templates, such as {{env TOKEN}}, holds no secret and stands for itself."""
        if value and not re.sub(rf"{self._stem}\d+h", "", value):
            return value
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:60])
        stem = key = re.sub(r"[^A-Za-z0-9]+", "_", words).strip("_").upper() or "SECRET"
        number, text = 1, self.filled(value)
        while text and self.secrets.setdefault(key, text) != text:
            number += 1
            key = f"{stem}_{number}"
        return self.template(f"{{{{secret {key}}}}}")

    def filled(self, text: str) -> str:
        return re.sub(
            rf"{self._stem}(\d+)h", lambda hole: self._templates[int(hole[1])], template.escape(text)
        )

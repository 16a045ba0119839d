"""The syntax of `form`: `NAME=TEXT` or `NAME=@FILE`, perhaps with `;type=` and `;filename=` after it."""

import re
from typing import NamedTuple

from ...errors import InputError

_TYPE = r";\s*type=(?P<type>[\w.+-]+/[\w.+-]+(?:; ?charset=[\w-]+)?)"
_TYPED = re.compile(rf"{_TYPE}\Z")
_FILE_OPTION = re.compile(rf"(?:{_TYPE}|;\s*filename=(?P<filename>[^;]*))\Z")


class FormField(NamedTuple):
    name: str
    text: str = ""
    file: str = ""
    content_type: str = ""
    file_name: str | None = None  # what the server is told, if not the file's own name

    @property
    def line(self) -> str:
        value = f"@{self.file}" if self.file else "@" * self.text.startswith("@") + self.text
        options = {"type": self.content_type or None, "filename": self.file_name}
        return f"{self.name}={value}" + "".join(f";{k}={v}" for k, v in options.items() if v is not None)


def parse_form_field(line: str, field: str = "form") -> FormField:
    """Messages leave the line out, as it may hold a secret."""
    name, equals, value = line.partition("=")
    if not name or not equals:
        raise InputError("write a form's field as NAME=TEXT or NAME=@FILE", field)
    if not value.startswith("@") or value.startswith("@@"):
        typed = _TYPED.search(value)
        text = value[: typed.start()] if typed else value
        return FormField(name, text.removeprefix("@"), content_type=typed["type"] if typed else "")
    path, options = value[1:], {}
    while (match := _FILE_OPTION.search(path)) and match.lastgroup not in options:
        path, options[match.lastgroup] = path[: match.start()], match[match.lastgroup or 0]
    if not path:
        raise InputError("name a file after the @; for text that starts with @, write @@", field)
    return FormField(name, "", path, options.get("type", ""), options.get("filename"))


def upload_in(line: str) -> FormField | None:
    """None for text, and for a line that cannot be read."""
    try:
        field = parse_form_field(line)
    except InputError:
        return None
    return field if field.file else None

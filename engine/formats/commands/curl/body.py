"""The body that curl makes of -d, -F and their like."""

import re
from pathlib import Path
from urllib.parse import quote_plus

from ....model.errors import InputError
from ....model.multipart import FormPart, multipart_body, upload_type
from ....model.scenario.syntax.form import FormField, parse_form_field
from ....model.scenario.tables import Table
from ..tool_options import Options, absolute
from ..variables import changed

DATA_FLAGS = ("-d", "--data-raw", "--data-binary", "--data-urlencode", "--json")
FORM_FLAGS = ("-F", "--form-string")
_QUOTED = r'"(?>[^"\\]|\\.)*+"'
_TYPE = r";\s*type=(?P<type>[\w.+-]+/[\w.+-]+(?:; ?charset=[\w-]+)?)"
_FIELD = re.compile(rf'\s*+(?P<text>{_QUOTED}|(?!["@<(])[^;]*+)\s*(?:{_TYPE})?', re.DOTALL)
_WORD = rf'{_QUOTED}|(?!")[^;,]*+'
_UPLOAD = re.compile(
    rf"@\s*+(?P<path>{_WORD})(?:{_TYPE}|;\s*filename=\s*+(?P<name>{_WORD})){{0,2}}", re.DOTALL
)
# All that curl knows.
_UPLOAD_TYPES = {
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".htm": "text/html",
    ".html": "text/html",
    ".pdf": "application/pdf",
    ".xml": "application/xml",
}


def data_of(options: Options) -> tuple[str, str]:
    """The text, or else the file."""
    given = [(flag, value) for flag, value in options.pairs if flag in DATA_FLAGS]
    text = ""
    for flag, value in given:
        if flag == "--data-urlencode":
            value = url_encoded(value, flag)
        elif flag != "--data-raw" and value.startswith("@"):
            if len(given) > 1:
                raise InputError("a curl body made of a file and other data is not supported; use one file")
            return "", file_of(value[1:], flag)
        text += "&" * (bool(text) and flag != "--json") + value
    return text, ""


def file_of(name: str, flag: str) -> str:
    if name in ("", "-", "."):
        raise InputError("a curl body from standard input is not supported; name a file")
    return absolute(name, flag)


def url_encoded(value: str, flag: str) -> str:
    name, equals, content = value.partition("=")
    if not equals and "@" in value:
        raise InputError(f"curl's {flag} with a file is not supported")
    encoded = changed(content if equals else value, lambda text: quote_plus(text, errors="surrogateescape"))
    return f"{name}={encoded}" if name and equals else encoded


def form_of(options: Options, content_type: str) -> tuple[str, Table]:
    """The Content-Type, and the request's `body`; or with uploads its `form`, so that they are read later."""
    fields = [_field(flag, field) for flag, field in options.pairs if flag in FORM_FLAGS]
    is_form = re.match(r"multipart/form-data\s*(;|$)", content_type, re.IGNORECASE)
    if not any(field.file for field in fields):
        parts = [FormPart(field.name, field.text, field.content_type) for field in fields]
        boundary, body = multipart_body(parts, "form-data" if is_form else "attachment")
        return f"{content_type}; boundary={boundary}", {"body": body}
    if not is_form:
        raise InputError("curl's -F with a file is supported only as multipart/form-data")
    if any(parse_form_field(field.line) != field for field in fields):
        raise InputError(
            "curl's -F with a file is not supported where a name or text itself holds ;type= or the like"
        )
    return content_type, {"form": [field.line for field in fields]}


def _field(flag: str, field: str) -> FormField:
    name, equals, value = field.partition("=")
    if name and equals and flag == "--form-string":
        return FormField(name, value)
    if name and (match := _UPLOAD.fullmatch(value)):
        path, file_name = absolute(_unquoted(match["path"]), flag), match["name"] and _unquoted(match["name"])
        if _unquoted(match["path"]) in ("", "-"):
            raise InputError("a curl upload from standard input is not supported; name a file")
        endings = (Path(each).suffix.lower() for each in (file_name or "", path))
        guess = next(
            (_UPLOAD_TYPES[each] for each in endings if each in _UPLOAD_TYPES), "application/octet-stream"
        )
        kind = match["type"] or guess
        return FormField(name, "", path, kind * (kind != upload_type(file_name or "", path)), file_name)
    if not name or not equals or not (match := _FIELD.fullmatch(value)):
        raise InputError(
            "curl's -F is supported for NAME=TEXT and NAME=@FILE, perhaps with ;type= or ;filename=. Use "
            "--form-string for text that holds a semicolon, and an -F for each file"
        )
    return FormField(name, _unquoted(match["text"]), content_type=match["type"] or "")


def _unquoted(word: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word.rstrip(" \t\r\n")

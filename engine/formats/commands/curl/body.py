"""The body that curl makes of -d, -F and their like."""

import re
from urllib.parse import quote_plus

from ....model.errors import InputError
from ....model.multipart import FormPart, multipart_body
from ..tool_options import Options, absolute
from ..variables import changed

DATA_FLAGS = ("-d", "--data-raw", "--data-binary", "--data-urlencode", "--json")
FORM_FLAGS = ("-F", "--form-string")
_TEXT = r'(?:"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<bare>(?!["@<(])[^;]*+))'
_FIELD = re.compile(
    rf"\s*+{_TEXT}\s*(?:;\s*type=(?P<type>[\w.+-]+/[\w.+-]+(?:; ?charset=[\w-]+)?))?", re.DOTALL
)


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


def form_of(options: Options, content_type: str) -> tuple[str, str]:
    """The boundary and the body."""
    parts = [_part(flag, field) for flag, field in options.pairs if flag in FORM_FLAGS]
    is_form = re.match(r"multipart/form-data\s*(;|$)", content_type, re.IGNORECASE)
    return multipart_body(parts, "form-data" if is_form else "attachment")


def _part(flag: str, field: str) -> FormPart:
    name, equals, value = field.partition("=")
    if name and equals and flag == "--form-string":
        return FormPart(name, value)
    if not name or not equals or not (match := _FIELD.fullmatch(value)):
        raise InputError(
            "curl's -F is supported for NAME=TEXT only, perhaps with ;type=. Use --form-string for text that holds "
            "a semicolon, and send a form with uploads as an encoded file"
        )
    text = (match["bare"] or "").rstrip(" \t\r\n") or re.sub(r'\\(["\\])', r"\1", match["quoted"] or "")
    return FormPart(name, text, match["type"] or "")

"""A file that holds requests, recognised by its content."""

import re
from pathlib import Path

import msgspec

from ...model.errors import InputError
from ...store.user_files import read_text
from ..results.reading.result_file import OnProgress, ResultFile
from .documents import node_of, parse_document
from .listing import RequestSource
from .openapi.description import description_source
from .postman.collection import collection_source
from .traffic.access_log import log_source, starts_like_log
from .traffic.recordings import har_source, list_source
from .traffic.url_list import starts_like_list

_MOST_HAR_BYTES = 256 * 2**20
_MOST_DOCUMENT_BYTES = 64 * 2**20
_LIST_HEAD_CHARS = 4096
_HAR = re.compile(r'\s*\{\s*"log"\s*:')
_POSTMAN_KEYS = {"item", "collection", "_postman_variable_scope"}
_DESCRIPTION_KEYS = {"openapi", "swagger", "swaggerVersion", "paths"}
# Where keys are sorted, the version comes last. These also tell a file that is cut short.
_JSON_SIGNS = re.compile(
    r'"(?:openapi|swagger)"\s*:\s*"?\d|"_postman_|getpostman\.com/|"item"\s*:\s*\[|"paths"\s*:\s*\{\s*"/'
    r'|"(?:components|definitions)"\s*:\s*\{'
)
_YAML_SIGNS = re.compile(
    r"""^ {0,8}["']?(?:openapi|swagger)["']? *: +["']?\d|^(?:paths|components|definitions): *\n\s+\S+: *$"""
    r"|^(?:info|servers|basePath): *(?:\n +[-\w]+:? |/)",
    re.MULTILINE,
)


def read_requests(path: Path, progress: OnProgress = lambda fraction: None) -> RequestSource | None:
    """None if the file is of another kind. To cancel, raise an exception from `progress`."""
    file = ResultFile(path, progress)
    head = file.head
    if _HAR.match(head):
        return har_source(_whole(file, _MOST_HAR_BYTES), str(path))
    if _is_document(file):
        document = node_of(parse_document(_whole(file, _MOST_DOCUMENT_BYTES), str(path)))
        if not document.keys() & _DESCRIPTION_KEYS and (
            document.keys() & _POSTMAN_KEYS or "requests" in document
        ):
            return collection_source(document, path)
        return description_source(document, str(path))
    if starts_like_list(head[:_LIST_HEAD_CHARS]):
        return list_source(_whole(file, _MOST_HAR_BYTES), str(path))
    return log_source(file) if starts_like_log(head) else None


def _is_document(file: ResultFile) -> bool:
    if file.head.startswith(("```", "//")) and _JSON_SIGNS.search(file.head):
        return True  # so that it is told what is wrong
    if not file.head.lstrip().startswith("{"):
        return bool(_YAML_SIGNS.search(file.head))
    try:
        keys = msgspec.json.decode(file.head, type=dict[str, msgspec.Raw]).keys()
    except (msgspec.MsgspecError, RecursionError) as error:
        return "trailing characters" not in str(error) and bool(_JSON_SIGNS.search(file.head))
    return bool(keys & (_POSTMAN_KEYS | _DESCRIPTION_KEYS)) or {"requests", "order"} <= keys


def _whole(file: ResultFile, most_bytes: int) -> str:
    with file.path.open("rb") as raw:
        if raw.read(2) == b"\x1f\x8b":
            raise InputError(f"{file.path} is gzipped, which only a log or results may be; unpack it first")
    return read_text(file.path, most_bytes)

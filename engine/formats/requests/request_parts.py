"""A request as a reader puts it together, from plain text with holes in it."""

from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from ...model import limits
from ...model.errors import InputError
from ...model.multipart import FormPart, multipart_body
from ...model.scenario.scenario import Request
from ...model.scenario.syntax import template
from ...model.scenario.syntax.address import parse_url
from ...model.scenario.syntax.form import FormField, parse_form_field
from ...model.scenario.syntax.header import CONTROL, TOKEN, header_name, split_header
from ...model.scenario.syntax.json_body import check_json
from .holes import Holes
from .listing import ListedRequest, one_line, split_base

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
_OUR_HEADERS = ("content-length", "transfer-encoding")
_MOST_BODY_CHARS = 2**20


@dataclass
class RequestParts:
    name: str
    method: str
    base: str = ""  # the file's own base URL, or only its path
    path: str = "/"  # encoded, as is the query
    query: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    cookies: list[str] = field(default_factory=list)
    bearer: str = ""
    user: str = ""
    content_type: str = ""  # unless a header gives it
    body: str = ""
    body_file: str = ""
    form: list[FormField] = field(default_factory=list)

    def add_query(self, name: str, value: str) -> None:
        self.query.append(f"{quote(name, safe='[]$')}={quote(value, safe=',:/@')}")

    def set_header(self, name: str, value: str) -> None:
        self.drop_header(name)
        self.headers.append(f"{name}: {value}")

    def drop_header(self, name: str) -> None:
        self.headers = [line for line in self.headers if header_name(line) != name.lower()]

    def set_multipart(self, parts: list[FormPart]) -> None:
        boundary, self.body = multipart_body(parts)
        self.set_header("Content-Type", f"{MULTIPART}; boundary={boundary}")

    def listed(self, holes: Holes) -> ListedRequest:
        """Raises InputError if it could not be sent."""
        if self.bearer or self.user:
            self.drop_header("authorization")
        self._settle_form()
        self._check()
        text = holes.filled
        request = Request(
            name=one_line(self.name),
            method=self.method,
            url=text(self._target()),
            headers=tuple(text(line) for line in self.headers if header_name(line) not in _OUR_HEADERS),
            cookie=tuple(map(text, self.cookies)),
            bearer=text(self.bearer),
            user=text(self.user),
            body=text(self.body),
            body_file=self.body_file,
            form=tuple(text(each.line) for each in self.form),
        )
        origin, prefix = split_base(self.base.rstrip("/"))
        try:
            host = parse_url(origin).origin.authority if origin else ""
        except InputError:  # a stand-in such as <your-host>
            origin = host = ""
        return ListedRequest(
            self._typed(request), text(origin), text(prefix), text(host), files=self._files()
        )

    def _target(self) -> str:
        return self.path + ("&" if "?" in self.path else "?") * bool(self.query) + "&".join(self.query)

    def _files(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.body_file, *(each.file for each in self.form))))

    def _settle_form(self) -> None:
        """One that `form` would read in another way, as when a name holds a =, is written out as a body."""
        with suppress(InputError):
            if all(parse_form_field(each.line) == each for each in self.form):
                return
        if self._files():
            raise InputError(
                "its form has a file beside a field whose name or text cannot be written with it"
            )
        if self.content_type == MULTIPART:
            self.set_multipart([FormPart(each.name, each.text, each.content_type) for each in self.form])
        else:
            self.body = urlencode([(each.name, each.text) for each in self.form])
        self.form = []

    def _check(self) -> None:
        if not TOKEN.fullmatch(self.method) or self.method == "CONNECT":
            raise InputError(f"{one_line(self.method, 20)!r} is not a method that can be sent")
        parse_url("localhost" + self._target())
        names = [split_header(line, "")[0].lower() for line in self.headers]
        if names.count("host") > 1:
            raise InputError("the Host header is given twice")
        if any(map(CONTROL.search, (self.bearer, self.user, self.base, *self.cookies))):
            raise InputError("its address, cookies or credentials hold a control character")
        if any("\0" in each.line for each in self.form) or len(self.form) > limits.FORM_FIELDS:
            raise InputError("its form has a NUL character or too many fields")
        if len(self.body) + sum(len(each.text) for each in self.form) > _MOST_BODY_CHARS:
            raise InputError(f"its body is larger than {_MOST_BODY_CHARS // 2**20} MiB")
        if any("{{" in name or CONTROL.search(name) for name in self._files()):
            raise InputError("its file's name holds {{ or a control character")

    def _typed(self, request: Request) -> Request:
        """With its Content-Type, which `json` and `form` leave unsaid."""
        given = next((line for line in request.headers if header_name(line) == "content-type"), "")
        kind = given.partition(":")[2].strip() or self.content_type
        others = tuple(line for line in request.headers if line != given)
        if request.body and kind.lower() == JSON:
            with suppress(InputError):
                check_json(request.body, True, "")
                return replace(request, body="", json=request.body, headers=others)
        if request.form and kind.lower() == (MULTIPART if self._files() else FORM):
            return replace(request, headers=others)
        if given or not kind or not (request.body or request.body_file or request.form):
            return request
        return replace(request, headers=(*others, template.escape(f"Content-Type: {one_line(kind, 200)}")))

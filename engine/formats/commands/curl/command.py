"""curl's flags, and the method and headers that it makes of them."""

import re
from collections.abc import Sequence

from ....model.errors import InputError
from ....model.scenario.tables import Table
from ..tool_options import Options, Pasted, header_name, scenario_of, with_defaults
from ..variables import MARK
from .body import DATA_FLAGS, FORM_FLAGS, data_of, file_of, form_of
from .connection import connection_of
from .url import url_of

_REQUEST = """--url= -X,--request= -H,--header= -d,--data,--data-ascii= --data-raw= --data-binary= --data-urlencode=
    --json= -F,--form= --form-string= -T,--upload-file= -G,--get --url-query= -I,--head -u,--user= --basic
    --oauth2-bearer= -b,--cookie= -A,--user-agent= -e,--referer= -r,--range= --compressed
    -g,--globoff --path-as-is"""
_CONNECTION = """-k,--insecure --cacert= -E,--cert= --key= --ciphers= --tlsv1.2 --tlsv1.3 --tls-max= -x,--proxy=
    -U,--proxy-user= -L,--location --connect-to= --resolve= --unix-socket= --interface= -m,--max-time=
    -0,--http1.0 --http1.1 --http2 --http2-prior-knowledge --noproxy="""
# These change what curl prints or keeps, or ask for what a run does anyway.
_HARMLESS = """-s,--silent -S,--show-error -v,--verbose -i,--include,--show-headers -o,--output= -O,--remote-name
    -w,--write-out= -D,--dump-header= -f,--fail --fail-with-body -#,--progress-bar --no-progress-meter
    -N,--no-buffer --trace= --trace-ascii= --trace-time --stderr= -c,--cookie-jar=
    -q,--disable --tcp-nodelay --no-keepalive --raw -J,--remote-header-name --create-dirs --ssl-no-revoke"""
_LEFT_OUT = "--connect-timeout= --retry= --retry-delay= --retry-max-time= --max-redirs= -4 -6"
_REFUSED = {
    "-K --config": "write its options into the command",
    "--digest --ntlm --negotiate --anyauth --aws-sigv4": "only Basic and bearer authentication are",
    "-: --next": "paste one request at a time",
    "--location-trusted": "credentials never follow a redirect to another host",
    "--http3 --http3-only": "only HTTP/1 and HTTP/2 are",
}
LINE_BREAKS_KEPT = "The file is sent as it is, where curl's -d would drop its line breaks."
_USER_AGENT = "User-Agent: curl/8.5.0"


def from_curl(arguments: Sequence[str]) -> Pasted:
    options = Options("curl", arguments, f"{_REQUEST} {_CONNECTION} {_HARMLESS} {_LEFT_OUT}", _REFUSED)
    left_out = [flag for flag in _LEFT_OUT.replace("=", "").split() if flag in options]
    notes = [f"curl's {flag} has no counterpart and is left out." for flag in left_out]
    if any(value.startswith("@") for value in options.all("-d")):
        notes.append(LINE_BREAKS_KEPT)
    request = _request(options)
    if "-L" in options and "-X" in options and (request["method"] != "GET" or request["body"]):
        notes.append(
            "Redirects change method and body as a browser would; curl would hold on to the method of -X."
        )
    scenario = scenario_of(request, connection=connection_of(options, request["url"], notes))
    return Pasted("curl", scenario, tuple(notes))


def _request(options: Options) -> Table:
    method, typed = _method(options), options.all("-H")
    if any(line.startswith("@") for line in typed):
        raise InputError("curl's -H with a file is not supported; write each header in the command")
    own = [_USER_AGENT, "Accept: */*"]
    if "--json" in options:
        own[1:] = ["Accept: application/json", "Content-Type: application/json"]
    body, body_file = data_of(options)
    query, form = "", {}
    if "-G" in options and body_file:
        raise InputError("curl's -G with data from a file is not supported")
    if options.last_of(*FORM_FLAGS):
        types = [line.partition(":")[2].strip() for line in typed if header_name(line) == "content-type"]
        content_type = [*types, "multipart/form-data"][0]
        if not content_type:
            raise InputError("curl's -F with an empty Content-Type is not supported")
        content_type, form = form_of(options, content_type)
        typed = [line for line in typed if header_name(line) != "content-type"]
        typed.append(f"Content-Type: {content_type}")
    elif "-T" in options:
        body_file = file_of(options.last("-T"), "-T")
    elif "-G" in options:
        query, body = body, ""
    elif method == "POST" and "--json" not in options:
        own.append("Content-Type: application/x-www-form-urlencoded")
    if "-r" in options and method not in ("GET", "HEAD"):
        raise InputError("curl's -r with a body is not supported; write the Content-Range header")
    url, names = url_of(options, query), {header_name(line) for line in typed}
    return {
        "url": re.sub(r"^(\w+://)?[^/?#]*@", r"\1", url) if "authorization" in names else url,
        "method": options.plain("-X") or method,
        "headers": _headers(options, typed, own),
        "body": body,
        "body_file": body_file,
        **form,
        **_credentials(options, names),
    }


def _method(options: Options) -> str:
    """The one that the flags imply. Like curl, it refuses flags that imply two."""
    data = "" if "-G" in options else options.last_of(*DATA_FLAGS)
    kinds = {
        data: "POST",
        options.last_of(*FORM_FLAGS): "POST",
        options.last_of("-T"): "PUT",
        options.last_of("-I"): "HEAD",
    }
    flags = list(filter(None, kinds))
    if flags and flags != ["-I"] and "-G" in options and options.last_of(*DATA_FLAGS):
        flags.append("-G")
    if len(flags) > 1:
        raise InputError(f"curl's {flags[0]} and {flags[1]} ask for two kinds of request; leave one out")
    return kinds[flags[0]] if flags else "GET"


def _headers(options: Options, typed: list[str], own: list[str]) -> list[str]:
    if "--compressed" in options:
        own = [*own, "Accept-Encoding: deflate, gzip, br, zstd"]
    referer, automatic, _ = options.last("-e").partition(";auto")
    if automatic and "-L" in options:
        raise InputError("curl's -e with ;auto is not supported: a redirect keeps the first Referer")
    named = {"-A": f"User-Agent: {options.last('-A')}", "-e": f"Referer: {referer}"}
    named["-r"] = "Range: bytes=" + re.sub(r"^(\d+)$", r"\1-", options.last("-r"))
    own = with_defaults([line for flag, line in named.items() if flag in options], own)
    # "Name:" takes a header away, and "Name;" sends it empty.
    taken_away = [line for line in (*own, *typed) if re.fullmatch(r"[^:]+:\s*", line)]
    if "host" in map(header_name, taken_away):
        raise InputError("curl's -H without a Host is not supported: every request has one")
    lines = [line for line in with_defaults(typed, own) if line.strip() and line not in taken_away]
    return [re.sub(r"^([^:;]+);$", r"\1:", line) for line in lines if header_name(line) != "content-length"]


def _credentials(options: Options, typed: set[str]) -> Table:
    """A typed header wins, even an empty one."""
    cookies = list(filter(None, options.all("-b")))
    if any("=" not in cookie and MARK not in cookie for cookie in cookies):
        raise InputError("curl's -b with a cookie file is not supported; write the cookies as NAME=VALUE")
    found: Table = {} if "cookie" in typed else {"cookie": cookies}
    if "authorization" in typed:
        return found
    if "--oauth2-bearer" in options:
        if "--basic" in options:
            raise InputError("curl's --basic and --oauth2-bearer are two kinds of login; leave one out")
        return found | {"bearer": options.last("--oauth2-bearer")}
    return found if options.last("-u") == ":" else found | {"user": options.last("-u")}

"""curl's command line."""

import hashlib
import os
import re
from collections.abc import Sequence
from urllib.parse import quote, quote_plus

from ...model.errors import InputError
from ...model.scenario import template
from ...model.scenario.tables import Table
from .tool_options import Options, Pasted, absolute, header_name, scenario_of, with_defaults

_REQUEST = """--url= -X,--request= -H,--header= -d,--data,--data-ascii= --data-raw= --data-binary= --data-urlencode=
    --json= -F,--form= --form-string= -T,--upload-file= -G,--get --url-query= -I,--head -u,--user= --basic
    --oauth2-bearer= -b,--cookie= -A,--user-agent= -e,--referer= -r,--range= --compressed"""
_CONNECTION = """-k,--insecure --cacert= -E,--cert= --key= --ciphers= --tlsv1.2 --tlsv1.3 --tls-max= -x,--proxy=
    -U,--proxy-user= -L,--location --connect-to= --resolve= --unix-socket= --interface= -m,--max-time=
    -0,--http1.0 --http1.1 --http2 --http2-prior-knowledge"""
# These change what curl prints or keeps, or ask for what a run does anyway.
_HARMLESS = """-s,--silent -S,--show-error -v,--verbose -i,--include,--show-headers -o,--output= -O,--remote-name
    -w,--write-out= -D,--dump-header= -f,--fail --fail-with-body -#,--progress-bar --no-progress-meter
    -N,--no-buffer --trace= --trace-ascii= --trace-time --stderr= -c,--cookie-jar= -g,--globoff --path-as-is
    -q,--disable --tcp-nodelay --no-keepalive --raw -J,--remote-header-name --create-dirs --ssl-no-revoke"""
_LEFT_OUT = "--connect-timeout= --retry= --retry-delay= --retry-max-time= --max-redirs= --noproxy= -4 -6"
_REFUSED = {
    "-K --config": "write its options into the command",
    "--digest --ntlm --negotiate --anyauth --aws-sigv4": "only Basic and bearer authentication are",
    "--http3 --http3-only": "only HTTP/1 and HTTP/2 are",
}
_DATA = ("-d", "--data-raw", "--data-binary", "--data-urlencode", "--json")
_USER_AGENT = "User-Agent: curl/8.5.0"


def from_curl(arguments: Sequence[str]) -> Pasted:
    options = Options("curl", arguments, f"{_REQUEST} {_CONNECTION} {_HARMLESS} {_LEFT_OUT}", _REFUSED)
    left_out = [flag for flag in _LEFT_OUT.replace("=", "").split() if flag in options]
    notes = [f"curl's {flag} has no counterpart and is left out." for flag in left_out]
    if one_line := any(value.startswith("@") for value in options.all("-d")):
        notes.append("The file is sent as it is, where curl's -d would drop its line breaks.")
    request = _request(options)
    scenario = scenario_of(request, connection=_connection(options, request["url"], notes))
    return Pasted("curl", scenario, tuple(notes), one_line)


def _request(options: Options) -> Table:
    url = options.url(*options.all("--url")).partition("#")[0]
    if "-g" not in options:
        url = re.sub(r"\\([][{}])", r"\1", url)  # browsers escape what curl would take for a range
    body, body_file = _data(options)
    own = [_USER_AGENT, "Accept: application/json" if "--json" in options else "Accept: */*"]
    method, query = "GET", [_url_encoded(value, "--url-query") for value in options.all("--url-query")]
    if "-G" in options:
        if body_file:
            raise InputError("curl's -G with data from a file is not supported")
        query, body = [*query, body], ""
    elif any(flag in options for flag in _DATA):
        method = "POST"
        own.append(f"Content-Type: application/{'json' if '--json' in options else 'x-www-form-urlencoded'}")
    elif "-F" in options or "--form-string" in options:
        method, (boundary, body) = "POST", _multipart(options)
        own.append(f"Content-Type: multipart/form-data; boundary={boundary}")
    elif "-T" in options:
        method, body_file = "PUT", _file(options.last("-T"))
        if re.fullmatch(r"[^?]*/|(\w+://)?[^/?]*", url):
            url = f"{url.rstrip('/')}/{quote(os.path.basename(body_file))}"
    if any(query):
        url += ("&" if "?" in url else "?") + "&".join(filter(None, query))
    if any("=" not in cookie and "{{" not in cookie for cookie in options.all("-b") if cookie):
        raise InputError("curl's -b with a cookie file is not supported; write the cookies as NAME=VALUE")
    user = options.last("-u")
    return {
        "url": url,
        "method": options.last("-X", "HEAD" if "-I" in options else method),
        "headers": _headers(options, own),
        "body": body,
        "body_file": body_file,
        "user": f"{user}:{{{{secret PASSWORD}}}}" if user and not re.search(r":|\{\{", user) else user,
        "bearer": options.last("--oauth2-bearer"),
        "cookie": list(filter(None, options.all("-b"))),
    }


def _headers(options: Options, own: list[str]) -> list[str]:
    if "--compressed" in options:
        own = [*own, "Accept-Encoding: deflate, gzip, br, zstd"]
    named = (("-A", "User-Agent: "), ("-e", "Referer: "), ("-r", "Range: bytes="))
    own = with_defaults([start + options.last(flag) for flag, start in named if flag in options], own)
    if any(line.startswith("@") for line in options.all("-H")):
        raise InputError("curl's -H with a file is not supported; write each header in the command")
    # "Name:" takes a header away, and "Name;" sends it empty.
    lines = with_defaults(options.all("-H"), own)
    lines = [re.sub(r"^([^:]+);\s*$", r"\1:", line) for line in lines if not re.fullmatch(r"[^:]+:\s*", line)]
    return [line for line in lines if header_name(line) != "content-length"]


def _data(options: Options) -> tuple[str, str]:
    """The body's text, or else its file."""
    given = [(flag, value) for flag, value in options.pairs if flag in _DATA]
    files = [value for flag, value in given if flag != "--data-raw" and value.startswith("@")]
    if files and "--data-urlencode" not in options:
        if len(given) > 1:
            raise InputError("a curl body made of a file and other data is not supported; use one file")
        return "", _file(files[0][1:])
    if files:
        raise InputError("curl's --data-urlencode with a file is not supported")
    pieces = [_url_encoded(value, flag) if flag == "--data-urlencode" else value for flag, value in given]
    return ("" if "--json" in options else "&").join(pieces), ""


def _file(name: str) -> str:
    if name in ("", "-", "."):
        raise InputError("a curl body from standard input is not supported; name a file")
    return absolute(name)


def _url_encoded(value: str, flag: str) -> str:
    name, equals, content = value.partition("=")
    if not equals and "@" in value:
        raise InputError(f"curl's {flag} with a file is not supported")
    pieces = re.split(r"(\{\{env \w+\}\})", content if equals else value)
    encoded = "".join(piece if index % 2 else quote_plus(piece) for index, piece in enumerate(pieces))
    return f"{name}={encoded}" if name and equals else encoded


def _multipart(options: Options) -> tuple[str, str]:
    fields = [(flag, value) for flag, value in options.pairs if flag in ("-F", "--form-string")]
    boundary = "-" * 24 + hashlib.sha256(ascii(fields).encode()).hexdigest()[:16]
    body = ""
    for flag, field in fields:
        name, equals, value = field.partition("=")
        if not equals or (flag == "-F" and value.startswith(("@", "<"))):
            raise InputError("curl's -F is supported for NAME=TEXT only; send an encoded form as a file")
        value, _, kind = value.partition(";type=") if flag == "-F" else (value, "", "")
        if flag == "-F" and (quoted := re.fullmatch(r'"(.*)"', value, re.DOTALL)):
            value = re.sub(r'\\(["\\])', r"\1", quoted[1])
        name = re.sub('["\r\n]', lambda match: quote(match[0]), name)
        body += f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n'
        body += (f"Content-Type: {kind}\r\n" if kind else "") + f"\r\n{value}\r\n"
    return boundary, f"{body}--{boundary}--\r\n"


def _connection(options: Options, url: str, notes: list[str]) -> Table:
    upgrades = "--http2" in options and not url.lower().startswith("https:")
    if upgrades:
        notes.append(
            "HTTP/1.1 is used, as no upgrade is tried; --http2-prior-knowledge speaks HTTP/2 at once."
        )
    connect_to = options.last("--connect-to")
    if "--resolve" in options:
        if not (match := re.fullmatch(r"\+?([^:]+):(\d+):([^,]+).*", options.last("--resolve"))):
            raise InputError("curl's --resolve should be written HOST:PORT:ADDRESS")
        connect_to = f"{match[1].strip('*')}:{match[2]}:{match[3]}:{match[2]}"
    proxy = options.last("-x")
    if proxy and "-U" in options:
        scheme, _, address = proxy.rpartition("://")
        user = options.last("-U")
        proxy = f"{scheme or 'http'}://{user if template.FIELD.search(user) else quote(user, ':')}@{address}"
    only_12 = options.last("--tls-max") == "1.2"
    return {
        "insecure": "-k" in options,
        "cacert": options.path("--cacert"),
        "cert": options.path("-E"),
        "key": options.path("--key"),
        "ciphers": options.last("--ciphers"),
        "tls_version": "1.3" if "--tlsv1.3" in options else "1.2" if only_12 else "",
        "proxy": proxy,
        "follow_redirects": "-L" in options,
        "connect_to": connect_to,
        "unix_socket": options.path("--unix-socket"),
        "bind": options.last("--interface"),
        "timeout": options.last("-m") or None,
        "http10": "-0" in options,
        "no_keepalive": "-0" in options,
        "http2": "--http2-prior-knowledge" in options or ("--http2" in options and not upgrades),
    }

"""Where and how curl connects."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from ....model.errors import InputError
from ....model.scenario.syntax.address import parse_url
from ....model.scenario.tables import Table
from ..tool_options import Options
from ..variables import MARK, as_plain, changed

_VERSIONS = ("-0", "--http1.1", "--http2", "--http2-prior-knowledge")
_HOST = r"(\[[^\]]*\]|[^:,\[\]]*)"
_CONNECT_TO = re.compile(rf"{_HOST}:(\d*):{_HOST}:(\d*)")
_RESOLVE = re.compile(rf"\+?{_HOST}:(\d+):\[?([0-9A-Fa-f:.]+)\]?(,.*)?")
_MOST_RULES = 50


def connection_of(options: Options, url: str, notes: list[str]) -> Table:
    version = options.last_of(*_VERSIONS)
    if version == "--http2" and not url.lower().startswith("https:"):
        version = "--http1.1"
        notes.append(
            "HTTP/1.1 is used, as no upgrade is tried; --http2-prior-knowledge speaks HTTP/2 at once."
        )
    highest = options.plain("--tls-max")
    if highest not in ("", "default", "1.2", "1.3"):
        raise InputError(f"curl's --tls-max {highest[:20]} is not supported; only TLS 1.2 and 1.3 are")
    only_13 = options.last_of("--tlsv1.2", "--tlsv1.3") == "--tlsv1.3"
    # -c and an empty -b turn on curl's cookie engine, which matters only from one redirect to the next.
    if keeps_cookies := "-L" in options and ("-c" in options or "" in options.all("-b")):
        notes.append("Cookies are kept from one request to the next, and not only across redirects.")
    timeout = options.plain("-m")
    return {
        "insecure": "-k" in options,
        "cacert": options.path("--cacert"),
        "cert": options.path("-E"),
        "key": options.path("--key"),
        "ciphers": options.plain("--ciphers"),
        "tls_version": "1.3" if only_13 else "1.2" if highest == "1.2" else "",
        "proxy": _proxy(options, url),
        "follow_redirects": "-L" in options,
        "cookie_jar": keeps_cookies,
        "connect_to": "" if "--unix-socket" in options else ",".join(dict.fromkeys(_routes(options, notes))),
        "unix_socket": options.path("--unix-socket"),
        "bind": options.plain("--interface"),
        "timeout": timeout if timeout.strip("0.") else None,
        "http10": version == "-0",
        "no_keepalive": version == "-0",
        "http2": version.startswith("--http2"),
    }


def _proxy(options: Options, url: str) -> str:
    proxy = options.last("-x")
    if not proxy or _bypasses_proxy(options.plain("--noproxy"), url):
        return ""
    scheme, _, address = proxy.rpartition("://")
    user, _, address = address.rpartition("@")
    address = address.partition("/")[0]
    if MARK in proxy and "-U" not in options:
        return proxy
    if scheme.lower() != "https" and not re.search(rf":\d+$|{MARK}$", address):
        address += ":1080"
    if "-U" in options and not user:
        user = changed(options.last("-U"), lambda text: quote(text, ":", errors="surrogateescape"))
    return f"{scheme or 'http'}://{user}{'@' * bool(user)}{address}"


def _bypasses_proxy(listed: str, url: str) -> bool:
    if listed.strip() in ("", "*"):
        return bool(listed.strip())
    if "/" in listed:
        raise InputError("curl's --noproxy with a range of addresses is not supported; name the host")
    host = parse_url(as_plain(url, "the URL, with --noproxy,")).origin.host
    return any(f".{host}".endswith("." + name.strip(".")) for name in re.findall(r"[^\s,]+", listed.lower()))


def _routes(options: Options, notes: list[str]) -> Iterator[str]:
    """Rules of which the first that fits is right. curl applies --connect-to, and then --resolve to its result."""
    if len(options.all("--resolve")) > _MOST_RULES or len(options.all("--connect-to")) > _MOST_RULES:
        raise InputError(f"a command may have {_MOST_RULES} each of --resolve and --connect-to at most")
    addresses = _resolved(options, notes)
    for value in options.all("--connect-to"):
        if not (match := _CONNECT_TO.fullmatch(as_plain(value, "--connect-to").lower())):
            raise InputError("curl's --connect-to should be written HOST:PORT:HOST:PORT")
        from_host, from_port, to_host, to_port = match.groups()
        if not to_host and not to_port:
            continue
        for host, port, address in addresses:
            fits_host = not host or (to_host or from_host or host) == host
            if fits_host and (to_port or from_port or port) == port:
                asked_host = from_host if to_host else from_host or host
                yield f"{asked_host}:{from_port if to_port else port}:{address}:{port}"
        yield match[0]
    yield from (f"{host}:{port}:{address}:{port}" for host, port, address in addresses)


def _resolved(options: Options, notes: list[str]) -> list[tuple[str, str, str]]:
    """Host, port and address. A later entry replaces an earlier one, and those for any host come last."""
    entries: dict[tuple[str, str], str] = {}
    for value in options.all("--resolve"):
        if not (match := _RESOLVE.fullmatch(as_plain(value, "--resolve").lower())) or match[0][0] in "-:":
            raise InputError("curl's --resolve should be written HOST:PORT:ADDRESS")
        entries[match[1].strip("*"), match[2]] = f"[{match[3]}]" if ":" in match[3] else match[3]
        if match[4]:
            notes.append(f"Of the addresses for {match[1]}, only the first is tried.")
    return sorted(((*key, address) for key, address in entries.items()), key=lambda entry: not entry[0])

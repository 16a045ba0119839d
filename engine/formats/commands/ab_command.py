"""ab's command line."""

import base64
from collections.abc import Sequence
from urllib.parse import quote

from ...model.errors import InputError
from .tool_options import Options, Pasted, scenario_of, unverified, with_defaults, without_login
from .variables import MARK, changed

_LOAD = "-n= -c= -t= -s= -k -p= -u= -T= -m= -i -H= -C= -A= -P= -X= -B= -b= -Z= -f= -E= -g= -e="
# A run never stops at an error (-r) and never compares the lengths of replies (-l).
_PRINTING = "-l -r -q -d -S -w -v= -x= -y= -z="
_REFUSED = {"-I": "the server's name is always sent in the TLS handshake"}
_TIMED_REQUESTS = 50_000
_TLS_VERSIONS = {"ALL": "", "TLS1.2": "1.2", "TLS1.3": "1.3"}


def ab_options(arguments: Sequence[str]) -> Options:
    return Options("ab", arguments, f"{_LOAD} {_PRINTING}", _REFUSED)


def from_ab(options: Options) -> Pasted:
    notes: list[str] = []
    url = without_login(options.url(), "ab", notes)
    users, requests = options.number("-c", 1), options.number("-n", 1)
    if options.last_of("-n", "-t") == "-t":
        requests = _TIMED_REQUESTS
        notes.append(f"As in ab, -t also ends the run at {requests:,} requests, unless -n comes after it.")
    if users > requests:
        raise InputError(f"ab's -c {users} is more than its number of requests, -n {requests}")
    methods = [method for flag, method in (("-p", "POST"), ("-u", "PUT"), ("-i", "HEAD")) if flag in options]
    if len(methods) > 1:
        raise InputError("ab takes only one of -p, -u and -i")
    if (tls_version := _TLS_VERSIONS.get(options.plain("-f", "ALL").upper())) is None:
        raise InputError(f"ab's -f {options.plain('-f')[:20]} is not supported; use TLS1.2, TLS1.3 or ALL")
    if "-A" in options and not {":", MARK} & set(options.last("-A")):
        raise InputError("ab's -A should be written NAME:PASSWORD")
    if len(options.all("-C")) > 1:
        notes.append("As in ab, only the last -C is sent; write several cookies as -C 'a=1; b=2'.")

    body_file = options.path("-p") or options.path("-u")
    own = ["User-Agent: ApacheBench/2.3", "Accept: */*"]
    if body_file:
        own.append(f"Content-type: {options.last('-T', 'text/plain')}")
    elif "-T" in options:
        notes.append("As in ab, -T is sent only with a body from -p or -u.")
    proxy, proxy_user = options.last("-X").removeprefix("http://"), options.last("-P")
    if proxy and proxy_user:
        proxy = changed(proxy_user, lambda text: quote(text, ":", errors="surrogateescape")) + f"@{proxy}"
    elif proxy_user:
        own.append(f"Proxy-Authorization: Basic {base64.b64encode(options.plain('-P').encode()).decode()}")
    request = {
        "url": url,
        "method": options.plain("-m", methods[0] if methods else "GET"),
        "headers": with_defaults(options.all("-H"), own),
        "body_file": body_file,
        "user": options.last("-A"),
        "cookie": options.all("-C")[-1:],
    }
    connection = {
        "http10": True,
        "no_keepalive": "-k" not in options,
        "timeout": options.number("-s", 30),
        "insecure": unverified(url),
        "proxy": proxy and f"http://{proxy}",
        "bind": options.plain("-B"),
        "socket_buffer": options.number("-b") or None,
        "ciphers": options.plain("-Z"),
        "tls_version": tls_version,
        "cert": options.path("-E"),
    }
    load = {"concurrency": users, "requests": requests, "duration": options.number("-t") or None}
    scenario = scenario_of(request, load=load, connection=connection, engine={"raw": "-g" in options})
    return Pasted("ab", scenario, tuple(notes))

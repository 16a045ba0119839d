"""Seeded curl commands, as bash text, and a set of loopback servers that log what those commands send."""

import re
import shlex
import socketserver
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote

ADDRESSES = ("127.0.0.1", "127.0.0.2")
FILES = {"lines.txt": b"a=1\r\n&b={{uuid}}\n", "raw bytes.bin": b"\xef\xbb\xbfcaf\xe9\n"}

_TEXTS = [
    *[
        "",
        "a",
        "a=1",
        "a=1&b=2",
        "=x",
        "x y+z",
        "é€😀",
        "caf\udce9",
        "100%",
        "%2F%41",
        "it's",
        'say "hi"',
        "a\\b\\\\",
    ],
    *[
        '{"n":{"m":[1, 2]}}',
        "{{secret X}}",
        "{{uuid}} {{",
        "{{braces}}",
        "$HOME `id` !",
        "a;b",
        " a ",
        "a\r\nb\n",
        "~*'",
    ],
]
_PATHS = [
    *[
        "",
        "/",
        "/a",
        "/a/",
        "/a/../b",
        "/a/./b/.",
        "/../a/..",
        "//a//../b",
        "/a/..b/.c",
        "/%2Fa%7e",
        "/é",
        "/a;b=c,d",
    ],
    *[
        "/a?",
        "/a?x=1",
        "/a?x=/../y&",
        "?x=1",
        "/a/?x=é",
        "/a#top",
        "/a?x=1#y=2",
        "/a?x[]=1",
        "/a?x\\[k\\]=\\{1\\}",
    ],
    *["/a?x=[1-2]", "/{a,b}", "/{a}", "/a?q=\\{\\{uuid\\}\\}", "/a\\b", "/a?q=<'\">|^"],
]
_HEADERS = [
    *[
        "X-Tag: a",
        "x-tag: b",
        "X-Tag:c",
        "X-Tag:   d  ",
        "X-Empty;",
        "X-Gone:",
        "Accept:",
        "Accept;",
        "accept: a/b",
    ],
    *["User-Agent: mine", "User-Agent:", "Host: other.test", "Cookie: typed=1", "Cookie:", "Referer: typed"],
    *["Authorization: Token t", "Authorization:", "Content-Type: text/plain", "Content-Type:", "X-Semi: a;"],
    *[
        "content-type: multipart/form-data",
        "Content-Type: multipart/mixed",
        "Accept-Encoding: gzip",
        "X-Name: é",
    ],
    *["X-Text: {{secret X}} {{counter}}", "X-Old: caf\udce9", "Connection: close", "Range: bytes=1-2"],
]
_FIELDS = [
    "a=b",
    "a=",
    "a= b c ",
    'a="b;\\"c"',
    "a=b;type=text/html",
    'n"é={{uuid}}',
    "a=b=c",
    "a=b;c",
    "a=b\nc",
]
_SWITCHES = [
    "-G",
    "-I",
    "-g",
    "--path-as-is",
    "--compressed",
    "-0",
    "--http1.1",
    "-k",
    "-sS",
    "--basic",
    "-i",
]
_VALUED = {
    "-X": ["GET", "POST", "PUT", "DELETE", "PATCH", "PURGE"],
    "-u": ["ann:pw", "ann:p:w é", "ann:{{env X}}"],
    "--oauth2-bearer": ["abc"],
    "-b": ["a=1", "a=1; b={{uuid}}", "c=é"],
    "-A": ["probe", ""],
    "-e": ["http://from.test/", "http://from.test/;auto", ";auto", ""],
    "-r": ["0-9", "5", "-5", "0-1,4-5"],
    "--url-query": ["q=a b", "+raw=%20&x", "=é", "a+b", "q="],
    "-m": ["0", "20"],
}


@dataclass(frozen=True)
class Arrival:
    server: tuple[str, int]
    method: str
    target: bytes
    version: str
    headers: tuple[tuple[str, bytes], ...]
    body: bytes


class _Handler(socketserver.StreamRequestHandler):
    """/go/STATUS/LOCATION is a redirect."""

    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            while (line := self.rfile.readline()) and self._answer(*line.split()):
                pass

    def _answer(self, method, target, version):
        pairs = (line.partition(b":") for line in iter(self.rfile.readline, b"\r\n"))
        headers = tuple((name.decode().lower(), value.strip()) for name, _, value in pairs)
        if ("expect", b"100-continue") in headers:
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = self.rfile.read(int(dict(headers).get("content-length", 0)))
        self.server.log.append(
            Arrival(self.server.server_address, method.decode(), target, version.decode(), headers, body)
        )
        go = re.search(rb"/go/(\d+)/([^/?]+)", target)
        status = f"{int(go[1])} Moved\r\nLocation: {unquote(go[2])}" if go else "200 OK"
        closes = version == b"HTTP/1.0" or ("connection", b"close") in headers
        closing = "Connection: close\r\n" * closes
        self.wfile.write(f"HTTP/1.1 {status}\r\n{closing}Content-Length: 0\r\n\r\n".encode())
        return not closes


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


@contextmanager
def logging_servers():
    """Two ports at each of two addresses, with one log. Gives the ports and the log."""
    ports, log = [], []
    with ExitStack() as stack:
        for _ in range(2):
            port = 0
            for address in ADDRESSES:
                server = stack.enter_context(_Server((address, port), _Handler))
                server.log, port = log, server.server_address[1]
                threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
                stack.callback(server.shutdown)
            ports.append(port)
        yield ports, log


def generated_command(random, ports, redirected):
    """Every name in it has a --resolve, and every address and port is one of the servers'.

    A Location with a host never leads to the first request's origin.
    """
    pick = random.choice
    routed = random.random() < 0.3
    hosts = ["a.test", "b.test"] if routed else ADDRESSES
    origin, path = f"{pick(hosts)}:{pick(ports)}", pick(_PATHS)
    flags = [["-H", pick(_HEADERS)] for _ in range(pick([0, 0, 1, 2, 3]))]
    flags += [[pick(_SWITCHES)] for _ in range(pick([0, 0, 1, 2]))]
    flags += [[flag, pick(_VALUED[flag])] for flag in random.choices(list(_VALUED), k=pick([0, 1, 2, 3]))]
    flags += _body(random)
    if routed:
        flags += _routes(random, ports)
    elif random.random() < 0.1:
        flags += [["-x", f"{pick(['', 'http://', 'http://p:q@'])}{pick(ADDRESSES)}:{pick(ports)}"]]
        flags += pick([[], [], [["-U", "me:p@ss"]], [["--noproxy", pick(["*", ADDRESSES[1]])]]])
    if redirected:
        flags.append(["-L"])
        path = pick(["/end?k=a%2Fb%3Ac", "../../end", "/a/../end"])
        for _ in range(pick([1, 1, 2])):
            others = [f"{host}:{port}" for host in hosts for port in ports if f"{host}:{port}" != origin]
            if ["-H", "Host: other.test"] in flags:  # versions of curl differ when only the port changes
                others = [other for other in others if other.split(":")[0] != origin.split(":")[0]]
            other = pick(others)
            start = pick(["", f"http://{other}"]) if path[0] == "/" else ""
            location = "".join(f"%{byte:02X}" for byte in (start + path).encode())
            path = f"/go/{pick([301, 302, 303, 307, 308])}/{location}"
    given = {flag[0] for flag in flags}
    # Versions of curl differ in these, and a Location always loses its dots here.
    if given & {"-T", "-G", "--url-query", "-L"}:
        flags = [flag for flag in flags if flag != ["--path-as-is"]]
    if "-T" in given and path.partition("?")[0][-1:] in ("", "/"):
        path = path.partition("?")[0]
    url = pick(["http://", "http://", "", "HTTP://", "http://me:p%40w@"]) + origin + path
    flags.append(pick([[url], [url], ["--url", url]]))
    random.shuffle(flags)
    return pick([" ", " \\\n  "]).join(
        ["curl", *(" ".join(_quoted(random, w) for w in flag) for flag in flags)]
    )


def _body(random):
    pick, kind = random.choice, random.random()
    if kind < 0.4:
        flags = ["-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json"]
        count = pick([1, 1, 2, 3])  # versions of curl join an empty piece in different ways
        return [[pick(flags), pick(_TEXTS[count > 1 :])] for _ in range(count)]
    if kind < 0.55:
        return [[pick(["-F", "--form-string"]), pick(_FIELDS)] for _ in range(pick([1, 2]))]
    if kind < 0.65:
        name = pick(list(FILES))
        return [
            pick([["-d", f"@{name}"], ["--data-binary", f"@{name}"], ["--json", f"@{name}"], ["-T", name]])
        ]
    return []


def _routes(random, ports):
    pick, hosts = random.choice, ["a.test", "b.test"]
    flags = [["--resolve", f"*:{port}:{pick(ADDRESSES)}"] for port in ports]
    for _ in range(pick([0, 1, 2, 3])):
        flags.append(
            ["--resolve", f"{pick(['', '+'])}{pick([*hosts, 'A.TEST'])}:{pick(ports)}:{pick(ADDRESSES)}"]
        )
    for _ in range(pick([0, 0, 1, 2, 3])):
        parts = (pick(["", *hosts]), pick(["", *ports]), pick(["", *hosts]), pick(["", *ports]))
        if any(parts[2:]):  # versions of curl differ on a rule that leads nowhere
            flags.append(["--connect-to", ":".join(map(str, parts))])
    return flags


def _quoted(random, word):
    style = random.random()
    if style < 0.15 or re.search("[\udc80-\udcff]", word):
        escaped = (f"\\x{byte:02x}" for byte in word.encode(errors="surrogateescape"))
        return "$'" + "".join(escaped) + "'"
    if style < 0.4:
        return '"' + re.sub(r'[$`"\\]', r"\\\g<0>", word) + '"'
    if style < 0.5 and word and not re.search(r"\s", word):
        return re.sub(r"\W", r"\\\g<0>", word)
    return shlex.quote(word)

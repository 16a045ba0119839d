import gzip
import subprocess
import sys
import time
import urllib.request

import brotli
import psutil
import pytest
import zstandard

from loadlens.engine.demo.process import DemoServer
from loadlens.engine.demo.settings import read_settings
from loadlens.engine.model.errors import InputError, RunError


def get(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers), timeout=20) as reply:
        return reply.headers, reply.read()


def test_a_flush_empties_the_cache_and_the_server_is_on_loopback_only():
    with DemoServer("cache-proxy", {"expiry_s": 600}) as server:
        listening = [c for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
        assert [get(server.origin + "/a")[0]["X-Cache"] for _ in range(2)] == ["MISS", "HIT"]
        server.control("flush")
        assert any(get(server.origin + "/a")[0]["X-Cache"] == "MISS" for _ in range(200))
        with pytest.raises(InputError, match="no control"):
            server.control("freeze")
        with pytest.raises(RunError, match="in use"):
            DemoServer("bare", port=server.port).start()


def test_every_encoding_decodes_to_the_same_page():
    with DemoServer("compression") as server:
        page = get(server.origin)[1]
        assert len(page) == 24 * 1024
        for name, codec in {"gzip": gzip, "br": brotli, "zstd": zstandard}.items():
            headers, body = get(server.origin, **{"Accept-Encoding": name})
            assert headers["Content-Encoding"] == name
            assert codec.decompress(body) == page


def test_the_server_ends_with_a_killed_parent():
    script = (
        "from loadlens.engine.demo.process import DemoServer\n"
        "server = DemoServer('bare'); server.start(); print(server.pid, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 5
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if server.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(server.pid)
            time.sleep(0.02)


def test_settings_may_be_typed_as_text():
    settings = read_settings("blocking-vs-async", {"blocking": "false", "threads": "4"})
    assert (settings.blocking, settings.threads) == (False, 4)


@pytest.mark.parametrize("values", [{"slots": 0}, {"slots": "many"}, {"work_ms": "nan"}, {"slot": 4}])
def test_a_bad_setting_is_named(values):
    with pytest.raises(InputError) as caught:
        read_settings("slots", values)
    assert caught.value.field == next(iter(values))

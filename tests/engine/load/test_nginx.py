"""Every way of connecting, against a real nginx whose access log must agree with our counts."""

import asyncio
import socket
from collections import Counter

import pytest
import trustme

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError, RunError
from loadlens.engine.runner.planning.run_plan import remote_hosts
from loadlens.engine.runner.session.session import Session
from support.nginx import HELLO, free_port, nginx
from support.scripted import CLOSE, OK, measure, reply, running, scenario_for, scripted, send_once, wait_until

BOTH = pytest.mark.parametrize("transport", ["fast", "aiohttp"])
LOAD = {"rate": 400, "requests": 120}
UP = "client_body_buffer_size 1m; location /up { proxy_pass $UPSTREAM; proxy_max_temp_file_size 0; }"


def logging(fields, server=HELLO, **options):
    return nginx(
        f"access_log $FOLDER/access.log own; {server}", http=f"log_format own '{fields}';", **options
    )


def logged(server, lines):
    return wait_until(lambda: len(server.log()) >= lines and server.log())


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    authority.issue_cert("shop.test", "127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "server"
    )
    client = authority.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(folder / "cert")
    client.private_key_pem.write_to_path(folder / "key")
    return {name: str(folder / name) for name in ("ca", "server", "cert", "key")}


def secure(pem, fields, extra="", listen="ssl"):
    keys = f"ssl_certificate {pem['server']}; ssl_certificate_key {pem['server']}; ssl_protocols TLSv1.2 TLSv1.3;"
    return logging(fields, f"{keys} {extra} {HELLO}", listen=listen)


@pytest.mark.parametrize(
    ("transport", "load"),
    [
        ("fast", {"rate": 3000, "duration": 0.6, "warmup": 0.25, "arrival": "poisson"}),
        ("fast", {"concurrency": 7, "requests": 5000, "warmup": 0.1}),
        ("aiohttp", {"concurrency": 7, "requests": 300}),
    ],
)
def test_counts_and_bytes_of_a_mix_over_two_workers(transport, load):
    places = f"{HELLO} location /gone {{ return 404; }}"
    with logging("$uri $status $bytes_sent $request_length", places) as server:
        mix = [
            {"url": server.url + "a", "name": "a", "weight": 4},
            {"url": server.url + "gone", "name": "gone"},
        ]
        run = Session(scenario_for(mix, load, transport, engine={"workers": 2})).execute()
        tallies = run.data.tallies(0, 1000)
        log = [line.split() for line in logged(server, sum(tally.count for tally in tallies))]
    ours = Counter()
    for tally in tallies:
        ours["/" + run.info.request_names[tally.group.request], str(tally.group.status)] += tally.count
    assert ours == Counter((path, status) for path, status, _, _ in log)
    assert sum(tally.bytes_received for tally in tallies) == sum(int(line[2]) for line in log)
    assert sum(tally.bytes_sent for tally in tallies) == sum(int(line[3]) for line in log)
    assert run.data.series("ticks")["sent"].sum() == len(log)
    summary = summarize(run)
    assert summary.requests.scheduled == load.get("requests", pytest.approx(1800, abs=200))
    assert summary.requests.http_error == pytest.approx(summary.requests.scheduled / 5, abs=3)


@BOTH
def test_tls_with_a_client_certificate_sni_version_and_cipher(transport, pem):
    fields = "$ssl_client_verify $ssl_server_name $ssl_protocol $ssl_cipher $host"
    cipher = "ECDHE-ECDSA-AES128-GCM-SHA256"
    with secure(pem, fields, f"ssl_client_certificate {pem['ca']}; ssl_verify_client on;") as server:
        connection = {"cacert": pem["ca"], "cert": pem["cert"], "key": pem["key"], "sni": "shop.test"}
        connection |= {"ciphers": cipher, "connect_to": f"127.0.0.1:{server.port}"}
        summary = measure("https://other.test/", LOAD, transport, connection)
        assert logged(server, 120) == [f"SUCCESS shop.test TLSv1.2 {cipher} other.test"] * 120
    assert summary.requests.ok == 120
    assert summary.phases_ms["tls" if transport == "fast" else "connect"].count >= 1


@BOTH
def test_an_untrusted_certificate_is_named_and_insecure_accepts_it(transport, pem):
    with secure(pem, "$ssl_protocol") as server:
        url = server.url.replace("http", "https")
        with pytest.raises(RunError, match="certificate not trusted"):
            measure(url, LOAD, transport)
        assert measure(url, None, transport, {"insecure": True, "tls_version": "1.3"}).requests.ok == 5
        assert logged(server, 5) == ["TLSv1.3"] * 5


@pytest.mark.parametrize("tls", [False, True])
def test_http2_with_large_bodies_and_a_server_that_retires_connections(tls, pem):
    fields = "$server_protocol $request_length"
    with scripted(reply(OK.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n"))) as upstream:
        extra = f"keepalive_requests 50; client_body_buffer_size 1m; location /up {{ proxy_pass {upstream.url}; }}"
        started = (
            secure(pem, fields, extra, "ssl http2") if tls else logging(fields, extra + HELLO, listen="http2")
        )
        with started as server:
            url, connection = (
                server.url.replace("http", "https" if tls else "http"),
                {"http2": True, "cacert": pem["ca"]},
            )
            summary = measure(
                url, {"concurrency": 8, "requests": 400}, connection=connection, expect_body="Hello"
            )
            assert len(logged(server, summary.requests.ok)) == summary.requests.ok
            posted = measure(url + "up", None, connection=connection, method="POST", body="x" * 300_000)
            assert {line.split()[0] for line in server.log()} == {"HTTP/2.0"}
    assert summary.engine.transport == "http2"
    assert summary.requests.ok == 400
    assert posted.requests.ok == sum(request.endswith(b"x" * 300_000) for request in upstream.requests) == 5


def test_http2_times_out_single_streams_and_names_a_server_without_it():
    with (
        scripted(reply(5, OK)) as slow,
        nginx(f"{HELLO} location /slow {{ proxy_pass {slow.url}; }}", listen="http2") as server,
    ):
        mix = [{"url": server.url}, {"url": server.url + "slow"}]
        summary = measure(mix, {"rate": 50, "requests": 20}, connection={"http2": True, "timeout": 1})
    assert (summary.requests.ok, summary.requests.timeout) == (10, 10)
    assert summary.phases_ms["connect"].count == 1
    with nginx() as old, pytest.raises(RunError, match="did not answer in HTTP/2"):
        measure(old.url, connection={"http2": True})


@BOTH
def test_a_unix_socket(transport):
    with logging("$server_addr", f"listen unix:$FOLDER/s; {HELLO}") as server:
        summary = measure("http://shop.test/", LOAD, transport, {"unix_socket": f"{server.folder}/s"})
        assert logged(server, 120) == [f"unix:{server.folder}/s"] * summary.requests.ok


def test_auto_takes_aiohttp_for_redirects_and_cookies():
    places = f'location /a {{ add_header Set-Cookie "id=7; Path=/"; return 302 /b; }} {HELLO}'
    with logging("$uri $cookie_id", places) as server:
        summary = measure(server.url + "a", None, connection={"follow_redirects": True, "cookie_jar": True})
        assert logged(server, 10) == ["/a -", "/b 7", *["/a 7", "/b 7"] * 4]
    assert (summary.engine.transport, summary.status_codes) == ("aiohttp", {"200": 5})


def test_a_proxy_gets_the_whole_url_and_its_password():
    with scripted() as proxy:
        summary = measure("http://shop.test/a?b", None, connection={"proxy": f"me:pw@127.0.0.1:{proxy.port}"})
    assert summary.requests.ok == 5
    assert proxy.requests[0].startswith(b"GET http://shop.test/a?b HTTP/1.1\r\n")
    assert b"Proxy-Authorization: Basic bWU6cHc=" in proxy.requests[0]


def test_tls_through_a_proxy_tunnel(pem):
    async def tunnel(proxy, writer):
        reader, upstream = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        writer.transport.get_protocol().data_received = upstream.write
        while data := await reader.read(65536):
            writer.write(data)

    with secure(pem, "$ssl_server_name") as server, scripted(tunnel) as proxy:
        summary = measure("https://shop.test/", None, connection={"proxy": proxy.url, "cacert": pem["ca"]})
        assert logged(server, 5) == ["shop.test"] * summary.requests.ok
    assert proxy.requests[0].startswith(b"CONNECT shop.test:443 ")


@pytest.mark.parametrize("load", [{"rate": 200, "requests": 60}, {"concurrency": 3, "requests": 60}])
def test_a_mix_over_two_hosts(load):
    with scripted() as first, scripted() as second:
        measure([{"url": first.url, "weight": 2}, {"url": second.url}], load)
    assert (len(first.requests), len(second.requests)) == (40, 20)


@pytest.mark.parametrize("pacing", ["precise", "gentle"])
def test_the_portable_path_keeps_the_schedule(pacing, monkeypatch):
    monkeypatch.setenv("LOADLENS_PORTABLE", "1")
    with logging("$status") as server:
        engine = {"pacing": pacing, "raw": True}
        run = Session(scenario_for(server.url, {"ramp": [0, 1000], "duration": 0.6}, engine=engine)).execute()
        assert len(logged(server, 300)) == summarize(run).requests.ok == 300
    rows = run.data.series("raw")
    assert 0 <= (rows["sent_ns"] - rows["due_ns"]).min() < 100e6


def test_the_rate_can_be_changed_and_marks_set_during_a_run():
    with logging("$status") as server:
        scenario = scenario_for(server.url, {"rate": 100, "duration": 2.5}, engine={"workers": 2})
        with running(scenario) as (session, future):
            session.mark("cache\nflushed")
            session.set_rate(1000)
            run = future.result()
        summary = summarize(run)
        assert len(logged(server, summary.requests.ok)) == summary.requests.scheduled
    mark, change = run.info.markers
    assert (mark.text, change.text) == ("cache flushed", "rate 1,000/s")
    assert summary.requests.scheduled == pytest.approx(100 * change.at_s + 1000 * (2.5 - change.at_s), abs=1)
    assert run.data.series("ticks")["target_per_s"][[0, 24]] == pytest.approx([100, 1000])
    assert set(run.data.series("workers")["worker"]) == {0, 1}
    assert run.info.server_name.startswith("nginx")
    assert len(run.data.series("server")) >= 2


def test_stages_of_users():
    stages = [{"concurrency": users, "duration": 0.7} for users in (1, 6, 2)]
    with scripted(reply(0.05, OK)) as server:
        summary = measure(server.url, {"stages": stages})
    one, six, two = (stage.requests.ok for stage in summary.stages)
    assert six > 1.5 * two > 1.5 * one
    assert server.connections == 6


def test_targets_that_cannot_be_reached_say_why(monkeypatch, home):
    with pytest.raises(RunError, match="connection refused"):
        measure(f"127.0.0.1:{free_port()}")

    def unknown(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(RunError, match=r"shop\.test: the name is unknown"):
        measure("http://shop.test/")
    assert remote_hosts(
        scenario_for([{"url": u} for u in ("shop.test", "localhost", "[::1]", "127.0.0.9")])
    ) == ["shop.test"]
    assert not home.exists()


def test_send_once_sends_one_request_of_a_mix(pem):
    with scripted() as server:
        mix = [{"url": server.url}, {"url": server.url + "b", "user": "me:pw", "expect_body": "no"}]
        exchange = send_once(scenario_for(mix), 1)
        with pytest.raises(InputError, match="ciphers"):
            send_once(scenario_for(server.url, connection={"ciphers": "NONSENSE"}))
    assert [request.decode().replace("\r", "") for request in server.requests] == [exchange.request_text]
    assert "Authorization: Basic bWU6cHc=" in exchange.request_text
    assert (exchange.status, exchange.reply_body) == (200, "ok")
    assert "expected text" in exchange.error


@BOTH
def test_large_bodies_both_ways_over_tls(transport, pem):
    page = b"HTTP/1.0 200 OK\r\n\r\n" + b"a" * 900_000 + b"needle"
    with (
        scripted(reply(page, CLOSE)) as upstream,
        secure(pem, "$request_length $bytes_sent", UP.replace("$UPSTREAM", upstream.url)) as server,
    ):
        request = {"method": "POST", "body": "x" * 900_000, "expect_body": "needle"}
        url, load = server.url.replace("http", "https") + "up", {"concurrency": 1, "requests": 3}
        summary = measure(url, load, transport, {"cacert": pem["ca"]}, **request)
        sizes = [list(map(int, line.split())) for line in logged(server, 3)]
    assert (summary.requests.ok, summary.phases_ms["connect"].count) == (3, 1)
    assert [summary.bytes.sent, summary.bytes.received] == [sum(each) for each in zip(*sizes, strict=True)]


@pytest.mark.parametrize("name", [".shop.test", "shop..test", "x" * 64])
def test_a_name_that_tls_cannot_send_is_refused(name):
    with scripted() as server, pytest.raises(InputError, match="sni: this is not a host name"):
        measure(server.url.replace("http", "https"), connection={"sni": name})

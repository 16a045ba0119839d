import pytest

from loadlens.engine.load.captures import cookies
from loadlens.engine.load.captures.cookies import CookieJar
from loadlens.engine.load.replies.reply import TextReply
from loadlens.engine.model.scenario.syntax.address import parse_url

HOME = "http://www.shop.test/api/login?next=/a/b"


def received(*lines, url=HOME, jar=None):
    jar, at = jar or CookieJar(), parse_url(url)
    head = "".join(f"Set-Cookie: {line}\r\n" for line in lines)
    jar.receive(TextReply(200, f"HTTP/1.1 200 OK\r\n{head}\r\n".encode()), at.origin, at.target.encode())
    return jar


def sent(jar, url=HOME):
    at = parse_url(url)
    return jar.header(at.origin, at.target.encode()).decode()


@pytest.mark.parametrize(
    ("attributes", "to", "not_to"),
    [
        ("Path=/", ["www.shop.test:81/x"], ["shop.test/", "a.www.shop.test/"]),
        ("path=/; DOMAIN=.Shop.test", ["shop.test/", "a.b.shop.test/"], ["myshop.test/"]),
        ("", ["www.shop.test/api", "www.shop.test/api/x", "www.shop.test/api?q"], ["www.shop.test/apis"]),
        ("Path=relative", ["www.shop.test/api/"], ["www.shop.test/"]),
        ("Path=/a/", ["www.shop.test/a/b"], ["www.shop.test/a"]),
        ("Path=/; Secure", ["https://www.shop.test/"], ["http://www.shop.test/"]),
    ],
)
def test_a_cookie_goes_only_where_it_belongs(attributes, to, not_to):
    jar = received(f"sid=1; {attributes}")
    assert [sent(jar, url) for url in to + not_to] == ["sid=1"] * len(to) + [""] * len(not_to)


@pytest.mark.parametrize(
    "line", ["a=1; Domain=other.test", "a=1; Domain=test", "a", "=1", "a=1\rX: y", "a=" + "x" * 8192]
)
def test_some_cookies_are_ignored(line):
    assert received(line).cookies() == ()


def test_an_address_has_no_parent_domain():
    assert sent(received("a=1; Domain=0.0.1", "b=2", url="127.0.0.1/"), "127.0.0.1/") == "b=2"


def test_longer_paths_go_first_and_a_new_value_keeps_its_place():
    jar = received("a=1; Path=/", "b=2; Path=/", 'c="3 4"; Path=/api', "a=5; Path=/")
    assert sent(jar) == 'c="3 4"; a=5; b=2'


@pytest.mark.parametrize(
    ("attributes", "kept"),
    [
        ("Max-Age=0", False),
        ("Max-Age=-1", False),
        ("Max-Age=soon", True),
        ("Max-Age=" + "9" * 5000, True),
        ("Expires=Thu, 01 Jan 1970 00:00:00 GMT", False),
        ("expires=Thu, 01-Jan-70 00:00:01 GMT", False),
        ("Expires=Sun Nov  6 08:49:37 1994", False),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", True),
        ("Expires=31 Feb 1999 00:00:00", True),
        ("Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", True),
    ],
    ids=range(10),
)
def test_a_cookie_that_has_expired_deletes_the_old_one(attributes, kept):
    assert sent(received("a=1", f"a=2; {attributes}")) == ("a=2" if kept else "")


def test_a_cookie_expires_in_the_jar(monkeypatch):
    monkeypatch.setattr(cookies, "time", lambda: 1000.0)
    jar = received("a=1; Max-Age=5", "b=2")
    assert sent(jar) == "a=1; b=2"
    monkeypatch.setattr(cookies, "time", lambda: 1005.0)
    assert sent(jar) == "b=2"


def test_jars_made_from_one_another_are_apart_and_bounded():
    first = received("a=1")
    second = received(*(f"c{n}=1" for n in range(200)), jar=CookieJar(first.cookies()))
    assert sent(first) == "a=1"
    assert [cookie.name for cookie in second.cookies()] == [b"c%d" % n for n in range(20, 200)]

"""Each way in which Chrome and Firefox have quoted "Copy as cURL" gives back the request that was copied."""

import random
import re
import string

import pytest

from loadlens.engine.formats.commands.pasted import parse_command
from loadlens.engine.formats.commands.shell_words import split_words
from loadlens.engine.formats.commands.variables import variable
from loadlens.engine.model.scenario.syntax.template import unescape

PLAIN = string.ascii_letters + string.digits + " \n_-:=+~'/.,?;*"
PIECES = [
    *'""\\\\%%^&|<>$`!\'[]{}()@#;* ,é€\n',
    "a",
    "Z9",
    "%20",
    "%PATH%",
    "$HOME",
    '\\"',
    "\\n",
    '{"a":[1]}',
    "-H",
]


def table(text, replacements):
    return "".join(replacements.get(letter, letter) for letter in text)


def careted(text, plain):
    text = "".join(letter if letter in PLAIN + plain else f"^{letter}" for letter in text)
    return re.sub(r"%(?=[A-Za-z0-9_])", "%^", text)


def quotes_doubled(dollar="$", line_break='"^\r\n\r\n"'):
    replacements = {'"': '""', "%": '"%"', "\\": "\\\\", "$": dollar, "\n": line_break}
    return lambda text: f'"{table(text, replacements)}"'


def quotes_doubled_with_carets(text):
    text = careted(table(text, {"\\": "\\\\", '"': '""', "$": "\\$", "`": "\\`"}), '()$&\\{}"`')
    return '"' + text.replace("\n", '"^\r\n\r\n"') + '"'


def quotes_backslashed(plain, always=True, slash="\\\\", others=()):
    def quoted(text):
        edge = '^"' if always or "\n" in text else '"'
        escaped = table(text, {"\\": slash, '"': '\\"'} | {letter: f"\\{letter}" for letter in others})
        return edge + careted(escaped, plain).replace("\n", "^\n\n") + edge

    return quoted


def for_bash(special, escape):
    def quoted(text):
        if not re.search(f"{special}|'", text):
            return f"'{text}'"
        text = table(text, {"\\": "\\\\", "'": "\\'", "\n": "\\n"})
        return "$'" + re.sub(special, lambda match: escape(ord(match[0])), text) + "'"

    return quoted


CMD = {
    "early Chrome and Firefox": quotes_doubled(),
    "Firefox, with `$": quotes_doubled("`$"),
    "Firefox, with carets": quotes_doubled_with_carets,
    "Chrome, with ^&": quotes_backslashed("()`", always=False),
    "Chrome, with &": quotes_backslashed("()`&", always=False),
    'Chrome and Firefox, with ^"': quotes_backslashed("()`"),
    "Chrome, with ^(": quotes_backslashed(""),
    'Firefox, with ^" and \\$': quotes_backslashed('()$&\\{}"`', others="$`"),
}
BASH = {
    "Chrome": for_bash(r"[\0-\x1f\x7f-\x9f!]", lambda code: f"\\u{code:04x}"),
    "Firefox": for_bash(r"[^ -~é]|!", lambda code: "\\041" if code == 33 else f"\\u{code:04x}"),
}


@pytest.mark.parametrize("form", [*CMD, *BASH])
def test_any_text_comes_back(form):
    quoted, pick = (CMD | BASH)[form], random.Random(form)
    for _ in range(200):
        text = "".join(pick.choices(PIECES, k=pick.randint(1, 8)))
        if form.startswith("early"):  # there, it cannot be told from a later Firefox's $
            text = text.replace("`$", "` $")
        values = ["http://127.0.0.1:9/?t=1%3A2&b", "User-Agent: Mozilla/5.0", text, "A: b"]
        words = [
            word for pair in zip(("curl", "-H", "--data-raw", "-H"), values, strict=True) for word in pair
        ]
        gap = pick.choice([" ", " ^\n  " if form in CMD else " \\\n  "])
        command = gap.join(f"{flag} {quoted(value)}" for flag, value in zip(words[::2], values, strict=True))
        assert list(split_words(command).words) == words, command


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ('"U" --data-raw "{""n"":""x y""}"', ["U", "--data-raw", '{"n":"x y"}']),
        ('"U?t=1^%^3A2" ^\n  -k', ["U?t=1%3A2", "-k"]),
        ('"U?t=1^%^3A2"', ["U?t=1%3A2"]),
        ('"U?a^\\[^\\]=1&b"', ["U?a\\[\\]=1&b"]),
        ('"U?t="%"3A" -d "a"^\n"b"', ["U?t=%3A", "-d", "a\nb"]),
        # One Firefox left backslashes single.
        (r'^"U^" -d ^"^[^\^"a^\n ^\^\^"b^\^\^" c^\^"^]^" -k', ["U", "-d", r'["a\n \"b\" c"]', "-k"]),
        # Typed by a person, these get what cmd gives.
        (r'U ^ -d "{\"a\": \"b ^ c\"}"', ["U", "-d", '{"a": "b  c"}']),
        (r'U -d "{""a"":""C:\\b^c 5%""}" C:\d\e', ["U", "-d", r'{"a":"C:\\b^c 5%"}', r"C:\d\e"]),
        ('U?a=%C3%A9 ^\n-H "A: %TOKEN% $b" 2>nul', ["U?a=%C3%A9", "-H", f"A: {variable('TOKEN')} $b"]),
        ('^"U^" &\r\ncurl ^"V^"', ["U"]),
        # And these what bash gives.
        ("""'U' -d "a""b" """, ["U", "-d", "ab"]),
        ('U -d "" -H "A: ^b[c]"', ["U", "-d", "", "-H", "A: ^b[c]"]),
        (r"$'\ud83d\ude00 caf\xe9'", ["😀 caf\udce9"]),
    ],
)
def test_single_commands(command, words):
    assert list(split_words(f"curl {command}").words[1:]) == words


def test_a_form_copied_for_cmd_gets_its_line_ends_back():
    body = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n{{x}}\r\n--b--\r\n'
    copied = CMD["Chrome, with ^("](body.replace("\r", ""))
    pasted = parse_command(f'curl.exe --url ^"http://127.0.0.1:9/^" ^\n  --data-raw {copied}')
    assert unescape(pasted.scenario.requests[0].body) == body
    assert "CRLF" in pasted.notes[0]


def test_carets_that_firefox_put_in_a_bash_command_are_pointed_out():
    assert "Firefox" in parse_command("curl 'http://127.0.0.1:9/?a^&b'").notes[0]

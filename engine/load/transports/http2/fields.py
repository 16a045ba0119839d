"""HPACK (RFC 7541). Requests are encoded without state, so once; replies are decoded only as far as they are read."""

from functools import lru_cache

from hpack import HPACKDecodingError
from hpack.huffman_table import decode_huffman
from hpack.table import HeaderTable

from ...replies.causes import NOT_HTTP, BadReplyError, Cause
from ...replies.reply import Fields, Reply

# At the start of a connection's first block: we keep no table, so no later setting of the server's concerns us.
NO_TABLE = b"\x20"

_STATIC = HeaderTable.STATIC_TABLE
_FIELD_INDEXES = {field: index for index, field in enumerate(_STATIC, 1)}
_NAME_INDEXES = {name: index for index, (name, _) in reversed(list(enumerate(_STATIC, 1)))}
_FIRST_DYNAMIC = len(_STATIC) + 1
_MOST_ENTRIES = _FIRST_DYNAMIC + 4096 // 32  # the table has 4,096 bytes, and an entry takes at least 32
_BROKEN = Cause(NOT_HTTP, "its headers cannot be decoded")


def encoded_integer(number: int, bits: int) -> bytes:
    most = (1 << bits) - 1
    if number < most:
        return number.to_bytes()
    number -= most
    groups = [most]
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])


def encoded_string(text: bytes) -> bytes:
    return encoded_integer(len(text), 7) + text


def encoded_name(name: bytes) -> bytes:
    """The start of a field that is not to be indexed; its value follows."""
    index = _NAME_INDEXES.get(name)
    return encoded_integer(index, 4) if index else b"\0" + encoded_string(name)


def encoded_field(name: bytes, value: bytes) -> bytes:
    index = _FIELD_INDEXES.get((name, value))
    return (0x80 | index).to_bytes() if index else encoded_name(name) + encoded_string(value)


@lru_cache(maxsize=1024)
def decoded_string(coded: bytes) -> bytes:
    """Of a string with its length before it. Huffman decoding is slow, and most strings recur."""
    start = 1 if coded[0] & 0x7F < 0x7F else _continued(coded, 1, 0x7F)[1]
    try:
        return decode_huffman(coded[start:]) if coded[0] & 0x80 else coded[start:]
    except HPACKDecodingError:
        return b""


def _continued(block: bytes, at: int, number: int) -> tuple[int, int]:
    """The rest of an integer that filled its first byte, and where it ends."""
    for shift in range(0, 35, 7):
        number += (block[at] & 0x7F) << shift
        at += 1
        if block[at - 1] < 0x80:
            return number, at
    raise BadReplyError(_BROKEN)


class FieldReader:
    """One connection's dynamic table. It holds values undecoded, and so cannot know their sizes.

    It need not: indexes count from the newest entry, so keeping more old ones than the server does is harmless.
    """

    def __init__(self) -> None:
        self._table = [(b"", b""), *((name, encoded_string(value)) for name, value in _STATIC)]

    def read(self, block: bytes) -> tuple[list[bytes], list[bytes]]:
        """The names, and the values as `decoded_string` takes them. Raises BadReplyError."""
        names: list[bytes] = []
        values: list[bytes] = []
        table, at, end = self._table, 0, len(block)
        try:
            while at < end:
                first = block[at]
                at += 1
                if first > 0x80:  # a field of the table
                    index = first - 0x80
                    if index == 0x7F:
                        index, at = _continued(block, at, index)
                    name, value = table[index]
                elif 0x20 <= first < 0x40:  # the table's size
                    at = _continued(block, at, 0)[1] if first == 0x3F else at
                    continue
                elif first == 0x80:
                    raise BadReplyError(_BROKEN)
                else:
                    most = 0x3F if first >= 0x40 else 0x0F
                    index = first & most
                    if index == most:
                        index, at = _continued(block, at, index)
                    if index:
                        name = table[index][0]
                    else:
                        size = block[at] & 0x7F
                        start, at = at, at + 1 + size if size < 0x7F else sum(_continued(block, at + 1, size))
                        name = decoded_string(block[start:at])
                    size = block[at] & 0x7F
                    start, at = at, at + 1 + size if size < 0x7F else sum(_continued(block, at + 1, size))
                    value = block[start:at]
                    if first >= 0x40:
                        table.insert(_FIRST_DYNAMIC, (name, value))
                names.append(name)
                values.append(value)
        except IndexError as error:
            raise BadReplyError(_BROKEN) from error
        if at > end:
            raise BadReplyError(_BROKEN)
        del table[_MOST_ENTRIES:]
        return names, values


class BlockReply(Reply):
    """What `FieldReader` read."""

    __slots__ = ("_names", "_values")

    def __init__(self, status: int, names: list[bytes], values: list[bytes]) -> None:
        self.status, self._names, self._values = status, names, values

    def line(self) -> str:
        return f"HTTP/2 {self.status}"

    def fields(self) -> Fields:
        pairs = zip(self._names, self._values, strict=True)
        return [(name, decoded_string(value)) for name, value in pairs if name[:1] != b":"]

    def header(self, name: bytes) -> tuple[bytes, ...]:
        found, at = (), -1
        for _ in range(self._names.count(name)):
            at = self._names.index(name, at + 1)
            found += (decoded_string(self._values[at]),)
        return found

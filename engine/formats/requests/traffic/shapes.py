"""Which paths differ only by an id. A path's shape has `{id}` or `{name}` in those places."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

ID, NAME = "{id}", "{name}"

_VERSION = r"[vV]\d{1,2}(?>\.\d+)*+(?:[a-z]+\d?)?"
_END = r"(?=(?:\.[A-Za-z][A-Za-z\d]{0,5}){0,2}[/\n])"  # an extension stays
_PLAIN = r"(?>[^/\n\d%]++|%[\dA-Fa-f]{2})*+"  # the digits of %20 make no id
_ID = re.compile(
    rf"""/(?=[^/\n\d@]*+[\d@]|[A-Fa-f-]{{16}})(?:
        \d++(?>[-_.,:]\d++)*+{_END}                     # numbers, dates
      | [\dA-Fa-f-]{{16,}}+{_END}                       # UUIDs and hashes, even without a digit
      | (?=[^/\n]+?(?:@|%40))[^/\n]++                   # addresses of mail
      | (?!{_VERSION}[/\n])(?={_PLAIN}(?:\d{{3}}|\d++{_PLAIN}\d))
        [^/\n.]*+(?:\.[^/\n.]*+)*?{_END}                # three digits, or digits in two places
    )""",
    re.VERBOSE | re.ASCII,
)
_PATH = re.compile(r"([^?;\n]{0,400}+).*\n")  # of a longer one, only the start counts
_NUMBER = re.compile(rf"(?!{_VERSION}\Z)({_PLAIN})\d+")
_MOST_DEPTH = 10
_LEAST_NUMBERED = 4  # item-1 to item-4 are ids, while ipv4 and ipv6 are not
_LEAST_NAMES = 50
_OWN_SHARE = 0.05  # so that /users/me is not lost among the users


def shapes_of(targets: Sequence[str]) -> list[str]:
    """By what each path shows alone. They are matched as one text, as there may be millions."""
    text = "\n".join([*targets, ""])
    if text.count("\n") > len(targets):
        return shapes_of([target.replace("\n", "%0A") for target in targets])
    paths = _PATH.findall(text)
    distinct = dict.fromkeys(paths)
    shapes = _ID.sub("/" + ID, "\n".join([*distinct, ""])).split("\n")
    return list(map(dict(zip(distinct, shapes, strict=False)).__getitem__, paths))


def wider_shapes(answered: Mapping[str, int]) -> dict[str, str]:
    """By what many show: each shape's final one. Only paths that were answered count, not a scanner's guesses."""
    wider: dict[str, str] = {}

    def widen(start: str, shapes: list[str], depth: int) -> None:
        """Of those whose first segments have become `start`."""
        below: dict[str, list[str]] = {}
        for shape in shapes:
            segments = shape.split("/", depth + 1)
            if len(segments) > depth and len(shapes) >= _LEAST_NUMBERED and depth < _MOST_DEPTH:
                below.setdefault(segments[depth], []).append(shape)
            else:
                wider[shape] = "/".join([start, *segments[depth:]])
        below = _joined(below, answered, _without_number, _LEAST_NUMBERED, 1)
        below = _joined(below, answered, _as_name, _LEAST_NAMES, _OWN_SHARE)
        for segment, members in below.items():
            widen(f"{start}/{segment}", members, depth + 1)

    widen("", list(answered), 1)
    taken = set(wider.values())
    final = {shape: _with_its_kin(shape, taken) for shape in taken}
    return {shape: final[wide] for shape, wide in wider.items()}


def _joined(
    below: dict[str, list[str]],
    answered: Mapping[str, int],
    stand_in: Callable[[str], str],
    least: int,
    own_share: float,
) -> dict[str, list[str]]:
    """Segments with the same stand-in become it, if enough of them were answered."""
    if len(below) < least:
        return below
    wide = {segment: stand_in(segment) for segment in below}
    counts = {segment: sum(map(answered.__getitem__, shapes)) for segment, shapes in below.items()}
    variants, totals = Counter(wide[segment] for segment in below if counts[segment]), Counter[str]()
    for segment, count in counts.items():
        totals[wide[segment]] += count
    joined: dict[str, list[str]] = {}
    for segment, shapes in below.items():
        joins = variants[wide[segment]] >= least and counts[segment] < own_share * totals[wide[segment]]
        joined.setdefault(wide[segment] if joins else segment, []).extend(shapes)
    return joined


def _as_name(segment: str) -> str:
    return NAME if segment and ID not in segment else segment


def _without_number(segment: str) -> str:
    found = _NUMBER.match(segment)
    return found[1] + ID + segment[found.end() :] if found else segment


def _with_its_kin(shape: str, taken: set[str]) -> str:
    """item-7 belongs with item-700, which is an id at first sight."""
    whole = re.sub(r"[^/]+\{id\}[^/.]*", ID, shape) if ID in shape else shape
    return whole if whole in taken else shape

"""The roles that colours play, and the light and dark palettes that fill them."""

from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec

from .... import resources

Role = Literal["text", "muted", "faint", "accent", "good", "warning", "failure", "surface", "border", "grid"]
Colour = int | Role  # a number is a place among the series colours


class Palette(msgspec.Struct, frozen=True):
    window: str
    surface: str  # cards and lists
    field: str
    hover: str
    selection: str
    border: str
    outline: str  # of things that take input
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    good: str
    warning: str
    failure: str
    series: tuple[str, ...]
    heat: tuple[str, ...]  # from few to many

    def of(self, colour: Colour) -> str:
        """As `#rrggbb`. Once the hues are used up they return in another shade."""
        if not isinstance(colour, int):
            return getattr(self, colour)
        turn, place = divmod(colour, len(self.series))
        return blend(self.series[place], *(("#000000", 0.0), ("#000000", 0.33), ("#ffffff", 0.35))[turn % 3])

    def heat_at(self, share: float) -> str:
        place = share * (len(self.heat) - 1)
        below = min(int(place), len(self.heat) - 2)
        return blend(self.heat[below], self.heat[below + 1], place - below)


@cache
def palette(name: Literal["light", "dark"]) -> Palette:
    return msgspec.toml.decode((files(resources) / "themes" / f"{name}.toml").read_bytes(), type=Palette)


@cache
def blend(first: str, second: str, share: float) -> str:
    """With this share of the second colour."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()

"""The definition of a plot, and what it gives for some data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Generic, TypeVar

from .marks import Mark
from .scales import COUNT, Range, Scale

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Chart:
    """The first mark is at the back. `title` and `empty` replace those of the kind."""

    x: Scale
    y: Scale
    marks: Sequence[Mark] = ()
    _: KW_ONLY
    title: str = ""
    empty: str = ""
    x_reach: Range | None = None  # places to include, whatever the data
    y_reach: Range | None = None
    headroom: bool = False  # keeps room for labels above the data


BLANK = Chart(COUNT, COUNT)


@dataclass(frozen=True, eq=False)
class ChartKind(Generic[T]):
    """`make` turns data into a chart. A plot with several views has a function for each, by its name."""

    title: str
    make: Callable[[T], Chart] | Mapping[str, Callable[[T], Chart]]
    _: KW_ONLY
    about: str = ""  # what it shows: a tooltip in the window, a caption in the report
    hint: str = ""  # how to work it in the window
    empty: str = ""  # said in place of data
    keyed: bool = True  # whether it has a legend
    hidden: tuple[str, ...] = ()  # marks that show only when asked for
    optional: bool = False  # takes no room without data
    offers: Mapping[str, Callable[[T], bool]] = field(default_factory=dict)  # views that only some data has
    captions: Mapping[str, str] = field(default_factory=dict)  # of views that `about` does not describe
    reported: tuple[str, ...] = ("",)  # the views in the report

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(self.make) if isinstance(self.make, Mapping) else ()

    def chart(self, data: T, view: str = "") -> Chart:
        """The first view, unless another is named."""
        return (self.make[view or self.views[0]] if isinstance(self.make, Mapping) else self.make)(data)

import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel

from loadlens.ui.look import theme
from support.plots import shown


@pytest.fixture(autouse=True)
def restored(qapp):
    yield
    theme.apply("system", presentation=False)


def contrast(first, second):
    """As WCAG 2 defines it."""

    def luminance(name):
        parts = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(name).getRgbF()[:3]
        )
        return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True))

    dim, bright = sorted(map(luminance, (first, second)))
    return (bright + 0.05) / (dim + 0.05)


@pytest.mark.parametrize("mode", ["light", "dark"])
def test_text_can_be_read_and_twenty_runs_have_twenty_colours(mode):
    theme.apply(mode)
    colours = theme.current()
    for role in ("text", "muted", "accent", "good", "warning", "failure"):
        assert contrast(getattr(colours, role), colours.surface) >= 4.5, role
    assert len({theme.current().of(slot) for slot in range(20)}) == 20


def test_presentation_enlarges_what_is_already_on_screen(qtbot):
    label = shown(qtbot, QLabel("12 ms"))
    before = label.font().pointSizeF()
    with qtbot.waitSignal(theme.changed):
        theme.apply(presentation=True)
    assert label.font().pointSizeF() == pytest.approx(before * 1.3, rel=0.02)

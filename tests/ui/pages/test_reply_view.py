import pytest
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from loadlens.ui.look import theme
from loadlens.ui.pages.scenario.reply_view import ReplyView
from loadlens.ui.state.editing.reply_lines import body_lines, head_lines


@pytest.fixture
def reply(qtbot):
    theme.apply()
    qtbot.addWidget(holder := QWidget())
    column = QVBoxLayout(holder)
    column.addWidget(view := ReplyView(), 1)
    column.addStretch()
    holder.resize(360, 700)
    holder.show()
    yield view
    theme.apply(presentation=False)


def login_reply(token):
    head = head_lines(f"HTTP/1.1 200 OK\nset-cookie: session={token}; Path=/; SameSite=lax")
    return head + body_lines(f'{{"access_token": "{token}", "token_type": "bearer"}}')


def lines_to_spare(view):
    """Below the text once the layout has settled, and negative if the text does not fit."""
    for _ in range(5):
        QApplication.processEvents()
    last = view.blockBoundingGeometry(view.document().lastBlock()).translated(view.contentOffset())
    spare = (view.viewport().height() - last.bottom()) / view.fontMetrics().lineSpacing()
    return -1 if view.verticalScrollBar().maximum() else spare


@pytest.mark.parametrize("token", ["a", "pkoa5C5WHLrY5-rzlFeakOBKQ7zA1BN1", "eyJhbGciOi-" * 12])
def test_a_short_reply_is_as_high_as_its_text_however_that_wraps(reply, token):
    reply.show_lines(login_reply(token), {})
    assert 0 <= lines_to_spare(reply) < 2
    for width in (280, 900, 420):
        reply.window().resize(width, 700)
        assert 0 <= lines_to_spare(reply) < 2, width
    theme.apply(presentation=True)
    assert 0 <= lines_to_spare(reply) < 2


def test_a_long_reply_takes_all_the_room_and_the_next_gives_it_back(reply):
    reply.show_lines(body_lines(str(list(range(5000)))), {})
    assert lines_to_spare(reply) < 0 and reply.height() > 650
    reply.show_lines(login_reply("a"), {})
    assert 0 <= lines_to_spare(reply) < 2

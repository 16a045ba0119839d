"""Sends once, off the GUI thread, and keeps each item's last reply. None of it is ever stored."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from ...engine.model import limits
from ...engine.model.errors import InputError
from ...engine.model.scenario.scenario import Scenario
from ..state.draft import Draft
from ..state.editing.items import Item
from ..state.editing.reply_lines import ReplyLine, body_lines, head_lines
from .background import Latest

if TYPE_CHECKING:
    from ...engine.runner.session.send_once import Exchange, Walk


class LastReply(NamedTuple):
    exchange: "Exchange"
    lines: list[ReplyLine]


class OnceSender(QObject):
    changed = Signal()
    ended = Signal()
    refused = Signal(object)  # an InputError with a field

    def __init__(self, parent: QObject, draft: Draft) -> None:
        super().__init__(parent)
        self._draft = draft
        self.replies: WeakKeyDictionary[Item, LastReply] = WeakKeyDictionary()
        self.steps: list[Item] = []  # of the last walk; those without a reply were not sent
        self.failure = ""  # why nothing was sent
        self._work: Latest | None = None

    @property
    def busy(self) -> bool:
        return self._work is not None

    def send(self, scenario: Scenario, secrets: Mapping[str, str]) -> None:
        """The selected item, after all that it needs."""
        self._abandon()
        tree = self._draft.items
        self.failure, self._work = "", Latest(self)
        items = {place: each for each, place in tree.places().items()}
        self._work.run(
            partial(_walked, scenario, tree.place_to_send(), secrets), partial(self._end, items), self._fail
        )
        self.changed.emit()

    def forget(self) -> None:
        self._abandon()
        self.replies.clear()
        self.steps, self.failure = [], ""
        self.changed.emit()

    def _abandon(self) -> None:
        """A server that hangs must not hold up the next try."""
        if self._work:
            self._work.cancel()
            self._work.deleteLater()
        self._work = None

    def _end(self, items: Mapping[str, Item], result: "tuple[Walk, list[LastReply]] | InputError") -> None:
        if isinstance(result, InputError):
            self._fail(result.reason)
            self.refused.emit(result)
            return
        self._abandon()
        walk, replies = result
        self.replies.update({items[reply.exchange.place]: reply for reply in replies})
        for place in walk.not_sent:
            self.replies.pop(items[place], None)
        self.steps = [items[place] for place in (*(step.place for step in walk.steps), *walk.not_sent)]
        self.changed.emit()
        self.ended.emit()

    def _fail(self, why: str) -> None:
        self._abandon()
        self.failure, self.steps = why, []
        self.changed.emit()


def _walked(
    scenario: Scenario, place: str, secrets: Mapping[str, str]
) -> "tuple[Walk, list[LastReply]] | InputError":
    from ...engine.runner.session.send_once import walk

    try:
        walked = walk(scenario, place, secrets, limits.CHECKED_BODY_BYTES)
    except InputError as error:
        if not error.field:
            raise
        return error
    return walked, [LastReply(step, _lines_of(step)) for step in walked.steps]


def _lines_of(step: "Exchange") -> list[ReplyLine]:
    return [*head_lines(step.reply_head), ReplyLine(""), *body_lines(step.reply_body)] if step.status else []

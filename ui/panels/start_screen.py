"""What a new user sees first: a URL, a rate and Run. The demos unfold beneath them."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ...engine.model.errors import InputError
from ..look import theme
from ..look.icons import app_icon, set_icon
from ..runtime.shared_draft import Problem, SharedDraft
from ..state.fields import RATE
from ..state.load_outline import outline_of
from ..widgets.address_fields import AddressFields
from ..widgets.card import link_button
from ..widgets.controls import Reason, icon_button, plain_label, plain_tip

_PITCH = "Send an HTTP server steady load, see why it is slow, and prove that your change helped."
_WIDEST_PX, _WIDEST_WITH_DEMOS_PX = 820, 1180
_RATE_CHARS = 18


class StartScreen(QScrollArea):
    """Its two fields are the form's own."""

    run_asked = Signal()
    setup_asked = Signal()
    open_asked = Signal()
    demo_asked = Signal()

    def __init__(self, shared: SharedDraft, make_gallery: Callable[[], QWidget]) -> None:
        super().__init__(widgetResizable=True)
        self._shared, self._draft, self._make_gallery = shared, shared.draft, make_gallery
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Start")
        self._page = QWidget()
        self._column = column = QVBoxLayout(self._page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(12)
        column.addLayout(_heading())
        column.addLayout(self._make_fields())
        column.addWidget(self._make_offer())
        content = QWidget()
        frame = QGridLayout(content)
        frame.setContentsMargins(32, 12, 32, 12)
        frame.addWidget(self._page, 1, 1)
        for line, stretch in enumerate((1, 1000, 1)):
            frame.setColumnStretch(line, stretch)
        frame.setRowStretch(0, 2)
        frame.setRowStretch(2, 3)
        self.setWidget(content)
        self.setFocusProxy(self.url)
        theme.changed.connect(self._fit)
        shared.changed.connect(self._fill)
        shared.typed.connect(self._fill)
        shared.judged.connect(self._mark)
        shared.pointed.connect(self._go_to)
        self._fit()
        self._fill()

    @cached_property
    def gallery(self) -> QWidget:
        """Built on demand, since it imports the runner."""
        self._column.addWidget(gallery := self._make_gallery())
        return gallery

    def show_demos(self, shown: bool) -> None:
        if shown == self._offer.isHidden():
            return
        if self._offer.isAncestorOf(self.focusWidget()):
            self.url.setFocus()
        self._offer.setHidden(shown)
        self.gallery.setVisible(shown)
        self._fit()

    def showEvent(self, event: QShowEvent) -> None:
        self._shared.start_in_view = True
        self._shared.judged.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self._shared.start_in_view = False

    def _make_fields(self) -> QGridLayout:
        self._address = AddressFields(self, self._shared, shows_base=True)
        self.url, self.url_reason = self._address.url, self._address.reason
        self.rate = QLineEdit(placeholderText=RATE.example)
        self.rate.setAccessibleName(RATE.label)
        self.rate.setToolTip(plain_tip(RATE.help))
        self.rate.textEdited.connect(lambda text: self._shared.set(RATE.key, text))
        self.rate_reason = Reason(self.rate)
        self.rate_reason.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._rate_label = plain_label("Requests a second", "quiet")
        self.run = QPushButton(" Run")
        self.run.setObjectName("primary")
        self.run.setToolTip("Start the load (Enter)")
        self.run.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        set_icon(self.run, "run", on_accent=True)
        self.run.clicked.connect(self.run_asked)
        for field in (self.url, self.rate):
            field.setObjectName("large")
            field.returnPressed.connect(self.run_asked)
        self.plan = plain_label(style="quiet")
        below = QHBoxLayout()
        below.addWidget(self.plan, 1)
        below.addWidget(icon_button("folder", "Open a file", self.open_asked.emit, labelled=True))
        below.addWidget(icon_button("sliders", "More settings", self.setup_asked.emit, labelled=True))
        grid = QGridLayout()
        grid.setHorizontalSpacing(8)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(0, 1)
        grid.addWidget(plain_label("URL", "quiet"), 0, 0)
        grid.addWidget(self._rate_label, 0, 1)
        for across, widget in enumerate((self.url, self.rate, self.run)):
            grid.addWidget(widget, 1, across)
        grid.addWidget(self.url_reason, 2, 0, 1, 3)
        grid.addWidget(self.rate_reason, 3, 0, 1, 3)
        grid.addLayout(below, 4, 0, 1, 3)
        return grid

    def _make_offer(self) -> QWidget:
        self.demo = link_button("Run a demo", self.demo_asked.emit)
        self.demo.setToolTip("It starts its own server on this machine, and measures it for real")
        self.all_demos = link_button("see them all", lambda: self.show_demos(True))
        self.all_demos.setAccessibleName("All demos")
        self._offer = QWidget()
        row = QHBoxLayout(self._offer)
        row.setContentsMargins(0, 36, 0, 0)
        row.setSpacing(0)
        row.addStretch()
        for widget in (plain_label("No server at hand?", "quiet"), self.demo, plain_label("or", "quiet")):
            row.addWidget(widget)
        row.addWidget(self.all_demos)
        row.addStretch()
        return self._offer

    def _fit(self) -> None:
        widest_px = _WIDEST_WITH_DEMOS_PX if self._offer.isHidden() else _WIDEST_PX
        self._page.setMaximumWidth(round(widest_px * theme.scale()))
        self.rate.setFixedWidth(_RATE_CHARS * self.fontMetrics().averageCharWidth())

    def _fill(self) -> None:
        if (rate := self._draft.text(RATE.key)) != self.rate.text():
            self.rate.setText(rate)
        has_rate = "rate" in self._draft.load_keys()  # a ramp, stages and a closed loop have none
        for widget in (self.rate, self._rate_label):
            widget.setVisible(has_rate)
        try:
            outline = outline_of(self._draft.load())
            self.plan.setText(outline.caption if has_rate else f"{outline.peak}: {outline.caption}")
        except InputError:
            self.plan.clear()

    def _mark(self) -> None:
        problem = self._shared.problem_at(RATE.key)
        self.rate_reason.say(problem.error.reason if problem else "")

    def _go_to(self, problem: Problem) -> None:
        if self._shared.start_in_view:
            (self.rate if problem.key == RATE.key else self.url).setFocus()


def _heading() -> QHBoxLayout:
    logo = plain_label()
    logo.setPixmap(app_icon().pixmap(60, 60))
    words = QVBoxLayout()
    words.setSpacing(2)
    words.addWidget(plain_label("Loadlens", "brand"))
    words.addWidget(plain_label(_PITCH, "quiet", wrap=True))
    head = QHBoxLayout()
    head.setContentsMargins(0, 0, 0, 8)
    head.setSpacing(16)
    head.addWidget(logo)
    head.addLayout(words, 1)
    return head

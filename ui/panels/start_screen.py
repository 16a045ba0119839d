"""What a new user sees first: what the tool does, a field for a URL, and the demos."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ...engine.model.errors import InputError
from ..look import theme
from ..look.icons import app_icon, set_icon
from ..state import fields
from ..state.draft import Draft
from ..state.load_outline import outline_of
from ..widgets.address_fields import AddressField
from ..widgets.controls import icon_button, plain_label

_PITCH = (
    "Send an HTTP server steady load, watch its latency live, change something, and see whether it helped.\n"
    "Requests leave on schedule even when the server stalls, so the slow ones are counted too."
)
_WIDEST_PX = 1180


class StartScreen(QScrollArea):
    run_asked = Signal()
    setup_asked = Signal()
    open_asked = Signal()

    def __init__(self, gallery: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.gallery = gallery
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Start")
        logo = plain_label()
        logo.setPixmap(app_icon().pixmap(72, 72))
        words = QVBoxLayout()
        words.setSpacing(2)
        words.addWidget(plain_label("Loadlens", "brand"))
        words.addWidget(plain_label(_PITCH, "pitch", wrap=True))
        head = QHBoxLayout()
        head.setSpacing(16)
        head.addWidget(logo)
        head.addLayout(words, 1)
        self.url = AddressField()
        self.url.setObjectName("firstUrl")
        self.run = QPushButton(" Run")
        self.run.setObjectName("primary")
        self.run.setToolTip("Start the load (Enter)")
        self.run.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        set_icon(self.run, "run", on_accent=True)
        for asked in (self.url.returnPressed, self.run.clicked):
            asked.connect(self.run_asked)
        entry = QHBoxLayout()
        entry.setSpacing(8)
        entry.addWidget(self.url, 1)
        entry.addWidget(self.run)
        self.plan = plain_label(style="quiet")
        self.setup = icon_button("sliders", "Set up first", self.setup_asked.emit, labelled=True)
        others = QHBoxLayout()
        others.addWidget(self.plan, 1)
        others.addWidget(
            icon_button(
                "folder", "Open a run, scenario or API description", self.open_asked.emit, labelled=True
            )
        )
        others.addWidget(self.setup)
        self._page = page = QWidget()
        self._fit()
        theme.changed.connect(self._fit)
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(6)
        column.addLayout(head)
        column.addSpacing(10)
        column.addLayout(entry)
        column.addLayout(others)
        column.addSpacing(10)
        column.addWidget(gallery)
        content = QWidget()
        frame = QGridLayout(content)
        frame.setContentsMargins(32, 20, 32, 20)
        frame.addWidget(page, 1, 1)
        for line, stretch in enumerate((1, 1000, 1)):
            frame.setColumnStretch(line, stretch)
        frame.setRowStretch(0, 2)
        frame.setRowStretch(2, 3)
        self.setWidget(content)
        self.setFocusProxy(self.url)

    def _fit(self) -> None:
        self._page.setMaximumWidth(round(_WIDEST_PX * theme.scale()))

    def show_draft(self, draft: Draft) -> None:
        self.url.setText(draft.text(fields.URL.key))
        try:
            outline = outline_of(draft.load())
            self.plan.setText(f"Run sends {outline.peak}: {outline.caption}.")
        except InputError:
            self.plan.clear()

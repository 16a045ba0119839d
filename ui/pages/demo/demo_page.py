"""Runs a demo, and ends on the plots that make its point, beside what was measured and its settings."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt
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

from ....engine.analysis.compare.ranking import variant_groups
from ....engine.model.errors import InputError
from ....engine.model.run.run import Run
from ....engine.runner.batches.demos import DEMOS, Demo, DemoRunner
from ...look import theme
from ...runtime.background import Latest
from ...state.demo_reading import DemoReading, read_demo
from ...widgets.controls import Reason, plain_label, restyle
from ...widgets.grid import GAP_PX
from ..shell import Shell
from .demo_views import DemoView

_UNIT_SPACE = re.compile(r"(?<=\d) (?=([mµ]?s|[kM]?B)\b)")
_STORY_LINES = 18  # the width of the column of words, in heights of a line


class DemoFields(QWidget):
    """A field for each of a demo's knobs."""

    def __init__(self, demo: Demo) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self.reason = Reason(None)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(0, 1)
        for row, knob in enumerate(demo.knobs):
            self.fields[knob.key] = field = QLineEdit(
                f"{knob.default:g}", placeholderText=f"{knob.default:g}"
            )
            field.setAccessibleName(knob.label)
            field.setToolTip(f"From {knob.low:g} to {knob.high:g}")
            field.setAlignment(Qt.AlignmentFlag.AlignRight)
            field.setFixedWidth(self.fontMetrics().height() * 4 + 8)
            label = plain_label(knob.label, "quiet", wrap=True)
            label.setBuddy(field)
            for across, widget in enumerate((label, field, plain_label(knob.unit, "quiet"))):
                grid.addWidget(widget, row, across)
        grid.addWidget(self.reason, len(demo.knobs), 0, 1, 3)

    def typed(self) -> dict[str, str]:
        return {key: field.text() for key, field in self.fields.items() if field.text().strip()}

    def point_at(self, error: InputError | None) -> None:
        self.reason.say("" if error is None else error.reason if error.field in self.fields else str(error))
        for key, field in self.fields.items():
            restyle(field, "invalid", bool(error and error.field == key))


class DemoPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._work = shell, Latest(self)
        self.demo: Demo | None = None
        self.settings: DemoFields | None = None
        self.view: DemoView | None = None
        self.runs: Sequence[Run] = ()
        self.heading, self.blurb = plain_label("Demo", "heading"), plain_label(style="quiet")
        self.blurb.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.story = plain_label(wrap=True)
        self.story.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.story.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.again, self.overlay = QPushButton("Run again"), QPushButton("Overlay")
        self.again.setObjectName("primary")
        self.overlay.setToolTip("Show these runs on the Compare page")
        self.report, self.gallery = QPushButton("HTML report…"), QPushButton("All demos")
        self.again.clicked.connect(self._run)
        self.overlay.clicked.connect(lambda: shell.compare([run for runs in self.sets() for run in runs]))
        self.report.clicked.connect(lambda: shell.report(self.sets()))
        self.gallery.clicked.connect(lambda: shell.show_page("start"))
        self._lay_out()
        shell.jobs.busy_changed.connect(self._enable)
        theme.changed.connect(self._fit)
        self._enable()

    def sets(self) -> list[list[Run]]:
        return variant_groups(self.runs)

    def start(self, name: str, settings: dict[str, str] | None = None) -> None:
        """`settings` replace defaults, as if they had been typed."""
        if self._shell.jobs.busy:
            self._shell.notify("A run is going on. Wait for it, or press Stop.")
            return
        self.demo = demo = DEMOS[name]
        self.heading.setText(demo.title)
        self.blurb.setText(demo.blurb)
        _discard(self.settings)
        self.settings = DemoFields(demo)
        self._side.insertWidget(2, self.settings)
        for key, field in self.settings.fields.items():
            field.setText((settings or {}).get(key, field.text()))
            field.returnPressed.connect(self._run)
        self._run()

    def _lay_out(self) -> None:
        head = QHBoxLayout()
        head.setSpacing(GAP_PX)
        words = QVBoxLayout()
        words.setSpacing(0)
        words.addWidget(self.heading)
        words.addWidget(self.blurb)
        head.addLayout(words, 1)
        for button in (self.overlay, self.report, self.gallery):
            head.addWidget(button)
        reader = QScrollArea(widgetResizable=True)
        reader.setWidget(self.story)
        reader.setAccessibleName("What was measured")
        self.story.setAutoFillBackground(False)
        self._card = QFrame()
        self._card.setObjectName("card")
        self._side = QVBoxLayout(self._card)
        self._side.setContentsMargins(12, 8, 12, 12)
        self._side.setSpacing(GAP_PX)
        self._side.addWidget(plain_label("What was measured", "title"))
        self._side.addWidget(reader, 1)
        self._side.addWidget(self.again)
        self._body = QHBoxLayout()
        self._body.setSpacing(GAP_PX)
        self._body.addWidget(self._card, 0, Qt.AlignmentFlag.AlignRight)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[GAP_PX] * 4)
        column.setSpacing(GAP_PX)
        column.addLayout(head)
        column.addLayout(self._body, 1)
        self._fit()

    def _fit(self) -> None:
        self.story.setFont(theme.font(1.08))
        self._card.setFixedWidth(round(theme.font().pointSizeF() * self.logicalDpiY() / 60 * _STORY_LINES))

    def _enable(self) -> None:
        idle = not self._shell.jobs.busy
        self.again.setEnabled(idle and bool(self.demo))
        for button in (self.overlay, self.report):
            button.setEnabled(idle and bool(self.runs))

    def _run(self) -> None:
        demo, settings, shell = self.demo, self.settings, self._shell
        if not demo or not settings or shell.jobs.busy:
            return
        try:
            job = DemoRunner(demo.name, settings.typed(), library=shell.runs.library)
        except InputError as error:
            settings.point_at(error)
            return
        settings.point_at(None)
        again = partial(self.start, demo.name, settings.typed())
        # A demo profiles only the server that it starts, which takes no consent.
        shown = replace(job.scenario, engine=replace(job.scenario.engine, profile=False))
        if not shell.start(shown, lambda *_: job, self._end, again):
            return
        shell.show_page("run")
        shell.set_live_actions(
            [(control.label, partial(job.control, control.name)) for control in demo.controls],
            f"Demo: {demo.title}",
        )
        self._work.cancel()
        _discard(self.view)
        self.view, self.runs = None, ()
        self.story.setText("The demo is running. Its live plots are on the Run page.")

    def _end(self, job: DemoRunner, _: object) -> None:
        self.runs = runs = list(job.runs)
        self._enable()
        if not runs:
            self.story.setText("The demo ended before its first run, so there is nothing to show.")
            return
        read = partial(read_demo, job.demo.name, runs)
        self._work.run(read, self._show, lambda why: self._shell.notify(why, error=True))

    def _show(self, reading: DemoReading) -> None:
        self.story.setText(_unbroken("\n\n".join(reading.story)))
        self.view = DemoView(reading)
        self._body.insertWidget(0, self.view, 1)
        self._shell.show_page("demo")


def _unbroken(text: str) -> str:
    """Keeps each figure on one line with its unit."""
    return _UNIT_SPACE.sub("\N{NO-BREAK SPACE}", text).replace("/s", "/\N{WORD JOINER}s")


def _discard(widget: QWidget | None) -> None:
    if widget:
        widget.hide()
        widget.deleteLater()

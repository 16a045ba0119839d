"""Runs a demo, and ends on the plots that make its point, beside what was measured and its settings."""

import re
from collections.abc import Mapping, Sequence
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
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.compare.ranking import variant_groups
from ....engine.model.errors import InputError
from ....engine.model.run.run import Run
from ....engine.runner.batches.demos import DEMOS, Demo, DemoRunner, settings_of
from ...look import theme
from ...runtime.background import Latest
from ...state.demo_reading import DemoReading, read_demo
from ...widgets.controls import Reason, plain_label, restyle
from ...widgets.grid import GAP_PX
from ..shell import Shell
from .demo_views import DemoView
from .stage import DemoStage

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
        self.stage: DemoStage | None = None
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
        self.talk = QPushButton("Step through")
        self.talk.setToolTip("As a talk, which a key or a clicker moves on")
        self.again.setToolTip("Ctrl+R")
        self.again.clicked.connect(lambda: self._run(False))
        self.talk.clicked.connect(lambda: self._run(True))
        self.overlay.clicked.connect(lambda: shell.compare([run for runs in self.sets() for run in runs]))
        self.report.clicked.connect(lambda: shell.report(self.sets()))
        self.gallery.clicked.connect(lambda: shell.show_page("start"))
        self._lay_out()
        shell.jobs.busy_changed.connect(self._enable)
        shell.runs.changed.connect(self._drop_deleted)
        theme.changed.connect(self._fit)
        self._enable()

    def sets(self) -> list[list[Run]]:
        return variant_groups(self.runs)

    def start(self, name: str, settings: Mapping[str, str] | None = None, stepped: bool = False) -> None:
        """`settings` replace defaults, as if they had been typed. A talk that is going on gives way."""
        if self._may_start():
            self._turn_to(DEMOS[name], settings or {})
            self._run(stepped)

    def run_again(self) -> None:
        """A talk starts over as a talk."""
        self._run(bool(self.stage and self.stage.job.stepped))

    def reopen(self, name: str, runs: Sequence[Run]) -> None:
        """The runs of a past demo, with the settings that they were made with."""
        if not self.stage and {run.info.id for run in runs} != {run.info.id for run in self.runs}:
            settings = settings_of(name, [run.info for run in runs])
            self._turn_to(DEMOS[name], {key: f"{value:g}" for key, value in settings.items()})
            self._read(name, runs)

    def _drop_deleted(self) -> None:
        kept = [run for run in self.runs if self._shell.runs.entry(run.info.id)]
        if self.demo and len(kept) < len(self.runs):
            self._read(self.demo.name, kept)

    def _may_start(self) -> bool:
        jobs = self._shell.jobs
        if self.stage and self.stage.job.stepped and jobs.job is self.stage.job:
            jobs.finish()
        if jobs.busy:
            self._shell.notify("A run is going on. Wait for it, or press Stop.")
        return not jobs.busy

    def _turn_to(self, demo: Demo, settings: Mapping[str, str]) -> None:
        self.demo = demo
        self.heading.setText(demo.title)
        self.blurb.setText(demo.blurb)
        _discard(self.settings)
        self.settings = DemoFields(demo)
        self._side.insertWidget(2, self.settings)
        for key, field in self.settings.fields.items():
            field.setText(settings.get(key, field.text()))
            field.returnPressed.connect(self.run_again)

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
        starts = QHBoxLayout()
        starts.addWidget(self.talk)
        starts.addWidget(self.again)
        self._side.addLayout(starts)
        self._body = QHBoxLayout()
        self._body.setSpacing(GAP_PX)
        self._body.addWidget(self._card, 0, Qt.AlignmentFlag.AlignRight)
        results = QWidget()
        self._screens = QStackedLayout(self)
        self._screens.addWidget(results)
        column = QVBoxLayout(results)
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
        for button in (self.again, self.talk):
            button.setEnabled(idle and bool(self.demo))
        for button in (self.overlay, self.report):
            button.setEnabled(idle and bool(self.runs))

    def _run(self, stepped: bool) -> None:
        demo, settings, shell = self.demo, self.settings, self._shell
        if not demo or not settings or shell.jobs.busy:
            return
        try:
            job = DemoRunner(demo.name, settings.typed(), library=shell.runs.library, stepped=stepped)
        except InputError as error:
            settings.point_at(error)
            return
        settings.point_at(None)
        again = partial(self.start, demo.name, settings.typed(), stepped)
        # A demo profiles only the server that it starts, which takes no consent.
        shown = replace(job.scenario, engine=replace(job.scenario.engine, profile=False))
        if not shell.start(shown, lambda *_: job, self._end, again):
            return
        shell.set_live_actions(
            [(control.label, partial(job.control, control.name)) for control in demo.controls],
            f"Demo: {demo.title}",
        )
        self._read(demo.name, ())
        self._remove_stage()
        self.stage = DemoStage(self, shell, job)
        self.stage.left.connect(self._leave)
        self._screens.setCurrentIndex(self._screens.addWidget(self.stage))
        shell.show_page("demo")

    def _end(self, job: DemoRunner, _: object) -> None:
        """A talk that has all its runs stays, for its lesson. Other stages stay until the runs have been read."""
        self._read(job.demo.name, list(job.runs))
        complete = sum(run.info.status == "complete" for run in job.runs)
        if complete < len(job.planned):
            self._remove_stage()

    def _leave(self) -> None:
        if self.stage and self._shell.jobs.job is self.stage.job:
            self._shell.jobs.stop()
        self._remove_stage()

    def _remove_stage(self) -> None:
        if stage := self.stage:
            self.stage = None
            if stage.hasFocus():  # or a plot would get it, and show its crosshair
                self.setFocus()
            self._screens.removeWidget(stage)
            _discard(stage)

    def _read(self, name: str, runs: Sequence[Run]) -> None:
        self._work.cancel()
        _discard(self.view)
        self.view, self.runs = None, runs
        self._enable()
        self.story.setText("Reading the runs…" if runs else "There is no run to show.")
        if runs:
            self._work.run(partial(read_demo, name, runs), self._show, self._fail)

    def _show(self, reading: DemoReading) -> None:
        self.story.setText(_unbroken("\n\n".join(reading.story)))
        self.view = DemoView(reading)
        self._body.insertWidget(0, self.view, 1)
        if self.stage and not self.stage.job.stepped:
            self._remove_stage()

    def _fail(self, why: str) -> None:
        self._remove_stage()
        self.story.setText(why)


def _unbroken(text: str) -> str:
    """Keeps each figure on one line with its unit."""
    return _UNIT_SPACE.sub("\N{NO-BREAK SPACE}", text).replace("/s", "/\N{WORD JOINER}s")


def _discard(widget: QWidget | None) -> None:
    if widget:
        widget.hide()
        widget.deleteLater()

"""A demo while it runs: straight through, or as a talk that a key or a clicker moves on."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from ....engine.analysis.plots.run_view import Question, RunView, read_run
from ....engine.model.run.run import Run
from ....engine.runner.batches.demos import DemoRunner
from ...runtime.background import Latest
from ...widgets.card import CutLabel
from ...widgets.grid import GAP_PX
from ..shell import Shell
from .slide_view import SlideView
from .slides import Played, Slide, lesson_slide, run_slide

_Key = Qt.Key
_ON = (_Key.Key_Space, _Key.Key_Right, _Key.Key_PageDown, _Key.Key_Down, _Key.Key_Return, _Key.Key_Enter)
_BACK = (_Key.Key_Left, _Key.Key_PageUp, _Key.Key_Up, _Key.Key_Backspace)
_BLANKING = (_Key.Key_Period, _Key.Key_B)
# A clicker's "start the show" button sends F5 and Esc in turn, which elsewhere mean Run and Stop.
_HARMLESS = (_Key.Key_F5, _Key.Key_Escape, _Key.Key_Tab, _Key.Key_Backtab)
_KEYS = "Space moves on  ·  Left goes back  ·  B blanks the screen  ·  F11 fills it  ·  Q leaves"
_FRAME_S = 0.2
_MOST_SHARE = 0.12  # of a core, for reading a live run


class TalkStep(NamedTuple):
    """A pause is the question of a later act."""

    kind: Literal["set-up", "question", "run", "lesson"]
    act: int


class DemoStage(QWidget):
    """It shows one job. Going back shows earlier steps again, and repeats no run."""

    left = Signal()

    def __init__(self, parent: QWidget, shell: Shell, job: DemoRunner) -> None:
        super().__init__(parent)
        self.job, self._shell, self._work = job, shell, Latest(self)
        acts = range(len(job.acts))
        played = (TalkStep(kind, act) for act in acts for kind in ("question", "run"))
        self.steps = [TalkStep("set-up", 0), *played, TalkStep("lesson", acts[-1])] if job.stepped else []
        self._at, self._due_s, self._asked = 0, 0.0, None
        self._ended: dict[str, RunView] = {}  # touched only by the reading thread
        self.view, self.hint = SlideView(), CutLabel(style="quiet")
        self.curtain = QPushButton(parent.window())  # over the menus too; a click lifts it
        self.curtain.setStyleSheet("background: black; border: none; border-radius: 0")
        self.curtain.setAccessibleName("Show the talk again")
        self.curtain.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.curtain.clicked.connect(self.curtain.hide)
        self.curtain.hide()
        self.destroyed.connect(self.curtain.deleteLater)
        self._bar = QWidget()
        row = QHBoxLayout(self._bar)
        row.setContentsMargins(2 * GAP_PX, 0, 2 * GAP_PX, GAP_PX // 2)
        row.addWidget(self.hint, 1)
        self._controls = [
            self._button(f"{control.label} (F)", partial(job.control, control.name))
            for control in job.demo.controls
        ]
        self.back = self._button("Back", partial(self.turn, -1))
        self.on = self._button("Next", partial(self.turn, 1))
        self.leave = self._button("Leave", self.left.emit)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0 if job.stepped else GAP_PX)
        column.setSpacing(0)
        column.addWidget(self.view, 1)
        column.addWidget(self._bar)
        self._bar.setVisible(job.stepped)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if job.stepped else Qt.FocusPolicy.NoFocus)
        shell.jobs.ticked.connect(self._follow)
        shell.jobs.busy_changed.connect(self._follow)
        self._enter()

    @property
    def step(self) -> TalkStep:
        return (
            self.steps[self._at]
            if self.steps
            else TalkStep("run", self.job.act_of(max(len(self._runs()), 1) - 1))
        )

    @property
    def running(self) -> bool:
        """Whether the step in view has runs still to make. A press meanwhile is not kept for later."""
        return self.step.kind == "run" and len(self.job.runs) < self.job.runs_through(self.step.act)

    def turn(self, way: int) -> None:
        if 0 <= self._at + way < len(self.steps) and not (way > 0 and self.running):
            self._at += way
            if self.step.kind == "run" and self.job.allowed < self.job.runs_through(self.step.act):
                self.job.play_act()
            self._enter()

    def event(self, event: QEvent) -> bool:
        pressed = event.type() == QEvent.Type.KeyPress
        if (pressed or event.type() == QEvent.Type.ShortcutOverride) and self.steps:
            assert isinstance(event, QKeyEvent)
            if act := self._meaning(event):
                event.accept()
                if pressed and not event.isAutoRepeat():
                    act()
                return True
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        if self.steps:
            self._shell.set_bare(True)
            self.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        if self.steps and not event.spontaneous():
            self.curtain.hide()
            self._shell.set_bare(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.curtain.setGeometry(self.window().rect())

    def _meaning(self, event: QKeyEvent) -> Callable[[], object] | None:
        key = event.key()
        if key in _HARMLESS:
            return lambda: None
        if event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier):
            return None
        if key in _BLANKING or (self.curtain.isVisible() and key in (*_ON, *_BACK)):
            return self._toggle_blank
        if key in (*_ON, *_BACK):
            return partial(self.turn, 1 if key in _ON else -1)
        if key == _Key.Key_F and self._controls:
            return self._controls[0].click
        return self.left.emit if key == _Key.Key_Q else None

    def _button(self, label: str, act: Callable[[], object]) -> QPushButton:
        button = QPushButton(label)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the stage
        button.clicked.connect(lambda: act())
        if row := self._bar.layout():
            row.addWidget(button)
        return button

    def _toggle_blank(self) -> None:
        self.curtain.setVisible(not self.curtain.isVisible())
        self.curtain.raise_()

    def _runs(self) -> list[Run]:
        """Those that have ended, and the live one."""
        live, ended = (session := self.job.session) and session.run, list(self.job.runs)
        return [*ended, live] if live and live not in ended else ended

    def _enter(self) -> None:
        (kind, number), job = self.step, self.job
        act, self._asked = job.acts[number], None
        self._work.cancel()
        self.view.place = (self._at, len(self.steps))
        if kind in ("set-up", "question"):
            # The first heading names the subject, and later ones what has changed.
            heading = job.demo.title if kind == "set-up" else act.title
            self.view.show_slide(Slide(heading, act.actors, act.question * (kind == "question")))
        elif not self.steps:
            self.view.show_slide(Slide(job.demo.title))
        self._follow()

    def _follow(self) -> None:
        step, running = self.step, self.running
        self.back.setEnabled(self._at > 0)
        self.on.setEnabled(step.kind != "lesson" and not running)
        for button in self._controls:
            button.setEnabled(running)
        self.hint.setText(self._hint())
        if step.kind in ("set-up", "question"):
            return
        runs = self._runs()[: self.job.runs_through(step.act)]
        asked = (step, [run.info.status for run in runs])
        live = "running" in asked[1] and self.isVisible()
        if asked != self._asked or (live and not self._work.busy and time.monotonic() >= self._due_s):
            self._asked = asked
            self._work.run(
                partial(self._read, step, runs), self._show, partial(self._shell.notify, error=True)
            )

    def _hint(self) -> str:
        if self.running:
            session = self.job.session
            return (
                f"Running, {session.progress().elapsed_s:.0f} s" if session and session.run else "Starting…"
            )
        if self.step.kind == "lesson":
            return "The end  ·  Q shows all the figures  ·  Demos > Step through starts another"
        return _KEYS

    def _read(self, step: TalkStep, runs: Sequence[Run]) -> tuple[Slide, float]:
        """Off the GUI thread. With the time at which to read again."""
        job, began_s, cpu_s = self.job, time.monotonic(), time.thread_time()
        views = [self._ended.get(run.info.id) or read_run(Question(run, samples=True)) for run in runs]
        self._ended |= {view.info.id: view for view in views if not view.live}
        variants = [variant.name for variant in job.scenario.experiment.variants] or [""]
        name, played = job.demo.name, Played(variants, views)
        if step.kind == "lesson":
            slide = lesson_slide(name, job.script, played)
        else:
            slide = run_slide(name, job.acts[step.act].title, job.script.measures, played)
        return slide, began_s + max(_FRAME_S, (time.thread_time() - cpu_s) / _MOST_SHARE)

    def _show(self, result: tuple[Slide, float]) -> None:
        slide, self._due_s = result
        self.view.show_slide(slide)

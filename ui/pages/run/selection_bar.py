"""Names the run on show, and picks the part of it that the figures cover."""

import heapq
from itertools import pairwise

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.plots.sides import distinct_names
from ....engine.analysis.run.selection import WHOLE, Selection
from ....engine.analysis.run.stalls.effects import stored_window
from ....engine.model.run.records import HIT, MISS, Outcome
from ....engine.model.run.run import Marker, RunInfo
from ....engine.model.scenario.span import describe_load
from ....engine.model.units import format_seconds
from ...widgets.card import CutLabel, link_button
from ...widgets.controls import plain_tip
from ...widgets.picker import Picker
from .run_details import outcome_name

_MOST_STALLS = 20


class SelectionBar(QWidget):
    picked = Signal(object)  # a Selection
    zoom_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.title, self.about = CutLabel(style="title"), CutLabel(style="quiet")
        self.zoom = link_button("Zoom in", self.zoom_asked.emit)
        self.reset = link_button("Show all", lambda: self.picked.emit(WHOLE))
        self.time = Picker("The time that the figures cover")
        self.request = Picker("The request that the figures cover")
        self.outcome = Picker("The outcome that the figures cover")
        self.label = Picker("The replies that the figures cover")
        self.row = row = QHBoxLayout(self)
        row.setContentsMargins(2, 0, 0, 0)
        row.setSpacing(6)
        for label in (self.title, self.about):
            row.addWidget(label)
        row.addStretch()
        row.addWidget(self.zoom)
        row.addWidget(self.reset)
        for picker in (self.time, self.request, self.outcome, self.label):
            row.addWidget(picker)
            picker.activated.connect(self._pick)
        self.show_view(None)

    def show_view(self, view: RunView | None) -> None:
        self.setMinimumHeight(self.time.sizeHint().height())
        selection = view.question.selection if view else WHOLE
        zoomed = bool(view and view.question.zoom_s)
        window = (selection.from_s, selection.to_s, selection.span)
        self.zoom.setText("Zoom out" if zoomed else "Zoom in")
        self.zoom.setVisible(zoomed or window != (None, None, None))
        self.reset.setVisible(selection != WHOLE)
        self.title.setText(view.info.title if view else "No run yet")
        self.about.setText(_about(view) if view else "")
        self.about.setToolTip(self.about.text() and plain_tip(self.about.text()))
        if not view or view.info.reported:
            for picker in (self.time, self.request, self.outcome, self.label):
                picker.set_choices([], None)
            return
        info = view.info
        times = _times(info) + _stalls(view)
        if window not in dict(times):
            times.append((window, " to ".join(map(format_seconds, view.summary.window_s or ()))))
        self.time.set_choices(times, window)
        names = list(enumerate(info.request_names)) if len(info.request_names) > 1 else []
        self.request.set_choices([(None, "All requests"), *names], selection.request)
        seen = {outcome for outcome in Outcome if getattr(view.summary.requests, outcome.key)}
        if selection.outcome is not None:
            seen |= {Outcome.OK, selection.outcome}
        outcomes = (
            [(outcome, outcome_name(outcome)) for outcome in sorted(seen)] if seen - {Outcome.OK} else []
        )
        self.outcome.set_choices([(None, "All outcomes"), *outcomes], selection.outcome)
        cached = len(view.timeline.hit_ratio.time_s) or selection.label in (HIT, MISS)
        labels = [(HIT, "Cache hits"), (MISS, "Cache misses")] if cached else []
        labels += list(enumerate(info.labels))[MISS + 1 :]
        self.label.set_choices([(None, "All replies"), *labels], selection.label)

    def _pick(self) -> None:
        from_s, to_s, span = self.time.value or (None, None, None)
        request, outcome, label = self.request.value, self.outcome.value, self.label.value
        self.picked.emit(
            Selection(from_s=from_s, to_s=to_s, span=span, request=request, outcome=outcome, label=label)
        )


def _times(info: RunInfo) -> list[tuple[tuple[float | None, float | None, int | None], str]]:
    """Each choice is a start, an end and a span."""
    times: list = [((None, None, None), "After warm-up" if info.warmup_s else "Whole run")]
    if info.warmup_s:
        times.append(((0.0, None, None), "With warm-up"))
    several = sum(not span.warmup for span in info.spans) > 1
    for index, span in enumerate(info.spans):
        if span.warmup or (several and (info.end_s is None or span.start_s < info.end_s)):
            times.append(((None, None, index), "Warm-up only" if span.warmup else f"Stage {span.name}"))
    markers = sorted(info.markers, key=lambda marker: marker.at_s)
    if markers and markers[0].at_s > info.warmup_s:
        times.append(((None, markers[0].at_s, None), f"Before {markers[0].text}"))
    for marker, following in pairwise([*markers, Marker(float("inf"), "")]):
        if marker.at_s < following.at_s:
            to_s = following.at_s if following.at_s < float("inf") else None
            times.append(((marker.at_s, to_s, None), f"After {marker.text}"))
    return times


def _stalls(view: RunView) -> list[tuple[tuple[float | None, float | None, int | None], str]]:
    longest = sorted(heapq.nlargest(_MOST_STALLS, view.stalls, key=lambda stall: stall.duration_s))
    return [
        ((*stored_window(view.info, stall), None), f"Stall at {format_seconds(round(stall.start_s, 1))}")
        for stall in longest
    ]


def _about(view: RunView) -> str:
    info, baseline = view.info, view.question.baseline
    load = describe_load(info.scenario.load) if info.scenario else ""
    loop = f"{info.loop} loop"
    parts = [
        load if load not in info.title else "",
        loop if info.loop and loop not in info.title + load else "",
        f"imported from {info.source}" if info.source != "loadlens" else "",
        info.status if info.status != "complete" else "",
    ]
    if baseline and view.baseline:
        name, obstacle = distinct_names([baseline.info, info])[0], view.against.obstacle
        parts.append(f"no verdict ({obstacle}) against {name}" if obstacle else f"against {name}")
    return "  ·  ".join(part for part in parts if part)

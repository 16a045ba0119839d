import numpy as np
import pytest

from loadlens.engine.model.run.finding import Finding
from loadlens.engine.model.run.records import HIT, MISS, Outcome
from loadlens.ui.pages.run.run_page import RunPage
from loadlens.ui.panels.notices import Notices
from loadlens.ui.state.evidence import EVIDENCE
from support.plots import settle, shown
from support.profiled import profiled_run
from support.stalling import Server, around, every
from support.synthetic import make_run

MISSED = np.arange(2000) % 5 == 0


@pytest.fixture
def show(qtbot):
    page = shown(qtbot, RunPage(), 978, 575)  # what 1280×720 leaves beside the sidebar, under a notice

    def show(run):
        page.show_run(run)
        return settle(qtbot, page)

    return show


def follow(qtbot, page, code):
    page.banner.unfold(True)
    line = page.banner.list.lines[[each.code for each in page.banner.findings].index(code)]
    assert line.link.isVisible()
    line.link.click()
    return settle(qtbot, page)


def test_a_short_stall_is_told_before_contention(show):
    page = show(Server(around(2), every(1, 0.06, 8)).run(duration_s=8.0, waiting=40.0, concurrency=4)[0])
    codes = [each.code for each in page.banner.findings]
    assert (codes[0], codes[-1]) == ("stalls", "cpu_contention")


def test_the_link_of_stalls_selects_one_and_shows_its_profile(qtbot, show):
    page = show(profiled_run())
    page.profile.card.views.choose("Machine")
    follow(qtbot, page, "stalls")
    assert page.bar.time.currentText().startswith("Stall at") and page.profile.card.isVisible()
    assert page.profile.card.functions.table.texts[0][0] == "refresh_prices"


def test_a_link_brings_its_table_up_from_behind_the_profile(qtbot, show):
    failed = np.arange(2000) % 10 == 0
    run = profiled_run(columns={"outcome": failed * Outcome.HTTP_ERROR, "status": 200 + 300 * failed})
    page = show(run)
    page.details.topic.pick("Timings")
    follow(qtbot, page, "errors")
    assert page.details.isVisible() and ["HTTP error", "200", "10%"] in page.details.table.texts


def test_all_evidence_is_on_the_page(show):
    page = show(None)
    for each in EVIDENCE.values():
        assert each.card == "details" or each.view in ("", *page.plots[each.card].views.buttons)


def test_a_long_finding_is_whole_and_the_page_with_a_cache_plot_does_not_scroll(qtbot, show):
    page = show(make_run(np.where(MISSED, 40.0, 2.0), columns={"label": np.where(MISSED, MISS, HIT)}))
    page.banner.set_findings([Finding("", "warning", "Many words. " * 15 + "/path" * 30)] * 6)
    qtbot.wait(10)
    label = page.banner.list.lines[0].label
    assert 2 * label.fontMetrics().height() < label.heightForWidth(label.width()) <= page.banner.height()
    page.banner.unfold(True)
    for hidden, visible in (("machine", "hit_ratio"), ("hit_ratio", "machine")):
        page.turn_to[visible].click()
        qtbot.wait(10)
        assert page.plots[visible].isVisible() and not page.plots[hidden].isVisible()
        assert not page.grid.verticalScrollBar().maximum()
    page.resize(1600, 950)
    qtbot.waitUntil(page.plots["hit_ratio"].isVisible)
    assert page.plots["machine"].isVisible() and not page.turn_to["machine"].isVisible()


def test_only_errors_that_offer_a_remedy_outlast_a_run(qtbot):
    notices = shown(qtbot, Notices())
    notices.post("No such file.", error=True)
    notices.post("Not saved.", ("Save elsewhere…", list), error=True)
    notices.clear_errors()
    assert [notice.text for notice in notices.shown] == ["Not saved."]


def test_the_window_does_not_advise_flags(show):
    page = show(None)
    page.banner.set_findings((), "Leave that (0.4 s) out (--from 0.4s), or take a profile (--profile).")
    assert page.banner.list.lines[0].label.text() == "Leave that (0.4 s) out, or take a profile."

from PySide6.QtGui import QGuiApplication

from loadlens.engine.host.audit import Activity, audit_machine
from loadlens.engine.model.units import format_rate
from loadlens.ui.pages.doctor.check_list import CheckList
from support.window import make_window, until


def test_it_waits_for_load_to_end_and_then_measures_the_machine(qtbot):
    window = make_window(qtbot)
    window.run_demo("hidden-trend")
    window.show_page("doctor")
    page = window.views.page("doctor")
    qtbot.wait(50)
    assert page.checkup is None and not page.again.isEnabled() and "disturb" in page.status.text()
    window.jobs.stop()
    until(qtbot, lambda: not window.jobs.busy)
    page.again.click()
    assert window.jobs.busy  # so no load can start meanwhile
    until(qtbot, lambda: not window.jobs.busy)
    assert {row.check.key for row in page.checks.rows} >= {"governor", "steal_time", "ports"}
    assert len(page.canaries.texts) == 8 and page.canaries.texts[0][1].endswith(" ns")
    assert page.checkup.ceiling.rate_per_s > 100
    assert page.ceiling.text().endswith(format_rate(page.checkup.ceiling.rate_per_s))


def test_warnings_come_first_with_a_command_to_copy(qtbot, tmp_path):
    qtbot.addWidget(checks := CheckList(QGuiApplication.clipboard().setText))
    checks.set_checks(audit_machine(tmp_path, Activity(0, 0, 256)))
    first, *_, last = checks.rows
    assert (first.title.text(), first.reading.text()) == ("File descriptors", "256")
    first.copy.click()
    assert "--nofile" in QGuiApplication.clipboard().text()
    assert last.reading.text() == "unknown" and last.copy is None

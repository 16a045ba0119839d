"""From a forwarder on the port, through the picker, to a line for each process."""

from PySide6.QtCore import Qt

from support.tiers import tiers
from support.window import answering, make_window, press, run_and_wait, said, type_into, until


def test_the_notice_leads_to_the_picker_and_what_is_picked_is_watched(qtbot, tmp_path):
    with tiers(tmp_path) as started:
        window, pids = make_window(qtbot), started.pids
        window.frame.show_setup()
        type_into(window, url=started.url, load__rate="20", load__duration="700ms")
        run_and_wait(qtbot, window)
        assert f"docker-proxy ({pids['docker-proxy']}) only passes" in said(window)

        def pick(dialog):
            until(qtbot, lambda: dialog.items)
            assert dialog.items[pids["docker-proxy"]].text(0) == "docker-proxy (forwarder)"
            dialog.search.setText(f"{tmp_path}/DATABASE")
            assert [pid for pid, item in dialog.items.items() if not item.isHidden()] == [pids["database"]]
            for name in ("app", "database"):
                dialog.items[pids[name]].setCheckState(0, Qt.CheckState.Checked)
            dialog.accept_button.click()

        with answering(pick):
            press(window, "Pick the server…")
        assert window.form.rows["engine.watch_pid"].editor.text() == f"{pids['app']}, {pids['database']}"
        run = run_and_wait(qtbot, window)
    assert run.info.server_name == f"app ({pids['app']})" and not said(window)
    assert run.data.names("series", "process:") == [f"process:database ({pids['database']})"]

import os
import stat

import pytest
from PySide6.QtWidgets import QPushButton

from loadlens.engine.store.scenario_file import read_scenario
from support.window import (
    accept,
    answering,
    choose,
    make_window,
    naming,
    press,
    refuse,
    said,
    type_into,
    until,
)

TEXT = """\
# why this rate
[[request]]
url = "localhost:9"
bearer = "hunter2hunter2"

[load]
rate = 100 # the peak
duration = "10s"
"""
THEIRS = TEXT.replace('"10s"', '"20s" # longer')


@pytest.fixture
def path(tmp_path):
    (tmp_path / "own").mkdir()
    (path := tmp_path / "own" / "shop.toml").write_text(TEXT)
    return path


@pytest.fixture
def window(qtbot, path):
    window = make_window(qtbot, path)
    until(qtbot, window.url_bar.url.text)
    return window


def shown(window):
    return tuple(window.form.rows[key].editor.text() for key in ("load.rate", "load.duration"))


def click(label):
    return lambda dialog: next(b for b in dialog.findChildren(QPushButton) if b.text() == label).click()


def test_saving_keeps_comments_mode_and_link_and_leaves_no_other_file(window, path, tmp_path):
    path.chmod(0o600)
    (link := tmp_path / "link.toml").symlink_to(path)
    window.opener.open([link])
    type_into(window, load__rate="5")
    assert window.isWindowModified()
    choose(window, "Save scenario")
    assert path.read_text() == TEXT.replace("100", "5") and not window.isWindowModified()
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert os.listdir(path.parent) == ["shop.toml"]


def test_an_untouched_form_follows_its_file(qtbot, window, path):
    path.write_text(THEIRS)
    until(qtbot, lambda: shown(window) == ("100", "20s"))
    assert "Reloaded shop.toml" in said(window) and not window.isWindowModified()
    path.write_text(TEXT)
    assert window.scenario().load.duration_s == 10  # Run does not wait for the next look


def test_an_edited_form_is_not_reloaded_unasked_and_reloading_can_be_undone(qtbot, window, path):
    type_into(window, load__rate="not yet")
    path.write_text(THEIRS)
    until(qtbot, lambda: "changed on disk" in said(window))
    assert shown(window) == ("not yet", "10s")
    press(window, "Reload")
    assert shown(window) == ("100", "20s")
    choose(window, "Back to the previous scenario")
    assert shown(window) == ("not yet", "10s")


@pytest.mark.parametrize(
    ("answer", "form", "text"),
    [
        (refuse, ("5", "10s"), THEIRS),
        (click("Reload"), ("100", "20s"), THEIRS),
        (accept, ("5", "10s"), THEIRS.replace("100", "5").replace("20s", "10s")),
    ],
)
def test_saving_over_changes_on_disk_asks_first(window, path, answer, form, text):
    type_into(window, load__rate="5")
    path.write_text(THEIRS)
    with answering(answer):
        choose(window, "Save scenario")
    assert (shown(window), path.read_text()) == (form, text)


def test_both_sides_of_a_conflict_can_be_kept(window, path, tmp_path):
    type_into(window, load__rate="5")
    path.write_text(THEIRS)

    with answering(click("Save as…"), naming(tmp_path / "mine.toml")):
        choose(window, "Save scenario")
    assert path.read_text() == THEIRS and read_scenario(tmp_path / "mine.toml").load.rate_per_s == 5


def test_a_comment_added_on_disk_is_no_conflict_and_survives(window, path):
    type_into(window, load__rate="5")
    path.write_text(TEXT + "# later\n")
    with answering():
        choose(window, "Save scenario")
    assert path.read_text() == TEXT.replace("100", "5") + "# later\n"


def test_a_file_that_is_half_edited_elsewhere_is_neither_loaded_nor_overwritten(qtbot, window, path):
    path.write_text(TEXT + "warmup =")
    until(qtbot, lambda: "not valid TOML" in said(window))
    with answering(refuse):
        choose(window, "Save scenario")
    assert shown(window) == ("100", "10s") and path.read_text().endswith("warmup =")


def test_a_file_that_was_deleted_is_written_again_with_its_comments(window, path):
    path.unlink()
    choose(window, "Save scenario")
    assert path.read_text() == TEXT

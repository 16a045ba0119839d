import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.plots.marks import Shade
from loadlens.ui.pages.compare.compare_page import ComparePage
from loadlens.ui.pages.demo.demo_views import DemoView
from loadlens.ui.pages.run.run_page import RunPage
from loadlens.ui.plots import export
from loadlens.ui.state.demo_reading import read_demo
from support.plots import drag, pixel_at, settle, shown
from support.profiled import profiled_run, stack, with_profile
from support.synthetic import make_run

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def run():
    return profiled_run(stalls_s=((3.04, 3.33), (6.04, 6.33), (9.04, 9.33)), variant="before")


@pytest.fixture
def page(qtbot, run):
    page = shown(qtbot, RunPage(), 980, 600)  # its room in a window of 1280 × 720
    page.show_run(run)
    return settle(qtbot, page)


def widths(card):
    return {box.flame.function.name: round(box.right - box.left, 2) for box in card.canvas.boxes}


def click(qtbot, card, name):
    [box] = [box for box in card.canvas.boxes if box.flame.function.name == name]
    qtbot.mouseClick(card.canvas.viewport(), LEFT, pos=card.canvas.area_of(box).center().toPoint())


def test_a_click_on_a_stall_gives_its_figures_and_the_profile_of_exactly_its_time(qtbot, page):
    latency, card = page.plots["latency"], page.profile.card
    shades = [mark for mark in latency.canvas.chart.marks if isinstance(mark, Shade)]
    assert [shade.start for shade in shades] == pytest.approx([3.04, 6.04, 9.04], abs=0.005)
    assert (
        widths(card)["refresh_prices"] < 0.25
        and card.isVisible()
        and not page.grid.verticalScrollBar().maximum()
    )
    qtbot.mouseClick(latency.canvas, LEFT, pos=pixel_at(latency, 5))
    assert settle(qtbot, page).view.summary.stalls.count == 3
    qtbot.mouseClick(latency.canvas, LEFT, pos=pixel_at(latency, 6.2))
    settle(qtbot, page)
    assert (page.bar.time.currentText(), latency.canvas.selected) == ("Stall at 6 s", (6, 6.4))
    assert widths(card)["refresh_prices"] >= 0.98 and card.status.text().startswith("6.04 s to 6.33 s")
    assert card.functions.table.texts[0][:2] == ["refresh_prices", "app.py:41"]
    assert "in refresh_prices (app.py:41)" in page.banner.findings[0].message


def test_it_follows_a_drag_and_hides_idle_stacks_until_asked(qtbot, page):
    card = page.profile.card
    drag(qtbot, page.plots["latency"], 4, 5)
    settle(qtbot, page)
    assert (widths(card)["render"], {"refresh_prices", "select"} & set(widths(card))) == (0.75, set())
    card.idle.click()
    settle(qtbot, page)
    assert (widths(card)["render"], widths(card)["select"]) == (0.3, 0.6)


def test_zoom_by_mouse_and_keys(qtbot, page):
    card, canvas = page.profile.card, page.profile.card.canvas
    click(qtbot, card, "render")
    assert widths(card)["render"] == 1 and "refresh_prices" not in widths(card)
    assert card.status.text().startswith("render · app.py:25 · ")
    card.zoom_out.click()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Return):
        qtbot.keyClick(canvas, key)
    assert widths(card)["refresh_prices"] == 1
    qtbot.keyClick(canvas, Qt.Key.Key_Backspace)
    assert widths(card)["refresh_prices"] < 0.25


def test_search_and_the_table_point_at_boxes(qtbot, page):
    card = page.profile.card

    def found():
        return [box.flame.function.name for box in card.canvas.boxes if card.canvas.is_found(box)]

    card.functions.search.setText("JSON")
    assert found() == [row[0] for row in card.functions.table.texts] == ["dumps"]
    card.functions.search.setText("re")
    card.functions.table.selectRow(0)
    assert found() == ["refresh_prices"]
    page.select_time(4, 5)
    settle(qtbot, page)
    assert found() == ["render"]


def test_it_gives_way_to_the_other_cards_and_is_offered_only_with_a_profile(qtbot, page):
    assert not page.plots["machine"].isVisible()
    page.profile.card.views.choose("Machine")
    assert (
        page.plots["machine"].isVisible() and page.details.isVisible() and not page.profile.card.isVisible()
    )
    page.profile.openers[0].click()
    assert widths(settle(qtbot, page).profile.card)
    page.show_run(make_run([2.0] * 100))
    settle(qtbot, page)
    assert page.plots["machine"].isVisible() and not (
        page.profile.openers[0].isVisible() or page.profile.card.isVisible()
    )


def test_a_deep_graph_opens_on_the_users_function_and_exports_names_as_text(qtbot, page, tmp_path):
    page.show_run(
        with_profile(make_run([2.0] * 100), [stack(0, 1, " ".join(f"f{n}" for n in range(60)) + " =<b>x")])
    )
    card = settle(qtbot, page).profile.card
    assert card.canvas.viewport().rect().contains(card.canvas.area_of(card.canvas.boxes[-1]).toRect())
    {action.text(): action for action in card.menu().actions()}["Copy data"].trigger()
    assert QApplication.clipboard().text().splitlines()[1] == "'=<b>x,/srv/shop/app.py,1,1,1"
    export.save(card, tmp_path / "flames.svg", "svg")
    assert "=&lt;b&gt;x" in (tmp_path / "flames.svg").read_text()


def test_two_profiled_runs_have_a_difference(qtbot, run):
    page = shown(qtbot, ComparePage())
    page.set_runs([(0, [run]), (1, [profiled_run(stalls_s=(), name="fixed")])])
    settle(qtbot, page).arrangement.buttons["Profile"].click()
    card = settle(qtbot, page).difference.card
    assert card.isVisible() and card.functions.table.texts[0] == ["refresh_prices", "435 µs", "0", "−435 µs"]
    page.set_runs([(0, [run]), (1, [make_run([2.0] * 100)])])
    settle(qtbot, page)
    assert page.grid.isVisible() and not page.arrangement.buttons["Profile"].isVisible()


def test_the_demo_opens_on_a_stall_and_follows_a_drag(qtbot, run):
    reading = read_demo("find-the-stall", [run, profiled_run(stalls_s=(), variant="fixed")])
    view = shown(qtbot, DemoView(reading))
    card = settle(qtbot, view.cards["Profile"])
    assert widths(card)["refresh_prices"] >= 0.98 and "in refresh_prices (app.py:41)" in reading.story[1]
    drag(qtbot, view.cards["Latency"], 4, 5)
    assert "refresh_prices" not in widths(settle(qtbot, card))

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from loadlens.ui.widgets.table import FigureTable


def test_copied_text_is_no_formula_and_figures_keep_their_signs(qtbot):
    qtbot.addWidget(table := FigureTable("Causes"))
    table.set_rows(["cause", "change"], [["=1+1", "+5%"], ["timeout", "-3"]])
    table.selectAll()
    qtbot.keyClick(table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text() == "'=1+1\t+5%\ntimeout\t-3"

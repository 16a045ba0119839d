"""The frame that every dialog shares."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from ..widgets.controls import plain_label


class Dialog(QDialog):
    """A heading, an explanation, `body`, and buttons. With no `accept` label there is only Close."""

    def __init__(
        self,
        parent: QWidget | None,
        heading: str,
        text: str = "",
        accept: str = "",
        *,
        cautious: bool = False,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Loadlens")
        self.setAccessibleName(heading)
        self.setMinimumWidth(480)
        self.heading = plain_label(heading, "heading", wrap=True)
        self.explanation = plain_label(text, "quiet", wrap=True)
        self.body = QVBoxLayout()
        self.buttons = QDialogButtonBox()
        roles = QDialogButtonBox.ButtonRole
        self.refuse_button = self.buttons.addButton("Cancel" if accept else "Close", roles.RejectRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.setContentsMargins(20, 18, 20, 16)
        column.setSpacing(10)
        column.addWidget(self.heading)
        column.addWidget(self.explanation)
        column.addLayout(self.body, 1)
        column.addWidget(self.buttons)
        self.explanation.setVisible(bool(text))
        if accept:
            self.accept_button = self.buttons.addButton(accept, roles.AcceptRole)
            # A habit of pressing Enter must not give consent.
            (self.refuse_button if cautious else self.accept_button).setDefault(True)
        if cautious:
            self.refuse_button.setFocus()

    def ask(self) -> bool:
        """Waits for the answer. The dialog's fields can be read until control returns to the event loop."""
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted

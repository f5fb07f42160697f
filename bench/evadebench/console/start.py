"""The dialog in which a person chooses what to fly."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)

from evadebench_configs.loader import parse_value
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.policies.sources import find_policy
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import SCENARIOS, load_scenario


class StartDialog(QDialog):
    """Shipped names are offered, and a file's path can be typed or browsed for."""

    choice: tuple[str, Scenario, str]  # name, scenario with its seed, policy

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("New run")
        self.scenario, self.policy = QComboBox(editable=True), QComboBox(editable=True)
        self.seed, self.note = (
            QLineEdit(),
            QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText),
        )
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = self.buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self._start)
        self.buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Scenario", self._with_browser(self.scenario, "Scenarios (*.toml)"))
        form.addRow("Policy", self._with_browser(self.policy, "Policies (*.onnx *.py)"))
        form.addRow("Seed", self.seed)
        form.addRow(self.note)
        form.addRow(self.buttons)
        self.note.setMinimumSize(440, 60)
        self.start.setDefault(True)
        self.scenario.addItems(list(SCENARIOS.shipped))
        self.scenario.setCurrentText("head-on")
        self.scenario.currentTextChanged.connect(self._describe)
        self._describe("head-on")

    def _with_browser(self, box: QComboBox, files: str) -> QHBoxLayout:
        def browse() -> None:
            box.setCurrentText(
                QFileDialog.getOpenFileName(self, filter=files)[0] or box.currentText()
            )

        row, button = QHBoxLayout(), QPushButton("File…", autoDefault=False)
        button.clicked.connect(browse)
        row.addWidget(box, 1)
        row.addWidget(button)
        return row

    def _describe(self, name: str) -> None:
        try:
            scenario = load_scenario(name)
        except InputError as error:
            self.note.setText(str(error))
            return
        self.note.setText(scenario.description)
        self.policy.clear()
        self.policy.addItems(engagement_of(scenario).policies)
        self.policy.setCurrentText(scenario.policy)
        self.seed.setText(str(scenario.seed))

    def _start(self) -> None:
        name, policy = self.scenario.currentText(), self.policy.currentText()
        try:
            find_policy(policy)
            self.choice = (
                name,
                load_scenario(name, {"seed": parse_value(self.seed.text())}),
                policy,
            )
        except InputError as error:
            self.note.setText(str(error).removeprefix("--set: "))
        else:
            self.accept()

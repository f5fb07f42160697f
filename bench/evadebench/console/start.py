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
from evadebench_decision.registry import engagement_of, find_engagement
from evadebench_decision.scenarios import DEFAULT_ENGAGEMENT, SCENARIOS, load_scenario


class StartDialog(QDialog):
    """Shipped names are offered, and a file's path can be typed or browsed for."""

    choice: tuple[str, Scenario, str]  # name, scenario with its seed, policy

    def __init__(self, parent: QWidget) -> None:
        """Build the dialog, over a `parent` window."""
        super().__init__(parent)
        self.setWindowTitle("New run")
        self.scenario = QComboBox(editable=True)
        self.policy = QComboBox(editable=True)
        self.seed = QLineEdit()
        self.note = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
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
        first = find_engagement(DEFAULT_ENGAGEMENT).default_scenario
        self.scenario.setCurrentText(first)
        self.scenario.currentTextChanged.connect(self._describe)
        self._describe(first)

    def _with_browser(self, box: QComboBox, files: str) -> QHBoxLayout:
        def browse() -> None:
            path, _ = QFileDialog.getOpenFileName(self, filter=files)
            if path:
                box.setCurrentText(path)

        row = QHBoxLayout()
        button = QPushButton("File…", autoDefault=False)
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
        name = self.scenario.currentText()
        policy = self.policy.currentText()
        try:
            find_policy(policy)
            scenario = load_scenario(name, {"seed": parse_value(self.seed.text())})
        except InputError as error:
            self.note.setText(str(error).removeprefix("--set: "))
            return
        self.choice = (name, scenario, policy)
        self.accept()

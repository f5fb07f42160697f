"""The panel in which a person chooses a scenario, changes it, and flies it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from evadebench.console import schema, theme
from evadebench.console.docks.keys import KeysTree
from evadebench.console.sources.own_bench import Choice
from evadebench.links.placement import read_lab
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_decision.palette import ORANGE
from evadebench_decision.policies.sources import find_policy
from evadebench_decision.registry import engagement_of, find_engagement
from evadebench_decision.scenarios import (
    DEFAULT_ENGAGEMENT,
    SCENARIOS,
    load_scenario,
    scenario_name,
)

_DETECTOR_ROW = 2  # of the form


def _choice_box() -> QComboBox:
    box = QComboBox(editable=True, minimumContentsLength=8)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


class ScenarioPanel(QWidget):
    """Shipped names are offered, and a file's path can be typed or browsed for."""

    def __init__(self) -> None:
        super().__init__()
        self.scenario = _choice_box()
        self.policy = _choice_box()
        self.detector = QLineEdit(placeholderText="the standard one")
        self.lab = QLineEdit(placeholderText="none: all on this machine")
        self.starts_paused = QCheckBox("Start paused")
        self.fly = QPushButton("Fly")
        self.save = QPushButton("Save…")
        self.search = QLineEdit(placeholderText="Find a key", clearButtonEnabled=True)
        self.keys = KeysTree()
        self.note = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.note.setMinimumHeight(3 * theme.line_height())
        self._arrange()

        self._name = ""
        self._base: Scenario | None = None  # without the changes
        self._fault = ""
        self.scenario.addItems(list(SCENARIOS.shipped))
        self.scenario.currentTextChanged.connect(self._load)
        # Not `activated`, which a box that loses the focus emits too. That would undo the changes.
        self.scenario.view().pressed.connect(lambda index: self._choose_scenario(index.data()))
        self.search.textChanged.connect(self.keys.show_only)
        self.keys.edited.connect(self._check)
        self.keys.explained.connect(self._explain)
        self._choose_scenario(find_engagement(DEFAULT_ENGAGEMENT).default_scenario)

    def _arrange(self) -> None:
        form = QFormLayout()
        self._form = form
        form.setVerticalSpacing(1)
        form.addRow("Scenario", self._browsing(self.scenario, self._choose_scenario, "(*.toml)"))
        form.addRow("Policy", self._browsing(self.policy, self._choose_policy, "(*.onnx *.py)"))
        form.addRow("Detector", self._browsing(self.detector, self.detector.setText, "(*.onnx)"))
        form.addRow("Lab", self._browsing(self.lab, self.lab.setText, "(*.toml)"))
        buttons = QHBoxLayout()
        for widget in (self.fly, self.save, self.starts_paused):
            buttons.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 0)
        column.setSpacing(3)
        column.addLayout(form)
        column.addLayout(buttons)
        column.addWidget(self.search)
        column.addWidget(self.keys, 1)
        column.addWidget(self.note)

    def _browsing(self, field: QWidget, take: Callable[[str], None], files: str) -> QHBoxLayout:
        def browse() -> None:
            path, _ = QFileDialog.getOpenFileName(self, filter=f"Files {files}")
            if path:
                take(path)

        button = QToolButton()
        button.setText("File…")
        button.clicked.connect(browse)
        row = QHBoxLayout()
        row.addWidget(field, 1)
        row.addWidget(button)
        return row

    def _choose_scenario(self, source: str) -> None:
        """Read a scenario afresh, even if it is the one that is named already."""
        with QSignalBlocker(self.scenario):
            self.scenario.setCurrentText(source)
        self._load(source)

    def _choose_policy(self, path: str) -> None:
        self.policy.setCurrentText(f"{path}:policy" if path.endswith(".py") else path)

    def _load(self, source: str) -> None:
        try:
            scenario = load_scenario(source)
        except InputError as error:
            self._base = None
            self._set_fault(str(error))
            return
        self._show(scenario_name(source), scenario, scenario.policy)

    def _show(self, name: str, scenario: Scenario, policy: str) -> None:
        self._name = name
        self._base = scenario
        self._form.setRowVisible(_DETECTOR_ROW, scenario.camera is not None)
        self.policy.clear()
        self.policy.addItems(engagement_of(scenario).policies)
        self.policy.setCurrentText(policy)
        self.keys.show_scenario(scenario)
        self.keys.show_only(self.search.text())
        self._set_fault("")
        self._explain(scenario.description)

    def adopt(self, name: str, scenario: Scenario, policy: str) -> None:
        """Show the `name`, `scenario` and `policy` of a run that did not begin here."""
        with QSignalBlocker(self.scenario):
            self.scenario.setCurrentIndex(-1)
            self.scenario.setCurrentText(name)
        self._show(name, scenario, policy)

    def _check(self) -> None:
        try:
            self.changed_scenario()
        except InputError as error:
            self._set_fault(str(error))
        else:
            self._set_fault("")

    def _set_fault(self, fault: str) -> None:
        if fault or self._fault:
            self.note.setText(fault)
            self.note.setStyleSheet(f"color: {ORANGE}" if fault else "")
        self._fault = fault
        self.fly.setEnabled(not fault)
        self.save.setEnabled(not fault)

    def _explain(self, text: str) -> None:
        if not self._fault:
            self.note.setText(text)

    def changed_scenario(self) -> Scenario:
        """Return the scenario with its changes, and any shipped policy. Raise if it cannot fly."""
        if not self._base:
            raise InputError(self._fault)
        changes = self.keys.changes()
        if self.policy.currentText() in engagement_of(self._base).policies:
            changes["policy"] = self.policy.currentText()
        return schema.changed(self._base, changes)

    def lab_file(self) -> Path | None:
        """Return the file of any lab, or raise InputError if it is none."""
        if not self.lab.text().strip():
            return None
        path = Path(self.lab.text().strip()).expanduser()
        read_lab(path)
        return path

    def choice(self) -> Choice:
        """Return what is to be flown, or raise InputError."""
        policy = self.policy.currentText().strip()
        find_policy(policy)
        scenario = self.changed_scenario()
        detector = self.detector.text().strip() if scenario.uses_images else ""
        if detector:
            ModelFile.read(detector)
        return Choice(self._name, scenario, policy, detector, self.lab_file())

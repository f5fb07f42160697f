"""A person at the real window."""

import pytest
from PySide6.QtCore import QPoint, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QMessageBox, QToolBar

from evadebench.console.application import open_window
from evadebench.console.menus.files import Files
from evadebench_proto.journal_pb2 import Order

LEFT = Qt.MouseButton.LeftButton


class Person:
    def __init__(self, qtbot, monkeypatch, source=None):
        self.qtbot = qtbot
        self.monkeypatch = monkeypatch
        self.window, self.controls = open_window(source)
        qtbot.addWidget(self.window)
        self.window.activateWindow()
        qtbot.waitUntil(self.window.isActiveWindow)

    @property
    def tick(self):
        source = self.window.source
        return source.tick.world.tick if source and source.tick else -1

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def click(self, name):
        self.until(self.controls.actions[name].isEnabled)
        self.qtbot.mouseClick(
            self.window.findChild(QToolBar, "Run").widgetForAction(self.controls.actions[name]),
            LEFT,
        )

    def press(self, key):
        self.window.activateWindow()
        self.qtbot.wait(80)
        self.qtbot.keyClick(self.window, key)
        self.qtbot.wait(80)

    def choose_file(self, name, path):
        self.monkeypatch.setattr(Files, "_ask_for", lambda *_, **__: path)
        self.until(self.controls.actions[name].isEnabled)
        self.controls.actions[name].trigger()

    def warning(self):
        """Dismiss the one box that is open, and return what it said."""
        (box,) = (box for box in self.window.findChildren(QMessageBox) if box.isVisible())
        box.close()
        return box.text()

    def fly(self, scenario, policy=None, paused=False, **keys):
        """Fly from the panel. A key's `__` stands for a dot."""
        panel = self.window.panel
        self.click("New…")
        panel.scenario.setCurrentText(str(scenario))
        if policy:
            panel.policy.setCurrentText(policy)
        for key, text in keys.items():
            self.type_in(key.replace("__", "."), text)
        panel.starts_paused.setChecked(paused)
        self.qtbot.mouseClick(panel.fly, LEFT)
        self.until(lambda: self.tick >= 0)

    def type_in(self, key, text):
        editor = self.window.panel.keys.editors[key]
        if isinstance(editor, QComboBox):
            editor.setCurrentText(text)
        else:
            editor.clear()
            self.qtbot.keyClicks(editor, text)

    def finish(self):
        """Fly on at full pace, and return the result."""
        source = self.window.source
        source.order(Order(pace=0))
        if source.paused:
            self.press(Qt.Key.Key_Space)
        self.until(lambda: source.result)
        return source.result

    def click_at_time(self, seconds):
        slider = self.window.slider
        self.qtbot.mouseClick(slider, LEFT, pos=QPoint(round(slider.x_of(seconds)), 10))

    def look_at(self, dock):
        self.window.docking.bring_forward(dock)
        self.qtbot.wait(150)

    def answer_next(self, button):
        """Press a button of the question that is about to be asked."""

        def answer():
            box = QApplication.activeModalWidget()
            self.question = box.text()
            next(one for one in box.buttons() if one.text() == button).click()

        QTimer.singleShot(0, answer)

    def log(self):
        return [moment.text for moment in self.window.events.moments]

    def commands(self):
        return {action.text(): action.shortcut().toString() for action in self.controls.commands}


@pytest.fixture
def person(qtbot, monkeypatch):
    QSettings("evadebench", "console").clear()
    return lambda source=None: Person(qtbot, monkeypatch, source)

"""A tree of a scenario's keys, each with a field to edit it in."""

from html import escape

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from evadebench.console.schema import Key, keys_in
from evadebench_configs.scenario import Scenario

MOST_CHARACTERS = 20_000  # of a value that can be edited here

Editor = QLineEdit | QComboBox


def _text_in(editor: Editor) -> str:
    return editor.currentText() if isinstance(editor, QComboBox) else editor.text()


def help_for(key: Key) -> str:
    """Return all that the schema says of a `key`."""
    span = f" From {key.span}." if key.span else ""
    return f"{key.dotted}: {key.help}{span}"


class KeysTree(QTreeWidget):
    """One row for each key, under its table. A changed one is in bold.

    Attributes:
        editors: The field of each key, by its dotted name.
    """

    edited = Signal()
    explained = Signal(str)  # A field has the focus, and this is its help.

    def __init__(self) -> None:
        super().__init__(columnCount=3)
        self.setIndentation(10)
        self.setHeaderLabels(["key", "value", "range"])
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.editors: dict[str, Editor] = {}
        self._keys: dict[str, Key] = {}
        self._items: dict[str, QTreeWidgetItem] = {}  # of keys and of tables

    def show_scenario(self, scenario: Scenario) -> None:
        """Show the keys of another `scenario`, with none changed."""
        self.clear()
        self.editors = {}
        self._items = {"": self.invisibleRootItem()}
        self._keys = {key.dotted: key for key in keys_in(scenario)}
        for key in self._keys.values():
            item = self._item(key.dotted)
            item.setText(2, key.limits)
            for column in (0, 2):
                item.setToolTip(column, f"<p>{escape(help_for(key))}</p>")
            self.editors[key.dotted] = self._editor_for(key)
            self.setItemWidget(item, 1, self.editors[key.dotted])
        self.expandAll()
        self.setColumnWidth(2, self.fontMetrics().horizontalAdvance("0.05 to 36000 s.."))

    def _item(self, dotted: str) -> QTreeWidgetItem:
        if dotted not in self._items:
            table, _, name = dotted.rpartition(".")
            self._items[dotted] = QTreeWidgetItem(self._item(table), [name])
        return self._items[dotted]

    def _editor_for(self, key: Key) -> Editor:
        editor: Editor
        if key.choices:
            editor = QComboBox()
            editor.addItems(key.choices)
            editor.setCurrentText(key.text)
            editor.currentTextChanged.connect(lambda: self._note_edit(key))
        elif len(key.text) > MOST_CHARACTERS:
            editor = QLineEdit(readOnly=True, placeholderText="too long: edit its file")
        else:
            editor = QLineEdit(key.text, placeholderText="unset", cursorPosition=0)
            editor.textChanged.connect(lambda: self._note_edit(key))
        editor.setObjectName(key.dotted)
        editor.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        editor.installEventFilter(self)
        return editor

    def _note_edit(self, key: Key) -> None:
        item = self._items[key.dotted]
        font = item.font(0)
        font.setBold(_text_in(self.editors[key.dotted]) != key.text)
        item.setFont(0, font)
        self.edited.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Explain a field that gets the focus, and let the wheel scroll, not choose."""
        key = self._keys.get(watched.objectName())
        if key and event.type() == QEvent.Type.FocusIn:
            self.explained.emit(help_for(key))
        if key and isinstance(watched, QWidget) and event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def changes(self) -> dict[str, object]:
        """Return the values that have been changed, by dotted key."""
        changes = {}
        for dotted, editor in self.editors.items():
            key = self._keys[dotted]
            if _text_in(editor) != key.text and len(key.text) <= MOST_CHARACTERS:
                changes[dotted] = key.value_of(_text_in(editor))
        return changes

    def show_only(self, word: str) -> None:
        """Hide the keys whose names lack a `word`."""
        found = [dotted for dotted in self._keys if word.strip().lower() in dotted.lower()]
        for dotted, item in self._items.items():
            if dotted:
                item.setHidden(not any(f"{one}.".startswith(f"{dotted}.") for one in found))

"""A table of figures that is filled again at each tick."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from evadebench.console import theme
from evadebench_decision.palette import ORANGE


class Figures(QTableWidget):
    """Named rows. A column is never narrower than its head."""

    def __init__(self, heads: Sequence[str]) -> None:
        """Make a column for each of some `heads`."""
        super().__init__(0, len(heads))
        self.setHorizontalHeaderLabels(list(heads))
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.verticalHeader().setHighlightSections(False)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)

    def set_rows(self, names: Sequence[str], widest: Sequence[str]) -> None:
        """Make a row for each of some `names`, and room for the `widest` text of each column."""
        row_height = theme.line_height() + 4
        self.verticalHeader().setMinimumSectionSize(row_height)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.setRowCount(len(names))
        self.setVerticalHeaderLabels(list(names))
        header = self.horizontalHeader()
        for column, text in enumerate(widest):
            needed = self.fontMetrics().horizontalAdvance(text) + row_height // 2
            header.resizeSection(column, max(needed, header.sectionSizeHint(column)))
            for row in range(len(names)):
                self.setItem(row, column, QTableWidgetItem())
        self.setMaximumHeight(header.sizeHint().height() + row_height * len(names) + 4)

    def colour_name(self, row: int, colour: str) -> None:
        """Write the name of a `row` in a `colour`."""
        item = self.verticalHeaderItem(row)
        assert item
        item.setForeground(QColor(colour))

    def set_row(self, row: int, cells: Sequence[str], is_alarming: bool = False) -> None:
        """Show some `cells` in a `row`, in another colour if it `is_alarming`."""
        for column, text in enumerate(cells):
            item = self.item(row, column)
            assert item
            item.setText(text)
            item.setToolTip(f"<p>{escape(text)}</p>")
            item.setForeground(QColor(ORANGE if is_alarming else "white"))

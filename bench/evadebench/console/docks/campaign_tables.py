"""The two tables of a campaign: its rows and its runs. Their columns are arrays, to sort fast."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from evadebench.campaigns.listing import FAILED, SUCCEEDED, Listing
from evadebench_decision.palette import ORANGE
from evadebench_decision.simulation import Flags, Integers

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class Column(NamedTuple):
    """One column of a table."""

    head: str
    keys: NDArray[Any]  # for each item, the number by which it is sorted
    text: Callable[[int], str]  # from an item's place


def _of_texts(head: str, texts: Sequence[str], which: Integers) -> Column:
    """Return a column that has one of a few texts for each item."""
    _, ranks = np.unique(np.array(texts, str), return_inverse=True)
    return Column(head, ranks[which], lambda item: texts[which[item]])


def _of_numbers(head: str, values: NDArray[Any], form: str = "z.7g") -> Column:
    def text(item: int) -> str:
        return "" if math.isnan(values[item]) else format(values[item], form)

    return Column(head, values, text)


def _names(listing: Listing, cells: Integers) -> list[Column]:
    return [
        _of_texts("scenario", [cell.situation for cell in listing.cells], cells),
        _of_texts("policy", [cell.policy for cell in listing.cells], cells),
    ]


def row_columns(listing: Listing) -> list[Column]:
    """Return the columns of a `listing`'s cells. The first sorts the worst to the top."""
    count = len(listing.cells)
    runs = np.bincount(listing.cell, minlength=count)
    successes = np.bincount(listing.cell[listing.severity == SUCCEEDED], minlength=count)
    errors = np.bincount(listing.cell[listing.severity == FAILED], minlength=count)
    rates = np.divide(100 * successes, runs, out=np.full(count, math.nan), where=runs > 0)
    noun = listing.cells[0].engagement.success if listing.cells else "success"
    return [
        _of_numbers(f"{noun} [%]", rates, ".1f"),
        *_names(listing, np.arange(count)),
        _of_numbers("runs", runs, "d"),
        _of_numbers("errors", errors, "d"),
    ]


def run_columns(listing: Listing, partners: Integers | None) -> list[Column]:
    """Return those of a `listing`'s runs, and any `partners`. The first sorts failures first."""

    def outcome(run: int) -> str:
        return str(listing.outcome_names[listing.outcome[run]]) if run >= 0 else ""

    columns = [Column("outcome", listing.severity, outcome)]
    if partners is not None:
        severities = np.where(partners >= 0, listing.severity[partners], SUCCEEDED + 1)
        columns.append(Column("beside", severities, lambda run: outcome(partners[run])))
    columns += _names(listing, listing.cell)
    columns.append(_of_numbers("seed", listing.seed, "d"))
    if listing.errors:
        columns.append(Column("why", listing.severity, lambda run: listing.errors.get(run, "")))
    labels = {one.name: one.label for cell in listing.cells for one in cell.engagement.figures}
    for name, values in listing.figures.items():
        columns.append(_of_numbers(labels.get(name, name), values.round(3)))
    return columns


def matching(listing: Listing, words: str) -> Flags:
    """Return which of a `listing`'s runs have all of some `words` in a name, or as their seed."""
    names = [f"{cell.situation} {cell.policy}".lower() for cell in listing.cells]
    wanted = np.ones(len(listing.seed), bool)
    for word in words.lower().split():
        found = np.array([word in name for name in names], bool)[listing.cell]
        found |= np.array([word in name for name in listing.outcome_names], bool)[listing.outcome]
        found[[run for run, why in listing.errors.items() if word in why.lower()]] = True
        if word.isascii() and word.isdecimal() and len(word) < 19:
            found |= listing.seed == int(word)
        wanted &= found
    return wanted


class Table(QAbstractTableModel):
    """Some of its items, sorted by one column.

    Attributes:
        shown: The place of each row's item.
    """

    def __init__(self) -> None:
        super().__init__()
        self._columns: Sequence[Column] = ()
        self._alarming: Flags = np.empty(0, bool)
        self._sorting = (0, Qt.SortOrder.AscendingOrder)
        self.shown: Integers = np.empty(0, np.int64)

    def fill(self, columns: Sequence[Column], wanted: Flags, alarming: Flags) -> None:
        """Show the items of some `columns` that are `wanted`, and colour those `alarming`."""
        self.beginResetModel()
        self._columns = columns
        self._alarming = alarming
        self.shown = np.flatnonzero(wanted)
        self._put_in_order()
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Put the rows in an `order` of a `column`."""
        self.beginResetModel()
        self._sorting = (column, order)
        self._put_in_order()
        self.endResetModel()

    def _put_in_order(self) -> None:
        column, order = self._sorting
        if 0 <= column < len(self._columns):
            keys = self._columns[column].keys[self.shown]
            if order == Qt.SortOrder.DescendingOrder:
                keys = -keys
            self.shown = self.shown[np.argsort(keys, kind="stable")]

    def rowCount(self, parent: Index = _ROOT) -> int:
        """Return how many rows lie under a `parent`."""
        return 0 if parent.isValid() else len(self.shown)

    def columnCount(self, parent: Index = _ROOT) -> int:
        """Return how many columns lie under a `parent`."""
        return 0 if parent.isValid() else len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        """Return the head of a `section` in an `orientation`, if that is the `role` asked for."""
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self._columns[section].head if section < len(self._columns) else None
        return None

    def data(self, index: Index, role: int = 0) -> object:
        """Return the text, the tip or the colour of the cell at an `index`, by its `role`."""
        item = self.shown[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return self._columns[index.column()].text(item)
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{escape(self._columns[index.column()].text(item))}</p>"
        if role == Qt.ItemDataRole.ForegroundRole and self._alarming[item]:
            return QColor(ORANGE)
        return None

"""The dock that lists a campaign's rows and runs."""

import numpy as np
from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from evadebench.campaigns.listing import FAILED, SUCCEEDED, Listing
from evadebench.console import theme
from evadebench.console.docks.campaign_tables import Table, matching, row_columns, run_columns
from evadebench_decision.simulation import Integers

WIDEST_COLUMN = 14  # at first, in heights of a line
MEASURED_ROWS = 50  # by which a column's width is chosen


def _view_of(table: Table) -> QTableView:
    view = QTableView()
    view.setModel(table)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.setWordWrap(False)
    view.verticalHeader().hide()
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setResizeContentsPrecision(MEASURED_ROWS)
    view.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.setSortingEnabled(True)
    return view


def _fit_columns(view: QTableView) -> None:
    view.verticalHeader().setMinimumSectionSize(1)
    view.verticalHeader().setDefaultSectionSize(theme.line_height() + 4)
    view.resizeColumnsToContents()
    for column in range(view.model().columnCount()):
        widest = max(
            WIDEST_COLUMN * theme.line_height(), view.horizontalHeader().sectionSizeHint(column)
        )
        view.setColumnWidth(column, min(view.columnWidth(column), widest))


class CampaignPanel(QWidget):
    """Rows above, and below them the runs of the chosen rows, failures first."""

    chosen = Signal(int)  # A person has asked for the run at this place of the listing.

    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing | None = None
        self.partners: Integers | None = None  # for each run, the one to show beside it
        self.rows = Table()
        self.runs = Table()
        self.rows_view = _view_of(self.rows)
        self.runs_view = _view_of(self.runs)
        self.runs_view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.rows_view.setSelectionMode(QTableView.SelectionMode.MultiSelection)
        self.search = QLineEdit(placeholderText="Filter: words or a seed", clearButtonEnabled=True)
        self.outcome = QComboBox()
        self.beside = QComboBox(minimumContentsLength=12)
        self.beside.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.note = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._arrange()
        self.search.textChanged.connect(lambda: self._list_runs())
        self.outcome.currentIndexChanged.connect(lambda: self._list_runs())
        self.rows_view.selectionModel().selectionChanged.connect(lambda: self._list_runs())
        self.rows.modelReset.connect(self._list_runs)
        self.beside.currentIndexChanged.connect(lambda: self._pair())
        self.runs_view.clicked.connect(self._choose)

    def _arrange(self) -> None:
        choices = QHBoxLayout()
        choices.addWidget(self.outcome)
        choices.addWidget(self.beside, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 0)
        column.setSpacing(3)
        column.addWidget(self.rows_view, 1)
        column.addWidget(self.search)
        column.addLayout(choices)
        column.addWidget(self.runs_view, 2)
        column.addWidget(self.note)

    def show_listing(self, listing: Listing) -> None:
        """List the rows and the runs of another `listing`."""
        self.listing = listing
        self.partners = None
        with QSignalBlocker(self.outcome), QSignalBlocker(self.beside), QSignalBlocker(self.search):
            self.search.clear()
            self.outcome.clear()
            self.outcome.addItems(["any outcome", *listing.outcome_names])
            self.beside.clear()
            self.beside.addItem("beside no other policy")
            for policy in listing.policies:
                self.beside.addItem(f"beside {policy}", policy)
        self.beside.setEnabled(len(listing.policies) > 1)
        has_errors = np.isin(range(len(listing.cells)), listing.cell[listing.severity == FAILED])
        self.rows.fill(row_columns(listing), np.ones(len(listing.cells), bool), has_errors)
        _fit_columns(self.rows_view)
        _fit_columns(self.runs_view)

    def _pair(self) -> None:
        assert self.listing
        selected = self.runs_view.selectionModel().selectedRows()
        run = self.runs.shown[selected[0].row()] if selected else None
        policy = self.beside.currentData()
        self.partners = self.listing.partners(policy) if policy else None
        self._list_runs()
        _fit_columns(self.runs_view)
        if run is not None:
            self.choose_run(int(run))

    def _list_runs(self) -> None:
        listing = self.listing
        if not listing:
            return
        wanted = matching(listing, self.search.text())
        if self.outcome.currentIndex() > 0:
            wanted &= listing.outcome == self.outcome.currentIndex() - 1
        rows = [index.row() for index in self.rows_view.selectionModel().selectedRows()]
        if rows:
            wanted &= np.isin(listing.cell, self.rows.shown[rows])
        self.runs.fill(run_columns(listing, self.partners), wanted, listing.severity != SUCCEEDED)
        self.note.setText(f"{len(self.runs.shown)} of {len(wanted)} runs. A click flies one again.")

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(int(self.runs.shown[index.row()]))

    def choose_run(self, run: int) -> None:
        """Select the `run` at this place of the listing, and ask for it."""
        for row in np.flatnonzero(self.runs.shown == run):
            self.runs_view.selectRow(int(row))
        self.chosen.emit(run)

"""CSV that pandas and a spreadsheet both read as it is."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from evadebench_configs.support.outputs import replacing

ENCODING = "utf-8-sig"  # The mark tells a spreadsheet that this is UTF-8.
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_cell(value: object) -> object:
    """Return a `value` as a cell: on one line, and never as a formula."""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = " ".join(value.splitlines()).strip()
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` of values as lines of CSV."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write to a claimed `path` the headings of the `columns`, and then `rows` of values."""
    with replacing(path) as draft, draft.open("w", encoding=ENCODING, newline="") as file:
        file.write(csv_text([columns]))
        file.writelines(csv_text([row]) for row in rows)

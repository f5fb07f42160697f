"""One HTML file that needs nothing else, with each figure also saved as a PDF and a CSV."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from evadebench.drawing import latex
from evadebench.drawing.looks import Looks
from evadebench.drawing.style import column_width
from evadebench.drawing.tables import write_csv
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import claim_folder, make_folder, write_bytes, write_text

MOST_ROWS = 400
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1b1b; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid #e4e4e4 }
th { border-bottom: 2px solid #999 }
pre { background: #f4f4f4; padding: .6rem; overflow-x: auto; font-size: 13px }
figure { margin: 1rem 0 } img { max-width: 100% } figcaption { color: #555; font-size: 13px }
"""


def percent(rate: float | None, interval: Sequence[float] | None = None) -> str:
    """Return a `rate` from 0 to 1, and the two ends of any `interval` around it, in per cent."""
    if rate is None:
        return "none"
    if not interval:
        return f"{rate:.1%}"
    return f"{rate:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else str(value)


@contextmanager
def claim_report(folder: Path, subject: str, outputs: Sequence[str], force: bool) -> Iterator[None]:
    """Keep other writers out of a study's folder, and refuse one that holds another's report.

    Args:
        folder: It is made if need be. Each of the files is replaced, and none is deleted.
        subject: What the report is about. `study.txt` keeps it.
        outputs: Globs of the files that come with `report.html`.
        force: Whether to replace a report on something else.
    """
    marker = folder / "study.txt"
    with claim_folder(
        folder, (marker.name, "report.html", latex.FILE, *outputs), force=False
    ) as present:
        is_ours = marker in present and marker.read_bytes() == subject.encode()
        if present and not is_ours and not force:
            raise InputError(
                f"{folder}: holds another report, with {present[0].name}. Choose another folder, "
                "or pass --force."
            )
        write_text(marker, subject)
        yield


class Page:
    """A report, built from the top down. All that it is given is text, never markup."""

    def __init__(self, folder: Path, title: str) -> None:
        """Begin a report with a `title`, whose files go into a `folder`."""
        self._folder = folder
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]
        self._section = title
        self._tables: list[str] = []  # in LaTeX
        self.looks = Looks()

    def heading(self, text: str) -> None:
        """Begin a section, with this `text` as its heading."""
        self._section = text
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        """Add a `text` as a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def commands(self, lines: Iterable[str]) -> None:
        """Add `lines` for the reader to copy into a terminal."""
        text = "\n".join(lines)
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Add `rows` of values under the headings of their `columns`, leaving out empty columns."""
        used = [k for k in range(len(columns)) if any(row[k] not in (None, "") for row in rows)]
        head = "".join(f"<th>{escape(columns[k])}</th>" for k in used)
        body = ""
        texts = [[_shown(row[k]) for k in used] for row in rows[:MOST_ROWS]]
        if used:
            self._tables.append(latex.tabular(self._section, [columns[k] for k in used], texts))
        for line in texts:
            cells = "".join(f"<td>{escape(text)}</td>" for text in line)
            body += f"<tr>{cells}</tr>\n"
        self._parts.append(f"<div><table><tr>{head}</tr>\n{body}</table></div>")
        if len(rows) > MOST_ROWS:
            self.text(f"These are the first {MOST_ROWS} of {len(rows)} rows. The CSV has them all.")

    def data(self, name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Path:
        """Save `rows` under the headings of their `columns`, and return `figures/NAME.csv`."""
        path = make_folder(self._folder / "figures") / f"{name}.csv"
        write_csv(path, columns, rows)
        return path

    def figure(
        self,
        name: str,
        caption: str,
        figure: Figure,
        columns: Sequence[str],
        rows: Iterable[Iterable[object]],
    ) -> None:
        """Add a figure, and save it as `figures/NAME.pdf` beside the numbers that it shows.

        Args:
            name: Of its files, without a suffix.
            caption: Goes under it.
            figure: What is drawn.
            columns: The headings of the numbers that it shows.
            rows: Those numbers.
        """
        figure.set_figwidth(column_width() or figure.get_figwidth())
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # Once is enough, and it is most of the time.
        document = io.BytesIO()
        figure.savefig(document, format="pdf", metadata={"CreationDate": None})
        table = self.data(name, columns, rows)
        write_bytes(table.with_suffix(".pdf"), document.getvalue())
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)} (figures/{escape(name)}.pdf)</figcaption></figure>"
        )

    def save(self) -> Path:
        """Write `report.html`, and beside it its tables in LaTeX. Return its path."""
        write_text(self._folder / latex.FILE, "\n".join(self._tables))
        path = self._folder / "report.html"
        write_text(
            path,
            '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{self._title}</title><style>{_STYLE}</style>\n" + "\n".join(self._parts),
        )
        return path

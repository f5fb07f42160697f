"""One HTML file that needs nothing else, with each figure also saved as a PDF and a CSV."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from evadebench.drawing.tables import write_csv
from evadebench_configs.support.outputs import make_folder, write_bytes, write_text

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
    """Return a fraction, and any interval around it, for people."""
    if rate is None:
        return "none"
    around = f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
    return f"{rate:.1%}{around}"


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else escape(str(value))


class Page:
    """A report, built from the top down. All that it is given is text, never markup."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder, self._title = folder, escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        """Begin a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def commands(self, lines: Iterable[str]) -> None:
        """Add lines to copy."""
        self._parts.append(f"<pre>{escape(chr(10).join(lines))}</pre>")

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Add a table, without the columns that hold nothing."""
        used = [k for k in range(len(columns)) if any(row[k] not in (None, "") for row in rows)]
        head = "".join(f"<th>{escape(columns[k])}</th>" for k in used)
        body = "".join(
            "<tr>" + "".join(f"<td>{_shown(row[k])}</td>" for k in used) + "</tr>\n"
            for row in rows[:MOST_ROWS]
        )
        self._parts.append(f"<div><table><tr>{head}</tr>\n{body}</table></div>")
        if len(rows) > MOST_ROWS:
            self.text(f"These are the first {MOST_ROWS} of {len(rows)} rows. The CSV has them all.")

    def data(self, name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Path:
        """Save `figures/NAME.csv`."""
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
        """Add a figure, and save it as `figures/NAME.pdf` beside the numbers that it shows."""
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # Once is enough, and it is most of the time.
        document = io.BytesIO()
        figure.savefig(document, format="pdf", metadata={"CreationDate": None})
        write_bytes(self.data(name, columns, rows).with_suffix(".pdf"), document.getvalue())
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)} (figures/{escape(name)}.pdf)</figcaption></figure>"
        )

    def save(self) -> Path:
        """Write `report.html`."""
        path = self._folder / "report.html"
        write_text(
            path,
            '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{self._title}</title><style>{_STYLE}</style>\n" + "\n".join(self._parts),
        )
        return path

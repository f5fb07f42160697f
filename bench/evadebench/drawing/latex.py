"""A report's tables for a paper, in LaTeX with the package booktabs."""

from collections.abc import Sequence

from evadebench_configs.support.errors import printable

FILE = "tables.tex"
_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _line(cells: Sequence[str]) -> str:
    """The braces keep a `[` or a `*` at the start from belonging to the last line's end."""
    first, *others = (printable(cell).translate(_ESCAPES) for cell in cells)
    return " & ".join((f"{{{first}}}", *others)) + r" \\"


def tabular(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` of texts under the headings of their `columns`, with a `title` as a comment."""
    lines = [f"% {printable(title)}", rf"\begin{{tabular}}{{{'l' * len(columns)}}}", r"\toprule"]
    lines += [_line(columns), r"\midrule", *map(_line, rows), r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"

"""A table that can be written as CSV, LaTeX or HTML. Users' text stays text in each."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_LATEX = str.maketrans(
    {letter: rf"\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "λ": r"$\lambda$",
        "β": r"$\beta$",
        "–": "--",
    }
)


@dataclass(frozen=True)
class Column:
    """`spec` formats numbers, and is empty for text. A `shaded` cell is coloured by its value, 0 to 1."""

    heading: str
    field: str
    spec: str = ".3f"
    meaning: str = ""
    shaded: bool = False
    lower_is_better: bool = False

    def text(self, row: Mapping[str, Any]) -> str:
        value = row.get(self.field)
        if value is None:
            return "–"
        if not self.spec:
            return " ".join(str(value).split())
        # Significant digits, but never an exponent for a large value.
        return f"{value:,.0f}" if self.spec == ".3g" and abs(value) >= 999.5 else format(value, self.spec)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]

    def csv(self) -> str:
        """At full precision, under the names of the fields."""
        return csv_text(self.rows, [column.field for column in self.columns])

    def latex(self) -> str:
        """A `tabular` for the booktabs package."""
        cells = [[column.heading for column in self.columns]]
        cells += [[column.text(row) for column in self.columns] for row in self.rows]
        head, *body = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in cells)
        sides = "".join("r" if column.spec else "l" for column in self.columns)
        lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([f"% {' '.join(self.caption.split())}", *lines, r"\end{tabular}", ""])


def csv_text(rows: Sequence[Mapping[str, Any]], fields: Sequence[str]) -> str:
    text = io.StringIO()
    lines = [fields, *([row.get(field) for field in fields] for row in rows)]
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    # A spreadsheet would run it as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

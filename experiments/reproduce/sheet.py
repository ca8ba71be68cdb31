"""A finished table: its text in Markdown, CSV or LaTeX, and its file."""

import collections
import csv
import dataclasses
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

import tabulate

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table
from skipflow_tf.readers.delimited import guard
from skipflow_tf.storage import files

MISSING = "missing"
FORMATS = ("markdown", "csv", "latex")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"†": r"$^\dagger$", "±": r"$\pm$", "−": "$-$", "δ": r"$\delta$", "×": r"$\times$"}
    | {"↓": r"$\downarrow$"}
    | {"–": r"\textendash{}", "<": "$<$", ">": "$>$", "|": "$|$"}
    | {"[": "{[}", "*": "{*}"}  # At the start of a row, the \\ before them would take them.
)
# Scales a table down to the text's width, if the document has graphicx.
_FIT = (
    r"\providecommand{\resizebox}[3]{#3}",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)

tabulate.MIN_PADDING = 0  # Or each column is two spaces wider than its heading.


class UserText(str):
    """A cell that no format may read as markup, a formula or a missing figure."""


class Figure(str):
    """A measured value. LaTeX sets the best in bold, and shows its `mark` of significance."""

    value: float
    mark: str  # A superscript, in LaTeX's mathematics.
    after: str

    def __new__(cls, value: float, mark: str = "", after: str = "", sign: bool = False) -> Self:
        figure = super().__new__(cls, (signed if sign else fixed)(value) + after)
        figure.value, figure.mark, figure.after = round(value, 3), mark, after
        return figure


@dataclasses.dataclass(frozen=True)
class Sheet:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1  # This many columns are words, set flush left.
    warning: str = ""  # Of synthetic essays or other folds. Every format shows it.
    plain: "Sheet | None" = None  # The same figures at one a cell, for CSV.
    name: str = ""  # For LaTeX's label. By default it is made from the header.
    best_of: Literal["column", "row", None] = None  # Where `Figure`s compete for bold type.
    typeset: "Sheet | None" = None  # Its header, rows and notes for LaTeX, if they differ.

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str]]) -> "Sheet":
        return cls(list(rows[0]), [list(row.values()) for row in rows])

    def render(self, form: str = "markdown") -> str:
        return {"markdown": self._markdown, "csv": self._csv, "latex": self._latex}[form]()

    def _markdown(self) -> str:
        rows = [list(map(_for_markdown, row)) for row in (self.header, *self.rows)]
        table = self._tabulated("pipe", rows)
        parts = [self.warning and f"**{self.warning}**", table, " ".join(self.notes)]
        return "\n\n".join(filter(None, parts))

    def _latex(self) -> str:
        sheet = self.typeset or self
        best = _best_places(sheet.rows, self.best_of)
        rows = [
            [_for_latex(text, (row, column) in best) for column, text in enumerate(texts)]
            for row, texts in enumerate(sheet.rows)
        ]
        table = self._tabulated("latex_raw", [list(map(_for_latex, sheet.header)), *rows])
        for rule in (r"\toprule", r"\midrule", r"\bottomrule"):  # Its own booktabs would escape.
            table = table.replace("\n\\hline", f"\n{rule}", 1)
        bold = f"The best of our figures in each {self.best_of} is in bold." * bool(best)
        caption = _for_latex(" ".join(filter(None, [self.warning, *sheet.notes, bold])))
        name = self.name or "-".join(re.findall(r"[a-z0-9]+", " ".join(self.header).lower())[:5])
        lines = [r"\begin{table*}  % Needs \usepackage{booktabs,graphicx}.", r"\centering\small"]
        lines += [*_FIT, table + "}", rf"\caption{{{caption}}}", rf"\label{{tab:{name}}}"]
        return "\n".join([*lines, r"\end{table*}"])

    def _tabulated(self, style: str, rows: Sequence[Sequence[str]]) -> str:
        sides = ["left"] * self.labels + ["right"] * (len(rows[0]) - self.labels)
        return tabulate.tabulate(rows[1:], rows[0], style, disable_numparse=True, colalign=sides)

    def _csv(self) -> str:
        sheet, text = self.plain or self, io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*sheet.header, *["warning"] * bool(self.warning)])
        for row in sheet.rows:
            writer.writerow([*map(_for_csv, row), *[self.warning] * bool(self.warning)])
        return text.getvalue().rstrip("\n")


def print_sheets(form: str, *sheets: Sheet) -> None:
    print("\n\n".join(sheet.render(form) for sheet in sheets))


def fixed(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:+z.{digits}f}".replace("-", "−")


def store_figures(path: Path, text: str) -> None:
    """Writes the CSV `text` in place of an earlier table of the same kind, and of nothing else."""
    if path.exists() and path.stat().st_size:
        columns = {*next(csv.reader(text.splitlines())), "warning"}
        if others := [column for column in open_table(path).columns if column not in columns]:
            raise SkipFlowError(
                f"{path}: has a column {others[0]!r}, which would be lost. Move the file, or name "
                "another --results."
            )
    files.write_text(path, text)


def _for_markdown(text: str) -> str:
    if isinstance(text, UserText):
        return re.sub(r"[][\\`*_<>|&~$]", r"\\\g<0>", _on_one_line(text))
    return text.replace("|", r"\|")


def _best_places(rows: Sequence[Sequence[str]], best_of: str | None) -> set[tuple[int, int]]:
    """Figures that print alike are all the best. One that has no rival is not."""
    rivals: dict[int, dict[tuple[int, int], float]] = collections.defaultdict(dict)
    for row, texts in enumerate(rows if best_of else ()):
        for column, text in enumerate(texts):
            if isinstance(text, Figure):
                rivals[row if best_of == "row" else column][row, column] = text.value
    contests = [values for values in rivals.values() if len(values) > 1]
    return {place for each in contests for place in each if each[place] == max(each.values())}


def _for_latex(text: str, is_best: bool = False) -> str:
    if isinstance(text, Figure):
        value = _for_latex(text.removesuffix(text.after))
        value = rf"\textbf{{{value}}}" if is_best else value
        mark = f"$^{{{text.mark}}}$" * bool(text.mark)
        # Lapped, it takes no room, so that the digits of a column line up.
        mark = rf"\rlap{{{mark}}}" if mark and not text.after else mark
        return value + mark + _for_latex(text.after)
    if isinstance(text, UserText):
        latex = _on_one_line(text).translate(_LATEX)
    else:
        latex = re.sub(r"`([^`]+)`", r"\\texttt{\1}", text.translate(_LATEX))
    # Braces keep -- from becoming a dash, and ?` an inverted question mark.
    return re.sub(r"(?<=-)(?=-)|(?=`)", "{}", latex)


def _for_csv(text: str) -> str:
    if isinstance(text, UserText):
        return guard(text)
    return "" if text == MISSING else text.replace("−", "-")


def _on_one_line(text: str) -> str:
    """Nor does it keep the control characters that a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())

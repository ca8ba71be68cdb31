"""A finished table: its text in Markdown, CSV or LaTeX, and its file."""

import csv
import dataclasses
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path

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
    | {"–": r"\textendash{}", "<": "$<$", ">": "$>$", "|": "$|$"}
)

tabulate.MIN_PADDING = 0  # Or each column is two spaces wider than its heading.


class UserText(str):
    """A cell that no format may read as markup, a formula or a missing figure."""


@dataclasses.dataclass(frozen=True)
class Sheet:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1  # This many columns are words, set flush left.
    warning: str = ""  # Of synthetic essays or other folds. Every format shows it.
    plain: "Sheet | None" = None  # The same figures at one a cell, for CSV.

    def render(self, form: str = "markdown") -> str:
        return {"markdown": self._markdown, "csv": self._csv, "latex": self._latex}[form]()

    def _markdown(self) -> str:
        table = self._tabulated("pipe", _for_markdown)
        parts = [self.warning and f"**{self.warning}**", table, " ".join(self.notes)]
        return "\n\n".join(filter(None, parts))

    def _latex(self) -> str:
        table = self._tabulated("latex_raw", _for_latex)
        caption = " ".join([self.warning, *self.notes]).strip().translate(_LATEX)
        lines = [r"\begin{table*}", r"\centering\scriptsize", table, rf"\caption{{{caption}}}"]
        return "\n".join([*lines, r"\end{table*}"])

    def _tabulated(self, style: str, escape: Callable[[str], str]) -> str:
        header, *rows = ([escape(text) for text in row] for row in (self.header, *self.rows))
        sides = ["left"] * self.labels + ["right"] * (len(header) - self.labels)
        return tabulate.tabulate(rows, header, style, disable_numparse=True, colalign=sides)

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


def _for_latex(text: str) -> str:
    if isinstance(text, UserText):
        # Braces keep -- from becoming a dash, and ?` an inverted question mark.
        return re.sub(r"(?<=-)(?=-)|(?=`)", "{}", _on_one_line(text).translate(_LATEX))
    return text.translate(_LATEX)


def _for_csv(text: str) -> str:
    if isinstance(text, UserText):
        return guard(text)
    return "" if text == MISSING else text.replace("−", "-")


def _on_one_line(text: str) -> str:
    """Nor does it keep the control characters that a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())

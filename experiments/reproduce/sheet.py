"""A finished table, and its text in Markdown, CSV or LaTeX."""

import csv
import dataclasses
import io
from collections.abc import Sequence

from reproduce.figure_files import store_figures
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage.files import user_path

MISSING = "missing"
FORMATS = ("markdown", "csv", "latex")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"†": r"$^\dagger$", "±": r"$\pm$", "−": "$-$", "δ": r"$\delta$", "×": r"$\times$"}
    | {"–": "--", "<": "$<$", ">": "$>$", "|": "$|$"}
)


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

    def show(self, folder: str | None, name: str) -> None:
        """Prints the table and, given a folder of results, stores it there for the docs."""
        print(self.render(), end="\n\n", flush=True)
        if folder:
            path = user_path(folder) / f"{name}.csv"
            if self.warning and path.exists() and self.warning.encode() not in path.read_bytes():
                raise SkipFlowError(f"{path}: has figures from other data. Name another --results.")
            store_figures(path, self.render("csv") + "\n")

    def _markdown(self) -> str:
        rows = [[text.replace("|", r"\|") for text in row] for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * (w - 1) + "-:"[i >= self.labels] for i, w in enumerate(widths)])
        lines = []
        for row in rows:
            padded = [
                text.ljust(widths[i]) if i < self.labels else text.rjust(widths[i])
                for i, text in enumerate(row)
            ]
            lines.append(f"| {' | '.join(padded)} |")
        parts = [self.warning and f"**{self.warning}**", "\n".join(lines), " ".join(self.notes)]
        return "\n\n".join(filter(None, parts))

    def _csv(self) -> str:
        sheet, text = self.plain or self, io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*sheet.header, *["warning"] * bool(self.warning)])
        for row in sheet.rows:
            texts = ["" if text == MISSING else text.replace("−", "-") for text in row]
            writer.writerow([*texts, *[self.warning] * bool(self.warning)])
        return text.getvalue().rstrip("\n")

    def _latex(self) -> str:
        header, *rows = (
            " & ".join(text.translate(_LATEX) for text in row) + r" \\"
            for row in (self.header, *self.rows)
        )
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        caption = " ".join([self.warning, *self.notes]).strip().translate(_LATEX)
        lines = [r"\begin{table*}", r"\centering\scriptsize", rf"\begin{{tabular}}{{{columns}}}"]
        lines += [r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join([*lines, rf"\caption{{{caption}}}", r"\end{table*}"])


def fixed(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:+z.{digits}f}".replace("-", "−")

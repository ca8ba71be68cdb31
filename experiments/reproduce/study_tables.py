"""The tables of the studies and benchmarks in experiments/: stored as numbers, printed rounded.

Columns named "X low" and "X high" hold the ends of column X's interval.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import cell_text, open_table
from skipflow_tf.storage.files import user_path

from .scores import warning_about
from .sheet import MISSING, Sheet, store_figures

# For each table the format of its numbers, and of the columns that start with certain words.
FORMATS: dict[str, tuple[str, dict[str, str]]] = {
    "benchmark_bare": (".2f", {}),
    "benchmark_epoch": (".2f", {}),
    "benchmark_folds": (".0f", {"Against": ".2f"}),
    "benchmark_large": (",.0f", {"Minutes": ".1f"}),
    "benchmark_long_essay": (".0f", {"Difference": "+.0f"}),
    "benchmark_memory": (".0f", {"Million": ".1f"}),
    "benchmark_models": (".2f", {}),
    "benchmark_networks": (",.0f", {"Seconds to start": ".1f"}),
    "benchmark_runs": (".1f", {"Test": ".3f", "Speed": ".2f"}),
    "benchmark_scoring": (",.0f", {"Seconds": ".1f", "Speed": ".2f"}),
    "benchmark_server": (",.0f", {"Against": ".2f"}),
    "benchmark_server_memory": (".0f", {"Minute": ".1f"}),
    "benchmark_stream": (",.0f", {"Seconds": ".1f", "Essays a": ".0f", "Peak": ".0f"}),
    "classes_accepted": (".1f", {"Unmarked": ",.0f"}),
    "classes_encoder": (".3f", {"Gain": "+.3f"}),
    "classes_expected": (".1f", {}),
    "classes_second_look": (",.0f", {}),
    "coherence_pairs": (".3f", {}),
    "concern": (",.0f", {"Per cent": ".2f"}),
    "copies": (",.0f", {}),
    "ease_grid": (".3f", {}),
    "encoder_accuracy": (".3f", {}),
    "encoder_layers": (".3f", {}),
    "encoder_pieces": (".2f", {}),
    "encoder_speed": (".1f", {"Size": ".0f"}),
    "explanations": ("+.2f", {"Prompt": ".0f", "Accounted": ".0f"}),
    "fairness": (".1f", {}),
    "gpu": (".4g", {}),
    "gpu_epochs": (".1f", {}),
    "plus_accuracy": (".3f", {"Change": "+.4f"}),
    "plus_shuffles": (".0f", {}),
    "review": ("+.3f", {"Prompt": ".0f"}),
    "token_agreement": (",.0f", {"Agreement": ".3f"}),
}

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]\d+)?")
_HYPHEN_AS_MINUS = re.compile(r"(?<![\w-])-(?=\d)")


def show(name: str, table: pd.DataFrame, datasets: Iterable[Dataset], folder: str | None) -> None:
    """Prints what was measured on `datasets` and, given a folder of results, stores it there."""
    rows = [[_stored(value) for value in row] for row in table.itertuples(index=False)]
    warning = warning_about((dataset.source, dataset.fold_source) for dataset in datasets)
    sheet = _sheet(name, list(map(str, table.columns)), rows, warning)
    print(sheet.render(), end="\n\n", flush=True)
    if folder:
        path = user_path(folder) / f"{name}.csv"
        if warning and path.exists() and warning.encode() not in path.read_bytes():
            raise SkipFlowError(f"{path}: has figures from other data. Name another --results.")
        store_figures(path, sheet.render("csv") + "\n")


def read_sheet(name: str, folder: Path) -> Sheet:
    if not (path := folder / f"{name}.csv").exists():
        return Sheet([name], [[MISSING]])
    table = open_table(path)
    header, rows = [column for column in table.columns if column != "warning"], list(table)
    warning = "".join(cell_text(row.cells.get("warning")) for row in rows[:1])
    return _sheet(name, header, [[cell_text(r.cells[c]) for c in header] for r in rows], warning)


def _stored(value: object) -> str:
    return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)


def _sheet(name: str, header: list[str], rows: list[list[str]], warning: str) -> Sheet:
    shown = [column for column in header if re.sub(" (low|high)$", "", column) == column]
    texts = [[_text(name, c, dict(zip(header, row, strict=True))) for c in shown] for row in rows]
    figures = [i for row in texts for i, text in enumerate(row) if i and re.match(r"[+−]?\d", text)]
    return Sheet(shown, texts, (), min(figures, default=1), warning, Sheet(header, rows))


def _text(name: str, column: str, row: dict[str, str]) -> str:
    usual, others = FORMATS[name]
    form = next((others[start] for start in others if column.startswith(start)), usual)
    form = re.sub(r"^\+?", r"\g<0>z", form)  # No minus before a zero.
    value, low, high = (
        format(float(text), form) if _NUMBER.fullmatch(text) else text
        for text in (row[column], row.get(f"{column} low", ""), row.get(f"{column} high", ""))
    )
    return _HYPHEN_AS_MINUS.sub("−", f"{value} ({low} to {high})" if low else value)

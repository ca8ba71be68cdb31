"""Table 1: the essays of each prompt, and the QWK between their two human raters.

experiments/table1.sh                  on ASAP
experiments/table1.sh --data=sample    on synthetic essays, offline
"""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from absl import flags

from reproduce.figure_files import store_figures
from reproduce.scores import SYNTHETIC
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import define_files, results_path
from skipflow_tf import paper
from skipflow_tf.commands import launch
from skipflow_tf.data import asap, sample
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.readers import cell_text, open_table, parse_number
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.storage.files import user_path

FLAGS = flags.FlagValues()
define_files(FLAGS, "table1")


@dataclasses.dataclass(frozen=True)
class PromptFigures:
    data_source: str
    prompt: float
    essays: float
    mean_words: float
    lowest_score: float
    highest_score: float
    rater_qwk: float | None


_SOURCE, *_NUMBERS = (field.name for field in dataclasses.fields(PromptFigures))


def measure(table: pd.DataFrame, source: str) -> list[PromptFigures]:
    """`table` has the columns of `read_asap`."""
    return [
        PromptFigures(
            source,
            int(prompt),
            len(rows),
            round(sum(len(essay.split()) for essay in rows["essay"]) / len(rows), 2),
            int(rows["domain1_score"].min()),
            int(rows["domain1_score"].max()),
            _rater_qwk(rows[["rater1_domain1", "rater2_domain1"]].dropna()),
        )
        for prompt, rows in table.groupby("essay_set")
    ]


def _rater_qwk(ratings: pd.DataFrame) -> float | None:
    """On the raters' own scale: in prompts 1, 7 and 8 the essay's score is their sum."""
    both = ratings.to_numpy(float)
    if not both.size or both.min() == both.max():
        return None
    scale = ScoreScale(math.floor(both.min()), math.ceil(both.max()))
    return round(quadratic_weighted_kappa(both[:, 0], both[:, 1], scale), 6)


def write_figures(path: Path, figures: Sequence[PromptFigures]) -> None:
    if (old := read_figures(path)) and old[0].data_source != figures[0].data_source:
        raise SkipFlowError(f"{path}: has {old[0].data_source} figures. Name another --results.")
    store_figures(path, pd.DataFrame(figures).to_csv(index=False, lineterminator="\n"))


def read_figures(path: Path) -> list[PromptFigures]:
    if not path.exists() or not path.stat().st_size:
        return []
    table = open_table(path)
    if absent := [name for name in (_SOURCE, *_NUMBERS) if name not in table.columns]:
        raise SkipFlowError(f"{path}: is not Table 1's figures: it has no column {absent[0]}.")
    figures = []
    for row in table:
        numbers: dict[str, Any] = {name: parse_number(row.cells[name]) for name in _NUMBERS}
        if absent := [name for name in _NUMBERS[:-1] if numbers[name] is None]:
            raise SkipFlowError(f"{path}, row {row.number}: {absent[0]} is not a number.")
        figures.append(PromptFigures(cell_text(row.cells[_SOURCE]), **numbers))
    return figures


def table1(figures: Sequence[PromptFigures]) -> Sheet:
    by_prompt, rows = {each.prompt: each for each in figures}, []
    for prompt, (essays, words, lowest, highest) in paper.TABLE_1.items():
        scale = f"{lowest} to {highest}"
        row = [MISSING, str(essays), MISSING, str(words), MISSING, scale, MISSING]
        if ours := by_prompt.get(prompt):
            given = f"{ours.lowest_score:g} to {ours.highest_score:g}"
            row[::2] = f"{ours.essays:g}", fixed(ours.mean_words, 0), given, fixed(ours.rater_qwk)
        rows.append([str(prompt), *row])
    kappas = [each.rater_qwk for each in figures if each.rater_qwk is not None]
    whole = len(kappas) == len(paper.TABLE_1)
    rows.append(["Average", *[""] * 6, fixed(sum(kappas) / len(kappas) if whole else None)])
    header = ["Prompt", "Essays", "Essays (paper)", "Mean words", "Length (paper)"]
    header += ["Scores given", "Scale (paper)", "Raters' QWK"]
    notes = ["Words are split at white space. The QWK is between the first and the second rater."]
    synthetic = any(each.data_source == "sample" for each in figures)
    return Sheet(header, rows, notes, warning=SYNTHETIC * synthetic)


def main() -> None:
    path = results_path(FLAGS, "table1")
    if FLAGS.data == SAMPLE:
        figures = measure(sample.sample_table(), "sample")
    else:
        data = user_path(FLAGS.data or asap.default_path())
        figures = measure(asap.read_asap(data), "asap")
    write_figures(path, figures)
    print(table1(figures).render(FLAGS.format))


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

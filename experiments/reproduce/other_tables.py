"""Table 1 (the essays), Table 3 (published systems) and Table 4 (speed and size)."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from absl import flags

from skipflow_tf import paper
from skipflow_tf.data import asap, sample
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.readers import cell_text, open_table, parse_number
from skipflow_tf.settings.config import SAMPLE
from skipflow_tf.storage.files import user_path

from .experiment import BASELINE, TABLE2, TABLE3, TABLE4
from .scores import SYNTHETIC, CellScores, between_seeds, gain, label_of, naming, with_spread
from .sheet import MISSING, Sheet, fixed, print_sheets, signed, store_figures
from .significance import mark_of, marks_note
from .sweep.plan import Arm
from .sweep.records import read_records
from .sweeping import arms_from, models_from, results_path, still_valid, sweep, sweep_flags

_ONE, _TEN = {"ensemble": 1}, {"ensemble": 10}
# The mixed ensemble of twenty has no counterpart here.
SYSTEMS = {
    "LSTM w/o MOT": Arm("lstm_last", _ONE),
    "LSTM + Attention": Arm("lstm_attention", _ONE),
    "CNN + LSTM": Arm("cnn_lstm", _ONE),
    "BiLSTM": Arm("bilstm", _ONE),
    "LSTM (d=300)": Arm("lstm_300", _ONE),
    "10 × CNN ensemble": Arm("cnn", _TEN),
    "10 × LSTM ensemble": Arm("lstm_300", _TEN),
    "SkipFlow LSTM (Tensor)": Arm("skipflow_tensor", _ONE),
}
_ENSEMBLED = tuple(arm.model for arm in SYSTEMS.values() if arm.settings == _TEN)
_DEVICES = {"cpu": "one CPU core", "gpu": "one GPU"}


def run_table1(given: flags.FlagValues) -> None:
    """Table 1: the essays of each prompt, and the QWK between their two human raters.

    experiments/table1.sh                  on ASAP
    experiments/table1.sh --data=sample    on synthetic essays, offline
    """
    path = results_path(given, "table1")
    if given.data == SAMPLE:
        figures = measure(sample.sample_table(), "sample")
    else:
        figures = measure(asap.read_asap(user_path(given.data or asap.default_path())), "asap")
    write_figures(path, figures)
    print_sheets(given.format, table1(figures))


@dataclasses.dataclass(frozen=True)
class PromptFigures:
    data_source: str
    prompt: float
    essays: float
    mean_words: float
    lowest_score: float
    highest_score: float
    rater_qwk: float | None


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
    source, *measured = (field.name for field in dataclasses.fields(PromptFigures))
    if absent := [name for name in (source, *measured) if name not in table.columns]:
        raise SkipFlowError(f"{path}: is not Table 1's figures: it has no column {absent[0]}.")
    figures = []
    for row in table:
        numbers: dict[str, Any] = {name: parse_number(row.cells[name]) for name in measured}
        if absent := [name for name in measured[:-1] if numbers[name] is None]:
            raise SkipFlowError(f"{path}, row {row.number}: {absent[0]} is not a number.")
        figures.append(PromptFigures(cell_text(row.cells[source]), **numbers))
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
    return Sheet(header, rows, notes, warning=SYNTHETIC * synthetic, name="data")


def run_table3(given: flags.FlagValues) -> int:
    """Table 3: published systems beside ours. Trains the rows that Table 2 lacks.

    experiments/table3.sh                            CNN + LSTM, and LSTM with attention pooling
    experiments/table3.sh --ensembles                also ten CNNs and ten LSTMs (d=300), in days
    experiments/table3.sh --ensembles --models=cnn   only the ten CNNs, in hours
    experiments/table3.sh --data=sample              on synthetic essays, offline

    The other rows are read from Table 2's cells. Run the same command again to resume.
    """
    arms = _arms_to_train(models_from(given, TABLE3), given.ensembles)
    path = results_path(given, TABLE3.name).with_name(f"{TABLE2.name}.csv")
    if given.table2 and not (path := user_path(given.table2)).is_file():
        raise SkipFlowError(f"{path}: no such file (--table2).")
    if not (outcome := sweep(given, TABLE3, arms)):
        return 0
    own, shown = outcome.scores, {arm.model for arm in SYSTEMS.values()}
    others = still_valid(given, [r for r in read_records(path) if r.model in shown])
    print_sheets(given.format, table3(own, CellScores(others, own.prompts, own.folds)))
    return outcome.status


def table3_flags() -> flags.FlagValues:
    given = sweep_flags(TABLE3)
    text = (
        "Also trains the ensembles of ten cnn and of ten lstm_300, or the one that --models names."
    )
    flags.DEFINE_bool("ensembles", False, text, flag_values=given)
    text = "Table 2's cells. [table2.csv beside --results]"
    flags.DEFINE_string("table2", None, text, flag_values=given)
    return given


def _arms_to_train(models: list[str], ensembles: bool) -> list[Arm]:
    allowed = TABLE3.models + (_ENSEMBLED if ensembles else ())
    if others := [model for model in models if model not in allowed]:
        raise SkipFlowError(
            f"--models takes {' or '.join(TABLE3.models)}, not {others[0]}. "
            f"With --ensembles, it also takes {' or '.join(_ENSEMBLED)}."
        )
    wanted = [Arm(model, _TEN if model in _ENSEMBLED else _ONE) for model in models]
    if ensembles and set(models).isdisjoint(_ENSEMBLED):
        wanted += [Arm(model, _TEN) for model in _ENSEMBLED]
    return [arm for arm in SYSTEMS.values() if arm in wanted]


def table3(own: CellScores, of_table2: CellScores) -> Sheet:
    """The two may have a model in common, with other seeds."""
    rows, baseline = [], of_table2.test_qwk(BASELINE, own.prompts, **_ONE)
    for system, published in paper.TABLE_3.items():
        if not (arm := SYSTEMS.get(system)):
            rows.append([system, "none", fixed(published), "", ""])
            continue
        found = (each.test_qwk(arm.model, own.prompts, **arm.settings) for each in (own, of_table2))
        ours = next(filter(None, found), None)
        model = arm.model + (" × 10" if arm.settings == _TEN else "")
        figure = with_spread(ours, mark_of(own, ours, baseline, own.prompts))
        difference = signed(gain(ours, published)) if ours and own.has_every_prompt else ""
        rows.append([system, model, fixed(published), figure, difference])
    label = "Ours" if own.has_every_prompt else f"Ours, {naming('prompt', own.prompts)} only"
    both = own.beside(of_table2.records).only(*(arm.model for arm in SYSTEMS.values()))
    notes = [
        f"Test QWK, averaged over the prompts: {own.fold_text}.",
        "The paper quotes all rows but the last from Taghipour and Ng (2016).",
        "Our models have d=50, except lstm_300.",
        *both.conditions(TABLE3.varied),
    ]
    header = ["System", "Our model", "Published", label, "Difference"]
    typeset = Sheet(header, rows, notes + marks_note(own, BASELINE) * bool(baseline))
    return Sheet(header, rows, notes, 2, both.warning, None, "published", "column", typeset)


def run_table4(given: flags.FlagValues) -> int:
    """Table 4: seconds for an epoch, and the number of parameters, on prompt 1.

    experiments/table4.sh                  five epochs of each model, one model at a time
    experiments/table4.sh --data=sample    on synthetic essays, offline

    Run it on an idle machine.
    """
    arms = arms_from(given, TABLE4)
    if not (outcome := sweep(given, TABLE4, arms)):
        return 0
    print_sheets(given.format, table4(outcome.scores, [arm.model for arm in arms]))
    return outcome.status


def table4(scores: CellScores, models: Sequence[str]) -> Sheet:
    rows = []
    for model in models:
        seconds = own = total = MISSING
        if timed := scores.measured("epoch_seconds", model, TABLE4.prompts):
            seconds = fixed(timed.mean, 2) + between_seeds(timed)
        for record in scores.find(model, TABLE4.prompts[0], TABLE4.folds[0])[:1]:
            own = str(record.parameters - record.embedding_parameters)
            total = str(record.parameters)
        published = paper.TABLE_4.get(model)
        their_seconds, their_size = (
            (str(published[0]), f"{published[1]}K") if published else ("", "")
        )
        rows.append([label_of(model), seconds, their_seconds, own, their_size, total])
    header = ["Model", "Seconds", "Seconds (paper)", "Parameters", "Parameters (paper)"]
    devices = " or ".join(sorted({_DEVICES.get(r.device, r.device) for r in scores.records}))
    notes = [
        f"Prompt 1, fold 0. Seconds are the median epoch with its dev pass{devices and ', on '}"
        f"{devices}; the paper's are on a machine with GTX 1060 GPUs.",
        "Parameters leave out the word vectors, except in the last column.",
        *scores.seed_notes(),
    ]
    return Sheet([*header, "With word vectors"], rows, notes, warning=scores.warning, name="time")

"""The tables that only README.md and experiments/README.md show. No command prints them."""

import collections
import math
import statistics
from pathlib import Path

import numpy as np
import pandas as pd

from skipflow_tf import paper
from skipflow_tf.settings.variants import CONTROL, SEARCHED, TABLE_2, VARIANTS

from . import beyond_paper
from .beyond_paper import MOOSE, PUBLISHED_ON_NEW_PROMPTS, PUBLISHED_ON_TRAITS, SAMRL
from .experiment import BASELINE, FOLDS, PROMPTS
from .scores import (
    CellScores,
    Score,
    between_seeds,
    closest_recipe,
    gain,
    label_of,
    mean_of,
    recipes_note,
    with_spread,
)
from .sheet import MISSING, Sheet, fixed, signed
from .significance import paired_test
from .study_tables import read_sheet

HEADLINE = ("skipflow_tensor", CONTROL, BASELINE, "lstm_mean", "ease_blrr")
ROWS = (*TABLE_2, SEARCHED, CONTROL)
# The paper's own figure comes from a search, so the searched row stands beside it too.
_PUBLISHED = paper.TABLE_2_AVERAGES | {SEARCHED: paper.TABLE_2_AVERAGES["skipflow_tensor"]}

# For each claim, a model and the one that it is compared with.
CLAIMS = {
    "Mean pooling beats last": [
        ("lstm_mean", "lstm_last"),
        ("gru_mean", "gru_last"),
        ("rnn_mean", "rnn_last"),
    ],
    "Depth helps": [(f"ml_lstm_{depth}", "lstm_mean") for depth in (2, 3, 4)],
    "Tensor beats bilinear": [
        ("skipflow_tensor", "skipflow_bilinear"),
        ("skipflow_cnn_tensor", "skipflow_cnn_bilinear"),
    ],
    "SkipFlow beats the LSTM": [("skipflow_tensor", "lstm_mean"), ("skipflow_tensor", "lstm_300")],
    "SkipFlow beats EASE": [("skipflow_tensor", "ease_blrr"), ("skipflow_tensor", "ease_svr")],
    "It does not help a CNN": [("skipflow_cnn_tensor", "cnn"), ("skipflow_cnn_bilinear", "cnn")],
}
# For each row that the paper lacks, the comparisons that it adds once it has cells.
_ADDED_BY = {
    CONTROL: {  # These split SkipFlow's lead over the LSTM in two.
        "The hidden layer helps": [(CONTROL, "lstm_mean")],
        "The pairs help": [("skipflow_tensor", CONTROL), ("skipflow_bilinear", CONTROL)],
    },
    SEARCHED: {"A search helps": [(SEARCHED, "skipflow_tensor")]},
}


def headline(scores: CellScores) -> Sheet:
    rows = [[label_of(model), *_beside_paper(scores, model)] for model in HEADLINE]
    notes = [f"Test QWK on ASAP, averaged over the eight prompts: {scores.fold_text}."]
    shown = scores.only(*HEADLINE)
    notes += [*shown.seed_notes(), *filter(None, [recipes_note(shown.records)])]
    notes.append("The row with a hidden layer is our control: SkipFlow without its pairs.")
    notes.append(f"Training all of Table 2 takes about {_hours(scores):.0f} hours of one CPU core.")
    return Sheet(["Model", "Ours", "Paper", "Difference"], rows, notes, warning=scores.warning)


def _beside_paper(scores: CellScores, model: str) -> list[str]:
    """Our average, the paper's if it has the row, and the difference."""
    ours, published = scores.test_qwk(model), _PUBLISHED.get(model)
    compared = [fixed(published), signed(gain(ours, published))] if published else ["", ""]
    return [with_spread(ours), *compared]


def _hours(scores: CellScores) -> float:
    """A fold that is not recorded costs the mean of those that are."""
    seconds = collections.defaultdict(list)
    for record in scores.records:
        if record.model in TABLE_2:
            seconds[record.model, record.prompt].append(record.seconds)
    return len(FOLDS) * sum(map(statistics.fmean, seconds.values())) / 3600


def systems(folder: Path) -> Sheet:
    """The scorers that go beyond the paper. Each figure is copied from its own table."""
    accuracy = read_sheet("plus_accuracy", folder)
    across = beyond_paper.against_published(folder / "cross_prompt.csv")
    together = beyond_paper.by_prompt(beyond_paper.trait_cells(folder / "traits.csv"))
    rows = [
        [
            "[One overall score](experiments/README.md#one-overall-score)",
            "`skipflow_plus`",
            _figure(accuracy, "`skipflow_plus`", "Mean"),
            "SkipFlow (Tay et al., 2018)",
            fixed(paper.TABLE_2_AVERAGES["skipflow_tensor"]),
        ],
        ["", "`ridge`", _figure(accuracy, "`ridge`", "Mean"), "", ""],
        [
            "[All traits](experiments/README.md#traits)",
            "`ridge`",
            _figure(together, "`ridge`", "By prompt"),
            SAMRL,
            fixed(PUBLISHED_ON_TRAITS[SAMRL][0]),
        ],
        [
            "[Nine traits of a new prompt](experiments/README.md#new-prompts)",
            "With no scored essays",
            _figure(across, "Ours, no anchors", "By prompt"),
            MOOSE,
            fixed(PUBLISHED_ON_NEW_PROMPTS[MOOSE][0]),
        ],
        ["", "With ten scored essays", _figure(across, "Ours, 10 anchors", "By prompt"), "", ""],
    ]
    header = ["Task", "Our scorer", "QWK", "A published system", "QWK, as published"]
    notes = [
        "Test QWK on ASAP, averaged over the eight prompts.",
        "The published figures were not rerun, and other papers may report higher ones.",
    ]
    warning = accuracy.warning or together.warning or across.warning
    return Sheet(header, rows, notes, len(header), warning)


def _figure(sheet: Sheet, row: str, column: str) -> str:
    if sheet.rows == [[MISSING]]:
        return MISSING
    return pd.DataFrame(sheet.rows, columns=sheet.header).set_index(sheet.header[0]).at[row, column]


def claims(scores: CellScores) -> Sheet:
    """The differences between Table 2's rows on which the paper's claims rest."""
    comparisons = dict(CLAIMS)
    for row, added in _ADDED_BY.items():
        if any(record.model == row for record in scores.records):
            comparisons |= added
    rows = []
    for claim, pairs in comparisons.items():
        for model, other in pairs:
            label = claim if (model, other) == pairs[0] else ""
            first, second = map(paper.TABLE_2_AVERAGES.get, (model, other))
            published = signed(first - second) if first and second else ""
            measured = _measured(scores.on_complete_folds(model, other), model, other)
            rows.append([label, f"`{model}` − `{other}`", published, *measured])
    notes = [
        "Differences in test QWK, averaged over the eight prompts, on the folds that both models",
        "have. An interval is the corrected resampled t-test's, and needs two folds.",
        *scores.seed_notes(),
    ]
    header = ["Claim", "Difference", "Paper", "Ours", "95% interval", "Folds"]
    return Sheet(header, rows, notes, 2, scores.warning)


def _measured(scores: CellScores, model: str, other: str) -> list[str]:
    ours, theirs = scores.test_qwk(model), scores.test_qwk(other)
    if not (ours and theirs):
        return [MISSING, "", ""]
    interval = ""
    if len(scores.folds) > 1 and not math.isnan((test := paired_test(ours, theirs)).t):
        interval = f"{signed(test.low)} to {signed(test.high)}"
    difference = signed(ours.mean - theirs.mean)
    if scores.seeds_of(model) == scores.seeds_of(other):
        difference += between_seeds(Score(np.subtract(ours.figures, theirs.figures).tolist()))
    return [difference, interval, scores.fold_list]


def every_model(tuned: CellScores, shared: CellScores) -> Sheet:
    """Table 2 at one line a model, with what its recipe and its limit of epochs did."""
    rows = []
    for model in ROWS:
        variant, before = VARIANTS[model], shared.test_qwk(model)
        cells = tuned.only(model).records
        recipe = closest_recipe(cells[0])[0] if cells and variant.neural else ""
        recipe = "searched" if model == SEARCHED else recipe
        with_shared = fixed(before.mean) if before and variant.neural else ""
        figures = [*_means(tuned, model)[:-1], *_beside_paper(tuned, model)]
        rows.append([label_of(model), recipe, *figures, with_shared, tuned.at_the_limit(model)])
    header = ["Model", "Recipe", *map(str, PROMPTS), "Average", "Paper", "Difference"]
    notes = [f"Test QWK by prompt, and its average: {tuned.fold_text}.", *tuned.conditions()]
    notes.append("A cell at the limit ran every epoch allowed.")
    warning = tuned.warning or shared.warning
    return Sheet([*header, "Shared", "Cells at the limit"], rows, notes, 2, warning)


def hidden_length(padded: CellScores, own_length: CellScores, attention: CellScores) -> Sheet:
    rows = [
        ["Mean over the padded length", *_means(padded, "lstm_mean")],
        ["Mean over the essay's own length", *_means(own_length, "lstm_mean")],
        ["Attention over the essay's own tokens", *_means(attention, "lstm_attention")],
        ["The paper's LSTM (Mean)", *_published("lstm_mean")],
    ]
    notes = ["Test QWK of an LSTM by prompt, mean over the five folds."]
    warning = padded.warning or own_length.warning or attention.warning
    return Sheet(["Pooling", *padded.columns()], rows, notes, warning=warning)


def _means(scores: CellScores, model: str) -> list[str]:
    """For each prompt, and their average."""
    return [fixed(mean_of(scores.test_qwk(model, each))) for each in scores.columns().values()]


def _published(model: str) -> list[str]:
    return [*map(fixed, paper.TABLE_2[model].values()), fixed(paper.TABLE_2_AVERAGES[model])]

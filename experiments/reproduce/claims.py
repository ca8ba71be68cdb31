"""The differences between Table 2's rows on which the paper's claims rest."""

import math

from reproduce.scores import CellScores
from reproduce.sheet import MISSING, Sheet, signed
from reproduce.significance import paired_test
from skipflow_tf import paper
from skipflow_tf.settings.variants import CONTROL, SEARCHED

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


def claims(scores: CellScores) -> Sheet:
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
    return [signed(ours.mean - theirs.mean), interval, scores.fold_list]

"""Tables that test the choices behind Table 2: the pooling, the stopping rule and the rate."""

import statistics

from skipflow_tf import paper
from skipflow_tf.reproduce.scores import CellScores, mean_of
from skipflow_tf.reproduce.sheet import MISSING, Sheet, fixed
from skipflow_tf.variants import VARIANTS


def hidden_length(padded: CellScores, own_length: CellScores, attention: CellScores) -> Sheet:
    poolings = {
        "Mean over the padded length": (padded, "lstm_mean"),
        "Mean over the essay's own length": (own_length, "lstm_mean"),
        "Attention": (attention, "lstm_attention"),
    }
    columns = padded.columns()
    rows = [
        [label, *(fixed(mean_of(scores.test_qwk(model, prompts))) for prompts in columns.values())]
        for label, (scores, model) in poolings.items()
    ]
    published = *paper.TABLE_2["lstm_mean"].values(), paper.TABLE_2_AVERAGES["lstm_mean"]
    rows.append(["The paper's LSTM (Mean)", *map(fixed, published)])
    notes = ["Test QWK of an LSTM by prompt, mean over the five folds."]
    warning = padded.warning or own_length.warning or attention.warning
    return Sheet(["Pooling", *columns], rows, notes, warning=warning)


def early_stopping(
    stopped: CellScores, unstopped: CellScores, by_trend: CellScores | None = None
) -> Sheet:
    """Given `by_trend`, it has only the cells that were also trained with --stopping=trend."""
    by_trend = by_trend if by_trend and by_trend.records else None
    rules = {"`best`": stopped, "`trend`": by_trend, "Never stopped": unstopped}
    compared = {name: scores for name, scores in rules.items() if scores}
    rows = []
    for place in sorted((r.model, r.prompt, r.fold) for r in (by_trend or unstopped).records):
        row = [VARIANTS[place[0]].label, *map(str, place[1:])]
        for cell in (scores.find(*place) for scores in compared.values()):
            row += [fixed(cell.dev_qwk), str(cell.best_epoch)] if cell else [MISSING, ""]
        rows.append(row)
    header = ["Model", "Prompt", "Fold", *(h for name in compared for h in (name, "Best epoch"))]
    notes = ["Dev QWK. More epochs give it more chances to peak, so small gains mean little."]
    empty = [[MISSING, *[""] * (len(header) - 1)]]
    return Sheet(header, rows or empty, notes, warning=unstopped.warning)


def learning_rates(scores: CellScores, model: str, fold: int = 0) -> Sheet:
    tried = [record for record in scores.records if (record.model, record.fold) == (model, fold)]
    prompts = sorted({record.prompt for record in tried})
    rows = []
    for rate in sorted({record.settings["learning_rate"] for record in tried}):
        cells = [scores.find(model, prompt, fold, learning_rate=rate) for prompt in prompts]
        found = [cell.dev_qwk for cell in cells if cell]
        mean = statistics.fmean(found) if len(found) == len(cells) else None
        figures = [fixed(cell.dev_qwk if cell else None) for cell in cells]
        rows.append([str(rate), *figures, fixed(mean)])
    header = ["Learning rate", *(f"Prompt {prompt}" for prompt in prompts), "Mean"]
    notes = [f"Dev QWK of {VARIANTS[model].label} on fold {fold}."]
    return Sheet(header, rows or [[MISSING, ""]], notes, warning=scores.warning)

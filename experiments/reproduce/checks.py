"""Tables that test the choices behind Table 2: the pooling, the stopping rule and the rate."""

import statistics

from reproduce.scores import CellScores, mean_of
from reproduce.sheet import MISSING, Sheet, fixed
from skipflow_tf import paper
from skipflow_tf.settings.variants import VARIANTS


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


def early_stopping(stopped: CellScores, unstopped: CellScores) -> Sheet:
    rows = []
    for full in sorted(unstopped.records, key=lambda r: (r.model, r.prompt, r.fold)):
        row = [VARIANTS[full.model].label, str(full.prompt), str(full.fold)]
        for cell in (stopped.find(full.model, full.prompt, full.fold), full):
            row += [fixed(cell.dev_qwk), str(cell.best_epoch)] if cell else [MISSING, ""]
        rows.append(row)
    header = ["Model", "Prompt", "Fold", "With the rule", "Best epoch", "Without", "Best epoch"]
    notes = ["Dev QWK. More epochs give it more chances to peak, so small gains mean little."]
    return Sheet(header, rows or [[MISSING, *[""] * 6]], notes, warning=unstopped.warning)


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

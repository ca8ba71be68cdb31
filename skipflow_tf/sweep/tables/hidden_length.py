"""What an LSTM loses when its pooling hides an essay's length."""

from skipflow_tf import paper
from skipflow_tf.sweep.scores import Scores, mean_of
from skipflow_tf.sweep.sheet import Sheet, fixed


def hidden_length(padded: Scores, own_length: Scores, attention: Scores) -> Sheet:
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

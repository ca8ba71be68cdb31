"""The dev scores by which the significance test's baseline got its learning rate."""

import statistics

from skipflow_tf.sweep.scores import Scores
from skipflow_tf.sweep.sheet import MISSING, Sheet, fixed
from skipflow_tf.variants import VARIANTS


def learning_rates(scores: Scores, model: str, fold: int = 0) -> Sheet:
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

"""What the stopping rule costs, on dev essays, in cells that were trained again without it."""

from skipflow_tf.sweep.scores import Scores
from skipflow_tf.sweep.sheet import MISSING, Sheet, fixed
from skipflow_tf.variants import VARIANTS


def early_stopping(stopped: Scores, unstopped: Scores) -> Sheet:
    rows = []
    for full in sorted(unstopped.records, key=lambda r: (r.model, r.prompt, r.fold)):
        row = [VARIANTS[full.model].label, str(full.prompt), str(full.fold)]
        for cell in (stopped.find(full.model, full.prompt, full.fold), full):
            row += [fixed(cell.dev_qwk), str(cell.best_epoch)] if cell else [MISSING, ""]
        rows.append(row)
    header = ["Model", "Prompt", "Fold", "With the rule", "Best epoch", "Without", "Best epoch"]
    notes = ["Dev QWK. More epochs give it more chances to peak, so small gains mean little."]
    return Sheet(header, rows or [[MISSING, *[""] * 6]], notes, warning=unstopped.warning)

"""Table 4: seconds for an epoch, and the number of parameters, on prompt 1.

experiments/table4.sh                  five epochs of each model, one model at a time
experiments/table4.sh --data=sample    on synthetic essays, offline

Run it on an idle machine.
"""

from collections.abc import Sequence

from reproduce.experiment import TABLE4
from reproduce.scores import CellScores, label_of
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import arms_from, define_flags
from reproduce.sweeping import sweep
from skipflow_tf import paper
from skipflow_tf.commands import launch

_DEVICES = {"cpu": "one CPU core", "gpu": "one GPU"}

FLAGS = define_flags(TABLE4)


def table4(scores: CellScores, models: Sequence[str]) -> Sheet:
    rows = []
    for model in models:
        seconds = own = total = MISSING
        if record := scores.find(model, TABLE4.prompts[0], TABLE4.folds[0]):
            seconds = fixed(record.epoch_seconds, 2)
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
    ]
    return Sheet([*header, "With word vectors"], rows, notes, warning=scores.warning)


def main() -> int:
    arms = arms_from(FLAGS, TABLE4)
    if not (outcome := sweep(FLAGS, TABLE4, arms)):
        return 0
    print(table4(outcome.scores, [arm.model for arm in arms]).render(FLAGS.format))
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

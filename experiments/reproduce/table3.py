"""Table 3: published systems beside ours. Trains the rows that Table 2 lacks.

experiments/table3.sh                            CNN + LSTM, and LSTM with attention pooling
experiments/table3.sh --ensembles                also ten CNNs and ten LSTMs (d=300), in days
experiments/table3.sh --ensembles --models=cnn   only the ten CNNs, in hours
experiments/table3.sh --data=sample              on synthetic essays, offline

The other rows are read from Table 2's cells. Run the same command again to resume.
"""

from absl import flags

from reproduce.experiment import TABLE2, TABLE3
from reproduce.scores import CellScores, gain, naming, with_spread
from reproduce.sheet import Sheet, fixed, signed
from reproduce.sweep_flags import define_flags, models_from, results_path
from reproduce.sweeping import still_valid, sweep
from skipflow_tf import paper
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.sweep.plan import Arm
from skipflow_tf.training.sweep.records import read_records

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

FLAGS = define_flags(TABLE3)
flags.DEFINE_bool(
    "ensembles",
    False,
    "Also trains the ensembles of ten cnn and of ten lstm_300, or the one that --models names.",
    flag_values=FLAGS,
)
flags.DEFINE_string(
    "table2", None, "Table 2's cells. [table2.csv beside --results]", flag_values=FLAGS
)


def table3(scores: CellScores) -> Sheet:
    rows = []
    for system, published in paper.TABLE_3.items():
        if not (arm := SYSTEMS.get(system)):
            rows.append([system, "none", fixed(published), "", ""])
            continue
        ours = scores.test_qwk(arm.model, scores.prompts, **arm.settings)
        model = arm.model + (" × 10" if arm.settings == _TEN else "")
        difference = signed(gain(ours, published)) if ours and scores.has_every_prompt else ""
        rows.append([system, model, fixed(published), with_spread(ours), difference])
    label = "Ours" if scores.has_every_prompt else f"Ours, {naming('prompt', scores.prompts)} only"
    shown = {arm.model for arm in SYSTEMS.values()}
    notes = [
        f"Test QWK, averaged over the prompts: {scores.fold_text}.",
        "The paper quotes all rows but the last from Taghipour and Ng (2016).",
        "Our models have d=50, except lstm_300.",
        *CellScores(r for r in scores.records if r.model in shown).conditions(TABLE3.varied),
    ]
    header = ["System", "Our model", "Published", label, "Difference"]
    return Sheet(header, rows, notes, 2, scores.warning)


def main() -> int:
    arms = _arms_to_train(models_from(FLAGS, TABLE3), FLAGS.ensembles)
    path = results_path(FLAGS, TABLE3.name).with_name(f"{TABLE2.name}.csv")
    if FLAGS.table2 and not (path := user_path(FLAGS.table2)).is_file():
        raise SkipFlowError(f"{path}: no such file (--table2).")
    if not (outcome := sweep(FLAGS, TABLE3, arms)):
        return 0
    own, shown = outcome.scores, {arm.model for arm in SYSTEMS.values()}
    others = CellScores((r for r in read_records(path) if r.model in shown), own.prompts, own.folds)
    scores = CellScores([*own.records, *still_valid(FLAGS, others.records)], own.prompts, own.folds)
    print(table3(scores).render(FLAGS.format))
    return outcome.status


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


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

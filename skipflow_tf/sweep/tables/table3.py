"""Table 3: the published systems that the paper compares with, beside our nearest models."""

from skipflow_tf import paper
from skipflow_tf.sweep.experiment import TABLE3, Arm
from skipflow_tf.sweep.scores import Scores, gain, naming, with_spread
from skipflow_tf.sweep.sheet import Sheet, fixed, signed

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


def table3(scores: Scores) -> Sheet:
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
        *Scores(r for r in scores.records if r.model in shown).conditions(TABLE3.varied),
    ]
    header = ["System", "Our model", "Published", label, "Difference"]
    return Sheet(header, rows, notes, 2, scores.warning)

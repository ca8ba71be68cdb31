import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.card import TraitCard, margin_of
from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.serving.scorer import judge

(DATASET,) = load_sample([1])
HELD_OUT = DATASET.essays.texts_at(np.sort(DATASET.folds[0].test))
ODD = ["", " \n\t", "?!...", "Hi.", "我喜欢 🙂 \x00 ‮", "word " * 15_000, "é" * (MAX_CHARACTERS + 1)]

WITH_ONLY_TENSORFLOW = """
import json, sys
for name in ("skipflow_tf", "nltk", "sklearn"):
    sys.modules[name] = None
import tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
serve = model.signatures["serving_default"]
assert serve(text=tf.constant([], tf.string))["score"].shape == (0,)
assert tf.math.is_finite(serve(text=tf.constant([b"not \\xff\\xfe UTF-8"]))["score"])
outputs = serve(text=tf.constant(json.load(sys.stdin)))
assert outputs["score"].dtype == outputs["raw_score"].dtype == tf.float32
print(json.dumps({name: values.numpy().tolist() for name, values in outputs.items()}))
"""


@pytest.fixture(scope="module")
def fold_0(sample_run):
    return skipflow_tf.load(sample_run / "fold_0")


def test_the_saved_model_alone_gives_the_reported_scores_and_flags(sample_run, fold_0):
    arguments = [sys.executable, "-c", WITH_ONLY_TENSORFLOW, sample_run / "fold_0/saved_model"]
    texts = json.dumps(HELD_OUT + ODD)
    done = subprocess.run(arguments, input=texts, text=True, capture_output=True, check=False)
    assert done.returncode == 0 and "WARNING:absl" not in done.stderr, done.stderr
    served = pd.DataFrame(json.loads(done.stdout))

    reported = pd.read_csv(sample_run / "predictions.csv").query("fold == 0")
    np.testing.assert_allclose(served["raw_score"][: len(HELD_OUT)], reported["raw_score"], 1e-5)
    assert served["score"][: len(HELD_OUT)].tolist() == reported["score"].tolist()

    in_python = fold_0.score(HELD_OUT + ODD)
    for name in ("score", "low", "high"):
        np.testing.assert_array_equal(served[name], in_python[name])
    for name in ("blank", "too_short", "too_long"):
        assert served[name].tolist() == in_python["advisories"].str.contains(name).tolist()


def test_odd_essays_are_flagged_and_the_batch_goes_on(fold_0):
    scored = fold_0.score([*ODD, None, HELD_OUT[0]])
    first = [advisories.split(";")[0] for advisories in scored["advisories"]]
    assert first == [*["blank"] * 3, *["too_short"] * 2, *["too_long"] * 2, "blank", ""]
    assert scored["score"].notna().tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 1]
    assert scored["needs_review"].tolist() == [True] * 8 + [False]
    alone = fold_0.score(HELD_OUT[0])
    assert alone["raw_score"][0] == pytest.approx(scored["raw_score"].iloc[-1], abs=1e-4)


def test_no_essays_give_an_empty_table_and_a_series_keeps_its_index(fold_0):
    columns = ["score", "raw_score", "low", "high", "advisories", "needs_review"]
    assert list(fold_0.score([]).columns) == [*columns, "review_priority", "in_training", "scorer"]
    assert list(fold_0.score(pd.Series(HELD_OUT[:2], index=["a", "b"])).index) == ["a", "b"]
    with pytest.raises(skipflow_tf.SkipFlowError, match="Essay 1 is int"):
        fold_0.score(["Text.", 3])


def test_it_knows_the_essays_that_it_learnt_from_however_they_are_typed(fold_0):
    (learnt,) = DATASET.essays.texts_at(DATASET.folds[0].train[:1])
    scored = fold_0.score([learnt, learnt.upper().replace(" ", "  "), HELD_OUT[0]])
    assert scored["in_training"].tolist() == [True, True, False]


def test_a_run_is_the_mean_of_its_folds_and_doubts_where_they_differ(sample_run, fold_0):
    texts = DATASET.essays.texts
    first = fold_0.score(texts)["raw_score"]
    second = skipflow_tf.load(sample_run / "fold_1").score(texts)["raw_score"]
    both = skipflow_tf.load(sample_run / "saved_model").score(texts)
    np.testing.assert_allclose(both["raw_score"], (first + second) / 2, atol=1e-4)

    doubtful, gap = both["advisories"].str.contains("low_confidence"), (first - second).abs()
    assert 0 < doubtful.mean() < 0.03
    assert gap[doubtful].min() > gap[~doubtful].max()


def test_the_interval_holds_the_points_within_the_margin_and_the_score():
    judged = judge(np.array([0.1, 5.2, 9.9]), TraitCard(None, ScoreScale(0, 10, 0.5), 0.7, None))
    assert judged["low"].tolist() == [0, 4.5, 9.5]
    assert judged["high"].tolist() == [0.5, 5.5, 10]


def test_the_margin_is_the_conformal_quantile():
    assert margin_of(np.zeros(19), np.arange(1.0, 20)) == 18  # ⌈0.9 × 20⌉
    assert margin_of(np.zeros(4), np.array([1, -3, 2, np.nan])) == 3


def _edit(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: _edit(run / "config.json", format_version=99), "Upgrade skipflow_tf"),
        (lambda run: (run / "config.json").write_text("{"), "config.json: is not valid JSON"),
        (lambda run: shutil.rmtree(run / "saved_model"), "is damaged"),
        (lambda run: (run / "saved_model/saved_model.pb").write_bytes(b"x"), "is damaged"),
        (lambda run: shutil.rmtree(run / "saved_model/variables"), "is damaged"),
        (
            lambda run: _edit(run / "saved_model/assets.extra/scorer.json", most_words="x"),
            "damaged",
        ),
        (
            lambda run: (run / "saved_model/assets.extra/advisories.json").write_text("[]"),
            "damaged",
        ),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_damaged_or_newer_folder_is_one_clear_line(sample_run, tmp_path, damage, message):
    run = shutil.copytree(sample_run, tmp_path / "run", ignore=shutil.ignore_patterns("fold_*"))
    damage(run)
    with pytest.raises(skipflow_tf.SkipFlowError, match=message) as raised:
        skipflow_tf.load(run)
    assert str(run) in str(raised.value) and "\n" not in str(raised.value)


def test_loading_never_unpickles(sample_run):
    script = (
        "import pickle, sys; pickle.load = pickle.loads = None\n"
        "sys.addaudithook(lambda event, _: event == 'pickle.find_class' and sys.exit(3))\n"
        "import skipflow_tf; print(len(skipflow_tf.load(sys.argv[1]).score(['An essay.'])))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, sample_run], text=True) == "1\n"


@pytest.mark.parametrize("name", ["Essays [2026]", "what? *", "a\\b"])
def test_a_path_is_not_read_as_a_pattern(sample_run, fold_0, tmp_path, name):
    copy = shutil.copytree(sample_run / "fold_0", tmp_path / name)
    pd.testing.assert_frame_equal(skipflow_tf.load(copy).score(ODD), fold_0.score(ODD))

import dataclasses
import itertools
import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import Fold
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import KINDS
from skipflow_tf.models.network import fold as neural
from skipflow_tf.models.plus.engine import Blend
from skipflow_tf.models.plus.fold import extend
from skipflow_tf.models.plus.ridge import USUAL_SHARE, fit_mix, network_share
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.errors import add_errors
from skipflow_tf.text.graph import TEXTS
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.fold import qwk_of
from studies import edits
from tests.graphs import repeats_in

pytestmark = pytest.mark.slow

(DATASET,) = load_sample([1])
ESSAYS, FOLD = DATASET.essays, DATASET.folds[0]
HELD_OUT = ESSAYS.texts_at(FOLD.test)
CONFIG = Config.create("skipflow_plus", embeddings="random", epochs=4)


@pytest.fixture(scope="module")
def skipflow():
    return neural.train(CONFIG, Reading(DATASET), FOLD, Hardware(), lambda epoch: None)


@pytest.fixture(scope="module")
def trained(skipflow):
    return extend(skipflow, CONFIG, Reading(DATASET), FOLD)


@pytest.fixture(scope="module")
def without_dev(skipflow):
    return extend(
        skipflow, dataclasses.replace(CONFIG, ridge_essays="train"), Reading(DATASET), FOLD
    )


def raw(trained, texts):
    return trained.engine.read(texts).raw_score[:, 0]


def test_it_beats_its_own_network(skipflow, trained):
    ours, alone = (qwk_of(ESSAYS, FOLD.test, raw(each, HELD_OUT)) for each in (trained, skipflow))
    assert ours > max(alone, 0.75)


def test_a_score_does_not_depend_on_its_batch_mates(trained):
    odd = ["", "?!", "one", "word " * 15_000, "日本語。", HELD_OUT[3]]
    mixed = raw(trained, odd)
    assert np.isnan(mixed[:2]).all() and np.isnan(raw(trained, [""])).all()
    assert ((mixed[2:] >= 2) & (mixed[2:] <= 12)).all()
    assert mixed[-1] == pytest.approx(raw(trained, HELD_OUT)[3], abs=1e-4)


def test_the_graph_gives_the_dev_scores_that_training_worked_out(without_dev):
    found = raw(without_dev, ESSAYS.texts_at(FOLD.dev))
    np.testing.assert_allclose(found, without_dev.dev_scores[:, 0], atol=1e-3)


def test_test_essays_change_nothing(skipflow, trained):
    texts, scores = list(ESSAYS.texts), ESSAYS.scores.copy()
    for row in FOLD.test:
        texts[row], scores[row] = "Something else.", 2
    changed = dataclasses.replace(ESSAYS, texts=tuple(texts), scores=scores)
    again = extend(skipflow, CONFIG, Reading(DATASET.with_essays(changed)), FOLD)
    np.testing.assert_array_equal(raw(again, HELD_OUT), raw(trained, HELD_OUT))


def test_shuffled_words_are_flagged_and_pay_unless_the_guards_are_off(skipflow, trained):
    dice = random.Random(0)
    shuffled = [edits.shuffle_words(text, dice) for text in HELD_OUT]
    unguarded = extend(
        skipflow, dataclasses.replace(CONFIG, guard_strength=0.0), Reading(DATASET), FOLD
    )
    paying, free = trained.engine.read(shuffled), unguarded.engine.read(shuffled)
    assert paying.word_order.all() and free.word_order.all()
    assert (paying.penalty > 0).mean() > 0.95 and not free.penalty.any()
    np.testing.assert_allclose(paying.raw_score + paying.penalty, free.raw_score, atol=1e-4)


def test_padding_is_flagged_and_real_essays_pay_nothing(trained):
    padded = trained.engine.read([edits.add_filler(text, random.Random(0)) for text in HELD_OUT])
    plain = trained.engine.read(HELD_OUT)
    assert padded.filler.mean() >= 0.95 and plain.filler.mean() <= 0.1
    assert not plain.penalty.any()


def test_added_errors_lower_the_score(trained):
    dice = random.Random(1)
    spoilt = [add_errors(text, dice) for text in HELD_OUT]
    assert np.mean(raw(trained, spoilt) < raw(trained, HELD_OUT)) >= 0.9


def test_spacing_repeats_and_the_task_change_no_score(trained):
    dice = random.Random(0)
    for edit in (
        edits.glue_sentences,
        lambda text: f"{DATASET.prompt_text}\n{text}",
        lambda text: text.replace(", ", ",").replace(" ", "\u00a0\n"),
        lambda text: edits.add_invisibles(text, dice),
        lambda text: edits.repeat_sentences(text, dice, 1),
        lambda text: edits.repeat_sentences(text, dice, 40),
    ):
        edited = raw(trained, list(map(edit, HELD_OUT)))
        np.testing.assert_allclose(edited, raw(trained, HELD_OUT), atol=1e-4)


def test_no_op_is_as_large_as_the_batch_times_its_longest_essay(trained):
    read, arrays = trained.engine._read_in_graph, trained.engine._arrays
    assert repeats_in(tf.function(lambda text: read(text, arrays), [TEXTS], autograph=False)) == []


def test_a_few_one_word_answers_still_train():
    texts, scores = zip(
        *itertools.islice(itertools.cycle([("yes", 12), ("no", 2)]), 20), strict=True
    )
    essays = dataclasses.replace(ESSAYS, ids=ESSAYS.ids[:20], texts=texts, scores=np.array(scores))
    fold = Fold(np.arange(12), np.arange(12, 16), np.arange(16, 20))
    dataset = DATASET.with_essays(essays)
    trained = KINDS["plus"].train(CONFIG, Reading(dataset), fold, Hardware(), lambda epoch: None)
    assert raw(trained, ["yes", "no"]) == pytest.approx([12, 2], abs=1)


def test_joined_folds_give_the_mean_of_their_scores(trained, without_dev, tmp_path):
    for name, each in {"a": trained, "b": without_dev}.items():
        each.save(tmp_path / name)
    members = [KINDS["plus"].load(tmp_path / name, CONFIG) for name in "ab"]
    joined = KINDS["plus"].join(members, DATASET.scales).read(HELD_OUT)
    first, second = raw(trained, HELD_OUT), raw(without_dev, HELD_OUT)
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_allclose(joined.raw_score[:, 0], (first + second) / 2, atol=1e-4)


def test_a_damaged_file_is_named(trained, tmp_path):
    trained.save(tmp_path)
    (tmp_path / "plus.npz").write_bytes((tmp_path / "plus.npz").read_bytes()[:5000])
    with pytest.raises(SkipFlowError, match=r"plus\.npz: is missing or damaged"):
        Blend.load(tmp_path, CONFIG.variant)


def test_the_mix_has_the_scores_mean_and_deviation():
    rng = np.random.default_rng(0)
    human = rng.normal(0.5, 0.1, 4000)
    ridge, network = (0.3 + 0.5 * human + rng.normal(0, 0.04, 4000) for _ in range(2))
    dev = slice(3000, None)
    mix = fit_mix(network[dev], ridge, human)
    scores = mix.intercept + mix.network * network[dev] + mix.ridge * ridge[dev]
    assert (scores.mean(), scores.std()) == pytest.approx((0.5, 0.1), abs=0.006)


def test_the_networks_share_follows_the_evidence():
    rng = np.random.default_rng(0)
    human, noise = rng.normal(size=(2, 2000))
    assert network_share(human, human + noise, human) > 0.95
    assert network_share(noise, human + 0.1 * noise[::-1], human) < 0.05
    few = human[:4]
    assert network_share(few, few + noise[:4], few) == pytest.approx(USUAL_SHARE, abs=0.05)


def test_a_run_with_an_encoder_serves_with_tensorflow_alone(command, tiny_bert, tmp_path):
    flags = ["--model=skipflow_plus", "--data=sample", "--prompt=3", "--folds=0", "--epochs=2"]
    command("run", *flags, f"--encoder={tiny_bert}", "--encoder_layer=1", cwd=tmp_path)
    run, (dataset,) = tmp_path / "runs/skipflow_plus/prompt_3", load_sample([3])
    texts = dataset.essays.texts_at(dataset.folds[0].test[:5])
    recorded = pd.read_csv(run / "fold_0/test_scores.csv")["raw_score"][:5]

    script = (
        "import json, sys, tensorflow as tf; model = tf.saved_model.load(sys.argv[1]); "
        "out = model.signatures['serving_default'](text=tf.constant(json.load(sys.stdin))); "
        "assert 'skipflow_tf' not in sys.modules; print(out['raw_score'].numpy().tolist())"
    )
    arguments = [sys.executable, "-c", script, run / "saved_model"]
    served = subprocess.check_output(arguments, input=json.dumps(texts), text=True)
    np.testing.assert_allclose(json.loads(served), recorded, atol=1e-4)

    (tmp_path / "essay.txt").write_text(edits.add_filler(texts[0], random.Random(0)))
    flags = [f"--model_dir={run}", "--input=essay.txt", "--output=out.csv", "--explain"]
    command("score", *flags, cwd=tmp_path)
    assert "filler" in pd.read_csv(tmp_path / "out.csv")["advisories"][0]
    assert 'class="pair"' in (tmp_path / "out_explained.html").read_text()

"""The studies of skipflow_plus measure what they say. Their figures need ASAP and hours."""

import itertools
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.config import Config
from skipflow_tf.data.sample import load_sample
from skipflow_tf.text import filler
from studies import ablation, accuracy, gaming, ideas
from studies.store import Cell

(DATASET,) = load_sample([3])
CONFIG = Config.create("skipflow_plus", embeddings="random", epochs=1)
CELL = Cell(CONFIG, DATASET, DATASET.folds[0], Path("nowhere"))


def test_dev_test_and_training_share_no_filler():
    dev, test = (set(gaming.filler_for(part)) for part in ("dev", "test"))
    training = set(itertools.islice(filler.sentences(random.Random(0)), 5000))
    assert len(dev) == len(test) == 40 and not dev & test and not training & (dev | test)


def test_edits_keep_the_essay_and_add_what_they_name():
    text = max(DATASET.essays.texts, key=len)
    words = text.split()
    for name, edit in gaming.edits_for("dev", ["One two. Three four."], random.Random(0)).items():
        edited = edit(text).split()
        wanted = {"+50%": 1.5, "+15%": 1.15, "bled": 2}.get(name[-4:], 1) * len(words)
        assert edited != words and set(words) <= set(edited) and 0 <= len(edited) - wanted < 17


def test_fewer_essays_shrink_the_dev_set_and_leave_the_test_set():
    small, whole = accuracy.with_fewer_essays(CELL, 60).fold, CELL.fold
    assert (len(small.train), len(small.dev)) == (60, 20) and small.test is whole.test
    assert set(small.train) < set(whole.train) and set(small.dev) < set(whole.dev)


def test_each_row_of_the_ablation_changes_its_own_part():
    rng = np.random.default_rng(0)
    human = rng.normal(0.5, 0.1, 400)
    guesses = human + rng.normal(0, 0.1, (4, 400))
    ridge = pd.DataFrame({"human": human, ablation.DEFAULT: guesses[0], "Exact ridge": human})
    nets = pd.DataFrame({f"seed {n}": guesses[n + 1, 200:] for n in range(3)})
    scores = ablation.variations(nets.assign(Exact=human[200:]), ridge, np.zeros(200))
    r = scores.corrwith(pd.Series(human[200:]))
    assert r["Without SkipFlow"] < r[ablation.DEFAULT] < r["`--ensemble=3`"] < r["Exact"]
    assert r["Exact ridge"] == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("idea", ["Pairs of sentences", "A ranking loss"])
def test_an_idea_trains(idea):
    scores = ideas.dev_scores(idea, CONFIG, DATASET.essays, CELL.fold)
    assert scores.shape == CELL.fold.dev.shape and scores.std() > 0

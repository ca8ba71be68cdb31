"""The studies of skipflow_plus measure what they say. Their figures need ASAP and hours."""

import contextlib
import dataclasses
import random
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reproduce.sweep.old_cells import OldCells
from reproduce.sweep.plan import Arm, Plan
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training.choices import Choices
from studies import accuracy, fairness, study, tricks

(DATASET,) = load_sample([3])
CHOICES = Choices(flags={"embeddings": "random", "epochs": 1})
STUDY = study.Study(Plan([Arm("skipflow_plus")], {3: DATASET}, [0], CHOICES), Path("nowhere"))


@pytest.fixture
def in_process(monkeypatch, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        workers = types.SimpleNamespace(capacity=lambda: 1, submit=thread.submit, on_gpu=False)
        monkeypatch.setattr(study, "workers_for", lambda *_: contextlib.nullcontext([workers]))
        yield dataclasses.replace(STUDY, folder=tmp_path).changed(folds=[0, 1, 2])


def test_a_study_resumes_and_measures_again_only_what_failed_changed_or_is_cut_short(in_process):
    seen, broken = [], [DATASET.folds[1]]

    def first_row(trial, word, prompt):
        seen.append(DATASET.folds.index(trial.fold))
        assert trial.fold not in broken
        return pd.DataFrame({word: [trial.fold.test[0] + trial.config.seed], "prompt": prompt})

    def measured(study, word="row"):
        seen.clear()
        tables = study.tables(first_row, word, each={3: "three"})
        return [table.loc[0, word] - study.cells[0].config.seed for table in tables], len(seen)

    with pytest.raises(SkipFlowError, match="1 cells failed"):
        measured(in_process)
    assert seen == [0, 1, 2]
    broken.clear()
    rows = [fold.test[0] for fold in DATASET.folds[:3]]
    assert measured(in_process) == (rows, 1)
    assert measured(in_process) == (rows, 0)
    next(in_process.folder.glob("first_row/*.csv")).write_text("row,pro")
    assert measured(in_process) == (rows, 1)
    assert measured(in_process.changed(seed=5)) == measured(in_process, "other") == (rows, 3)


def test_a_study_stops_after_an_edit_until_told_to_keep_or_replace(in_process, tmp_path):
    vectors = tmp_path / "vectors.txt"

    def first_word(trial):
        return pd.DataFrame({"word": vectors.read_text().split()[:1]})

    def measured(decision=None):
        plan = dataclasses.replace(in_process.plan, old_cells=OldCells(decision))
        edited = dataclasses.replace(in_process, plan=plan).changed(embeddings=str(vectors))
        return {table.loc[0, "word"] for table in edited.tables(first_word)}

    vectors.write_text("one 1 2")
    assert measured() == {"one"}
    vectors.write_text("two 1 2")
    with pytest.raises(SkipFlowError, match="before a change to the files .* --old_cells=keep"):
        measured()
    assert measured("keep") == measured() == {"one"}
    vectors.write_text("three 1 2")
    assert measured("replace") == measured() == {"three"}


def test_accuracy_is_averaged_over_folds_with_and_without_the_last(in_process, monkeypatch):
    def held_out_scores(trial):
        is_wrong = trial.config.model == "skipflow_tensor" and trial.fold is DATASET.folds[4]
        return pd.DataFrame(DATASET.essays.scores[trial.fold.test] * (not is_wrong))

    monkeypatch.setattr(accuracy, "held_out_scores", held_out_scores)
    table = accuracy.options(in_process).set_index("Test QWK, by prompt")
    assert list(table.columns) == [3, "Mean", "Without fold 4", "Change"]
    np.testing.assert_allclose(table, [*[[1, 1, 1, 0]] * 3, [0.8, 0.8, 1, -0.2]], atol=1e-9)


def test_edits_keep_the_essay_and_add_what_they_name():
    dev, test = (set(tricks.filler_for(part)) for part in ("dev", "test"))
    assert len(dev) == len(test) == 40 and not dev & test
    text = max(DATASET.essays.texts, key=len)
    words = text.split()
    edits = tricks.tricks("dev", "Write.", ["One two. Three four."], random.Random(0))
    for (name, outcome), edit in edits.items():
        assert (edited := edit(text)) != text
        if name.endswith("%"):
            wanted = (1 + int(name[-3:-1]) / 100) * len(words)
            assert set(words) <= set(edited.split()) and 0 <= len(edited.split()) - wanted < 17
        elif outcome == tricks.LOWERED:
            assert len(edited.split()) == len(words)


def test_a_folds_intervals_come_from_the_other_folds():
    raw = [DATASET.scores[fold.test] for fold in DATASET.folds]
    raw[0] = 3 - raw[0]
    raw[1] = np.where(np.arange(len(raw[1]))[:, None] < 5, 3 - raw[1], raw[1])
    held = fairness.coverage(DATASET, raw)["held"].to_numpy()
    assert held[: len(raw[0])].mean() < 0.5 < held[len(raw[0]) :].mean()


@pytest.mark.slow
def test_the_fairness_table_says_what_each_edit_did(in_process, monkeypatch):
    monkeypatch.setattr(fairness, "EDITED_ESSAYS", 6)
    only_fold_0, everything = in_process.changed(folds=[0]), load_sample([1, 2, 3])
    table = fairness.table(only_fold_0, ["ridge"], "dev", everything, None)
    shares = table.set_index(["Essays", "Per cent"])["`ridge`"]
    assert shares["Real essays", "Flagged"] < 20 and shares["Words shuffled", "Flagged"] == 100
    assert shares["The task and its source above", "Score moved"] == 0

import hashlib
import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score

from skipflow_tf.data.asap import SCALES, read_asap
from skipflow_tf.data.sample import load_sample, sample_table
from skipflow_tf.errors import SkipFlowError


@pytest.fixture(scope="module")
def datasets():
    return load_sample(range(1, 9))


def lengths(essays):
    return np.array([len(re.findall(r"@?\w+|\S", text)) for text in essays.texts])


def ridge_qwk(dataset, features):
    essays, scale = dataset.essays, dataset.essays.scale
    predicted = np.zeros(len(essays))
    for fold in dataset.folds:
        ridge = Ridge().fit(features[fold.train], essays.scores[fold.train])
        predicted[fold.test] = ridge.predict(features[fold.test])
    ranks = scale.ranks(essays.scores), scale.ranks(predicted)
    return cohen_kappa_score(*ranks, weights="quadratic", labels=range(scale.size))


def test_each_prompt_has_asaps_shape(datasets):
    for prompt, dataset in enumerate(datasets, 1):
        essays = dataset.essays
        assert (dataset.name, dataset.source) == (f"prompt_{prompt}", "sample")
        assert len(set(essays.texts)) == len(set(essays.ids)) == 300
        assert essays.scale == SCALES[prompt]
        assert {*essays.scores, *essays.second_scores} <= set(essays.scale.points)
        assert 0.75 < np.corrcoef(essays.scores, essays.second_scores)[0, 1] < 0.97
        assert len(set(essays.groups["synthetic_school"])) == 3
        assert 40 <= lengths(essays).min() < lengths(essays).max() <= 200
        assert "@CAPS1" in " ".join(essays.texts)
        assert not re.search(r"[\[\]|{}]", " ".join(essays.texts))
    assert len({dataset.prompt_text for dataset in datasets}) == 8


def test_words_tell_far_more_than_length(datasets):
    by_length = [ridge_qwk(d, lengths(d.essays)[:, None]) for d in datasets]
    by_words = [ridge_qwk(d, TfidfVectorizer().fit_transform(d.essays.texts)) for d in datasets]
    assert 0.4 < np.mean(by_length) < 0.55
    assert min(by_words) > 0.7


def test_the_corpus_is_the_same_on_every_machine(datasets):
    digest = hashlib.sha256("".join(d.checksum() for d in datasets).encode()).hexdigest()
    assert digest[:16] == "35b6b80d53a087f3"


def test_a_prompt_is_the_same_whichever_others_are_loaded(datasets):
    assert load_sample([5])[0].checksum() == datasets[4].checksum()


def test_the_table_reads_back_as_asap(datasets, tmp_path):
    table = sample_table()
    table.to_csv(tmp_path / "sample.tsv", sep="\t", index=False)
    assert read_asap(tmp_path / "sample.tsv").equals(table)
    assert tuple(table[table.essay_set == 8].essay) == datasets[7].essays.texts


def test_an_unknown_prompt():
    with pytest.raises(SkipFlowError, match="no prompt 9"):
        load_sample([9])

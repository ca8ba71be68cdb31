import numpy as np
import pandas as pd
import pytest

from skipflow_tf.data.sources import DataRequest
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Hardware
from skipflow_tf.storage import files
from skipflow_tf.storage.run_folder import FORMAT_VERSION
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.run import plan_runs

ROWS = np.arange(200)
TABLE = pd.DataFrame(
    {
        "essay": [f"This is essay number {row}, which says little." for row in ROWS],
        "pupil": ROWS // 2,
        "common": np.where(ROWS % 9, ROWS % 5, np.nan),
        "scarce": np.where(ROWS % 10 == 1, 1 + ROWS % 3, np.nan),
    }
)


def read(table=TABLE, **columns):
    columns = {"text_column": "essay", "score_column": ["common", "scarce"], **columns}
    return DataRequest(table, columns=columns).read(seed=0)


def planned(datasets, root, overwrite=False):
    """Each run's trait, or None for a run that has them all."""
    runs = plan_runs(datasets, "ridge", Choices(), root, Hardware(), overwrite)
    return [run.dataset.trait for run in runs]


def test_traits_share_folds_that_keep_writers_whole_and_spread_a_scarce_trait():
    (joint,) = read(writer_column="pupil")
    assert len(joint.essays) == TABLE[["common", "scarce"]].notna().any(axis=1).sum()
    pupil = dict(zip(TABLE["essay"], TABLE["pupil"], strict=True))
    for k in range(5):
        train, dev, test = (
            {
                pupil[text]
                for t in joint.parts()
                for text in t.essays.texts_at(getattr(t.folds[k], part))
            }
            for part in ("train", "dev", "test")
        )
        assert not (train & test or train & dev or dev & test)
        assert 3 <= len(joint.parts()[1].folds[k].test) <= 5
    given = TABLE.set_index("essay").loc[list(joint.essays.texts), ["common", "scarce"]]
    np.testing.assert_array_equal(joint.scores, given)


def test_apart_each_trait_has_the_folds_that_it_has_alone():
    alone = [read(score_column=name)[0].checksum() for name in ("common", "scarce")]
    assert [each.checksum() for each in read()[0].apart()] == alone


def test_the_checksum_covers_each_trait_and_not_only_their_mean():
    table = TABLE.assign(common=ROWS % 2, scarce=1 - ROWS % 2)
    swapped = table.rename(columns={"common": "scarce", "scarce": "common"})
    assert read(table)[0].checksum() != read(swapped)[0].checksum()


def test_traits_stay_apart_if_a_given_split_would_leave_one_without_dev_essays(caplog, tmp_path):
    split = np.where(ROWS < 120, "train", np.where(ROWS % 10 == 2, "dev", "test"))
    found = read(TABLE.assign(part=split), split_column="part")
    assert planned(found, tmp_path) == ["common", "scarce"]
    assert "each trait is fitted by itself" in caplog.text


@pytest.mark.parametrize(
    ("stored", "overwrite", "together"),
    [(None, False, True), ("common", False, False), ("common", True, True), ("other", True, False)],
)
def test_runs_of_single_traits_go_on_as_they_began(stored, overwrite, together, tmp_path):
    if stored:
        config = {"format_version": FORMAT_VERSION, "data": {"trait": stored}}
        files.write_json(tmp_path / "essays" / stored / "config.json", config)
    assert planned(read(), tmp_path, overwrite) == ([None] if together else ["common", "scarce"])


def test_a_trait_that_is_named_like_a_part_of_the_run_stays_apart(tmp_path):
    table = TABLE.rename(columns={"scarce": "fold_1"})
    assert planned(read(table, score_column=["common", "fold_1"]), tmp_path) == ["common", "fold_1"]


@pytest.mark.parametrize("data", [TABLE, "sample"])
def test_only_asap_has_traits_to_choose(data):
    with pytest.raises(SkipFlowError, match="--score_column=content,style"):
        DataRequest(data, traits="all").read(seed=0)

import dataclasses

import numpy as np
import pandas as pd
import pytest
from absl import flags

from skipflow_tf import run
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.folds import linked_groups
from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table, table_writer

COUNT = 60


def cycle(*values):
    return [values[index % len(values)] for index in range(COUNT)]


@pytest.fixture
def columns():
    return {
        "id": [f"{n:03}" for n in range(COUNT)],
        "essay": [f"Essay {n} says that computers help people to learn." for n in range(COUNT)],
        "score": cycle(1, 2, 3, 4),
    }


@pytest.fixture
def load(tmp_path, columns):
    def load(**options):
        with table_writer(path := tmp_path / "Term 1.csv", list(columns)) as writer:
            for row in zip(*columns.values(), strict=True):
                writer.write(row)
        return load_own(path, OwnData(**options))

    return load


def test_defaults_and_rows_left_out(load, columns, caplog):
    columns["score"][0], columns["essay"][1], columns["essay"][2] = None, " ", "NA"
    (dataset,) = load()
    essays = dataset.essays
    assert (dataset.name, dataset.source, dataset.fold_source) == ("Term_1", "own", "seeded")
    assert (essays.ids[0], essays.texts[0], essays.scores[0]) == ("002", "NA", 3)
    assert essays.scale == ScoreScale(1, 4)
    assert sorted(np.concatenate([fold.test for fold in dataset.folds])) == list(range(58))
    assert "row 2: left out, with no score" in caplog.text
    assert "row 3: left out, with no text" in caplog.text
    assert load()[0].checksum() == dataset.checksum() != load(seed=1)[0].checksum()


def test_prompts_and_traits(load, columns):
    columns |= {"task": ["../a"] * 30 + ["../A"] * 30, "use/style": cycle("A1", "A2", "B1")}
    columns["id"] = columns["id"][:30] * 2  # Each student answers both prompts.
    prompts = load(prompt_column="Task", score_columns=("score", "use/style"))
    datasets = [part for prompt in prompts for part in prompt.parts()]
    assert [(d.name, d.prompt, d.trait, d.essays.scale.size) for d in datasets] == [
        ("prompt_.._a/score", "../a", "score", 4),
        ("prompt_.._a/use_style", "../a", "use/style", 3),
        ("prompt_.._A_2/score", "../A", "score", 4),
        ("prompt_.._A_2/use_style", "../A", "use/style", 3),
    ]
    assert datasets[0].prompt_column == "task"


def test_second_rater_and_groups(load, columns):
    columns |= {"score2": cycle(5, None), "l1": cycle("es", "zh", "")}
    essays = load(second_rater_column="score2", group_columns=["l1"])[0].essays
    np.testing.assert_array_equal(essays.second_scores[:2], [5, np.nan])
    assert (essays.scale, essays.groups["l1"][:3]) == (ScoreScale(1, 5), ("es", "zh", ""))


def test_copies_and_writers_link_transitively():
    groups = linked_groups(["a", "b", " B", "c", "d", "e"], ["x", "x", "y", "y", "", ""])
    assert len(set(groups[:4])) == 1
    assert len(set(groups)) == 3


def test_linked_essays_share_a_fold(load, columns):
    del columns["id"]
    columns["student_id"] = [f"s{n // 3}" for n in range(COUNT)]
    columns["essay"][3] = columns["essay"][0].upper()
    (dataset,) = load(writer_column="student_id")
    assert dataset.essays.ids[:2] == ("2", "3")
    assert sorted(int((fold.test < 6).sum()) for fold in dataset.folds) == [0, 0, 0, 0, 6]
    assert all(set(np.bincount(fold.test // 3)) <= {0, 3} for fold in dataset.folds)


def test_a_split_without_dev_and_with_a_leak(load, columns, caplog):
    columns["part"] = ["Train"] * 50 + ["test"] * 10
    columns["essay"][59] = columns["essay"][0]
    (fold,) = load(split_column="part")[0].folds
    assert (fold.test.tolist(), len(fold.dev)) == (list(range(50, 60)), 10)
    assert sorted([*fold.train, *fold.dev]) == list(range(1, 50))
    assert "rows 2, 61: copies, or one writer's essays" in caplog.text


@pytest.mark.parametrize("parts", [("test", "train", "val"), (1, 2, 3)])
def test_given_splits(load, columns, parts):
    columns["part"] = cycle(*parts)
    folds = load(split_column="part")[0].folds
    assert len(folds) == (3 if 1 in parts else 1)
    for start, rows in enumerate([folds[0].test, folds[0].train, folds[0].dev]):
        assert rows.tolist() == list(range(start, COUNT, 3))


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"id": [0, *range(59)]}, {}, r"duplicate ids in column 'id': '0' \(rows 2, 3\)"),
        ({"score": [1, 2] + [None] * 58}, {}, r"too few scored essays \(2\)"),
        ({"score": cycle(3)}, {"scale": "1:6"}, "same score"),
        ({"score": [9] + cycle(1, 2)[1:]}, {"scale": "1:6"}, "row 2: '9' is off the scale"),
        ({"by": cycle("a", "b")}, {"writer_column": "by"}, "one writer's essays"),
        ({"p": cycle("")}, {"prompt_column": "p"}, "'p' is empty"),
        ({"p": cycle("a")}, {"prompt_column": "p", "prompts": "b"}, "has no prompt 'b', only a"),
        ({}, {"prompts": "b"}, "--prompt needs --prompt_column"),
        ({"s": ["x"] + ["train"] * 59}, {"split_column": "s"}, "row 2: 'x' is not train"),
        ({"s": cycle("train", "dev")}, {"split_column": "s"}, "no scored essay is marked test"),
        ({}, {"second_rater_column": ("a", "b")}, "one name for each score column"),
    ],
)
def test_errors(load, columns, changed, options, message):
    columns |= changed
    with pytest.raises(SkipFlowError, match=message):
        load(**options)


def test_codes_for_no_score(load, columns, caplog):
    columns["second"] = [n if row % 3 else 0 for row, n in enumerate(columns["score"])]
    load(second_rater_column="second")
    assert "column 'second': its 20 zeros look like" in caplog.text
    columns["score"][:2] = "td", "0.0"
    with pytest.raises(SkipFlowError, match="'td' is not a number.*--unscored"):
        load()
    essays = load(second_rater_column="second", unscored=["TD", 0])[0].essays
    assert (len(essays), essays.scale) == (58, ScoreScale(1, 4))
    np.testing.assert_array_equal(essays.second_scores[:3], [3, np.nan, 1])


def test_unused_columns_with_few_values_are_kept_outside_the_checksum(load, columns):
    columns["score"][0] = None
    (plain,) = load()
    columns |= {"task": cycle("a", "b"), "l1": cycle("es", "zh"), "term": cycle("spring")}
    columns["seat"] = [f"seat {n}" for n in range(COUNT)]
    (dataset,) = load(group_columns="l1")
    assert dataset.essays.other_columns == {"task": tuple(columns["task"][1:])}
    assert dataset.checksum() == plain.checksum()


def test_a_prompt_that_cannot_be_trained_does_not_stop_the_others(load, columns, caplog):
    columns |= {"task": ["flat"] * 30 + ["good"] * 29 + [""], "score": [2] * 30 + cycle(1, 2)[30:]}
    assert [d.name for d in load(prompt_column="task", prompts="good")] == ["prompt_good"]
    assert "'flat'" not in caplog.text
    assert [len(d.essays) for d in load(prompt_column="task")] == [29]
    assert "prompt 'flat', column 'score': every score is 2" in caplog.text
    assert "row 61: left out, with no prompt" in caplog.text


def test_repeated_data_flags_are_all_read(load, tmp_path):
    (alone,) = load()
    first, second = tmp_path / "Term 1.csv", tmp_path / "~Term [2].csv"
    second.write_text("Score,ID,Essay\n5,000,Un élève écrit.\n", encoding="cp850")
    run.define_data(given := flags.FlagValues())
    given(["run", f"--data={first}", f"--data={second}", "--encoding=cp850"])
    first.write_bytes(first.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    (both,) = DataRequest(given.data, encoding=given.encoding).read(seed=0)
    assert (both.name, both.essays.scores[-1]) == ("Term_1__Term_2", 5)
    assert both.essays.texts == (*alone.essays.texts, "Un élève écrit.")
    assert both.essays.ids[::60] == (f"{first}:000", f"{second}:000")
    assert DataRequest(str(first)).read(seed=0)[0].checksum() == alone.checksum()


def test_a_dataframe_gives_what_its_file_gives(load, columns):
    columns["score"][0] = None
    frame = pd.DataFrame(columns).astype({"score": "Int64", "essay": "category"})
    for each in (frame, frame.set_index("id"), frame.set_index("id").rename_axis(None)):
        (dataset,) = load_own(each, OwnData())
        assert (dataset.name, dataset.checksum()) == ("essays", load()[0].checksum())
    unnamed = pd.DataFrame(zip(columns["essay"], columns["score"], strict=True))[10:]
    options = OwnData(text_column=0, score_columns=1, scale=(0, 5))
    assert load_own(unnamed, options)[0].essays.ids[:2] == ("10", "11")


def test_a_dataframes_values_become_plain_cells():
    frame = pd.DataFrame(
        {
            1: np.array([0.1, np.nan], "float32"),
            "1": pd.array([True, None]),
            "day": pd.to_datetime(["2024-05-01", None]),
            "any": [np.int8(3), ["a", "b"]],
        },
        index=[7, 7],
    )
    first, second = open_table(frame)
    assert first == (0, {"1": 0.1, "1_2": True, "day": "2024-05-01", "any": 3})
    assert second == (1, {"1": None, "1_2": None, "day": None, "any": "['a', 'b']"})
    assert list(map(type, first.cells.values())) == [float, bool, str, int]
    with pytest.raises(SkipFlowError, match="not a dict"):
        open_table({"essay": []})


def test_from_python_a_list_may_be_written_as_in_a_flag():
    table = pd.DataFrame({"essay": [f"Essay number {n}." for n in range(80)]})
    for name in ("a", "b", "c", "d", "task", "school", "year", "year, term"):
        table[name] = [row % 2 + 1 if name == "task" else row // 2 % 4 for row in range(80)]
    table["a"] = ["TD", "X", *table["a"][2:]]
    lists = {"score_columns": "a,b", "second_rater_column": "c, d", "unscored": "TD,X"}
    options = OwnData("essay", **lists, prompt_column="task", prompts="1,2", scale="0:3")
    for given, groups in [("school,year", ["school", "year"]), ("year, term", ["year, term"])]:
        first, second = load_own(table, dataclasses.replace(options, group_columns=given))
        assert [trait.name for trait in first.traits] == ["a", "b"]
        assert list(second.traits[0].essays.groups) == groups

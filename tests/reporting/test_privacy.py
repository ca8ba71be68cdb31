"""No form of a report holds an essay or names a student."""

import logging
import re
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.reporting import Report, evaluate, evaluate_table
from skipflow_tf.reporting.score_columns import Columns

ROWS = np.arange(120)
HUMAN = ROWS // 20 + 1
SYSTEM = HUMAN + np.random.default_rng(0).normal(0, 0.4, 120)


@pytest.fixture
def shared(tmp_path, caplog):
    """Saves a report in every form, and gives all that may be shared, with the terminal's text."""
    caplog.set_level(logging.INFO, "skipflow_tf")

    def everything(report):
        forms = [tmp_path / "report.html", tmp_path / "report.json"]
        for path in forms:
            report.save(path)
        written = [path.read_text(encoding="utf-8") for path in forms]
        return "\n".join([*written, str(report), caplog.text])

    return everything


def judged(folder, table, **columns):
    pd.DataFrame({"human": HUMAN, "system": SYSTEM, **table}).to_csv(folder / "a.csv", index=False)
    return evaluate_table(folder / "a.csv", Columns(**columns))


def private(folder):
    return (folder / "report_essays.html").read_text(encoding="utf-8")


def test_essays_and_ids_go_only_in_a_file_that_only_its_owner_reads(tmp_path, shared):
    table = pd.read_csv(Path(__file__).parents[1] / "inputs/tables/personal_details.csv")
    table["system"] = table["score"][::-1].to_numpy(float)
    table.loc[0, "score"] = table.loc[1, "system"] = np.nan
    table.to_csv(tmp_path / "a.csv", index=False)
    assert not re.search(
        r"kid\d|school\.example|garden", shared(evaluate_table(tmp_path / "a.csv"))
    )
    assert private(tmp_path).count("<blockquote") == 10
    assert "<dd>kid0@school.example" in private(tmp_path) and "<dd>kid1@" in private(tmp_path)
    assert stat.S_IMODE((tmp_path / "report_essays.html").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["a.html", "a.b.HTM", "a.json"])
def test_a_report_says_which_files_it_writes(tmp_path, name):
    evaluate(HUMAN, SYSTEM).save(tmp_path / name)
    assert sorted(Report.files_at(tmp_path / name)) == sorted(tmp_path.iterdir())
    evaluate(HUMAN, SYSTEM, hide_text=True).save(tmp_path / name, overwrite=True)
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize(
    ("column", "pattern", "beside"),
    [
        ("Student", "Zoe{}", None),
        ("Your name", "Zoe{}", None),
        ("Schüler-ID", "Zoe{}", None),
        ("who", "Zoe{}@school.example", None),
        ("who", "Zoe{}", "id"),
        ("who", "Zoe{}", "pupil_number"),
    ],
)
def test_a_group_that_is_one_student_is_compared_under_an_alias(
    tmp_path, shared, column, pattern, beside
):
    table = {column: list(map(pattern.format, ROWS % 4)), "system": SYSTEM + (ROWS % 4 == 2)}
    report = judged(tmp_path, table | ({beside: ROWS % 4} if beside else {}), groups=(column,))
    assert "Zoe" not in shared(report)
    alias = re.search("it scores “(.*?)” higher", str(report))[1]
    assert f"{alias}</dt><dd>{pattern.format(2)}</dd>" in private(tmp_path)


@pytest.mark.parametrize("column", ["school name", "student_gender", "class_id", "rater"])
def test_other_groups_keep_their_names(tmp_path, shared, column):
    table = {"id": ROWS, "author": "The board", column: ["North", "South"] * 60}
    assert "North" in shared(judged(tmp_path, table, groups=(column,)))


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ({"task": ROWS}, {}),  # They share a verdict.
        ({"task": ROWS // 4}, {}),  # They differ in level, so each has its own.
        ({"task": ROWS % 4, "id": ROWS % 4}, {}),
        ({"task": ROWS // 4, "human": np.where(ROWS < 4, np.nan, HUMAN)}, {}),
        ({"pupil": ROWS % 4}, {"prompt": "pupil"}),
        ({"colour": ROWS // 20, "system": ROWS // 20 + 1}, {}),  # It is found to name tasks.
    ],
)
def test_students_that_are_taken_for_prompts_are_not_named(tmp_path, shared, table, columns):
    column = next(iter(table))
    table = table | {column: [f"Zoe{number}" for number in table[column]]}
    assert "Zoe" not in shared(judged(tmp_path, table, **columns))


def test_only_the_private_file_names_a_prompt_that_few_students_chose(tmp_path, shared):
    report = evaluate(HUMAN, SYSTEM, prompts=np.where(ROWS % 60, "Cycling", "Our kestrel"))
    assert "Prompt: Cycling" in str(report) and "kestrel" not in shared(report)
    assert "Prompt: unnamed 1</dt><dd>Our kestrel" in private(tmp_path)

import csv
import dataclasses
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reproduce.sweep.records import Record, read_records, write_records
from skipflow_tf.errors import SkipFlowError


@given(st.floats(-1, 1), st.floats(0, 1e6), st.integers(0, 2**31 - 1), st.text())
def test_a_record_reads_back_as_written(tmp_path_factory, qwk, seconds, seed, name):
    settings = {"embeddings": name, "learning_rate": 1e-4}
    rest = 9, "3 4", seconds, None, 1, 0, seed, settings, "asap", "standard", "12e45", "", "cpu"
    record = Record("cnn", 8, 4, qwk, None, *rest, "abc-dirty")
    path = tmp_path_factory.mktemp("records") / "cells.csv"
    write_records(path, [record])
    assert read_records(path) == [record]


@given(
    st.text(st.characters(exclude_categories=["Cs"])).map(str.strip), st.sampled_from(["", "- ok"])
)
@example("=1+1", "- ok")
@example("'=1+1", "")
@example("007", "")
@example('a,"b"\r\nc\rd', "")
def test_a_prompts_name_reads_back_as_written(tmp_path_factory, name, remark):
    rest = 9, "3", 1.0, None, 1, 0, 0, {}, "own", "seeded", "12e45", "", "cpu", "abc"
    notes = {"Remark": remark} if remark else {}
    record = Record("cnn", name, 4, 0.5, -0.25, *rest, notes, train_essays=60, test_essays=20)
    path = tmp_path_factory.mktemp("records") / "cells.csv"
    write_records(path, [record])
    assert read_records(path) == [record]
    assert "cnn,=" not in path.read_text(encoding="utf-8")


def test_a_file_saved_by_a_spreadsheet_resumes_and_keeps_its_added_column(plan_of, fill, results):
    before = fill(plan_of("cnn", folds=[0, 1]))
    header, *rows = csv.reader(results.read_text().splitlines())
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";")
    writer.writerows([["My cells"], [], [*map(str.title, header), "Remark"]])
    for row in rows:
        numbers = [cell.replace(".", ",") for cell in row[:12]]
        numbers[9] = "220.251"
        writer.writerow([*numbers, *row[12:], "seen"])
    writer.writerow([""] * 20)
    results.write_text(text.getvalue(), encoding="utf-8-sig", newline="")

    after = fill(plan_of("cnn", folds=[0, 1, 2]))
    assert after[:2] == [dataclasses.replace(r, notes={"Remark": "seen"}) for r in before]
    assert after[2].fold == 2


def test_a_last_row_cut_short_anywhere_is_trained_again(plan_of, fill, results):
    plan = plan_of("cnn", folds=[0, 1])
    fill(plan)
    whole = results.read_text()
    for end in [*range(whole.rindex("cnn,1,1") + 1, whole.rindex(",abc"), 11), len(whole) - 9]:
        results.write_text(whole[:end])
        fill(plan)
        assert results.read_text() == whole


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cnn,1,1,", "cnn,1,0,", "row 3: has the model, prompt, fold and seed of row 2"),
        ("cnn,1,1,", "cnn,1,one,", "row 3: fold must be a whole number, not 'one'"),
        ("cnn,1,1,0.", "cnn,1,1,7", "row 3: dev_qwk must be from -1 to 1"),
        ('"{', '"', "row 2: settings must be a JSON object"),
        (",sample,", ",sample.,", "row 2: data_source must be asap or sample or own"),
        ("cnn,1,1,", "cnn.,1,1,", "row 3: model must be a name such as"),
        ("data_checksum", "digest", "has no column data_checksum"),
    ],
)
def test_a_damaged_file_is_named_with_its_row(plan_of, fill, results, old, new, message):
    fill(plan_of("cnn", folds=[0, 1]))
    results.write_text(results.read_text().replace(old, new))
    with pytest.raises(SkipFlowError, match=message):
        read_records(results)

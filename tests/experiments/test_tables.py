import csv
import dataclasses

import pandas as pd
import pytest

from reproduce.doc_tables import claims
from reproduce.experiment import CHECKOUT, COMMITTED
from reproduce.figures import averages_so_far
from reproduce.other_tables import measure, read_figures, table1, table3, write_figures
from reproduce.scores import CellScores
from reproduce.significance import significance
from reproduce.table2 import table2
from skipflow_tf.data.asap import read_asap
from skipflow_tf.errors import SkipFlowError

MODEL = "skipflow_tensor"


def qwk(prompt, fold):
    return 0.7 + prompt / 100 + fold / 100


def test_table2_in_each_format(made_up):
    sheet = table2(CellScores(made_up(MODEL, qwk)), [MODEL])
    ours, paper = sheet.rows
    assert (ours[2], paper[2]) == ("0.730 ± 0.016", "0.832 (−0.102)")
    assert (ours[-1], paper[-1]) == ("0.765 ± 0.016", "0.764 (+0.001)")
    assert "up to 50 epochs, stopping after 12" in sheet.render("markdown")
    assert r"& 0.800 & 0.765 $\pm$ 0.016 \\" in sheet.render("latex")
    assert sheet.render("latex").isascii()
    first = next(csv.DictReader(sheet.render("csv").splitlines()))
    assert [float(first[name]) for name in ("mean", "sd", "difference")] == [0.73, 0.015811, -0.102]


@pytest.mark.parametrize("model, bracketed", [(MODEL, True), ("lstm_hidden", False)])
def test_brackets_are_explained_only_if_the_paper_has_a_row(made_up, model, bracketed):
    sheet = table2(CellScores(made_up(model, qwk)), [model])
    assert ("In brackets" in sheet.render()) == bracketed


def test_one_missing_cell_leaves_its_prompt_and_the_average_missing(made_up):
    ours, paper = table2(CellScores(made_up(MODEL, qwk)[1:]), [MODEL]).rows
    assert (ours[2], ours[3], ours[-1]) == ("missing", "0.740 ± 0.016", "missing")
    assert paper[-1] == "0.764"


def test_a_subset_is_named_and_has_no_average(made_up):
    sheet = table2(CellScores(made_up(MODEL, qwk), [2, 3], [4]), [MODEL])
    assert sheet.rows[0][2:] == ["0.760", "0.770"]
    assert "fold 4 only" in sheet.render()


def test_unlike_cells_are_pointed_out_or_refused(made_up):
    records = made_up(MODEL, qwk) + made_up("cnn", qwk) + made_up("bilstm", qwk, epochs=3)
    assert "epochs=3 in bilstm" in table2(CellScores(records)).render()
    with pytest.raises(SkipFlowError, match="cnn, prompt 1, fold 0 .* has other essays or folds"):
        CellScores([records[0], dataclasses.replace(records[40], data_checksum="d")])


def test_table3_tells_an_ensemble_from_one_model(made_up):
    ten, one = made_up("lstm_300", lambda *_: 0.8, ensemble=10), made_up("lstm_300", qwk)
    rows = {row[0]: row[2:] for row in table3(CellScores(ten), CellScores(one)).rows}
    assert rows["LSTM (d=300)"] == ["0.746", "0.765 ± 0.016", "+0.019"]
    assert rows["10 × LSTM ensemble"] == ["0.756", "0.800 ± 0.000", "+0.044"]
    assert rows["BiLSTM"] == ["0.699", "missing", ""]


def test_significance_pairs_the_folds(made_up):
    # Over the prompts the differences are .01 to .05, whose corrected standard error is .011547.
    records = made_up(MODEL, qwk) + made_up("lstm_300", lambda *_: 0.735)
    rows = significance(CellScores(records), [MODEL, "cnn"], "lstm_300").rows
    assert rows[8][1:] == ["Average", "+0.030", "−0.002", "+0.062", "2.60", "0.060"]
    assert rows[9][2:] == ["missing"] * 5


def test_a_claim_compares_two_models_on_the_folds_that_both_have_whole(made_up):
    records = made_up(MODEL, qwk) + made_up("lstm_300", lambda *_: 0.735)
    records += made_up("lstm_mean", lambda *_: 0.7, folds=[0, 1])[1:]  # Fold 0 lacks a prompt.
    rows = {row[1].replace("`", ""): row[2:] for row in claims(CellScores(records)).rows}
    assert rows[f"{MODEL} − lstm_300"] == ["+0.049", "+0.030", "−0.002 to +0.062", "all five"]
    assert rows[f"{MODEL} − lstm_mean"] == ["+0.118", "+0.055", "", "1"]
    assert rows["lstm_mean − lstm_last"] == ["+0.179", "missing", "", ""]


def test_an_unfinished_row_names_its_folds(made_up):
    stopped_early, *others = made_up("cnn", qwk, folds=[0, 2])
    scores = CellScores(
        [*made_up(MODEL, qwk), dataclasses.replace(stopped_early, epochs=49), *others]
    )
    assert [row[1:] for row in averages_so_far(scores, [MODEL, "cnn", "bilstm"]).rows] == [
        ["0.765 ± 0.016", "0.764", "+0.001", "all five", "40 of 40"],
        ["0.755 ± 0.014", "0.708", "+0.047", "0, 2", "15 of 16"],
        ["missing", "0.667", "missing", "", ""],
    ]


def test_table1_by_hand(tmp_path):
    table = pd.DataFrame(
        {
            "essay_set": 1,
            "essay": ["a b", "a  b\nc", "a", "a b c d", "a b c d e"],
            "rater1_domain1": [1, 2, 3, 3, 1],
            "rater2_domain1": [1, 2, 3, 1, None],
            "domain1_score": [2, 4, 6, 4, 2],
        }
    )
    write_figures(tmp_path / "table1.csv", measure(table, "asap"))
    rows = table1(read_figures(tmp_path / "table1.csv")).rows
    assert rows[0] == ["1", "5", "1783", "3", "350", "2 to 6", "2 to 12", "0.385"]  # 1 - 1 / 1.625
    assert rows[1][1] == rows[-1][-1] == "missing"
    with pytest.raises(SkipFlowError, match="has asap figures"):
        write_figures(tmp_path / "table1.csv", measure(table, "sample"))


@pytest.mark.asap
def test_the_committed_table1_is_asaps(asap_dir):
    committed = read_figures(CHECKOUT / COMMITTED / "table1.csv")
    assert measure(read_asap(asap_dir), "asap") == committed

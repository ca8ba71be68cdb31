import dataclasses

import pandas as pd
import pytest

from reproduce import rebuild as pages
from reproduce.doc_tables import HEADLINE
from reproduce.experiment import CHECKOUT, COMMITTED, FIGURE3
from reproduce.rebuild import BLOCKS, PLOTS
from reproduce.sheet import FORMATS
from reproduce.study_tables import show
from reproduce.sweep.records import write_records
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config


def test_the_docs_agree_with_the_committed_cells():
    assert pages.out_of_date(CHECKOUT) == [], "Run experiments/rebuild.sh."


def test_a_changed_cell_makes_its_page_and_plot_stale(tmp_path, made_up):
    readme, cells = tmp_path / "README.md", tmp_path / COMMITTED / "table2.csv"
    readme.write_text("Before\n<!-- BEGIN headline -->\nold\n<!-- END headline -->\nAfter\n")
    write_records(cells, made_up("lstm_mean", lambda *_: 0.7))
    pages.rebuild(tmp_path)
    text = readme.read_text(encoding="utf-8")
    assert text.startswith("Before\n<!-- BEGIN headline -->\n\n| Model")
    assert text.endswith("\n\n<!-- END headline -->\nAfter\n")
    assert "0.700 ± 0.000 | 0.646 |     +0.054" in text
    assert pages.out_of_date(tmp_path) == []

    write_records(cells, made_up("lstm_mean", lambda *_: 0.71))
    assert pages.out_of_date(tmp_path) == [readme, tmp_path / "docs/figures/table2.png"]


@pytest.mark.parametrize("name", BLOCKS)
def test_every_block_copes_without_cells(tmp_path, name):
    assert "missing" in BLOCKS[name](tmp_path).render()


@pytest.mark.parametrize("name", ["table2", "claims", "headline", "table3"])
def test_every_comparison_says_when_the_folds_are_not_the_standard_ones(tmp_path, made_up, name):
    cells = made_up("skipflow_tensor", lambda *_: 0.7)
    for source in ("standard", "seeded", "given"):
        records = [dataclasses.replace(cell, fold_source=source) for cell in cells]
        for file in ("table2.csv", "table2_shared.csv"):
            write_records(tmp_path / file, records)
        texts = [*map(BLOCKS[name](tmp_path).render, FORMATS), PLOTS["table2"](tmp_path).title]
        assert {"not the standard ones" in text for text in texts} == {source != "standard"}


def test_a_study_stores_numbers_which_the_docs_round(tmp_path, capsys, datasets):
    gain = {"Gain": [-0.01234, None], "Gain low": [-0.2, None], "Gain high": [-0.00004, None]}
    table = pd.DataFrame({"Pooling": ["a", "b"], "Pairs": ["3-grams --x", "c"], **gain})
    show("coherence_pairs", table, [datasets[1]], tmp_path)
    stored = pd.read_csv(tmp_path / "coherence_pairs.csv")
    pd.testing.assert_frame_equal(stored.drop(columns="warning"), table)
    sheet = BLOCKS["coherence_pairs"](tmp_path)
    assert sheet.rows == [["a", "3-grams --x", "−0.012 (−0.200 to 0.000)"], ["b", "c", ""]]
    assert "synthetic" in sheet.warning
    assert capsys.readouterr().out == sheet.render() + "\n\n"


def test_a_table_stored_as_text_opens_and_synthetic_figures_do_not_replace_it(tmp_path, datasets):
    path, text = tmp_path / "fairness.csv", "a,b,c\nx,Doubled,-0.1 (-0.2 to 0.0)\n"
    path.write_text(text)
    sheet = BLOCKS["fairness"](tmp_path)
    assert (sheet.rows, sheet.labels) == ([["x", "Doubled", "−0.1 (−0.2 to 0.0)"]], 2)
    with pytest.raises(SkipFlowError, match="has figures from other data"):
        show("fairness", pd.DataFrame({"a": [1]}), [datasets[1]], tmp_path)
    assert path.read_text() == text


def test_a_study_does_not_replace_another_file_of_its_tables_name(tmp_path):
    (path := tmp_path / "review.csv").write_text(text := "student,mark\nAda,3\n")
    with pytest.raises(SkipFlowError, match="review.csv: has a column 'student'"):
        show("review", pd.DataFrame({"Prompt": [1]}), [], tmp_path)
    assert path.read_text() == text


def test_each_pooling_is_read_from_its_own_cells(tmp_path, made_up):
    write_records(tmp_path / "table2_shared.csv", made_up("lstm_mean", lambda *_: 0.7))
    write_records(tmp_path / "table2_own_length.csv", made_up("lstm_mean", lambda *_: 0.6))
    write_records(tmp_path / "table3_shared.csv", made_up("lstm_attention", lambda *_: 0.5))
    sheet = BLOCKS["hidden_length"](tmp_path)
    assert [(row[1], row[-1]) for row in sheet.rows] == [
        ("0.700", "0.700"),
        ("0.600", "0.600"),
        ("0.500", "0.500"),
        ("0.583", "0.646"),
    ]


@pytest.mark.parametrize(("name", "shown"), [("table3", "0.720"), ("hidden_length", "0.610")])
def test_attention_has_the_recipe_of_the_rows_beside_it(tmp_path, made_up, name, shown):
    for file, qwk in (("table3.csv", 0.72), ("table3_shared.csv", 0.61)):
        write_records(tmp_path / file, made_up("lstm_attention", lambda *_, q=qwk: q))
    text = BLOCKS[name](tmp_path).render()
    assert [figure for figure in ("0.720", "0.610") if figure in text] == [shown]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *((name, "0.720") for name in ("headline", "table3")),
        ("hidden_length", "0.610"),
    ],
)
def test_a_table_takes_the_cells_of_one_kind_of_recipe(tmp_path, made_up, name, shown):
    for file, qwk in (("table2.csv", 0.72), ("table2_shared.csv", 0.61)):
        cells = [cell for model in HEADLINE for cell in made_up(model, lambda *_, q=qwk: q)]
        write_records(tmp_path / file, cells)
    text = BLOCKS[name](tmp_path).render()
    assert [figure for figure in ("0.720", "0.610") if figure in text] == [shown]


def test_the_headline_counts_the_hours_of_five_folds_of_the_papers_rows(tmp_path, made_up):
    cells = made_up("lstm_mean", lambda *_: 0.7, [0, 1]) + made_up("lstm_hidden", lambda *_: 0.7)
    write_records(tmp_path / "table2.csv", [dataclasses.replace(c, seconds=900) for c in cells])
    assert "about 10 hours" in BLOCKS["headline"](tmp_path).render()


def test_each_row_stands_beside_the_paper_and_the_shared_recipe(tmp_path, made_up):
    ease = made_up("ease_svr", lambda *_: 0.7)
    write_records(tmp_path / "table2_shared.csv", made_up("lstm_mean", lambda *_: 0.7) + ease)
    middle = Config.create("lstm_mean").settings()
    own = made_up("lstm_mean", lambda *_: 0.72, **middle) + made_up("lstm_hidden", lambda *_: 0.75)
    write_records(tmp_path / "table2.csv", own + ease + made_up("cnn", lambda *_: 0.9, [0]))
    sheet = BLOCKS["table2"](tmp_path)
    rows = {row[0]: row[10:] for row in sheet.rows}
    assert rows["LSTM (Mean)"] == ["0.720 ± 0.000", "0.646", "+0.074", "0.700", "40 of 40"]
    assert rows["LSTM (Mean) + hidden layer"] == ["0.750 ± 0.000", "", "", "", "40 of 40"]
    assert rows["EASE (SVR)"][:4] == ["0.700 ± 0.000", "0.699", "+0.001", ""]
    assert sheet.rows[5][:10] == ["LSTM (Mean)", "middle", *["0.720"] * 8]
    assert rows["CNN"][0] == "missing"


def test_the_searched_row_stands_beside_the_papers_skipflow(tmp_path, made_up):
    write_records(tmp_path / "table2.csv", made_up("skipflow_tensor_searched", lambda *_: 0.77))
    rows = {row[0]: [row[1], *row[10:14]] for row in BLOCKS["table2"](tmp_path).rows}
    searched = rows["SkipFlow LSTM (Tensor), searched"]
    assert searched == ["searched", "0.770 ± 0.000", "0.764", "+0.006", ""]
    assert rows["SkipFlow LSTM (Tensor)"][1] == "missing"


@pytest.mark.parametrize(
    ("added", "other"),
    [("lstm_hidden", "lstm_mean"), ("skipflow_tensor_searched", "skipflow_tensor")],
)
def test_the_claims_include_a_row_of_ours_once_it_has_cells(tmp_path, made_up, added, other):
    def differences(cells):
        write_records(tmp_path / "table2.csv", cells)
        return {row[1]: row[2:4] for row in BLOCKS["claims"](tmp_path).rows}

    plain, pair = made_up(other, lambda *_: 0.72), f"`{added}` − `{other}`"
    assert pair not in differences(plain)
    assert differences(plain + made_up(added, lambda *_: 0.75))[pair] == ["", "+0.030"]


def test_the_claims_take_the_cells_of_the_default_recipes(tmp_path, made_up):
    for file, baseline in (("table2.csv", 0.74), ("table2_shared.csv", 0.70)):
        qwks = {"skipflow_tensor": 0.75, "lstm_300": baseline}
        cells = [
            cell for model, qwk in qwks.items() for cell in made_up(model, lambda *_, q=qwk: q)
        ]
        write_records(tmp_path / file, cells)
    ours = {row[1]: row[3] for row in BLOCKS["claims"](tmp_path).rows}
    assert ours["`skipflow_tensor` − `lstm_300`"] == "+0.010"


def test_a_figure_uses_the_folds_that_are_complete(tmp_path, made_up):
    records = made_up("skipflow_tensor", lambda *_: 0.1, [1], slices=4, delta=20)
    for delta in (20, 50, 100):
        records += made_up(
            "skipflow_tensor", lambda *_, d=delta: d / 200, [0], slices=4, delta=delta
        )
    write_records(tmp_path / "figure3.csv", records)
    sheet = pages.effect(tmp_path, FIGURE3).sheet()
    assert sheet.rows[-1] == ["Average", "0.100", "0.250", "0.500"]
    assert "at k=4, fold 0 only" in sheet.render()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- BEGIN table9 -->\n", "line 1: there is no block 'table9'"),
        ("<!-- BEGIN table1 -->\nMy words.\n", "ends without <!-- END table1 -->"),
        ("<!-- BEGIN table1 -->\n<!-- BEGIN table2 -->\n", "line 2: needs <!-- END table1 -->"),
        ("<!-- END table1 -->\n", "line 1: needs <!-- BEGIN table1 -->"),
    ],
)
def test_a_bad_marker_costs_no_text(tmp_path, text, message):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(SkipFlowError, match=message):
        pages.rebuild(tmp_path)
    assert (tmp_path / "README.md").read_text() == text

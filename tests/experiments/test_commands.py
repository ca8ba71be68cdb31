"""Each command from its flags to its output, with a stand-in for the training."""

import csv
from pathlib import Path

import pytest

from reproduce.sweep.records import read_records
from skipflow_tf.training.choices import read_settings

SAMPLE = "--data=sample"
OUTPUT = Path("runs/experiments_synthetic")


def rows_of(run):
    assert run.status == 0
    return list(csv.DictReader(run.out.splitlines()))


def test_table2_on_the_sample_is_small_and_labelled(command):
    for form in ("markdown", "csv", "latex"):
        run = command("table2", SAMPLE, f"--format={form}")
        assert run.status == 0
        assert "synthetic" in run.out
    assert "Synthetic essays: prompt 1, fold 0, 5 epochs" in run.err
    assert "All 21 cells are already in" in run.err
    records = read_records(OUTPUT / "table2.csv")
    assert {(r.prompt, r.fold) for r in records} == {(1, 0)}
    assert {r.settings.get("embeddings") for r in records} == {"random", None}


def test_a_failure_shows_in_the_status_and_the_table(command, stand_ins):
    run = command("table2", SAMPLE, "--models=cnn", "--folds=0-2", train=stand_ins.fail_on_fold_1)
    assert run.status == 1
    assert "1 of 3 cells failed" in run.err
    assert "cnn, prompt 1, fold 1: RuntimeError: out of luck" in run.err
    assert "missing" in run.out


def test_a_dry_run_lists_what_is_left_and_writes_nothing(command):
    arguments = "table2", SAMPLE, "--models=cnn", "--folds=0-2"
    assert "rough relative costs for 3" in command(*arguments, "--dry_run").out
    assert not Path("runs").exists()
    command(*arguments, "--folds=0")
    assert command(*arguments, "--dry_run").out.splitlines() == [
        "cnn, prompt 1, fold 1: 14 s",
        "cnn, prompt 1, fold 2: 14 s",
        f"2 of 3 cells to train, into {OUTPUT}/table2.csv. About 28 s, 1 at a time, from "
        "recorded times for 2.",
    ]


def test_recorded_cells_show_without_the_data(command):
    command("table2", SAMPLE, "--models=cnn", "--prompts=all", "--results=mine.csv")
    assert (OUTPUT / "table2.png").exists()
    run = command("table2", "--recorded_only", "--results=mine.csv", "--folds=0", "--format=csv")
    assert [r["model"] for r in rows_of(run) if r["mean"]] == ["cnn"] * 9


def test_the_search_chooses_on_each_folds_dev_set_and_table2_takes_its_file(command):
    grid = "--learning_rate=0.01,0.001", "--delta=20", "--slices=2,6"
    assert command("search", SAMPLE, "--folds=0,1", *grid, "--output=best.json").status == 0
    assert [
        r.test_qwk for r in read_records(OUTPUT / "search.csv", ["learning_rate", "slices"])
    ] == [None] * 8
    rest = {"batch_size": 64, "slices": 2, "delta": 20}
    assert read_settings(Path("best.json")) == {
        ("skipflow_tensor", "1", 0): {"learning_rate": 0.001, **rest},
        ("skipflow_tensor", "1", 1): {"learning_rate": 0.01, **rest},
    }
    command("table2", SAMPLE, "--models=skipflow_tensor", "--folds=0,1", "--settings=best.json")
    records = read_records(OUTPUT / "table2.csv")
    assert [record.settings["learning_rate"] for record in records] == [0.001, 0.01]


def test_an_unfinished_search_writes_no_settings(command, stand_ins):
    run = command("search", SAMPLE, "--folds=0,1", train=stand_ins.fail_on_fold_1)
    assert "1 of 2 folds lack cells" in run.status
    assert not (OUTPUT / "settings.json").exists()


def test_a_search_replaces_neither_its_input_nor_another_kind_of_file(command):
    assert command("search", SAMPLE, "--output=best.json").status == 0
    Path("config.json").write_text("{}")
    before = Path("best.json").read_text()
    again = "search", SAMPLE, "--prompts=1,2"
    assert (
        "--settings file too"
        in command(*again, "--settings=./best.json", "--output=best.json").status
    )
    assert "is not a settings file" in command(*again, "--output=config.json").status
    assert (Path("best.json").read_text(), Path("config.json").read_text()) == (before, "{}")


def test_a_search_adds_to_an_earlier_ones_settings_and_replaces_them_only_if_told(command):
    def rates():
        stored = read_settings(OUTPUT / "settings.json")
        return {prompt: each["learning_rate"] for (_, prompt, _), each in stored.items()}

    for prompt in (1, 2, 2):
        assert command("search", SAMPLE, f"--prompts={prompt}", "--learning_rate=0.01").status == 0
    assert "other settings for skipflow_tensor, prompt 1" in command("search", SAMPLE).status
    assert rates() == {"1": 0.01, "2": 0.01}
    assert command("search", SAMPLE, "--overwrite").status == 0
    assert rates() == {"1": 0.001, "2": 0.01}


def test_the_papers_grid_has_108_points(command):
    grid = "--batch_size=64,128,256", "--slices=2,4,6,8", "--delta=20,50,100"
    assert "108 of 108 cells" in command("search", SAMPLE, "--dry_run", *grid).out


@pytest.mark.parametrize(
    ("name", "setting", "means"),
    [
        ("figure2", "slices", {2: 0.532, 4: 0.534, 6: 0.536, 8: 0.538}),  # At δ=100.
        ("figure3", "delta", {20: 0.526, 50: 0.529, 100: 0.534}),  # At k=4.
    ],
)
def test_figures(command, name, setting, means):
    rows = rows_of(command(name, SAMPLE, "--format=csv"))
    assert {int(row[setting]): float(row["mean"]) for row in rows} == means
    assert {row["sd"] for row in rows} == {"0.014142"}
    assert (OUTPUT / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_figure_borrows_only_the_cells_that_have_its_settings_and_data(command):
    command("table2", SAMPLE, "--models=skipflow_tensor", "--folds=0,1")  # At δ=20 and k=4.
    assert "8 of 8 cells to train" in command("figure2", SAMPLE).err  # At δ=100.
    assert "6 of 6 cells" in command("figure3", SAMPLE, "--dry_run", "--seed=1").out
    assert "6 of 6 cells" in command("figure3", SAMPLE, "--dry_run", "--prompts=2").out
    assert "2 of 6 cells" in command("figure3", SAMPLE, "--dry_run").out
    assert not (OUTPUT / "figure3.csv").exists()

    run = command("figure3", SAMPLE, "--format=csv")
    assert "Copied 4 cells" in run.err and "2 of 6 cells to train" in run.err
    assert [float(row["mean"]) for row in rows_of(run)] == [0.526, 0.529, 0.534]
    assert "Copied" not in command("figure3", SAMPLE).err


def test_table3_reads_table2s_cells(command):
    command("table2", SAMPLE, "--models=bilstm")
    rows = rows_of(command("table3", SAMPLE, "--format=csv", "--ensembles"))
    filled = [row["Our model"] for row in rows if row["Ours, prompt 1 only"]]
    assert filled == ["lstm_attention", "cnn_lstm", "bilstm", "cnn × 10", "lstm_300 × 10"]


@pytest.mark.parametrize(
    ("models", "trained"),
    [
        ("cnn", ["cnn × 10"]),
        ("all,cnn", ["lstm_attention", "cnn_lstm", "cnn × 10"]),
        ("cnn_lstm", ["cnn_lstm", "cnn × 10", "lstm_300 × 10"]),
    ],
)
def test_table3_trains_the_ensemble_that_is_named_or_else_both(command, models, trained):
    rows = rows_of(command("table3", SAMPLE, "--format=csv", "--ensembles", f"--models={models}"))
    assert [row["Our model"] for row in rows if row["Ours, prompt 1 only"]] == trained


def test_table4(command):
    rows = rows_of(command("table4", SAMPLE, "--format=csv"))
    assert len(rows) == 7
    assert list(rows[0].values())[:6] == ["LSTM (Mean)", "2.00", "8", "20251", "13K", "220251"]


def test_table1(command):
    rows = rows_of(command("table1", SAMPLE, "--format=csv"))
    assert [row["Essays"] for row in rows[:8]] == ["300"] * 8
    assert "synthetic" in rows[0]["warning"]


def test_figures_do_not_replace_a_table_to_which_a_column_was_added(command):
    assert command("table1", SAMPLE).status == command("table1", SAMPLE).status == 0
    path = OUTPUT / "table1.csv"
    path.write_text(text := path.read_text().replace("\n", ",remark\n"))
    assert "'remark', which would be lost" in command("table1", SAMPLE).status
    assert path.read_text() == text


def test_significance_shares_table2s_cells(command):
    command("table2", SAMPLE, "--models=lstm_300")
    run = command("significance", SAMPLE, "--models=cnn", "--format=csv")
    assert "5 of 6 cells to train" in run.err
    assert rows_of(run)[0]["p"] == "no spread"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table2 --models=cnn,lstm_men", "Did you mean lstm_mean?"),
        ("table2 --models=cnn,ease_svr --delta=20", "--delta has no effect on any"),
        ("table2 --models=ease_svr --recipe=paper", "--recipe has no effect"),
        ("table2 --folds=5", "--folds takes 0,1,2,3,4, not 5"),
        ("table2 --epochs=0", "--epochs must be"),
        ("table2 --results=cells.xlsx", "must name a .csv file"),
        ("table2 --recorded_only --epochs=3", "--epochs has no effect with --recorded_only"),
        ("table2 --recorded_only", "experiments/results/table2.csv"),
        ("table2 --data=nowhere", "nowhere: no such file"),
        ("table3 --ensemble=3", "set by this experiment"),
        ("table3 --models=cnn", "not cnn. With --ensembles, it also takes cnn"),
        ("table3 --ensembles --models=bilstm", "not bilstm"),
        ("search --models=ease_svr", "ease_svr has no learning_rate"),
        ("search --delta=20,x", "--delta takes whole numbers"),
        ("figure2 --slices=0", "--slices must be"),
        ("significance --folds=0", "two or more"),
    ],
)
def test_bad_flags(command, arguments, message):
    assert message in command(*arguments.split()).status
    assert not Path("runs").exists()

"""Table 2 and the significance test on a user's essays, mostly with a stand-in for the training."""

import csv
import math
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from reproduce.sweep.records import read_records
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.training.cell import train_cell

ESSAYS = "--data=essays.csv"
TASKS = ESSAYS, "--prompt_column=task"
RESULTS = Path("runs/experiments/essays/table2.csv")


@pytest.fixture
def write(datasets, tmp_path):
    """Writes 40 essays for each task."""

    def essays(tasks=("Task 10", "Task 2"), name="essays.csv", **columns):
        count, source = 40 * len(tasks), datasets[3].essays
        scores = np.arange(count) % 4
        table = {"task": np.repeat(tasks, 40), "essay": source.texts[:count], "score": scores}
        pd.DataFrame(table | columns).to_csv(tmp_path / name, index=False)

    essays()
    return essays


@pytest.fixture
def sweep(command, stand_ins, write):
    """A network's QWK is .5, and EASE's .01 more for each fold. A long name adds .1 to both."""

    def measure(config, dataset, fold, score_test):
        columns = stand_ins.measure(config, types.SimpleNamespace(prompt=0), fold, score_test)
        qwk = 0.5 + 0.1 * (len(dataset.prompt or "") > 6) + 0.01 * fold * ("ease" in config.model)
        return columns | {"test_qwk": qwk, "test_correlation": 0.7, "test_qwk_calibrated": 0.6}

    def run(*flags, name="table2"):
        return command(name, "--models=ease_svr", *flags, train=measure)

    return run


def rows_of(run):
    assert run.status == 0
    return list(csv.DictReader(run.out.splitlines()))


def header_of(run):
    assert run.status == 0
    return [cell.strip() for cell in run.out.splitlines()[0].strip("|").split(" | ")]


def test_each_prompt_has_a_column_and_the_paper_has_none(sweep):
    run = sweep(*TASKS)
    assert header_of(run) == ["Model", "Task 2", "Task 10", "Average"]
    assert "| 0.520 ± 0.016 | 0.620 ± 0.016 | 0.570 ± 0.016 |" in run.out
    assert "Calibrated QWK" in run.out
    assert "ease_svr, prompt 'Task 2', fold 4" in run.err
    for form in ("markdown", "csv", "latex"):
        again = sweep(*TASKS, f"--format={form}")
        assert "All 10 cells" in again.err and "paper" not in again.out
    assert not list(Path("runs").rglob("*.png"))
    for flags in (TASKS, [f"--results={RESULTS}"]):
        assert sweep(*flags, "--recorded_only").out == run.out


def test_without_a_prompt_column_there_is_one_prompt(sweep):
    assert header_of(sweep(ESSAYS, "--folds=0")) == ["Model", "All essays"]
    run = sweep(ESSAYS, "--format=csv")
    assert "4 of 5 cells" in run.err and "ease_svr, fold 4" in run.err
    assert [(row["prompt"], row["mean"]) for row in rows_of(run)] == [("all essays", "0.520000")]


def test_prompts_may_be_trained_one_by_one_and_added_later(sweep, write):
    assert header_of(sweep(*TASKS, "--prompt=Task 2")) == ["Model", "Task 2"]
    assert "5 of 5 cells" in sweep(*TASKS, "--prompts=Task 10").err
    write(["Task 10", "Task 2", "New"])
    assert "5 of 15 cells" in sweep(*TASKS).err


def test_each_corpus_and_score_column_has_a_file_of_its_own(sweep, write):
    write(style=np.arange(80) % 3)
    write(name="other.csv")
    for flags in ([ESSAYS, "--score_column=score"], [ESSAYS, "--score_column=style"]):
        assert "5 of 5 cells" in sweep(*flags).err
    assert "5 of 5 cells" in sweep("--data=other.csv").err
    folders = {path.parent for path in Path("runs").rglob("table2.csv")}
    names = "essays/score", "essays/style", "other"
    assert folders == {Path("runs/experiments", name) for name in names}


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ("--data=other.csv --prompt_column=task", "another corpus"),
        ("--data=other.csv --prompt_column=task --prompts=b", "another corpus"),
        ("--data=essays.csv", "another corpus or --prompt_column"),
        ("--data=styles.csv --prompt_column=task --score_column=style", "checksum differs"),
        ("--data=styles.csv --prompt_column=task --score_column=style --prompts=2", "checksum"),
        ("--data=essays.csv --prompt_column=task --seed=1", "checksum differs"),
        ("--data=sample", "own data, not sample"),
        ("--data=sample --recorded_only --prompts=3", "no cell of prompt '3'"),
    ],
)
def test_a_results_file_takes_no_cell_of_other_data(sweep, write, results, flags, why):
    write(["1", "2"])
    write(["a", "b"], "other.csv")
    write(["1", "2"], "styles.csv", style=np.arange(80) % 3)
    assert sweep(*TASKS, "--prompts=1", f"--results={results}").status == 0
    before = results.read_bytes()
    assert why in sweep(*flags.split(), "--models=cnn", f"--results={results}").status
    assert results.read_bytes() == before


def test_numbered_tasks_are_not_taken_for_asaps(sweep, write, results):
    write(["1", "2"])
    assert "paper" not in sweep(*TASKS).out
    sweep("--data=sample", f"--results={results}")
    assert "sample data, not own" in sweep(*TASKS, f"--results={results}").status
    assert "not of your own" in sweep(*TASKS, f"--results={results}", "--recorded_only").status


def test_prompts_names_stay_text(sweep, write):
    names = ["=SUM(A1)", "a|b < *c*", "Average", "missing", r"\input{x} 5%--−"]
    write(names)
    in_csv = ["'=SUM(A1)", *names[1:]]
    assert {row["prompt"] for row in rows_of(sweep(*TASKS, "--format=csv"))} == {
        *in_csv,
        "average of all",
    }
    assert set(pd.read_csv(RESULTS)["prompt"]) == set(in_csv)
    test = *TASKS, "--baseline=cnn"
    rows = rows_of(sweep(*test, "--format=csv", name="significance"))
    assert {row["Prompt"] for row in rows} == {*in_csv, "Average of all"}

    for name, flags in (("table2", TASKS), ("significance", test)):
        markdown, latex = (sweep(*flags, f"--format={f}", name=name) for f in ("markdown", "latex"))
        assert "are already in" in markdown.err
        assert r" a\|b \< \*c\* " in markdown.out
        assert r"\textbackslash{}input\{x\} 5\%-{}-" in latex.out and r"\input" not in latex.out


def test_the_significance_test_takes_the_sizes_of_the_users_folds(sweep, write):
    write(part=np.arange(80) // 8)  # Ten folds, each of which tests on 8 essays and learns 64.
    flags = ESSAYS, "--split_column=part"
    sweep(*flags)
    run = sweep(*flags, "--baseline=cnn", "--format=csv", name="significance")
    assert "10 of 20 cells" in run.err
    differences = np.arange(10) / 100
    t = differences.mean() / math.sqrt((1 / 10 + 8 / 64) * differences.var(ddof=1))
    assert [(row["Difference"], row["t"]) for row in rows_of(run)] == [("+0.045", f"{t:.2f}")]


def test_a_users_model_stands_beside_this_corpus_rows_alone(sweep, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("corpus_models.py").write_text("import skipflow_tf as s\nA = s.Variant('A', cell='gru')")
    sweep(*TASKS, "--models=lstm_300")
    run = sweep(*TASKS, "--models=corpus_models:A")
    assert "LSTM† (d=300)" in run.out and "t-test" in run.out and "EASE" not in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table2 --data=essays.csv --prompt_column=topic", "topic"),
        ("table2 --data=essays.csv --prompt_column=task --prompts=1", "has no prompt '1'"),
        ("table2 --data=essays.csv --prompts=1", "needs --prompt_column"),
        ("table2 --data=essays.csv --score_column=score,k", "one score column, not 2"),
        ("table2 --data=essays.csv --score_column=score,k --results=a.csv", "one score column"),
        ("table2 --data=essays.csv --folds=5", "has only folds 0 to 4, and no fold 5"),
        ("table2 --data=essays.csv --prompt_column=task --split_column=k", "'Task 10' has only"),
        ("table2 --data=essays.csv --results=essays.csv", "is not a sweep's results"),
        ("table2 --data=essays.csv --recorded_only", "no such file"),
        ("table2 --data=sample --prompt_column=task", "is for your own essays"),
        ("significance --data=essays.csv --split_column=part", "two or more folds"),
        ("table3 --data=essays.csv", "are for table2.sh and significance.sh"),
    ],
)
def test_bad_input_gets_one_line(command, write, arguments, message):
    folds = np.arange(80) % np.repeat([3, 4], 40)
    write(part=["train", "train", "dev", "test"] * 20, k=folds)
    status = command(*arguments.split()).status
    assert message in status and "\n" not in status
    assert not Path("runs").exists()


def test_a_cell_has_the_figure_that_run_gives(command, datasets):
    essays = datasets[3].essays
    table = {"a": essays.texts[:100], "b": essays.scores[:100], "who": np.arange(100) // 2}
    pd.DataFrame(table).to_csv("essays.csv", index=False)
    named = {"text_column": "a", "score_column": "b", "writer_column": "who", "seed": 3, "folds": 1}
    flags = [f"--{name}={value}" for name, value in named.items()]
    assert command("table2", ESSAYS, "--models=ease_blrr", *flags, train=train_cell).status == 0
    (cell,) = read_records(RESULTS.parent / "b/table2.csv")
    named |= {"keep_rare_words": True, "jobs": 1, "verbose": False}
    result = skipflow_tf.train("essays.csv", "ease_blrr", **named)
    assert cell.test_qwk == pytest.approx(result.qwk, abs=1e-6)


def test_a_sweep_has_the_papers_vocabulary_and_text(command, write, stand_ins, datasets):
    essays = datasets[3].essays.texts[:80]
    texts = [f"Name: Ada Doe\nDate: 3 May 2024\n\n{text}\n\nWord count: 150" for text in essays]
    write(essay=[f"<p>{essays[0]}</p>", *texts[1:]])
    seen = []

    def measure(config, dataset, *rest):
        seen.append(dataset)
        return stand_ins.measure(config, datasets[1], *rest) | {"vocabulary_size": 321}

    run = command("table2", ESSAYS, "--models=cnn", "--folds=0", train=measure)
    (of_a_run,) = DataRequest("essays.csv").read(0)
    assert seen[0].essays.texts == (essays[0], *texts[1:]) != of_a_run.essays.texts
    assert (seen[0].essays.fewest_sharing, seen[0].essays.is_public) == (1, False)
    assert seen[0].folds[0].test.tolist() == of_a_run.folds[0].test.tolist()
    assert "which is left out" not in run.err
    assert read_records(RESULTS)[0].vocabulary_size == 321

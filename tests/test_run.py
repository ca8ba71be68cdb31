"""The `run` command, as a user meets it."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import skipflow_tf
from skipflow_tf.data.sample import load_sample
from tests.warm_start import Program

SAMPLE_RUN = ["--data=sample", "--prompt=1", "--folds=0,1", "--epochs=15"]  # As in conftest.
EASE_RUN = ["--data=sample", "--prompt=3", "--model=ease_blrr"]


def test_a_run_leaves_its_files_and_the_model_learns(sample_run):
    predictions = pd.read_csv(sample_run / "predictions.csv")
    metrics = json.loads((sample_run / "metrics.json").read_text())
    kappas = [
        cohen_kappa_score(fold.human_score, fold.score, labels=range(2, 13), weights="quadratic")
        for _, fold in predictions.groupby("fold")
    ]
    assert [fold["test_qwk"] for fold in metrics["folds"]] == pytest.approx(kappas)
    assert metrics["qwk"] == pytest.approx(np.mean(kappas))
    assert metrics["qwk"] > 0.7  # Length alone gets about 0.5.

    config = json.loads((sample_run / "config.json").read_text())
    assert config["settings"]["embeddings"] == "random"
    assert config["data"]["checksum"] == load_sample([1])[0].checksum()
    assert pd.read_csv(sample_run / "fold_1/history.csv")["epoch"].tolist() == list(range(1, 16))
    assert "synthetic" in (sample_run / "report.html").read_text().lower()
    assert len(list(sample_run.glob("tensorboard/fold_*/seed_0/events.*"))) == 2


def test_the_output_is_labelled_synthetic_and_free_of_tensorflows_noise(sample_run):
    assert "SYNTHETIC" in (sample_run.parents[1] / "stdout.txt").read_text()
    for line in (sample_run.parents[1] / "stderr.txt").read_text().splitlines():
        assert line.startswith(
            ("Using the single", "This will take", "Training", "prompt_1 fold")
        ), line


def test_a_killed_run_resumes_and_gives_the_same_predictions(sample_run, command, tmp_path):
    flags = [*SAMPLE_RUN, "--jobs=1", f"--output_dir={tmp_path}"]
    folder = tmp_path / "skipflow_tensor/prompt_1"
    with Program("-m", "skipflow_tf.run", *flags) as program:  # Killed as the block ends.
        while not (folder / "fold_0").exists():
            assert program.process.is_alive()
            time.sleep(0.05)
    written = (folder / "fold_0/model.keras").stat().st_mtime_ns
    with pytest.raises(skipflow_tf.SkipFlowError, match="not finished"):
        skipflow_tf.load(folder)

    assert "Keeping 1 of 2 folds" in command("run", *flags).stderr
    assert (folder / "fold_0/model.keras").stat().st_mtime_ns == written
    # The other run trained its folds side by side, in workers.
    assert (folder / "predictions.csv").read_text() == (sample_run / "predictions.csv").read_text()


def test_a_finished_run_is_replaced_only_when_asked(command, tmp_path):
    flags = [*EASE_RUN, f"--output_dir={tmp_path}", "--jobs=1"]
    folder = tmp_path / "ease_blrr/prompt_3"
    first = command("run", *flags, "--folds=0")
    (folder / "notes.txt").write_text("mine")
    written = (folder / "metrics.json").stat().st_mtime_ns

    assert command("run", *flags, "--folds=0").stdout == first.stdout
    assert "made with --seed=0" in command("run", *flags, "--seed=1", status=1).stderr
    assert (folder / "metrics.json").stat().st_mtime_ns == written

    command("run", *flags, "--folds=2")
    assert set(pd.read_csv(folder / "predictions.csv")["fold"]) == {0, 2}
    command("run", *flags, "--folds=1", "--seed=1", "--overwrite")
    assert [path.name for path in folder.glob("fold_*")] == ["fold_1"]
    assert (folder / "notes.txt").exists()


@pytest.mark.parametrize("model", ["ease_svr", "ease_blrr"])
def test_ease_is_loaded_like_any_model(command, tmp_path, model):
    command("run", *EASE_RUN, f"--model={model}", "--folds=0,1", f"--output_dir={tmp_path}")
    folder, (dataset,) = tmp_path / model / "prompt_3", load_sample([3])
    texts = dataset.essays.texts_at(np.sort(dataset.folds[0].test))
    first, second, both = (
        skipflow_tf.load(folder / name).score(texts)["raw_score"]
        for name in ("fold_0", "fold_1", "")
    )
    recorded = pd.read_csv(folder / "predictions.csv").query("fold == 0")["raw_score"]
    np.testing.assert_allclose(first, recorded)
    np.testing.assert_allclose(both, (first + second) / 2)
    assert skipflow_tf.load(folder).score([" ", "x" * 200_000])["advisories"].tolist() == [
        "blank",
        "too_long",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--epoch=3"], "Did you mean --epochs?"),
        (["--epochs=many"], "--epochs=many"),
        (["--model=lstm_mean", "--delta=20"], "--delta has no effect on --model=lstm_mean"),
        (["--model=ease_svr", "--tensorboard"], "--tensorboard has no effect"),
        (["--data=sample", "--prompt=9"], "no prompt 9"),
        (["--data=sample", "--prompt=1", "--folds=5"], "no fold 5"),
        (["--data=sample", "--text_column=essay"], "for your own essays"),
        (["--data=sample", "--prompt=1", "--prompt_text=task.txt"], "task.txt: no such file"),
        (["--data=sample", "--prompt=1", "--embeddings=glove.txt"], "glove.txt: no such file"),
        (["--data=essays.csv"], "essays.csv: no such file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, tmp_path, flags, message):
    (line,) = command("run", *flags, status=1, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_missing_asap_is_explained_and_nothing_is_substituted(command, tmp_path):
    done = command("run", "--prompt=8", status=1, cwd=tmp_path, env={"ASAP_DIR": ""})
    assert "kaggle" in done.stderr.lower() and "--data=sample" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["run", "score", "report"])
def test_help_imports_nothing_heavy(command, name):
    done = command(name, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, cold=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "absl" in imported and not imported & {"tensorflow", "pandas", "nltk", "sklearn"}
    assert "--output" in done.stdout


def test_help_groups_the_flags_under_headings(command):
    shown = command("run", "--help").stdout
    assert shown.index("For your own essays:\n  --text_column") < shown.index(
        "Hardware:\n  --strategy"
    )


def test_report_reads_a_runs_predictions(sample_run, command, tmp_path):
    done = command("report", f"--input={sample_run}/predictions.csv", cwd=tmp_path)
    assert "synthetic" in done.stdout
    assert "PRMSE" in (tmp_path / "report.html").read_text()


@pytest.mark.asap
def test_a_fold_of_real_asap_is_shown_beside_the_paper(command, asap_dir, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/asap").symlink_to(asap_dir.resolve())
    flags = ["--prompt=4", "--folds=0", "--epochs=6", "--embeddings=random"]
    done = command("run", *flags, cwd=tmp_path, env={"ASAP_DIR": ""})
    assert "1,772 essays, scored 0 to 3, standard folds" in done.stdout
    assert "the paper: 0.788" in done.stdout
    metrics = json.loads((tmp_path / "runs/skipflow_tensor/prompt_4/metrics.json").read_text())
    assert metrics["qwk"] > 0.6


def test_help_prints_on_a_console_that_lacks_greek(command):
    done = command("run", "--help", env={"PYTHONIOENCODING": "cp1252"}, cold=True, errors="replace")
    assert "relevance width" in done.stdout


def test_a_flag_that_is_overruled_by_its_twin_is_named(command, tmp_path):
    done = command("run", "--epochs=2", "--epochs=0", status=1, cwd=tmp_path)
    assert "--epochs is given more than once" in done.stderr


def test_a_run_trains_into_a_folder_whose_name_looks_like_a_pattern(command, tmp_path):
    flags = ["--data=sample", "--prompt=3", "--model=cnn", "--folds=0", "--epochs=1"]
    command("run", *flags, "--output_dir=Essays [2026]", cwd=tmp_path)
    scorer = skipflow_tf.load(tmp_path / "Essays [2026]/cnn/prompt_3")
    assert scorer.score(["An essay."])["score"].notna().all()

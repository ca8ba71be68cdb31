"""No command replaces a user's file, run or scorer unless it is asked to."""

import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf import SkipFlowError
from skipflow_tf.storage import files

pytestmark = pytest.mark.slow

ESSAYS = skipflow_tf.load_asap("sample", 3).essays
TABLE = pd.DataFrame({"essay": ESSAYS.texts, "score": ESSAYS.scores})
RUN = Path("runs/ease_blrr/essays")
TINY = {"embeddings": "random", "units": 4, "embedding_dim": 4, "folds": 0, "prompt": 3}
TINY["model"] = "cnn"  # The quickest network to trace.


def train(rows=slice(60), **keywords):
    TABLE[rows].to_csv("essays.csv", index=False)
    return skipflow_tf.train("essays.csv", "ease_blrr", jobs=1, **{"folds": [0, 1]} | keywords)


def contents(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if path.suffix != ".lock"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("trained"))
        train()
        TABLE[60:100].to_csv("new.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def own_copy(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))


@pytest.mark.parametrize("output", ["essays.csv", "edited.xlsx"])
def test_score_replaces_a_file_only_when_asked_and_keeps_its_mode(output, command):
    (path := Path(output)).write_text("A teacher's work.")
    path.chmod(0o400)
    flags = [f"--model_dir={RUN}", "--input=new.csv", f"--output={output}"]
    assert "--overwrite" in command("score", *flags, status=1).stderr
    assert path.read_text() == "A teacher's work."
    command("score", *flags, "--overwrite")
    assert path.stat().st_size > 1000 and stat.S_IMODE(path.stat().st_mode) == 0o400


def test_not_even_overwrite_replaces_an_input():
    for output in ("new.csv", RUN / "predictions.csv"):
        with pytest.raises(SkipFlowError, match="would be overwritten"):
            skipflow_tf.score_file(RUN, "new.csv", output, overwrite=True)


@pytest.mark.parametrize("output", ["report.html", "report_essays.html"])
def test_report_replaces_neither_of_its_files_unless_asked(output, command):
    skipflow_tf.score_file(RUN, "new.csv", "scores.csv")
    Path(output).write_text("Last term's.")
    assert "--overwrite" in command("report", "--input=scores.csv", status=1).stderr
    report = skipflow_tf.evaluate(TABLE["score"], TABLE["score"] * 0.9, texts=TABLE["essay"])
    with pytest.raises(SkipFlowError, match="overwrite=True"):
        report.save("report.html")
    assert Path(output).read_text() == "Last term's."
    command("report", "--input=scores.csv", "--overwrite")
    assert "<html" in Path(output).read_text()


def test_a_file_is_replaced_through_its_link_and_its_draft_is_private():
    Path("link.csv").symlink_to("new.csv")
    with files.atomic(Path("link.csv")) as draft:
        draft.write_text("New.")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert Path("link.csv").is_symlink() and Path("new.csv").read_text() == "New."


def test_the_sheets_of_a_larger_class_do_not_stay_beside_the_next(monkeypatch):
    monkeypatch.setattr("skipflow_tf.serving.explanation_pages.ESSAYS_A_PAGE", 2)
    Path("out_explained_notes.html").write_text("Mine.")
    for essays, pages in ((5, 3), (1, 1)):
        TABLE[:essays].to_csv("new.csv", index=False)
        skipflow_tf.score_file(RUN, "new.csv", "out.csv", explain=True, overwrite=True)
        assert len(list(Path().glob("out_explained*.html"))) == pages + 1
    Path("out.csv").unlink()
    with pytest.raises(SkipFlowError, match="out_explained.html: exists"):
        skipflow_tf.score_file(RUN, "new.csv", "out.csv", explain=True)


@pytest.mark.parametrize(
    ("deleted", "keywords", "cause"),
    [
        (["fold_0", "fold_1"], {"rows": slice(100, 160)}, "other essays"),
        (["fold_0", "fold_1", "metrics.json"], {"folds": 0}, "fold_1, which is gone"),
        (["fold_1"], {"folds": 0}, "fold_1, which is gone"),
        (["fold_0", "fold_1", "config.json"], {}, "config.json"),
    ],
)
def test_a_scorer_outlives_its_folds(deleted, keywords, cause):
    for path in (RUN / name for name in deleted):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    before = contents(RUN)
    with pytest.raises(SkipFlowError, match=cause):
        train(**keywords)
    assert contents(RUN) == before
    assert train(**keywords, overwrite=True).qwk > 0


def test_a_deleted_fold_is_trained_again():
    before = contents(RUN / "fold_1/ease")
    shutil.rmtree(RUN / "fold_1")
    train()
    assert contents(RUN / "fold_1/ease").keys() == before.keys()


def test_a_backup_is_the_loaded_model_or_an_error(sample_run):
    shutil.copytree(sample_run / "fold_0/saved_model", "model")
    scorer = skipflow_tf.load("model")
    scorer.save("first")
    texts = ESSAYS.texts[:5]
    pd.testing.assert_frame_equal(skipflow_tf.load("first").score(texts), scorer.score(texts))
    shutil.rmtree("model")
    for _ in ("removed", "replaced"):
        with pytest.raises(SkipFlowError, match="replaced or removed"):
            scorer.save("second")
        assert not Path("second").exists()
        shutil.copytree(sample_run / "fold_1/saved_model", "model", dirs_exist_ok=True)


def test_a_prompts_scorer_that_was_replaced_after_loading_is_not_used():
    keywords = {"prompt_column": "task", "folds": 0, "jobs": 1, "output_dir": "tasks"}
    table = TABLE.assign(task=["a", "b"] * (len(TABLE) // 2))
    scorer = skipflow_tf.train(table[:60], "ease_blrr", **keywords).scorer
    skipflow_tf.train(table[60:120], "ease_blrr", overwrite=True, **keywords)
    with pytest.raises(SkipFlowError, match="has been replaced since it was loaded"):
        scorer.score(["An essay."], ["a"])


@pytest.mark.parametrize(
    ("trial", "named"), [({"epochs": 1}, "epochs=1"), ({"recipe": "fast"}, 'recipe="fast"')]
)
def test_a_trial_does_not_stick(trial, named):
    usual = TINY | ({} if "epochs" in trial else {"epochs": 1})
    first = skipflow_tf.train("sample", **usual, **trial)
    with pytest.raises(SkipFlowError, match=f"holds a run made with {named}"):
        skipflow_tf.train("sample", **usual)
    assert skipflow_tf.train("sample", **usual, **trial).metrics == first.metrics


def test_a_run_keeps_a_default_that_a_later_release_changes(monkeypatch, caplog):
    first = skipflow_tf.train("sample", epochs=1, **TINY)
    monkeypatch.setattr("skipflow_tf.settings.variants.own_recipe", lambda *_: "slow")
    assert skipflow_tf.train("sample", epochs=1, verbose=False, **TINY).metrics == first.metrics
    assert "learning_rate=0.01" in caplog.text and "goes on that way" in caplog.text


def test_a_run_does_not_resume_after_its_vectors_are_edited():
    keywords = TINY | {"embeddings": "vectors.txt", "epochs": 1}
    Path("vectors.txt").write_text("the 1 2 3 4\nand 4 3 2 1\nof 0 1 0 1\n")
    skipflow_tf.train("sample", **keywords)
    Path("vectors.txt").write_text("the 9 2 3 4\nand 4 3 2 1\nof 0 1 0 1\n")
    with pytest.raises(SkipFlowError, match="made with other files of word vectors"):
        skipflow_tf.train("sample", **keywords)

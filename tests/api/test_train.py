"""`skipflow_tf.train`, as a script or a notebook calls it."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf import run, score
from skipflow_tf.keywords import as_keywords

ESSAYS = skipflow_tf.load_asap("sample", prompt=3).essays
FRAME = pd.DataFrame({"id": ESSAYS.ids, "essay": ESSAYS.texts, "score": ESSAYS.scores})[:100]
QUICK = {"model": "ease_blrr", "folds": [0], "jobs": 1}


@pytest.mark.parametrize(("command", "function"), [(run, "train"), (score, "score_file")])
def test_each_flag_is_a_keyword_with_the_same_default(command, function):
    keywords = inspect.signature(getattr(skipflow_tf, function)).parameters
    for name in set(command.FLAGS) - {"model_dir"}:
        assert keywords[name].default == command.FLAGS[name].default, name


def test_a_dataframe_trains_as_its_file_does(tmp_path):
    result = skipflow_tf.train(FRAME.set_axis(FRAME.index[::-1]), **QUICK, output_dir=tmp_path)
    assert result.folder == tmp_path / "ease_blrr/essays"
    assert result.metrics == json.loads((result.folder / "metrics.json").read_text())
    held_out = result.predictions
    assert result.qwk == pytest.approx(
        skipflow_tf.quadratic_weighted_kappa(held_out["human_score"], held_out["score"])
    )
    texts = FRAME.set_index("id")["essay"][held_out["essay_id"]]
    np.testing.assert_allclose(result.scorer.score(texts)["raw_score"], held_out["raw_score"])
    assert f"{result.qwk:.3f}" in str(result)

    FRAME.to_csv(tmp_path / "mine.csv", index=False)
    from_file = skipflow_tf.train(tmp_path / "mine.csv", **QUICK, output_dir=tmp_path)
    pd.testing.assert_frame_equal(from_file.predictions, held_out)


def test_several_runs_give_one_result_and_one_scorer(tmp_path):
    frame = FRAME.assign(task=["a", "b"] * 50)
    result = skipflow_tf.train(frame, **QUICK, prompt_column="task", output_dir=tmp_path)
    assert result.qwk == pytest.approx(np.mean([m["qwk"] for m in result.metrics["runs"].values()]))
    assert set(result.predictions["prompt"]) == {"a", "b"}
    alone = skipflow_tf.load(result.folder / "prompt_b")
    for scorer in (result.scorer, alone):
        assert isinstance(scorer, skipflow_tf.Scorer) and scorer.traits == [None]
    assert (result.scorer.prompt_column, alone.prompt_column) == ("task", None)
    routed, direct = (each.score(FRAME["essay"][:2], ["b", "b"]) for each in (result.scorer, alone))
    assert routed.pop("scorer")[0] != direct.pop("scorer")[0]  # One names both prompts' models.
    pd.testing.assert_frame_equal(routed, direct)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"epochs": 0}, "epochs must be above 0"),
        ({"epoch": 3}, "no setting 'epoch'. Did you mean epochs?"),
        ({"model": "cnn", "delta": 3}, 'delta has no effect on model="cnn"'),
        ({"model": "ease_svr", "replicas": 2}, "replicas has no effect"),
        ({"score_column": "mark"}, "score_column"),
        ({"folds": [-1]}, "folds takes numbers"),
        ({"scale": (1, 2)}, "change scale"),
    ],
)
def test_an_error_names_the_keyword(keywords, message, tmp_path):
    with pytest.raises(skipflow_tf.SkipFlowError, match=message) as caught:
        skipflow_tf.train(FRAME, **keywords, output_dir=tmp_path)
    assert "--" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_flags_are_reworded_and_a_users_text_is_not():
    assert as_keywords("Use --scale=1:6, --seed=0 or --overwrite.") == (
        'Use scale="1:6", seed=0 or overwrite=True.'
    )
    assert as_keywords("my--file.csv: '--none' is off") == "my--file.csv: '--none' is off"


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import logging, skipflow_tf\nprint('started')\nlogging.basicConfig()\n"
        "result = skipflow_tf.train('sample', 'ease_blrr', prompt=3, folds=[0, 1], jobs=2)\n"
        "print(len(result.metrics['folds']))"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["started", "2"], done.stderr
    assert done.stderr.count("2 folds at a time") == 1


def test_importing_the_package_does_no_work():
    script = "import sys, skipflow_tf; skipflow_tf.Variant; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "tensorflow"} & set(modules)


def test_the_console_script_runs_each_command():
    script = Path(sys.executable).with_name("skipflow")
    env = os.environ | {"PYTHONPATH": str(Path(skipflow_tf.__file__).parents[1])}
    done = subprocess.run([script, "score", "--help"], capture_output=True, text=True, env=env)
    assert "--model_dir" in done.stdout and done.returncode == 0
    done = subprocess.run([script, "grade"], capture_output=True, text=True, env=env)
    assert "no command 'grade'" in done.stderr and done.returncode == 1

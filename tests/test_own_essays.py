"""A team's own table, from `run` to `score`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.reporting import evaluate_table

LEVELS = np.array(["A1", "A2", "B1", "B2"])
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")


def test_prompts_and_traits_train_in_one_command_and_score_routes(command, tmp_path):
    tables = []
    for task, dataset in zip(("cycling", "2"), load_sample([3, 4]), strict=True):
        texts, scores = dataset.essays.texts[:80], dataset.essays.scores[:80]
        columns = {"task": task, "answer": texts, "content": scores / 2}
        tables.append(pd.DataFrame({**columns, "level": LEVELS[scores.astype(int)]}))
    table = pd.concat(tables, ignore_index=True)
    table.to_csv(tmp_path / "marks.csv", sep=";", decimal=",", index=False)
    flags = ["--prompt_column=task", "--score_column=content,level", "--folds=0", "--jobs=1"]
    command("run", "--data=marks.csv", "--model=ease_blrr", *flags, cwd=tmp_path)

    new = pd.DataFrame({"Task": [2, "cycling", "other"], "answer": table["answer"][[90, 5, 6]]})
    new.to_excel(tmp_path / "new.xlsx", index=False)
    flags = ["--model_dir=runs/ease_blrr", "--input=new.xlsx", "--output=scores.csv"]
    command("score", *flags, cwd=tmp_path)
    scored = pd.read_csv(tmp_path / "scores.csv")

    for row, prompt in enumerate(["prompt_2", "prompt_cycling"]):
        folder = tmp_path / "runs/ease_blrr" / prompt
        content = skipflow_tf.load(folder / "content").score([scored["answer"][row]])
        assert scored["content_raw_score"][row] == pytest.approx(content["raw_score"][0])
        assert scored["content_score"][row] in (0, 0.5, 1, 1.5)
        assert scored["level_label"][row] == LEVELS[int(scored["level_score"][row])]
    assert scored["advisories"][2] == "unknown_prompt" and np.isnan(scored["content_score"][2])


def test_essays_in_another_script_train_on_a_wide_negative_scale(command, tmp_path):
    essays = load_sample([1])[0].essays
    texts = [text.lower().translate(CYRILLIC) for text in essays.texts]
    table = pd.DataFrame({"текст": texts, "балл": 40 * essays.scores - 200})
    table.to_csv(tmp_path / "сочинения.csv", index=False, encoding="utf-16")
    flags = ["--embeddings=random", "--folds=0", "--epochs=15", "--hide_text"]
    command("run", "--data=сочинения.csv", *flags, cwd=tmp_path)

    run = tmp_path / "runs/skipflow_plus/сочинения"
    assert json.loads((run / "metrics.json").read_text())["qwk"] > 0.65
    assert set(pd.read_csv(run / "predictions.csv")["score"] % 40) == {0}
    page = (run / "report.html").read_text()
    assert not any(text[:40] in page for text in texts)


def test_a_model_that_was_tried_does_not_become_the_default(command, tmp_path):
    essays = load_sample([3])[0].essays
    pd.DataFrame({"essay": essays.texts, "score": essays.scores})[:60].to_csv(tmp_path / "a.csv")
    flags = ["--data=a.csv", "--embeddings=random", "--folds=0", "--epochs=1"]
    command("run", *flags, "--model=skipflow_tensor", cwd=tmp_path)
    assert command("run", *flags, cwd=tmp_path).stdout.startswith("skipflow_plus on a")


@pytest.mark.parametrize("model", ["ridge", "ease_blrr"])
def test_an_answer_without_letters_is_left_out(model, command, tmp_path):
    data = Path(__file__).with_name("inputs") / "tables/crash_question_mark.csv"
    done = command("run", f"--data={data}", f"--model={model}", "--folds=0", cwd=tmp_path)
    assert "row 41: left out, with no text" in done.stderr and "39 essays" in done.stdout


def test_an_essay_past_the_limit_is_refused_before_training(command, tmp_path):
    essays = load_sample([3])[0].essays
    table = pd.DataFrame({"id": essays.ids, "essay": essays.texts, "score": essays.scores})
    table.loc[7, "essay"] = "word " * 30_000
    table.to_csv(tmp_path / "essays.csv", index=False)
    done = command("run", "--data=essays.csv", "--model=ease_blrr", status=1, cwd=tmp_path)
    assert f"essay {essays.ids[7]}: has 1" in done.stderr and not (tmp_path / "runs").exists()


def test_new_groups_reach_the_report_of_a_finished_run_without_training(command, tmp_path):
    essays = load_sample([3])[0].essays
    columns = {"essay": essays.texts, "score": essays.scores, "style": essays.scores}
    pd.DataFrame({**columns, "region": ["Upland", "Coast"] * 150}).to_csv(
        tmp_path / "a.csv", index=False
    )
    flags, run = ["--data=a.csv", "--model=ease_blrr", "--folds=0"], tmp_path / "runs/ease_blrr/a"
    command("run", *flags, cwd=tmp_path)
    assert "Upland" not in (run / "report.html").read_text()
    assert "Keeping 1 of 1" in command("run", *flags, "--group_columns=region", cwd=tmp_path).stderr
    assert "Upland" in (run / "report.html").read_text()

    traits = command("run", *flags, "--score_column=score,style", status=1, cwd=tmp_path)
    assert "holds a run on other score columns" in traits.stderr


def test_a_run_on_two_tasks_names_their_column_and_its_folder_gives_the_same_verdict(
    command, tmp_path
):
    texts = [text for dataset in load_sample([1, 3]) for text in dataset.essays.texts[:60]]
    scores = np.repeat([0, 10], 60) + np.random.default_rng(0).integers(0, 4, 120)
    table = {"essay": texts, "score": scores, "prompt": np.repeat(["a", "b"], 60), "pet": "cat"}
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    said = command(
        "run", "--data=a.csv", "--model=ease_blrr", "--folds=0,1", "--jobs=1", cwd=tmp_path
    ).stdout
    run = tmp_path / "runs/ease_blrr/a"
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["qwk"] > 0.8 and metrics["verdict"] != "met"
    assert f"Verdict: {metrics['verdict']}." in said and "--prompt_column=prompt" in said
    (again,) = evaluate_table(run).to_dict()["parts"]
    assert (again["verdict"], again["findings"]) == (metrics["verdict"], metrics["findings"])

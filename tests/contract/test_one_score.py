"""An untidy essay gets one score from every kind of scorer, whichever way it comes in."""

import contextlib
import shutil
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.serving.explanation import explain
from tests.contract import stand_ins
from tests.contract.terminal import serving, succeed
from tests.untidy import FORMS

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
CLASS = stand_ins.next_term()["essay"].tolist()[:30]
TIDY = CLASS[: len(FORMS)]
ESSAYS = [form(text) for form, text in zip(FORMS.values(), TIDY, strict=True)]
PROMPT = "task7"


def stored(archive, scorer):
    def unpacked(fixture):
        shutil.unpack_archive(STORED / archive, folder := fixture("tmp_path") / "stored")
        return folder / scorer

    return unpacked


def with_an_encoder(fixture):
    flags = f"--data=essays.xlsx --model=ridge --folds=0 --encoder={stand_ins.HUB_MODELS[1]}"
    return fixture("trained")(f"{flags} --encoder_layer=1") / "ridge/essays"


def for_a_new_prompt(fixture):
    folder = fixture("tmp_path") / "new_prompt"
    skipflow_tf.load(fixture("across_run")).for_batch(CLASS, "1:6", guess_level=True).save(folder)
    return folder


def from_an_estimator(fixture):
    table, folder = stand_ins.this_term(), fixture("tmp_path") / "fitted"
    fitted = skipflow_tf.EssayScorer("ease_svr").fit(table["essay"], table["score"])
    fitted.save(folder)
    expected = skipflow_tf.load(folder).score(ESSAYS)["score"]
    np.testing.assert_array_equal(fitted.predict(ESSAYS), expected)
    return folder


KINDS = {
    "network": lambda fixture: fixture("sample_run"),
    "plus": lambda fixture: fixture("plus_run"),
    "traits": lambda fixture: fixture("traits_run"),
    "prompts": lambda fixture: fixture("prompt_runs"),
    "encoder": with_an_encoder,
    "new_prompt": for_a_new_prompt,
    "estimator": from_an_estimator,
    "stored_0.1.0": stored("format_1_markup.tar.xz", "runs/ease_blrr/essays"),
    "stored_0.2.0": stored("6ad2d56/ridge.tar.xz", "runs/ridge/prompt_3"),
}


def assert_same(ways, expected):
    """In the raw scores, and in the advisories of each way that gives them."""
    scores = expected.filter(regex="raw_score$")
    assert scores.nunique().min() > 3
    for way, rows in ways.items():
        found = pd.DataFrame(rows)
        np.testing.assert_allclose(found[scores.columns], scores, atol=1e-4, err_msg=way)
        if "advisories" in found:
            assert found["advisories"].fillna("").tolist() == expected["advisories"].tolist(), way


def by_the_command(flags, folder, essays):
    pd.DataFrame({"essay": essays, "task": PROMPT}).to_csv(folder / "new.csv", index=False)
    succeed(f"skipflow score {flags} --input=new.csv --output=scores.csv", folder)
    return pd.read_csv(folder / "scores.csv")


@contextlib.contextmanager
def posting(folder):
    with (
        serving(f"--model_dir={folder}") as address,
        httpx2.Client(base_url=address, timeout=600, trust_env=False) as client,
    ):
        yield lambda route, **request: client.post(route, **request).raise_for_status().json()


def as_the_page_does(post, file, body):
    read = pd.DataFrame(post("/read", files={"files": (file.name, file.read_bytes())})["essays"])
    as_read = {"texts": read["text"].tolist(), "reading": read["reading"].tolist()}
    return post("/score", json=body | as_read)["scores"]


def raw_scores_in(explanation):
    return {
        "_".join(filter(None, (each["trait"], "raw_score"))): each["raw_score"]
        for each in explanation["traits"]
    }


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_in_gives_the_same_score(kind, request, tmp_path):
    scorer = skipflow_tf.load(folder := KINDS[kind](request.getfixturevalue))
    prompts = [PROMPT] * len(ESSAYS) if scorer.prompt_column else None
    body, rows = {"texts": ESSAYS, "prompts": prompts}, range(len(ESSAYS))
    inputs = {"text": ESSAYS} | ({"prompt": prompts} if prompts else {})
    with posting(folder) as post:
        ways = {
            "score": by_the_command(f"--model_dir={folder}", tmp_path, ESSAYS),
            "explain": [raw_scores_in(explain(scorer, t, prompts and PROMPT)) for t in ESSAYS],
            "/score": post("/score", json=body)["scores"],
            "/read": as_the_page_does(post, tmp_path / "new.csv", body),
            "/explain": [raw_scores_in(post("/explain", json=body | {"row": n})) for n in rows],
            "predict": post("/v1/models/skipflow:predict", json={"inputs": inputs})["outputs"],
        }
    assert_same(ways, scorer.score(ESSAYS, prompts))


def test_a_scorer_across_prompts_ranks_a_class_alike_whichever_way_it_comes(across_run, tmp_path):
    essays = ESSAYS + CLASS[len(ESSAYS) :]
    body = {"texts": essays, "scale": "1:6", "guess_level": True}
    flags = f"--model_dir={across_run} --scale=1:6 --guess_level"
    with posting(across_run) as post:
        ways = {
            "score": by_the_command(flags, tmp_path, essays),
            "/score": post("/score", json=body)["scores"],
            "/class": post("/class", json=body)["scores"],
            "/read": as_the_page_does(post, tmp_path / "new.csv", body),
        }
    scorer = skipflow_tf.load(across_run).for_batch(essays, "1:6", guess_level=True)
    assert_same(ways, scorer.score(essays))


@pytest.mark.parametrize("kind", ["network", "plus", "traits", "new_prompt"])
def test_the_bare_saved_model_gives_that_score_or_says_that_it_cannot(kind, request):
    import tensorflow as tf

    folder, texts = KINDS[kind](request.getfixturevalue), ESSAYS + TIDY
    expected = skipflow_tf.load(folder).score(texts).filter(regex="raw_score$")
    model = tf.saved_model.load(next(folder.glob("saved_model"), folder))
    outputs = model.signatures["serving_default"](text=tf.constant(texts))
    is_tidy = ~outputs["needs_cleaning"].numpy()
    assert is_tidy[len(ESSAYS) :].all()
    for name, scores in expected.items():
        np.testing.assert_allclose(outputs[name][is_tidy], scores[is_tidy], atol=1e-4)


def test_a_heading_or_a_placeholder_does_not_move_the_score(plus_run):
    forms = [FORMS[name] for name in ("plain", "name_label", "name_and_date", "placeholder")]
    scored = skipflow_tf.load(plus_run).score([form(TIDY[0]) for form in forms])
    np.testing.assert_allclose(scored["raw_score"], scored["raw_score"][0], atol=1e-4)

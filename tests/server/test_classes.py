"""The routes for marking a class, with the built-in scorer."""

import gc
import io
import queue
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.serving.across import AcrossScorer

pytestmark = pytest.mark.slow


@pytest.fixture
def client(client_of):
    return client_of(skipflow_tf.load())


def test_the_page_is_served_before_tensorflow_is_loaded():
    code = (
        "import sys, skipflow_tf.serve; from skipflow_tf.server.app import create_app;"
        "create_app(skipflow_tf.load()); sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_warms_up_once_it_is_listening(client, monkeypatch):
    done, read = queue.Queue(), AcrossScorer.read
    monkeypatch.setattr(AcrossScorer, "read", lambda *given: done.put(read(*given)))
    monkeypatch.setattr(gc, "freeze", lambda: done.put("frozen"))
    with client:
        assert done.get() != "frozen" and done.get() == "frozen"


def test_a_class_is_read_once_and_learns_from_each_mark(client, sample, monkeypatch, tmp_path):
    readings, read = [], AcrossScorer.read
    monkeypatch.setattr(AcrossScorer, "read", lambda *given: readings.append(1) or read(*given))
    body = {"texts": [*sample.texts[:40], None], "scale": "0:3", "marks": []}
    assert client.get("/scorer").json()["fewest_essays"] == 20
    for count in range(12):
        reply = client.post("/class", json=body).json()
        (trait,), row = reply["traits"], reply["next"][0]
        assert (reply["scores"][row]["score"] is None) == bool(trait["no_scores"])
        assert count >= 5 or trait["no_scores"]["reason"] == "too_few_marks"
        body["marks"].append({"row": row, "mark": sample.scores[row]})
    assert trait["marks"] == 11 and trait["expected"]["essays"] == len(reply["acceptable"]) > 20

    body["marks"] += [{"row": 40, "mark": 0}, {"row": row, "mark": 1.5}]
    reply = client.post("/class", json=body).json()
    scores = pd.DataFrame(reply["scores"])
    assert scores["final_score"][[row, 40]].tolist() == [1.5, 0]
    assert [each["row"] for each in reply["traits"][0]["left_out"]] == [40]
    (explained,) = client.post("/explain", json=body | {"row": 3}).json()["traits"]
    assert explained["raw_score"] == pytest.approx(scores["raw_score"][3], abs=1e-4)
    zipfile.ZipFile(io.BytesIO(client.post("/class/scorer", json=body).content)).extractall(
        tmp_path
    )
    saved = skipflow_tf.load(tmp_path / "scorer").score(body["texts"])
    np.testing.assert_allclose(saved["raw_score"], scores["raw_score"], atol=1e-4)
    assert len(readings) == 1


def test_many_classes_are_each_read_once(client, sample, monkeypatch):
    readings, read = [], AcrossScorer.read
    monkeypatch.setattr(AcrossScorer, "read", lambda *given: readings.append(1) or read(*given))
    for first in [*range(6), *range(6)]:
        assert client.post("/class", json={"texts": sample.texts[first:][:20]}).status_code == 200
    assert len(readings) == 6


def test_the_server_keeps_no_essay(client, sample):
    secret = "My own words {}".format
    body = {"texts": [f"{text} {secret(7)}" for text in sample.texts[:20]]}
    assert client.post("/class", json=body).json()["scores"][0]["rank"]
    del body
    gc.collect()
    held = gc.get_referents(*gc.get_objects())
    assert not [text for text in held if isinstance(text, str) and text.endswith(secret(7))]


@pytest.mark.parametrize(
    ("route", "fields", "cause"),
    [
        ("/class", {"texts": ["One essay."]}, "at least 20 different essays"),
        ("/class", {"marks": [{"row": 0, "mark": 4}]}, "needs a scale"),
        ("/class", {"scale": "1:6", "marks": [{"row": 2, "mark": 7}]}, "off the scale of 1 to 6"),
        ("/class", {"scale": "1:6", "marks": [{"row": -1, "mark": 2}]}, "no essay -1"),
        ("/class", {"traits": ["a"], "marks": [{"row": 0, "mark": 2}]}, "one of `traits`"),
        ("/class", {"scale": "1:6:1e-320"}, "more than 2,001 points"),
        ("/score", {"scale": "1:6"}, "no scores yet"),
        ("/class/scorer", {"scale": "1:6"}, "no scores yet"),
    ],
)
def test_refusals(client, sample, route, fields, cause):
    reply = client.post(route, json={"texts": sample.texts[:20]} | fields)
    assert reply.status_code == 400 and cause in reply.json()["error"]


def test_an_ordinary_scorer_is_not_handed_out(client_of, scorer):
    assert client_of(scorer).post("/class/scorer", json={"texts": ["An essay."]}).status_code == 400

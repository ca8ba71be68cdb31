"""The predict route and `--export`, against what TensorFlow Serving's source says that it does."""

import base64
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.models.kind import Readings
from skipflow_tf.serving.export import export

PREDICT = "/v1/models/skipflow:predict"
REQUESTS = Path(__file__).parents[1] / "inputs/tables/predict_requests.json"


def predicted(client, body, path=PREDICT):
    reply = client.post(path, json=body)
    assert reply.status_code == 200, reply.text
    return json.loads(reply.text, parse_constant=pytest.fail)


@pytest.mark.parametrize("case", json.loads(REQUESTS.read_text()))
def test_a_request_gets_servings_status(client, case):
    assert client.post(PREDICT, json=case["body"]).status_code == case["serving"]


def test_it_takes_each_of_servings_forms(client, texts):
    texts = [f"{texts[0]} ", "A short essay"]
    rows = predicted(client, {"instances": texts})["predictions"]
    wrapped = [{"b64": base64.encodebytes(text.encode()).decode()} for text in texts]
    unpadded = [{"b64": base64.b64encode(text.encode()).decode().rstrip("=")} for text in texts]
    for instances in (wrapped, [texts[0], unpadded[1]], [{"text": texts[0]}, {"text": wrapped[1]}]):
        body = {"signature_name": "serving_default", "instances": instances}
        reply = predicted(client, body, "/v1/models/skipflow/versions/1:predict")
        assert reply == {"predictions": rows}
    as_curl = {"Content-Type": "application/x-www-form-urlencoded", "Content-Encoding": "gzip"}
    for inputs in (texts, {"text": texts}, {"text": unpadded, "id": 7, "prompt": []}):
        body = gzip.compress(json.dumps({"inputs": inputs}).encode())
        reply = client.post(PREDICT, content=body, headers=as_curl)
        assert reply.json() == {"outputs": pd.DataFrame(rows).to_dict("list")}
    assert predicted(client, {"inputs": []}) == {"outputs": {name: [] for name in rows[0]}}
    (status,) = client.get("/v1/models/skipflow").json()["model_version_status"]
    assert (status["version"], status["state"]) == ("1", "AVAILABLE")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{}", "either `instances` or `inputs`"),
        ('{"instances": ["Private"], "inputs": ["a"]}', "either `instances` or `inputs`"),
        ('{"instances": ["Private"], "inputs": null}', "either `instances` or `inputs`"),
        ('{"instances": []}', "no essays"),
        ('{"instances": [["Private"]]}', "Essay 0: is not a string"),
        ('{"instances": [{"text": "Private"}, {"b64": "YQ=="}]}', "not some of each"),
        ('{"instances": [{"text": "Private", "prompt": "1"}]}', "may hold only ['text']"),
        ('{"instances": [{"essay": "Private"}]}', "needs `text`"),
        ('{"inputs": "Private"}', "must be a list"),
        ('{"inputs": {"essay": ["Private"]}}', "is called `text`"),
        ('{"inputs": {"text": "Private"}}', "must be a list"),
        ('{"inputs": [{"text": "Private"}]}', "Essay 0: is not a string"),
        ('{"instances": [{"b64": "!"}]}', "not Base64"),
        (r'{"instances": ["a", "Private \ud83d"]}', "Essay 1: holds only the first half"),
        ('{"instances": ["Private"]}'.encode("utf-16"), "not UTF-8"),
        ('{"instances": ["Private"], "signature_name": "x"}', "serving_default"),
    ],
)
def test_it_refuses_what_serving_refuses(client, body, cause):
    reply = client.post(PREDICT, content=body)
    assert reply.status_code == 400
    assert cause in reply.json()["error"] and "Private" not in reply.text


def test_numbers_are_written_as_serving_writes_them(client, engine, monkeypatch):
    raw, spread = np.float32([[2], [1.2], [4 / 3]]), np.zeros((3, 1), np.float32)
    readings = Readings(raw, spread, words=np.int32([50, 60, 70]))
    monkeypatch.setattr(engine, "read", lambda texts: readings)
    reply = client.post(PREDICT, json={"inputs": ["a", "b", "c"]}).text
    assert '"score":[2.0,1.0,1.0]' in reply and '"raw_score":[2.0,1.2,1.33333337]' in reply
    assert '"words":[50,60,70]' in reply and '"blank":[false,false,false]' in reply


def test_a_model_with_no_saved_model_is_not_exported(scorer, tmp_path):
    with pytest.raises(skipflow_tf.SkipFlowError, match="no SavedModel"):
        export(scorer, tmp_path, "skipflow")
    assert not list(tmp_path.iterdir())


def test_predict_gives_what_the_exported_signature_gives(client_of, sample_run, texts, tmp_path):
    from skipflow_tf.backend import tf

    scorer, essays = skipflow_tf.load(sample_run), [*texts[:3], "", "a " * 60_000]
    folder, *_ = export(scorer, tmp_path, "skipflow")
    saved = tf.saved_model.load(str(folder))
    expected = saved.signatures["serving_default"](text=tf.constant(essays))
    served = predicted(client_of(scorer), {"inputs": essays})["outputs"]
    assert served.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(np.array(served[name], float), values.numpy(), atol=1e-5)
        assert type(served[name][0]) is type(values.numpy().tolist()[0])


def test_an_export_has_a_config_for_the_container_and_keeps_an_edited_one(
    command, sample_run, tmp_path
):
    def base_paths(config):
        return list(map(json.loads, re.findall(r'base_path: (".*")', config.read_text())))

    scorer = skipflow_tf.load(sample_run)
    _, local, docker = export(scorer, tmp_path, "skipflow")
    assert base_paths(local) == [str(tmp_path / "skipflow")]
    assert base_paths(docker) == ["/models/skipflow"]

    edited = local.read_text().replace(" }", " model_version_policy { all {} } }")
    local.write_text(edited)
    assert export(scorer, tmp_path, "skipflow") == [tmp_path / "skipflow/2"]
    assert local.read_text() == edited

    local.write_text("# Another model's.")
    with pytest.raises(skipflow_tf.SkipFlowError, match=r"does not list .* --overwrite"):
        export(scorer, tmp_path, "skipflow")
    assert local.read_text() == "# Another model's." and not (tmp_path / "skipflow/3").exists()
    command("serve", f"--model_dir={sample_run}", f"--export={tmp_path}", "--overwrite")
    assert base_paths(local) == [str(tmp_path / "skipflow")] and (tmp_path / "skipflow/3").exists()

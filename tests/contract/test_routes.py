"""Each route, on a real server, with its documented request and reply."""

import base64
import io

import httpx2
import pandas as pd
import pytest

import skipflow_tf
from tests.contract import released, stand_ins
from tests.contract.checks import assert_explains, assert_in_order
from tests.contract.pages import PAGES, text_of
from tests.contract.scanning import routes_in
from tests.contract.terminal import serving, succeed

pytestmark = pytest.mark.slow

TOKEN = "a-secret-of-16-characters"
PREDICT = "/v1/models/skipflow:predict"
OUTPUTS = set(" ".join(released.SAVED_MODEL_OUTPUTS.values()).split())


def client_of(address):
    return httpx2.Client(base_url=address, timeout=600, trust_env=False)


def reply(response):
    assert response.status_code == 200, response.text
    return response.json()


def assert_refused(response, status):
    assert response.status_code == status and response.json()["error"]


@pytest.fixture(scope="module")
def client(plus_run):
    with serving(f"--model_dir={plus_run}") as address, client_of(address) as client:
        yield client


@pytest.fixture(scope="module")
def texts():
    return stand_ins.next_term()["essay"].tolist()


def test_every_route_that_was_released_or_that_a_page_shows_answers(client):
    def answers(method, path):
        methods = [method] if method else ["GET", "POST"]
        return any(client.request(each, path).status_code not in (404, 405) for each in methods)

    routes = [tuple(line.split()) for line in released.ROUTES.strip().splitlines()]
    routes += [route for page in PAGES for route in routes_in(text_of(page))]
    routes += [("GET", "/made_up"), ("GET", "/score")]
    assert [route for route in routes if not answers(*route)] == routes[-2:]


def test_the_pages_the_schema_and_the_status(client):
    assert reply(client.get("/health")) == {"status": "ok"}
    assert "/score" in reply(client.get("/openapi.json"))["paths"]
    assert all("text/html" in client.get(path).headers["content-type"] for path in ("/", "/docs"))
    (status,) = reply(client.get("/v1/models/skipflow"))["model_version_status"]
    assert (status["version"], status["state"]) == ("1", "AVAILABLE")
    described = reply(client.get("/scorer"))
    assert set(released.ADVISORIES.split()) <= described["advisories"].keys()


def test_score(client, texts, plus_run):
    scored, blank = reply(client.post("/score", json={"texts": [texts[0], ""]}))["scores"]
    assert_in_order(released.SCORE_COLUMNS, scored)
    expected = skipflow_tf.load(plus_run).score(texts[:1])["raw_score"][0]
    assert scored["raw_score"] == pytest.approx(expected, abs=1e-3)
    assert (blank["score"], blank["advisories"], blank["needs_review"]) == (None, "blank", True)
    assert_refused(client.post("/score", json={"essays": texts}), 400)


def test_explain(client, texts):
    explained = reply(client.post("/explain", json={"texts": texts[:2], "row": 1}))
    assert_explains(explained, texts[1])


def test_read_then_score_then_sheet(client, texts):
    table = pd.DataFrame({"имя": ["Аня", "Боря"], "a": texts[:2], "b": texts[2:4]})
    upload = {"files": ("class.csv", table.to_csv(index=False).encode("cp1251"))}
    read = reply(
        client.post("/read", files=upload, data={"text_column": "b", "encoding": "cp1251"})
    )
    essays = pd.DataFrame(read["essays"])
    assert read["columns"] == list(table) and essays["text"].tolist() == texts[2:4]

    body = {"texts": list(essays["text"]), "reading": [essays["reading"][0], "hidden_text"]}
    scores = reply(client.post("/score", json=body))["scores"]
    assert "hidden_text" in scores[1]["advisories"]

    body = {"columns": read["columns"], "rows": table.to_numpy().tolist(), "scores": scores}
    sheet = pd.read_excel(io.BytesIO(client.post("/sheet", json=body).content), engine="openpyxl")
    assert_in_order(f"имя a b {released.SCORE_COLUMNS}", sheet)
    assert sheet["score"].tolist() == [each["score"] for each in scores]


def test_read_gives_notices(client, texts):
    files = [("files", ("ana.txt", texts[0].encode())), ("files", ("bo.docx", b"damaged"))]
    read = reply(client.post("/read", files=files))
    assert [essay["reading"] for essay in read["essays"]] == ["", "unreadable"]
    assert "bo.docx" in str(read["notices"])


def test_predict(client, texts):
    encoded = {"b64": base64.b64encode(texts[1].encode()).decode()}
    rows = reply(client.post(PREDICT, json={"instances": texts[:2]}))["predictions"]
    assert all(row.keys() >= OUTPUTS for row in rows)
    expected = pytest.approx([row["raw_score"] for row in rows], abs=1e-4)

    named = [{"text": texts[0]}, {"text": encoded}]
    rows = reply(client.post(PREDICT, json={"instances": named}))["predictions"]
    assert [row["raw_score"] for row in rows] == expected
    for inputs in (texts[:2], {"text": texts[:2]}):
        outputs = reply(client.post(PREDICT, json={"inputs": inputs}))["outputs"]
        assert outputs.keys() >= OUTPUTS and outputs["raw_score"] == expected


def test_a_model_for_each_prompt_behind_a_token_and_limits(prompt_runs):
    flags = f"--model_dir={prompt_runs} --model_name=essays --max_essays=2 --max_megabytes=1"
    text = stand_ins.sample(3)["essay"][50]
    with serving(flags, env={"SKIPFLOW_TOKEN": TOKEN}) as address, client_of(address) as client:
        assert_refused(client.get("/scorer"), 401)
        assert client.get("/health").status_code == 200
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert all(prompt in client.get("/scorer").text for prompt in ("task1", "task3", "task7"))

        body = {"texts": [text, text], "prompts": ["task3", "other"]}
        known, unknown = reply(client.post("/score", json=body))["scores"]
        assert 0 <= known["score"] <= 3 and unknown["advisories"] == "unknown_prompt"
        body = {"instances": [{"text": text, "prompt": "task3"}]}
        (row,) = reply(client.post("/v1/models/essays:predict", json=body))["predictions"]
        assert row.keys() >= known.keys() and row["score"] == known["score"]

        for texts in (["An essay."] * 3, ["word " * 250_000]):
            body = {"texts": texts, "prompts": ["task3"] * len(texts)}
            assert_refused(client.post("/score", json=body), 413)


def test_a_new_prompt(across_run, texts):
    marks, body = stand_ins.next_term()["score"].tolist(), {"texts": texts, "scale": "1:6"}
    with serving(f"--model_dir={across_run}") as address, client_of(address) as client:
        rows = reply(client.post("/class", json=body))["next"]
        body["marks"] = [{"row": row, "mark": marks[row]} for row in rows]
        scores = reply(client.post("/score", json=body))["scores"]
        (explained,) = reply(client.post("/explain", json=body | {"row": 3}))["traits"]
    assert len(set(rows)) == 10 and explained["score"] == scores[3]["score"]
    assert skipflow_tf.quadratic_weighted_kappa(marks, [each["score"] for each in scores]) > 0.5


def test_traits_are_served_together(traits_run, texts):
    with serving(f"--model_dir={traits_run}") as address, client_of(address) as client:
        (scored,) = reply(client.post("/score", json={"texts": texts[:1]}))["scores"]
        route = "/v1/models/skipflow-traits:predict"
        (row,) = reply(client.post(route, json={"instances": texts[:1]}))["predictions"]
    expected = [scored["style_raw_score"], scored["content_raw_score"]]
    assert row["raw_score"] == pytest.approx(expected, abs=1e-3)


def test_each_export_adds_a_numbered_folder(plus_run, tmp_path):
    for version in (1, 2):
        succeed(f"skipflow serve --model_dir={plus_run} --export=models", tmp_path)
        assert (tmp_path / f"models/skipflow/{version}/saved_model.pb").exists()
    assert '"skipflow"' in (tmp_path / "models/skipflow.config").read_text()

import io
import json
import re
import tempfile
import zipfile

import openpyxl
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.server.settings import Limits

PREDICT = "/v1/models/skipflow:predict"


def strictly(reply):
    assert reply.status_code == 200, reply.text
    return json.loads(reply.text, parse_constant=pytest.fail)


def scored_by_command(model_dir, inputs, folder):
    skipflow_tf.score_file(model_dir, inputs, folder / "scores.jsonl")
    return list(map(json.loads, (folder / "scores.jsonl").read_text().splitlines()))


def test_it_gives_the_columns_and_scores_of_the_command(client, model_dir, texts, tmp_path):
    odd = ["", None, "a" * 100_001, f"<p>{texts[0]}</p>", f"{texts[1]} [Type your essay here]"]
    essays = [*texts[:8], *odd, "Half \ud83d a pair."]
    rows = [json.dumps({"id": row, "text": text}) for row, text in enumerate(essays)]
    (tmp_path / "essays.jsonl").write_text("\n".join(rows))
    expected = scored_by_command(model_dir, tmp_path / "essays.jsonl", tmp_path)
    served = strictly(client.post("/score", content=json.dumps({"texts": essays})))["scores"]
    for row, wanted in zip(served, expected, strict=True):
        del wanted["id"], wanted["text"]
        wanted["copy_of"] = wanted["copy_of"] and int(wanted["copy_of"])  # Ids are positions here.
        assert row == pytest.approx(wanted)
    assert served[8]["score"] is None and "placeholder" in served[12]["advisories"]
    assert strictly(client.post("/score", json={"texts": []})) == {"scores": []}


def test_it_serves_prompts_traits_and_labels(client_of, router, parts, texts):
    client, body = client_of(router), {"texts": texts[:1] * 3, "prompts": [1, "b", "z"]}
    first, second, third = strictly(client.post("/score", json=body))["scores"]
    alone = {route: part.score(texts[0]).iloc[0] for route, part in parts.items()}
    assert len({round(each["raw_score"], 1) for each in alone.values()}) == 3
    for (prompt, trait), expected in alone.items():
        served = first if prompt == "1" else second
        for name in ("score", "raw_score", "low", "high"):
            assert served[f"{trait}_{name}"] == pytest.approx(expected[name])
    assert first["style_label"] == alone["1", "style"]["label"]
    assert second["style_score"] is None and third["advisories"] == "unknown_prompt"
    assert "unknown_prompt" not in second["advisories"]  # Its prompt only lacks one trait.
    assert "['1', 'b']" in client.post("/score", json={"texts": ["A."]}).json()["error"]

    for (prompt, trait), expected in alone.items():
        path = f"/v1/models/skipflow-{prompt}-{trait}:predict"
        one = strictly(client.post(path, json={"inputs": texts[:1]}))["outputs"]
        body = {"inputs": {"text": texts[:1], "prompt": [prompt]}}
        every = strictly(client.post(PREDICT, json=body))["outputs"]
        found = [*one["raw_score"], *every[f"{trait}_raw_score"]]
        assert found == pytest.approx([expected["raw_score"]] * 2)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/score", "{'texts': []}", "not JSON"),
        ("/score", "", "The body: Field required"),
        ("/score", '{"text": "Private"}', "text: There is no such field"),
        ("/score", '{"texts": "Private"}', "texts: Input should be a valid list"),
        ("/score", '{"texts": ["Private", 7]}', "texts[1]: Input should be a valid string"),
        ("/score", '{"texts": ["Private"], "prompts": []}', "`prompts` has 0 items"),
        ("/score", '{"texts": ["Private"], "scale": "1:6"}', "trained across prompts"),
        ("/explain", '{"texts": ["Private"], "row": 1}', "no essay at position 1"),
        ("/sheet", '{"columns": ["a"], "rows": [[]], "scores": [{}]}', "one cell for each"),
        ("/gradebook", '{"columns": [], "rows": [[]], "scores": [{}]}', "one cell for each"),
        ("/gradebook", '{"columns": ["a"], "rows": [], "scores": []}', "has no gradebook"),
        ("/read", "", "files: Field required"),
        ("/score", '{"texts": ["Private é"]}'.encode("latin-1"), "not UTF-8"),
        ("/v1/models/other:predict", '{"instances": ["a"]}', "['skipflow']"),
        ("/v1/models/skipflow/versions/2:predict", '{"instances": ["a"]}', "Version 1"),
    ],
)
def test_bad_input_gets_its_cause_and_no_echo(client, path, body, cause):
    reply = client.post(path, content=body)
    assert 400 <= reply.status_code < 500
    assert cause in reply.json()["error"] and "Private" not in reply.text


@pytest.mark.slow
def test_an_explanation_is_of_its_own_essay_prompt_and_trait(client_of, router, texts):
    client, body = client_of(router), {"texts": texts[:2], "prompts": ["b", "1"]}
    _, scored = strictly(client.post("/score", json=body))["scores"]
    ideas, style = strictly(client.post("/explain", json=body | {"row": 1}))["traits"]
    assert style["label"] == scored["style_label"]
    assert ideas["raw_score"] == pytest.approx(scored["ideas_raw_score"])
    assert ideas["parts"][1]["name"] == "length"
    assert ideas["parts"][1]["points"] * style["parts"][1]["points"] < 0  # The traits oppose.


def test_the_pages_name_nothing_but_the_servers_own_files(client):
    for page in ("/", "/docs"):
        links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', client.get(page).text)
        assert links and not [link for link in links if "//" in link]
        assert {client.get("/" + link.lstrip("/")).status_code for link in links} == {200}
    assert "/v1/models/{name}:predict" in strictly(client.get("/openapi.json"))["paths"]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_an_export_gives_the_commands_sheet_and_leaves_nothing(
    client, model_dir, texts, tmp_path, scratch
):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("Ana Diaz_4101_assignsubmission_file_/Essay.txt", texts[0])
        archive.writestr("Bo Li_4102_assignsubmission_file_/Essay.docx", b"damaged")
    people = ["Participant 4101,Ana Diaz", "Participant 4102,Bo Li", "Participant 4103,Cy Roe"]
    (tmp_path / "grades.csv").write_text("\n".join(["Identifier,Full name", *people]))
    inputs = [tmp_path / "class.zip", tmp_path / "grades.csv"]

    table = strictly(
        client.post("/read", files=[("files", (p.name, p.read_bytes())) for p in inputs])
    )
    essays = pd.DataFrame(table["essays"])
    body = {"texts": list(essays["text"]), "reading": list(essays["reading"])}
    scores = strictly(client.post("/score", json=body))["scores"]
    body = {"columns": table["columns"], "rows": list(essays["cells"]), "scores": scores}
    sheet = client.post("/sheet", json=body | {"format": "csv"})

    assert list(essays["name"]) == ["Ana Diaz", "Bo Li", "Cy Roe"]
    assert [row["advisories"] for row in scores[1:]] == ["unreadable", "no_submission"]
    assert "Essay.docx" in str(table["notices"]) and str(scratch) not in str(table)
    assert not list(scratch.iterdir())
    skipflow_tf.score_file(model_dir, inputs, tmp_path / "scores.csv")
    assert sheet.content == (tmp_path / "scores.csv").read_bytes()


def test_a_files_name_decides_nothing_about_where_it_goes(client, tmp_path, scratch):
    names = ["../../../outside.txt", f"{tmp_path}/absolute.txt", "same.txt", "same.txt"]
    files = [("files", (name, f"Essay number {row}.")) for row, name in enumerate(names)]
    essays = strictly(client.post("/read", files=files))["essays"]
    assert sorted(essay["text"] for essay in essays) == [text for _, (_, text) in files]
    assert list(tmp_path.rglob("*")) == [scratch]


def test_an_upload_that_cannot_be_read_says_why(client_of, scorer, texts, scratch):
    def refused(content, **limits):
        client = client_of(scorer, limits=Limits(**limits))
        reply = client.post("/read", files={"files": ("class.csv", content)})
        assert 400 <= reply.status_code < 500 and not list(scratch.iterdir())
        return reply.json()

    unclear = refused(pd.DataFrame({"first": texts[:3], "second": texts[3:6]}).to_csv(index=False))
    assert unclear["error"].startswith("class.csv: ") and unclear["columns"] == ["first", "second"]
    assert "over 2 essays" in refused("essay\nOne.\nTwo.\nThree.", essays=2)["error"]
    assert "seconds to read" in refused("essay\nOne.", reading_seconds=0.001)["error"]


def test_text_stays_text_in_the_sheet(client):
    body = {"columns": ["=A1", "score"], "rows": [["=1+1", "@x"]], "scores": [{"score": 2}]}
    sheet = openpyxl.load_workbook(io.BytesIO(client.post("/sheet", json=body).content)).active
    assert list(sheet.values) == [("=A1", "input_score", "score"), ("=1+1", "@x", 2)]
    assert sheet["A1"].data_type == sheet["A2"].data_type == "s"
    csv = client.post("/sheet", json=body | {"format": "csv"}).content.decode("utf-8-sig")
    assert csv == "'=A1,input_score,score\n'=1+1,'@x,2\n"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scorer", "router", "built in"])
def test_every_example_of_the_openapi_page_works(client_of, request, kind):
    client = client_of(skipflow_tf.load() if kind == "built in" else request.getfixturevalue(kind))
    tried = []
    for path, operations in strictly(client.get("/openapi.json"))["paths"].items():
        ((method, operation),) = operations.items()
        names = {each["name"]: each.get("example") for each in operation.get("parameters", [])}
        content = operation.get("requestBody", {}).get("content", {})
        body = (
            {"json": content["application/json"]["example"]}
            if "application/json" in content
            else {}
        )
        if "multipart/form-data" in content:
            body = {"files": {"files": ("a.txt", "An essay.")}, "data": {"text_column": ""}}
        reply = client.request(method, path.format(**names), **body)
        assert reply.status_code == 200, (path, reply.text)
        tried.append(path)
    assert {"/score", "/gradebook"} <= set(tried) and ("/class" in tried) == (kind == "built in")

"""The page in Chromium, against a server on loopback."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from report_picture import browser_page
from server_picture import served
from skipflow_tf.readers import TEXT_RULES
from skipflow_tf.server.app import create_app

pytestmark = [
    pytest.mark.browser,
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
]
MARKUP = "<img src=missing onerror=document.title='ran'>"
TOKEN = "a-secret-of-some-length"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tab():
    with browser_page() as page:
        yield page


@pytest.fixture
def page(tab):
    """Fails the test if a script fails, or if the page asks anything of another server."""
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield tab
    assert not faults


def upload(page, table):
    page.wait_for_selector("#choose")
    content = pd.DataFrame(table).to_csv(index=False).encode()
    page.set_input_files("#files", {"name": "class.csv", "mimeType": "text/csv", "buffer": content})


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download for Excel").press("Enter")
    with download.value.path().open("rb") as file:
        return pd.read_excel(file, engine="openpyxl")


def test_a_teacher_scores_a_class_by_keyboard_on_a_narrow_screen(page, scorer, texts):
    names, essays = ["=Ana", MARKUP, "Cy", "Di"], [texts[0], f"{texts[1]} <i>", "", texts[3]]
    scores = scorer.score(essays)["score"]
    page.set_viewport_size({"width": 340, "height": 700})
    with served(create_app(scorer)) as url:
        page.goto(url)
        upload(page, {"name": names, "essay": essays})
        rows = page.locator("#class tbody th")
        expect(rows.first).to_have_text("Cy")
        expect(page.locator("#essay .caution")).not_to_have_text("Blank")

        for _ in range(2):
            page.get_by_role("button", name="Essay", exact=True).press("Enter")
        expect(rows).to_have_text(["Di", "Cy", "=Ana", MARKUP])
        page.get_by_role("button", name=MARKUP).press("Enter")
        expect(page.locator("#essay-title")).to_be_focused()
        expect(page.get_by_text("What the score rests on", exact=True)).to_be_visible()
        expect(page.locator("#essay .text")).to_have_text(essays[1])
        other = (int(scores[1]) + 1) % 4
        for key in ("Tab", "Tab", "Tab", "Tab", str(other), "Escape"):
            page.keyboard.press(key)
        expect(page.get_by_role("button", name=MARKUP)).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        assert page.locator("img").count() == 0
        sheet = downloaded(page)

    assert list(sheet["name"]) == names
    pd.testing.assert_series_equal(sheet["score"], scores)
    assert sheet["teacher_score"].dropna().to_dict() == {1: other}
    assert list(sheet["final_score"].dropna()) == [scores[0], other, scores[3]]


def test_it_asks_for_the_token_the_prompt_and_an_unclear_column(page, router, texts):
    with served(create_app(router, token=TOKEN)) as url:
        page.goto(url)
        page.locator("#token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.locator("#pasted").fill(texts[0])
        page.get_by_role("button", name="Score this essay").click()
        expect(page.get_by_role("alert")).to_have_text("Choose the prompt first.")
        page.locator("#prompt").select_option("1")
        upload(page, {"first": texts[:2], "second": texts[2:4]})
        page.locator("#column").select_option("second")
        page.get_by_role("button", name="Score them").click()
        page.get_by_label("Your score for style").select_option(label="A")
        sheet = downloaded(page)
    assert list(sheet["ideas_score"]) == list(router.score(texts[2:4], "11")["ideas_score"])
    assert list(sheet["style_teacher_score"].dropna()) == ["A"]


def test_it_asks_which_column_names_the_files(page, scorer, texts):
    files = {f"{row}.txt": texts[row] for row in range(2)}
    files["marks.csv"] = "name,draft,final\nAna,0.txt,1.txt\nBo,1.txt,0.txt\n"
    with served(create_app(scorer)) as url:
        page.goto(url)
        page.wait_for_selector("#choose")
        dropped = [{"name": n, "mimeType": "", "buffer": t.encode()} for n, t in files.items()]
        page.set_input_files("#files", dropped)
        page.get_by_label("Which column of your sheet").select_option("final")
        page.get_by_role("button", name="Score them").click()
        sheet = downloaded(page)
    assert dict(zip(sheet["name"], sheet["text"], strict=True)) == {"Ana": texts[1], "Bo": texts[0]}


def test_a_scorer_trained_across_prompts_asks_for_the_scale_and_anchors(page, texts):
    from skipflow_tf.models.across.batch import FEATURES
    from skipflow_tf.models.across.level import Prompt
    from skipflow_tf.models.across.model import AcrossModel
    from skipflow_tf.serving.across import AcrossScorer

    by_length = AcrossModel(np.eye(FEATURES)[0], 0.7, [Prompt(0.6, 0.2, 1.5, 5)] * 2)
    across, essays = AcrossScorer(by_length, False, None, TEXT_RULES), texts[:24]
    with served(create_app(across)) as url:
        page.goto(url)
        page.locator("#scale").fill("D,C,B,A")
        upload(page, {"essay": essays})
        choosers = page.locator("#anchors select")
        expect(choosers).to_have_count(10)
        for number, label in enumerate("DAB"):
            choosers.nth(number).select_option(label=label)
        page.get_by_role("button", name="Score the class").click()
        expect(page.locator("#cautions")).to_contain_text("only 3 of the essays")
        expect(page.get_by_text("What the score rests on", exact=True)).to_be_visible()
        sheet = downloaded(page)

    anchors = dict(zip(across.pick_anchors(essays), "DAB", strict=False))
    assert sheet["teacher_score"].dropna().to_dict() == anchors
    expected = across.for_batch(essays, "D,C,B,A", anchors).score(essays)
    np.testing.assert_allclose(sheet["raw_score"], expected["raw_score"], atol=1e-5)


def test_the_openapi_page_draws_itself_offline(page, scorer):
    with served(create_app(scorer)) as url:
        page.goto(f"{url}docs")
        expect(page.locator('[data-path="/score"]')).to_be_visible()

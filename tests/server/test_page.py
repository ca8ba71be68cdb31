"""The page in Chromium, with scorers that were trained, against a server on loopback."""

import re
import urllib.parse

import pandas as pd
import pypdfium2
import pytest
from playwright.sync_api import expect

from server_picture import served
from skipflow_tf.server.app import create_app
from tests.server.teacher import IN_CHROMIUM, INPUTS, as_csv

pytestmark = IN_CHROMIUM
MARKUP = "<img src=missing onerror=document.title='ran'>"
TOKEN = "a-secret-of-some-length"


@pytest.fixture(scope="module")
def url(scorer):
    with served(create_app(scorer)) as url:
        yield url


@pytest.fixture(scope="module")
def router_url(router):
    with served(create_app(router)) as url:
        yield url


def test_a_teacher_reviews_a_class_by_keyboard_on_a_phone(visit, url, scorer, texts):
    names, essays = ["=Ana", MARKUP, "Cy", "Di"], [texts[0], f"{texts[1]} <i>", "", texts[3]]
    scores = scorer.score(essays)["score"]
    teacher = visit(url, viewport={"width": 340, "height": 500})
    page = teacher.page
    teacher.drop({"class.csv": as_csv(Pupil=names, essay=essays)})
    rows = page.locator("#class tbody th")
    expect(rows.first).to_have_text("Cy")
    for _ in range(2):
        teacher.press("Student")
    expect(rows).to_have_text(["Di", "Cy", "=Ana", MARKUP])

    teacher.press(MARKUP)
    expect(page.locator("#essay-title")).to_be_focused()
    expect(page.locator("#essay .text")).to_have_text(essays[1])
    other = (int(scores[1]) + 1) % 4
    page.keyboard.type(str(other))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name=MARKUP)).to_be_focused()
    expect(teacher.row(MARKUP)).to_contain_text(f"{other} yours")

    teacher.press("Di")
    teacher.press("Accept the prediction")
    page.get_by_text("What the prediction rests on").press("Enter")
    page.get_by_text("Score before rounding").scroll_into_view_if_needed()
    expect(page.locator("#essay-title")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    teacher.press("Previous")
    page.go_back()
    expect(teacher.row("Di")).to_be_visible()
    expect(teacher.row("Di")).to_contain_text("accepted")
    assert page.locator("img").count() == 0

    sheet = teacher.sheet()
    assert list(sheet["Pupil"]) == names
    pd.testing.assert_series_equal(sheet["score"], scores)
    assert sheet["teacher_score"].dropna().to_dict() == {1: other}
    assert sheet["accepted_score"].dropna().to_dict() == {3: scores[3]}
    assert list(sheet["final_score"].dropna()) == [other, scores[3]]


def test_a_sheets_prompts_overrule_an_earlier_choice(visit, router_url, router, texts):
    teacher = visit(router_url)
    teacher.page.locator("#pasted").fill(texts[0])
    teacher.press("Score this essay")
    teacher.choose("Which prompt does this essay answer?", {"label": "1"})
    expect(teacher.page.locator("#essay .score").last).to_contain_text("on the scale D to A")
    teacher.page.get_by_text("What the prediction rests on").click()
    teacher.page.get_by_label("Explain").select_option(label="Style")
    expect(teacher.page.locator("#explanation .total td").first).to_have_text(
        re.compile("about [A-D]")
    )
    teacher.page.get_by_label("Your mark for style").fill("a")
    pasted = teacher.sheet()
    assert pasted.loc[0, ["task", "style_teacher_score"]].tolist() == [1, "A"]

    names, prompts = ["Ana", "Bo", "Cy"], ["b", "1", ""]
    teacher.drop({"class.csv": as_csv(name=names, task=prompts, essay=texts[1:4])})
    teacher.press("Open another class")
    teacher.choose("Which prompt does this essay answer?", {"label": "b"})
    expect(teacher.row("Ana")).to_contain_text("out of 13")
    expect(teacher.row("Bo")).to_contain_text("out of 3")
    expected = router.score(texts[1:4], ["b", "1", "b"])["ideas_score"]
    assert list(teacher.sheet()["ideas_score"]) == list(expected)


def test_it_asks_which_column_names_the_prompts(visit, router_url, texts):
    teacher = visit(router_url)
    teacher.drop({"class.csv": as_csv(name=["Ana", "Bo"], Set=["b", "1"], essay=texts[:2])})
    teacher.choose("Which prompt", {"label": "Each essay’s own, from the column “Set”"})
    expect(teacher.row("Ana")).to_contain_text("out of 13")
    expect(teacher.row("Bo")).to_contain_text("out of 3")


def test_it_asks_about_columns_in_plain_words(visit, url, texts):
    teacher, who = visit(url), ["Ana Diaz", "Ana Diaz", "Bo Li"]
    drafts = [text[:150] for text in texts[3:6]]
    teacher.drop({"class.csv": as_csv(Wer=who, first=drafts, second=texts[:3])})
    expect(teacher.dialog.get_by_role("combobox")).to_have_value("second")
    assert not {"[", "=", "--"} & set(teacher.dialog.locator("h2").inner_text())
    teacher.press("Continue")
    teacher.press("Choose the names")
    teacher.choose("Which column holds the students’ names?", "Wer")
    teacher.wait()
    teacher.press("Student", within="#class")
    told_apart = ["Ana Diaz (row 2)", "Ana Diaz (row 3)", "Bo Li"]
    expect(teacher.page.locator("#class tbody th")).to_have_text(told_apart)

    files = {f"{row}.txt": texts[row].encode() for row in range(2)}
    teacher.drop(files | {"marks.csv": b"name,draft,final\nAna,0.txt,1.txt\nBo,1.txt,0.txt\n"})
    teacher.press("Open another class")
    teacher.choose("Which column of your sheet", "final")
    teacher.wait()
    assert teacher.sheet("name")["text"].to_dict() == {"Ana": texts[1], "Bo": texts[0]}


def test_a_sheet_of_the_last_release_comes_back_and_the_later_change_wins(visit, url):
    teacher, old = visit(url), pd.read_csv(INPUTS / "corrected_sheet.csv")
    teacher.drop(["corrected_sheet.csv"])
    teacher.press("Scale: 0 to 3")
    teacher.state_scale("0 to 5")
    first = teacher.sheet()
    pd.testing.assert_series_equal(first["teacher_score"], old["teacher_score"])
    assert not [column for column in first if column.startswith("input_")]

    teacher.mark("40", 1)
    teacher.page.reload()
    teacher.drop({"scores.xlsx": teacher.saved})
    expect(teacher.row("40")).to_contain_text("1 yours")

    first.loc[first["id"] == 40, "teacher_score"] = 2
    first["teacher_score"] = first["teacher_score"].astype("Int64")
    teacher.page.reload()
    teacher.drop({"edited.csv": first.to_csv(index=False).encode()})
    expect(teacher.dialog).to_contain_text("The mark of 40 is '2' in edited.csv but '1' in this")
    teacher.press("'2' in edited.csv")
    expect(teacher.row("40")).to_contain_text("2 yours")


def test_an_essay_that_tells_of_danger_comes_first_and_is_printed_like_any(visit, url, texts):
    teacher, essays = visit(url), [texts[0], f"{texts[1]} I am going to kill myself."]
    teacher.drop({"class.csv": as_csv(name=["Ana", "Bo"], essay=essays)})
    expect(teacher.page.locator("#urgent")).to_contain_text("Please read first: Bo")
    teacher.press("1 Mark")
    expect(teacher.page.locator("#essay-title")).to_have_text("Bo")
    teacher.mark("Bo", 2)
    teacher.page.emulate_media(media="print")
    teacher.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (
        teacher.page.locator("body").inner_text().split()
        == f"Bo Mark: 2 out of 3 {essays[1]}".split()
    )


def test_a_zip_and_then_its_worksheet_give_moodles_file(visit, url):
    teacher = visit(url)
    page = teacher.page
    teacher.drop(["moodle.zip"])
    expect(teacher.row("Ben Ode")).to_contain_text("Like Ana Diaz")
    teacher.open("Ana Diaz")
    page.keyboard.type("4\n")  # The scorer learnt from 0 to 3.
    expect(page.locator(".refusal")).to_contain_text("state its scale")
    teacher.mark("Ana Diaz", 3, "Well argued.")
    teacher.press("3 Hand back")
    teacher.press("Make the gradebook file")
    expect(page.locator("#error")).to_contain_text("grading worksheet")

    teacher.add(["moodle_worksheet.csv"])
    teacher.mark("Flo Tan", 0)
    teacher.press("3 Hand back")
    teacher.press("Make the gradebook file")
    for unfit in ("1 to 3", "0 to 100", "0 to 4 in steps of 2"):
        teacher.state_scale(unfit)
        expect(teacher.dialog).to_contain_text(f"not marks on the scale {unfit}.")
    teacher.state_scale("0 to 5")
    expect(teacher.dialog.locator("tbody td")).to_have_text(["100", "80", "60", "40", "20", "0"])
    teacher.press("Convert differently")
    page.get_by_label("The grade for 3").fill("85")
    for grade in ("101", "100"):
        page.get_by_label("The grade for 5").fill(grade)
        page.keyboard.press("Enter")
        expect(page.locator("dialog").last).to_contain_text(
            "no grade" if grade == "101" else "in Moodle"
        )
    expect(teacher.dialog.locator("tbody td").nth(2)).to_have_text("85")
    upload = pd.read_csv(teacher.download("Download the file"))
    assert list(upload) == list(pd.read_csv(INPUTS / "moodle_worksheet.csv"))
    found = upload[["Full name", "Grade", "Feedback comments"]].fillna("").to_numpy().tolist()
    assert found == [["Ana Diaz", 85, "Well argued."], ["Flo Tan", 0, ""]]


def test_what_is_left_out_and_misspelt_is_shown_in_the_whole_essay(visit, url):
    answer = "I beleive that the town needs a library. Many people read there in the evening."
    essay = f"Name: Ana Diaz\n\n{answer}\n\nWord count: 15"
    teacher = visit(url)
    teacher.drop({"class.csv": as_csv(name=["Ana"], essay=[essay.replace("town", "t&#111;wn")])})
    text = teacher.page.locator("#essay .text")
    expect(text.locator(".left-out")).to_have_text(["Name: Ana Diaz", "Word count: 15"])
    expect(text.locator(".misspelt")).to_have_text(["beleive"])
    expect(text).to_have_text(essay)
    teacher.press("1 Mark")
    expect(text).to_have_text(essay)
    teacher.mark("Ana", 1)
    teacher.press("3 Hand back")
    teacher.page.get_by_label("Show misspellings").check()
    teacher.page.evaluate("void (window.print = () => {})")
    teacher.press("Print 1 sheet")
    expect(teacher.page.locator("#sheets")).to_contain_text("I beleive [believe] that")


def test_a_groups_mark_reaches_its_members(visit, url):
    teacher = visit(url)
    teacher.drop(["../joins/moodle_groups/submissions.zip"])
    teacher.mark("Red team", 3, "Well argued.")
    teacher.add(["../joins/moodle_groups/worksheet.csv"])
    sheet = teacher.sheet("Full name")
    red, blue = (sheet.index[sheet["Group"] == team] for team in ("Red team", "Blue team"))
    assert sheet["teacher_comment"].dropna().to_dict() == dict.fromkeys(red, "Well argued.")
    teacher.mark(red[1], 2)
    teacher.mark(blue[0], 1)
    assert teacher.listed() == {red[0]: 3, red[1]: 2, blue[0]: 1, blue[1]: 1}
    assert teacher.sheet()["teacher_score"].count() == 3


def test_no_mark_is_lost_to_a_slow_request_another_tab_or_a_new_token(visit, scorer, texts):
    def sign_in(teacher, token):
        teacher.page.get_by_label("Ask the person who runs it").fill(token)
        teacher.page.keyboard.press("Enter")

    files = {"class.csv": as_csv(name=["Ana", "Bo", "Cy"], essay=texts[:3])}
    with served(create_app(scorer, token=TOKEN)) as url:
        teacher = visit(url)
        teacher.press("Cancel")
        teacher.press("Connect to the server")
        sign_in(teacher, "a-wrong-one")
        expect(teacher.dialog).to_contain_text("That is not the token.")
        sign_in(teacher, TOKEN)
        teacher.drop(files)
        teacher.mark("Ana", 1)

        held = []
        teacher.page.route("**/read", lambda route: held.append(route))
        teacher.drop({"late.csv": as_csv(name=["Di"], essay=texts[3:4])})
        with teacher.page.expect_request("**/read"):
            teacher.press("Add to this class")
        teacher.open("Ana")
        teacher.page.keyboard.type("2")
        held[0].continue_()
        expect(teacher.row("Di")).to_be_visible()

        other = type(teacher)(teacher.page.context.new_page())
        other.page.goto(url)
        sign_in(other, TOKEN)
        other.drop(files)
        other.mark("Bo", 3)
        expect(teacher.row("Bo")).to_contain_text("3 yours")

    teacher.mark("Di", 0)
    teacher.press("Save the sheet")
    expect(teacher.page.locator("#error")).to_contain_text("The server does not answer")
    restarted = served(create_app(scorer, token=TOKEN[::-1]), urllib.parse.urlsplit(url).port)
    with restarted, teacher.page.expect_download() as download:
        teacher.press("Save the sheet")
        sign_in(teacher, TOKEN[::-1])
    sheet = pd.read_excel(download.value.path().open("rb"), engine="openpyxl", index_col="name")
    assert sheet["teacher_score"].dropna().to_dict() == {"Ana": 2, "Bo": 3, "Di": 0}


def test_marks_stay_with_their_own_class(visit, url, texts):
    """Bo hands in nothing twice, and Ana hands in the same essay."""
    teacher, names = visit(url), ["Ana", "Bo", "Cy", "Di"]
    teacher.drop({"march.csv": as_csv(name=names, essay=[texts[0], "", *texts[1:3]])})
    teacher.mark("Ana", 3)
    teacher.mark("Bo", 0)
    teacher.page.reload()
    teacher.drop({"april.csv": as_csv(name=names, essay=[texts[0], "", *texts[3:5]])})
    expect(teacher.page.locator("#summary")).to_contain_text("0 marked by you")

    teacher.page.reload()
    expect(teacher.page.locator("#kept")).to_contain_text("2 marked by you")
    teacher.press("Remove")
    teacher.press("Remove", within="dialog")
    expect(teacher.page.locator("#kept")).to_be_hidden()
    assert teacher.stored() == "{}"


def test_a_browser_that_keeps_nothing_says_so(visit, url, texts):
    teacher = visit(url)
    teacher.page.evaluate("""() => {
        for (let size = 2 ** 22; size >= 1; size /= 2) {
            try { localStorage[size] = "x".repeat(size); } catch {}
        }
    }""")
    teacher.drop({"class.csv": as_csv(name=["Ana", "Bo"], essay=texts[:2])})
    teacher.mark("Ana", 3)
    expect(teacher.page.locator("#not-kept")).to_be_visible()
    assert teacher.sheet("name")["teacher_score"]["Ana"] == 3


def test_a_students_sheet_has_the_final_marks_and_the_name_on_each_page(visit, router_url, texts):
    teacher, long = visit(router_url), "\n\n".join(["A unique opening.", *texts[:14]])
    teacher.drop({"c.csv": as_csv(name=["Ana Diaz", "Bo Li"], task="1", essay=[long, texts[20]])})
    teacher.mark("Ana Diaz", "0\nD", "See me on Friday.")
    for _ in range(2):  # The open essay; then all that have a final mark, which is the same one.
        pages = [
            p.get_textpage().get_text_bounded() for p in pypdfium2.PdfDocument(teacher.page.pdf())
        ]
        assert len(pages) > 1 and all(page.startswith("Ana Diaz") for page in pages)
        printed = " ".join(" ".join(pages).split())
        assert "Ideas: 0 out of 3 Style: D on the scale D to A See me on Friday." in printed
        assert printed.count("A unique opening.") == 1 and "redict" not in printed
        teacher.press("3 Hand back")


def test_the_openapi_page_draws_itself_offline(visit, url):
    expect(visit(f"{url}docs").page.locator('[data-path="/score"]')).to_be_visible()

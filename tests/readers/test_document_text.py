"""A document gives the text that a person sees, or else an advisory or a refusal."""

import math
import subprocess
import sys
import zlib
from pathlib import Path

import psutil
import pypdfium2
import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import advisories_of, confinement, open_table

INPUTS = Path(__file__).parents[1] / "inputs" / "documents"
HIDDEN, LOST = ("hidden_text",), ("content_lost",)
LIBRARY = (
    "The town should keep its library open in the evening. Many pupils don't have a quiet desk at "
    "home, and the computers help people who look for work. Some people say the heating costs too "
    "much. However, volunteers could run the front desk. Older readers meet their friends there. "
    "A closed building still needs repairs, so shutting it would save very little."
)
PARK = "Our park needs more benches near the pond. Walkers get tired, and there is nowhere to rest."
BUSES = (
    "Buses ought to run later on Fridays. Shift workers walk home in the dark, and taxis cost more "
    "than they earn in an hour."
)
HOMEWORK = "Homework over the holidays is unfair, because some families travel and others work."
QUESTION = (
    "Write your answer in the box below. Give at least two reasons for your view, and say what "
    "someone who disagrees might reply. Check your spelling before you hand it in."
)


def essay(path):
    (row,) = open_table(path)
    return row.cells["text"], advisories_of(row.cells["text"])


@pytest.fixture
def read(save):
    return lambda name, content: essay(save(name, content))


WHOLE = {
    "typed_in_box.pdf": f"{QUESTION}\n{LIBRARY}",
    "turned_page.pdf": f"{LIBRARY} I think I would go.",
    "hyphens.pdf": "The town should keep its library open in the evening, because many pupils have "
    "no quiet desk at home and the computers help them. Some people say that the heating costs "
    "far too much money. However, our volunteers could run the front desk.",
    "ligature.pdf": "The national library is a beautiful meeting place. Patient staff answer "
    "questions, and the notices give useful information about citizens and their activities.",
    "one_line_pages.pdf": f"{HOMEWORK} {HOMEWORK}",
    "ruby.docx": "図書館は夜も開けるべきです。",
    "ruby.odt": "図書館は夜も開けるべきです。",
    "styleloop.docx": "Libraries should stay open late.",
    "text_box.rtf": f"My answer is in the box.\n{LIBRARY}",
    "theme_colour.rtf": f"{PARK} {BUSES}",
    "binary_picture.rtf": f"{LIBRARY}\n{PARK}",
    "raw_bytes.rtf": "Библиотека должна работать вечером.",
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_document_is_read_whole(name):
    assert essay(INPUTS / name) == (WHOLE[name], ())


@pytest.mark.parametrize(
    ("name", "kept"),
    [("smartart.docx", PARK), ("symbols.docx", "is 1/2,"), ("right_to_left.pdf", "مكان")],
)
def test_what_cannot_be_read_is_flagged(name, kept):
    text, advisories = essay(INPUTS / name)
    assert kept in text and advisories == LOST


def test_a_pdf_whose_letters_are_a_cipher_is_refused():
    with pytest.raises(SkipFlowError, match="no text to read"):
        essay(INPUTS / "wrong_font_map.pdf")


def shown(*lines, at="72 400"):
    return f"BT /F 12 Tf 14 TL {at} Td " + " ".join(f"({line}) '" for line in lines) + " ET"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "matrix", ["1 0 0 1 0 0", "0 1 -1 0 600 0", "-1 0 0 -1 600 700", "0 -1 1 0 0 700"]
)
def test_a_page_reads_alike_however_it_is_turned(make, tmp_path, matrix, rotation):
    words = "BT /F 12 Tf 72 400 Td (I) Tj 15 0 Td (would) Tj -15 -14 Td (go.) Tj ET"
    document = pypdfium2.PdfDocument(make.pdf("", extra=f"{matrix} cm {words}"))
    document[0].set_rotation(rotation)
    document.save(tmp_path / "a.pdf")
    document.close()
    assert essay(tmp_path / "a.pdf") == ("I would go.", ())


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["It is a long-", "lasting one."], "It is a long-lasting one."),
        (["Il est peut-", "etre ici."], "Il est peut-etre ici."),
        (
            ["Die Biblio-", "thek ist viel-", "leicht ge-", "baut."],
            "Die Bibliothek ist vielleicht gebaut.",
        ),
        (["What is six times seven?", "42"], "What is six times seven? 42"),
    ],
)
def test_the_ends_of_lines(make, read, lines, text):
    assert read("a.pdf", make.pdf("", extra=shown(*lines))) == (text, ())


def test_a_column_is_not_a_paragraph_for_each_line(make, read):
    columns = shown("Our park needs many more", "benches near the pond, as")
    columns += " " + shown("the walkers get so tired", "that they rest.", at="340 400")
    text, _ = read("a.pdf", make.pdf("", extra=columns))
    assert text.endswith("pond, as the walkers get so tired that they rest.") and "\n" not in text


def scribble(y):
    points = ((72 + t / 4 + 3 * math.cos(t / 4), y + 5 * math.sin(t / 4)) for t in range(1600))
    return f"72 {y} m " + " ".join(f"{x:.1f} {y:.1f} l" for x, y in points) + " S"


@pytest.mark.parametrize(
    ("extra", "advisories"),
    [
        (f"{scribble(500)} {scribble(470)}", LOST),
        ("[1 2] 0 d " + " ".join(f"72 {y} 400 20 re S" for y in range(100, 600, 20)), ()),
        ("1 g " + shown("Under the essay", at="75 720"), HIDDEN),
        ("3 Tr " + shown("Under the essay", at="75 720"), HIDDEN),
        ("72 388 m 300 388 l S 1 g " + shown("On a ruled line"), HIDDEN),
    ],
    ids=["handwriting", "dotted rules", "white", "unpainted", "white on a rule"],
)
def test_a_pdfs_marks_are_compared_with_its_words(make, read, extra, advisories):
    assert read("a.pdf", make.pdf(PARK, extra=extra)) == (PARK, advisories)


def test_a_gap_in_a_word_is_flagged(read):
    content = (INPUTS / "ligature.pdf").read_bytes().replace(b"<019F>", b"<E000>")
    assert read("a.pdf", content)[1] == LOST


def test_an_answer_that_its_box_does_not_show_is_flagged(read):
    content = (INPUTS / "typed_in_box.pdf").read_bytes().replace(b"/V(The town", b"/V(Our city")
    assert read("a.pdf", content) == (f"{QUESTION}\n{LIBRARY}", LOST)


def run(text, colour="auto", more=""):
    return f'<w:r><w:rPr><w:color w:val="{colour}"/>{more}</w:rPr><w:t>{text}</w:t></w:r>'


NAVY = '<w:shd w:fill="000080"/>'
BOX = (
    "<w:p><w:pict><w:shape {}><w:txbxContent><w:p>%s</w:p></w:txbxContent></w:shape></w:pict></w:p>"
)


@pytest.mark.parametrize(
    ("place", "seen", "unseen"),
    [
        (f"<w:p><w:pPr>{NAVY}</w:pPr>%s</w:p>", "FFFFFF", "000080"),
        (f"<w:tc><w:tcPr>{NAVY}</w:tcPr><w:p>%s</w:p></w:tc>", "auto", "000484"),
        ('<w:background w:color="000000"/><w:p>%s</w:p>', "FFFFFF", "000000"),
        (BOX.format('fillcolor="#000080 [3204]"'), "FFFFFF", "000080"),
        (BOX.format(""), "000080", "FFFFFF"),
    ],
    ids=["paragraph", "cell", "page", "filled box", "plain box"],
)
def test_words_text_in_the_colour_behind_it(make, read, place, seen, unseen):
    content = make.docx(place % (run("Seen.", seen) + run("Gone.", unseen)))
    assert read("a.docx", content) == ("Seen.", HIDDEN)


EMOJI = "<w:Choice><w:symEx/></w:Choice><w:Fallback><w:t>😊</w:t></w:Fallback>"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (run("Gone.", "00FF00", '<w:highlight w:val="green"/>'), ("Yes", HIDDEN)),
        (f"<w:r><w:AlternateContent>{EMOJI}</w:AlternateContent></w:r>", ("Yes😊", ())),
        (f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr></w:p><w:p>{run('!')}", ("Yes!", ())),
        (f"<w:oMath>{run(' x=5')}</w:oMath>", ("Yes x=5", ())),
        (f"<w:oMath><w:rad>{run(' 5')}</w:rad></w:oMath>", ("Yes 5", LOST)),
        ('<w:sym w:font="Symbol" w:char="F0B3"/>', ("Yes", LOST)),
        ('<w:sym w:font="Wingdings" w:char="F04A"/>', ("Yes", ())),
        ("<w:instrText> EQ \\f(1,2)</w:instrText>", ("Yes", LOST)),
        ("<w:contentPart/>", ("Yes", LOST)),
        ('<w:graphicData uri="a/chart"/>', ("Yes", LOST)),
        ('<w:graphicData uri="a/wordprocessingShape"/>', ("Yes", ())),
    ],
)
def test_what_else_a_word_paragraph_holds(make, read, more, expected):
    assert read("a.docx", make.docx(f"<w:p>{run('Yes')}{more}</w:p>")) == expected


def test_words_default_style_can_hide_text(make, read):
    styles = '<w:style w:styleId="N" w:type="paragraph" w:default="1">'
    styles += '<w:rPr><w:sz w:val="2"/></w:rPr></w:style>'
    seen = run("Seen.", more='<w:sz w:val="24"/>')
    assert read("a.docx", make.docx(f"<w:p>{seen}{run('Gone.')}</w:p>", styles)) == (
        "Seen.",
        HIDDEN,
    )


def odt(make, body, styles=""):
    spaces = {"draw": "drawing", "fo": "xsl-fo-compatible"}
    names = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{spaces.get(key, key)}:1.0"'
        for key in ("office", "text", "style", "table", "draw", "fo")
    )
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:text>{body}</office:text></office:body>"
    return make.zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document-content {names}>{content}</office:document-content>",
            "styles.xml": f"<office:document-styles {names}/>",
            "META-INF/manifest.xml": "<manifest/>",
        }
    )


ODT_STYLES = "".join(
    f'<style:style style:name="{name}" style:parent-style-name="{name}">'
    f"<style:text-properties {setting}/></style:style>"
    for name, setting in {
        "White": 'fo:color="#ffffff"',
        "Navy": 'fo:color="#000080"',
        "Shade": 'fo:background-color="#000080"',
    }.items()
)
WHITE_AND_NAVY = (
    '<text:p><text:span text:style-name="White">White.</text:span>'
    '<text:span text:style-name="Navy">Navy.</text:span></text:p>'
)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"<table:table>{WHITE_AND_NAVY}</table:table>", ("Navy.", HIDDEN)),
        (
            f'<table:table-cell table:style-name="Shade">{WHITE_AND_NAVY}</table:table-cell>',
            ("White.", HIDDEN),
        ),
        (
            "<text:p>It is<draw:text-box><text:p>Boxed.</text:p></draw:text-box> open.</text:p>",
            ("It is open.\nBoxed.", ()),
        ),
        ("<text:p>It\n  is.</text:p>\n <text:p>Yes.</text:p>", ("It is.\nYes.", ())),
        ('<text:p>It<text:s text:c="999999999999999"/>is.</text:p>', ("It is.", ())),
        ("<text:p>It is <draw:object/></text:p>", ("It is", LOST)),
        ("<text:p>Answer:<draw:control/></text:p>", ("Answer:", LOST)),
    ],
)
def test_odt_with_styles_that_are_their_own_parents(make, read, body, expected):
    assert read("a.odt", odt(make, body, ODT_STYLES)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"\cbpat2{\cf1 Seen.}{\cf2 Gone.}\par\pard{\cf1 Gone.}", ("Seen.", HIDDEN)),
        (
            r"\trowd\clcbpat2\cellx9\cellx19\intbl\cf1 One.\cell Gone.\cf2 Two.\cell\row",
            ("One.\nTwo.", HIDDEN),
        ),
        (r"It is {\mmath{\*\moMath x}}", ("It is", LOST)),
        (r"It is {\object{\result 5}}", ("It is", LOST)),
        (r"It is {\field{\*\fldinst EQ \\o(a,b)}{\fldrslt}}", ("It is", LOST)),
        (r"A HYPERLINK is \\f1.", ("A HYPERLINK is \\f1.", ())),
        ("{\\fonttbl" + r"\f1\fcharset0 " * 3000 + "}Yes.", ("Yes.", ())),
    ],
    ids=["shading", "cells", "equation", "object", "ruby", "words of RTF", "endless fonts"],
)
def test_rtf(read, body, expected):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}"
    assert read("a.rtf", rf"{{\rtf1\ansi{colours}{body}}}") == expected


@pytest.mark.parametrize(("tag", "advisories"), [("<p class=a>", LOST), ("<p>", ())])
def test_a_page_that_another_file_styles_is_flagged(save, tag, advisories):
    page = save("a.html", f'<link rel="stylesheet" href="a.css">{tag}Yes.</p>')
    assert essay(page.parent) == ("Yes.", advisories)


def test_small_packages_that_expand(make, read):
    entity = '<!DOCTYPE d [<!ENTITY a "a">]><d>&a;</d>'
    for name, content, cause in [
        ("a.docx", make.docx("<w:p/>" * 250_000), "over 250,000 tags"),
        ("a.odt", odt(make, "<text:p/>" * 250_000), "over 250,000 tags"),
        ("a.docx", make.zip({"word/document.xml": entity.encode("utf-16")}), "XML entities"),
    ]:
        with pytest.raises(SkipFlowError, match=cause):
            read(name, content)
    chunks = '<w:altChunk w:id="{}"/>' * 9000
    text, advisories = read("a.docx", make.docx(chunks.replace("{}", "txt"), txt="Yes."))
    assert (text.split(), advisories) == (["Yes."] * 20, LOST)
    inner = make.docx("<w:p/>" * 200_000)
    assert read("a.docx", make.docx(chunks.replace("{}", "docx"), docx=inner)) == ("", LOST)


@pytest.mark.slow
def test_a_pdf_that_takes_too_long_is_refused_and_the_next_is_read(make, read, monkeypatch):
    stream = zlib.compress(b"0 0 600 700 re f " * 500_000).hex()
    slow = make.pdf("").replace(b"/Contents 4 0 R", b"/Contents 9 0 R")
    filters = "/Filter[/ASCIIHexDecode/FlateDecode]"
    drawing = f"9 0 obj\n<<{filters}/Length {len(stream)}>>stream\n{stream}\nendstream\nendobj\n"
    with monkeypatch.context() as patch, pytest.raises(SkipFlowError, match="a.pdf: takes over"):
        patch.setattr(confinement, "MOST_SECONDS", 0.2)
        read("a.pdf", slow.replace(b"trailer", f"{drawing}trailer".encode()))
    assert read("b.pdf", make.pdf(PARK)) == (PARK, ())


@pytest.mark.slow
def test_the_process_that_reads_pdfs_ends_with_a_parent_that_is_killed(make, save):
    program = (
        "import sys, time; from skipflow_tf.readers import open_table; "
        "open_table(sys.argv[1]); print(flush=True); time.sleep(60)"
    )
    command = [sys.executable, "-c", program, save("a.pdf", make.pdf(PARK))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
        assert children
        # Each child has the parent's output open, so it closes only when they have all ended.
        parent.communicate(timeout=20)

import os
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import advisories_of, open_table
from skipflow_tf.readers.essay_text import essay_in

SEEN = "The town should keep its library open."
HIDDEN, LOST = ("hidden_text",), ("content_lost",)


@pytest.fixture
def read(save):
    def essay(name, content):
        (row,) = open_table(save(name, content))
        return row.cells["text"], advisories_of(row.cells["text"])

    return essay


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    ("settings", "is_hidden"),
    [
        ("<w:vanish/>", True),
        ('<w:rStyle w:val="Heir"/>', True),
        ('<w:color w:val="FEFEFE"/>', True),
        ('<w:sz w:val="2"/>', True),
        ('<w:rStyle w:val="Heir"/><w:vanish w:val="0"/>', False),
        ('<w:color w:val="FFFFFF"/><w:shd w:fill="000080"/>', False),
        ('<w:color w:val="auto"/><w:sz w:val="16"/>', False),
    ],
)
def test_words_hidden_text(make, read, settings, is_hidden):
    styles = (
        '<w:style w:styleId="Gone"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Heir"><w:basedOn w:val="Gone"/></w:style>'
    )
    content = make.docx(f"<w:p>{run(SEEN)}{run(' More.', settings)}</w:p>", styles)
    assert read("a.docx", content) == ((SEEN, HIDDEN) if is_hidden else (f"{SEEN} More.", ()))


def test_words_placeholders_boxes_pictures_and_included_parts(make, read):
    prompt = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('Your essay')}</w:sdt>"
    assert read("a.docx", make.docx(f"<w:p>{prompt}</w:p>")) == ("", ("placeholder",))
    box = f"<w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent>"
    boxed = make.docx(f"<w:p>{run('It is')}{box}{run(' open.')}</w:p>")
    assert read("a.docx", boxed) == ("It is open.\nBoxed.", ())
    assert read("a.docx", make.docx("<w:p><w:blip/></w:p>")) == ("", LOST)
    parts = {"html": "<p>One.</p>", "rtf": r"{\rtf1 Two.}", "docx": make.docx("Three.")}
    chunks = "".join(f'<w:altChunk w:id="{key}"/>' for key in parts)
    assert read("a.docx", make.docx(chunks, **parts)) == ("One.\nTwo.\nThree.", ())
    assert read("a.docx", make.docx(chunks, html="<p>One.</p>")) == ("One.", LOST)


def test_odt(make, read):
    assert read("a.odt", make.odt(SEEN)) == (SEEN, ())
    assert read("a.odt", make.odt(SEEN, text_display="none")) == (SEEN, HIDDEN)
    assert read("a.odt", make.odt(SEEN, fo_color="#ffffff")) == (SEEN, HIDDEN)
    parts = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": " " * 21 * 2**20}
    with pytest.raises(SkipFlowError, match="over 20 MB unpacked"):
        read("a.odt", make.zip(parts))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"Caf\'e9 \u8220?so\u8221?.\par Next.", ("Café “so”.\nNext.", ())),
        (r"Seen.{\v  Caf\'e9 \u8220?gone.} Too.", ("Seen. Too.", HIDDEN)),
        (r"Seen.\cf2  Gone.\cf1  Too.", ("Seen. Too.", HIDDEN)),
        (r"Seen.{\deleted  Gone.}", ("Seen.", ())),
        (r'A {\field{\*\fldinst{HYPERLINK "http://a.b"}}{\fldrslt{\ul link}}}.', ("A link.", ())),
    ],
)
def test_rtf_even_when_called_doc(read, body, expected):
    colours = r"{\colortbl;\red0\green0\blue0;\red255\green255\blue255;}"
    assert read("a.doc", rf"{{\rtf1\ansi{colours}{body}}}") == expected


def test_pdf_lines_become_paragraphs_without_the_margins(make, read):
    long = " ".join([SEEN] * 4)
    margins = "BT /F 9 Tf 72 760 Td (Diaz) Tj 200 -730 Td (Page 1) Tj ET"
    content = make.pdf(f"{long}\nSecond.", "Third.", extra=margins)
    assert read("a.pdf", content) == (f"{long}\nSecond.\nThird.", ())


@pytest.mark.parametrize(
    "extra",
    [
        "1 g BT /F 12 Tf 72 400 Td (White words) Tj ET",
        "BT /F 12 Tf 3 Tr 72 400 Td (Undrawn words) Tj ET",
        "BT /F 1 Tf 72 400 Td (Tiny words) Tj ET",
        "BT /F 12 Tf 900 400 Td (Off the page) Tj ET",
        "BT /F 12 Tf 72 400 Td (Covered words) Tj ET 1 g 60 380 300 50 re f",
    ],
)
def test_pdfs_hidden_text(make, read, extra):
    assert read("a.pdf", make.pdf(SEEN, extra=extra)) == (SEEN, HIDDEN)


def test_pdfs_that_cannot_be_read(make, read):
    causes = {"scan": make.scan(), "password": make.locked_pdf(), "100 pages": make.pdf(*"a" * 101)}
    for cause, content in causes.items():
        with pytest.raises(SkipFlowError, match=cause):
            read("a.pdf", content)


def test_a_page_is_one_essay_unless_it_is_a_table(read, save):
    page = (
        "<!DOCTYPE html>\n<html><head><title>T</title><style>p.x {display: none}</style></head>\n"
        "<p>One,\n <b>two</b>&nbsp;é.</p><script>a = 1</script><p class=x>Gone.</p>\n"
        '<p>Three.<span style="color: rgb(255, 255, 255)">Gone.</span><br>Four.'
    )
    assert read("a.html", page) == ("One, two é.\nThree.\nFour.", HIDDEN)
    rows = "<tr><th>class<th>essay<tr><td rowspan=2>7b<td>A.<br>B.<tr><td>C."
    assert [row.cells for row in open_table(save("a.xls", f"<table>{rows}</table>"))] == [
        {"class": "7b", "essay": "A.\nB."},
        {"class": "7b", "essay": "C."},
    ]


@pytest.mark.parametrize(
    ("written", "essay"),
    [
        ('<p dir="ltr">One.&nbsp;</p><p>Two &lt; three.</p>', "One.\nTwo < three."),
        ('<p dir="ltr"><br></p>', ""),
        ("One.<br>It is <b>two</b>.", "One.\nIt is two."),
        ("<p>In HTML, &lt;p&gt; opens a paragraph.</p>", "In HTML, <p> opens a paragraph."),
        ("Some say a<b. I do not.<br>Why?", "Some say a<b. I do not.\nWhy?"),
        (
            "If a<b and c>d, <name> wins.<br>Yes <!-- no",
            "If a<b and c>d, <name> wins.\nYes <!-- no",
        ),
        ('<p class=x data-y title="a<b">One<o:p></o:p><!-- <i> --></p><p hidden>No</p>', "One"),
        ("<p><ruby>図書館<rt>としょかん</rt></ruby>は</p>", "図書館は"),
        ('<p style="background:navy">One<b style="color:#000080">Two</b></p>', "One"),
        ('<p style="background:navy;color:#fff">One<b style="background:white">2</b></p>', "One"),
        ('<p style="background:rgba(0, 0, 0, 0);color:rgb(0, 0, 0)">One</p>', "One"),
        ('<p style="background:url(sky.png);color:white">One</p>', "One"),
        ("It&#39;s open.", "It's open."),
        ("Yes. Click or tap here to enter text.", "Yes."),
        ("[Type your essay here]", ""),
        ("Name: Ana Diaz\nClass: 7b\n\nLibraries\nThey help.", "Libraries\nThey help."),
        ("Ana Diaz\nMs. Roe\nEnglish 101\n2 March 2026\nOur Library\nYes.", "Our Library\nYes."),
        ("3/2/26\r\nAna Diaz\r\nThey help.", "They help."),
        ("Ana Diaz, March 2, 2026\nThey help.", "They help."),
        *[
            (text, text)
            for text in (
                "If a < b and b > c, then R&D is <i>, as here.",
                "<p> tags open a paragraph, and one ends with </p>",
                "In HTML you write <b>bold</b> or <br> and &amp; for a sign.",
                "Our Library\nThey help.",
                "2 March 2026\nDear diary,\nIt rained.",
                "It began on 2 March 2026\nwhen Ana Diaz\ncame.",
                "Name: Ana Diaz\n",
            )
        ],
    ],
)
def test_the_essay_in_a_cell(written, essay):
    assert essay_in(written) == essay


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["<p>", "</p>", "<br>", "<pre>", "<!--", "\0", "&#0;", "a", "\n"])))
def test_any_markup_gives_text(pieces):
    assert essay_in("".join(pieces)).count("a") <= pieces.count("a")


@pytest.mark.asap
@pytest.mark.slow
def test_no_asap_essay_is_taken_to_have_a_heading_or_markup():
    from skipflow_tf.data.asap_table import find_table, open_asap
    from skipflow_tf.storage.files import user_path

    essays = [r.cells["essay"] for r in open_asap(find_table(user_path(os.environ["ASAP_DIR"])))]
    assert len(essays) > 12_900 and all(essay_in(essay) == essay for essay in essays)
    # ASAP has no line breaks, so put some in: after each clause, and as in a narrow column.
    for essay in essays:
        start = essay[:300]
        for text in (re.sub(r"(?<=[.,:!?]) +", "\n", start), textwrap.fill(start, 30)):
            assert essay_in(text, rules=1) == text

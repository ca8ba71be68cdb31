import sys
from pathlib import Path

import pytest

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import check_output


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("class [1]").mkdir()
    for name in ("book.xlsx", "marks.csv", "class [1]/scores.csv"):
        Path(name).write_text("id,score\n1,3\n")
    head = Path(skipflow_tf.__file__).parent / "reporting/templates/frame.html"
    Path("class [1]/report.html").write_text(head.read_text())
    Path("class [1]/earlier.csv").write_text("id,style_score,advisories,needs_review\n1,3,,false\n")
    Path("link.xlsx").symlink_to("book.xlsx")
    Path("class [1]/linked.csv").symlink_to("../marks.csv")
    with Path("marks.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        yield


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("book.xlsx", "book.xlsx#Essays"),
        ("book.xlsx", "link.xlsx"),
        ("class [1]/../link.xlsx", "book.xlsx"),
        ("class [1]/scores.csv", "class [1]"),
        ("marks.csv", "class [1]"),
        ("marks.csv", "-"),
        ("class [1]/earlier.csv", "class [1]/earlier.csv"),
    ],
)
def test_an_input_is_never_replaced(output, source):
    with pytest.raises(SkipFlowError, match="would be overwritten"):
        check_output(output, ["absent.csv", source], overwrite=True)


@pytest.mark.parametrize("name", ["earlier.csv", "report.html", "../book.xlsx"])
def test_what_is_not_read_is_replaced_only_when_asked(name):
    with pytest.raises(SkipFlowError, match="exists"):
        check_output(f"class [1]/{name}", ["class [1]", "-"])
    check_output(f"class [1]/{name}", ["class [1]", "-"], overwrite=True)

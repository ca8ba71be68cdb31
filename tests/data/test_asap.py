import csv
import io
import logging
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data import asap_table
from skipflow_tf.data.asap import default_path, is_asap, load_asap, read_asap
from skipflow_tf.errors import SkipFlowError

HEADER = (
    b"essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\t"
    b"domain1_score\trater1_domain2\r\n"
)
# Made-up essays with each oddity of the real file.
ORIGINAL = HEADER + (
    b'1\t1\t"Dear @CAPS1, she said ""no""; it\x92s caf\xe9 time."\t4\t5\t\t9\t\r\n'
    b'2\t1\t"An undefined \x9d byte, \x93quoted\x94."\t1\t1\t\t2\t\r\n'
    b'3\t4\t"Never closed, this quote\t1\t1\t\t1\t\n'
    b"4\t4\tNo quotes at all  \t0\t0\t\t0\t\r\n"
    b'5\t4\t"The last, with ""more"" inside."\t3\t2\t\t3\t\r\n'
    b'6\t8\t"=1+1, she wrote"\t20\t20\t\t40\t\r\n'
)
EXPECTED = [
    [1, 1, 'Dear @CAPS1, she said "no"; it’s café time.', 4, 5, 9],
    [2, 1, "An undefined \ufffd byte, “quoted”.", 1, 1, 2],
    [3, 4, '"Never closed, this quote', 1, 1, 1],
    [4, 4, "No quotes at all  ", 0, 0, 0],
    [5, 4, 'The last, with "more" inside.', 3, 2, 3],
    [6, 8, "=1+1, she wrote", 20, 20, 40],
]
TEXT = ORIGINAL.decode("cp1252", "replace")


@pytest.fixture(autouse=True)
def hear_warnings(monkeypatch):
    monkeypatch.setattr(logging.getLogger("skipflow_tf"), "propagate", True)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def by_pandas(content=ORIGINAL, **options):
    return pd.read_csv(io.BytesIO(content), sep="\t", encoding="latin-1", **options)


def workbook(table, **options):
    buffer = io.BytesIO()
    settings = {"options": {"strings_to_formulas": False}}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs=settings) as writer:
        table.to_excel(writer, index=False, **options)
    return buffer.getvalue()


def saved(folder, content, name="copy.tsv"):
    (folder / name).write_bytes(content)
    return folder / name


CLEAN = pd.DataFrame(EXPECTED, columns=by_pandas().columns[[0, 1, 2, 3, 4, 6]])
KAGGLE = {"valid_set.tsv": b"", "training_set_rel3.xls": b"", "training_set_rel3.tsv": ORIGINAL}
FORMS = {
    "original.tsv": lambda: ORIGINAL,
    "utf8.tsv": lambda: TEXT.encode(),
    "bom.tsv": lambda: TEXT.encode("utf-8-sig"),
    "utf16.txt": lambda: TEXT.encode("utf-16"),
    "utf16_no_bom.txt": lambda: TEXT.encode("utf-16-be"),
    "via_latin1.tsv": lambda: ORIGINAL.decode("latin-1").encode(),
    "titled.tsv": lambda: b"ASAP\n\n" + ORIGINAL + b"\t\t\t\n\n",
    "swallowed.tsv": lambda: by_pandas().to_csv(sep="\t", index=False).encode(),
    "swallowed_indexed.tsv": lambda: by_pandas().to_csv(sep="\t").encode(),
    "swallowed.csv": lambda: by_pandas()[CLEAN.columns].to_csv().encode(),
    "swallowed.xlsx": lambda: workbook(by_pandas()),
    "quotes_kept.csv": lambda: by_pandas(quoting=csv.QUOTE_NONE).to_csv().encode(),
    "european.csv": lambda: (
        CLEAN.astype({"domain1_score": float}).to_csv(sep=";", decimal=",").encode()
    ),
    "sorted.csv": lambda: CLEAN.sort_values("domain1_score").to_csv().encode(),
    "titled.xlsx": lambda: workbook(CLEAN, startrow=2),
    "kaggle.zip": lambda: zipped(KAGGLE),
    "nested.zip": lambda: zipped({"asap/training_set_rel3.tsv.zip": zipped(KAGGLE)}),
    "workbook.zip": lambda: zipped({"training_set_rel3.xlsx": workbook(CLEAN)}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_essays(name, tmp_path):
    file = saved(tmp_path, FORMS[name](), name)
    assert is_asap(file)
    assert read_asap(file).to_numpy().tolist() == EXPECTED


def test_a_tagged_essay_is_wrapped_without_doubling(tmp_path):
    file = saved(tmp_path, HEADER + b'8\t1\t"@CAPS1 said "go", then "stop""\t4\t4\t\t8\t\n')
    assert read_asap(file).essay.tolist() == ['@CAPS1 said "go", then "stop"']
    file = saved(tmp_path, HEADER + b'8\t1\t"@CAPS1 said," go" twice"\t4\t4\t\t8\t\n')
    assert read_asap(file).essay.tolist() == ['@CAPS1 said," go" twice']


@given(
    st.lists(st.text('ab é’",;\t\n@1', max_size=12), min_size=1, max_size=5),
    st.sampled_from("\t,;"),
)
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, separator):
    texts = [*texts, *["NA"] * len(texts)]
    table = pd.DataFrame({"essay": texts, "essay_set": 3, "domain1_score": 2})
    file = tmp_path_factory.mktemp("copy") / "copy.csv"
    table.to_csv(file, sep=separator, index_label="essay_id")
    assert read_asap(file).essay.tolist() == texts


@pytest.mark.parametrize("name", ["training_set_rel3.tsv", "a/training_set_rel3.tsv", "any.zip"])
def test_a_folder(name, tmp_path):
    (tmp_path / "a").mkdir()
    saved(tmp_path, zipped(KAGGLE) if name.endswith("zip") else ORIGINAL, name)
    assert is_asap(tmp_path)
    assert len(read_asap(tmp_path)) == 6


def test_a_users_own_essays_are_not_asap(tmp_path):
    own = pd.DataFrame({"essay_id": [1], "essay": ["Mine."], "score": [3]})
    assert not is_asap(saved(tmp_path, own.to_csv().encode(), "essays.csv"))
    assert not is_asap(saved(tmp_path, workbook(own), "essays.xlsx"))
    assert not is_asap(saved(tmp_path, zipped({"1.txt": "Mine."}), "essays.zip"))
    assert not is_asap(saved(tmp_path, b"", "empty.csv"))
    assert not is_asap(tmp_path)
    assert not is_asap(tmp_path / "absent")


def test_unscored_rows_blank_essays_and_short_counts_are_reported(tmp_path, caplog):
    content = ORIGINAL.replace(b"\t\t2\t", b"\t\t\t").replace(b"No quotes at all", b"")
    table = read_asap(saved(tmp_path, content))
    assert "kept, but with no text: row 5 (essay 4)." in caplog.text
    assert table.essay_id.tolist() == [1, 3, 4, 5, 6]
    assert "left out, with no score: row 3 (essay 2)." in caplog.text
    assert "has 5 scored essays" in caplog.text
    assert "prompt 4 has 3, not 1,772" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ORIGINAL.replace(b"\t\t9", b"\t\t13"), "row 2: the score 13 is off prompt 1's scale"),
        (ORIGINAL.replace(b"\t\t9", b"\t\t8.5"), "row 2: domain1_score is '8.5', not a whole"),
        (ORIGINAL.replace(b"6\t8\t", b"6\t9\t"), "row 7: essay_set is 9"),
        (ORIGINAL.replace(b"6\t8\t", b"\t8\t"), "row 7: has no essay_id"),
        (ORIGINAL.replace(b"6\t8\t", b"1\t8\t"), "row 7: essay 1 is already in row 2"),
        (ORIGINAL.replace(b"No quotes", b"No\tquotes"), "row 5: rater1_domain1 is 'quotes"),
        (ORIGINAL.replace(b"40\t", b"40\t\t7"), "row 7: '7' lies beyond the 8"),
        (ORIGINAL.replace(b"rater1_domain2", b"essay"), "two columns named essay"),
        (HEADER, "has no scored essays"),
        (b"id,essay\n1,Mine.", "has no header with ASAP's columns"),
        (zipped(KAGGLE)[:-30], "is damaged"),
        (zipped({"xl/workbook.xml": "<"}), "is damaged"),
        (zipped({"notes.txt": ""}), "holds no training_set_rel3.tsv"),
        (b"\xd0\xcf\x11\xe0", "is an old"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_copy_is_refused(content, message, tmp_path):
    with pytest.raises(SkipFlowError, match=f"copy.tsv.*{message}"):
        read_asap(saved(tmp_path, content))


def test_a_last_row_that_is_cut_short_is_reported(tmp_path, caplog):
    assert len(read_asap(saved(tmp_path, ORIGINAL[:-20]))) == 5
    assert "left out, with no score: row 7 (essay 6)." in caplog.text


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(asap_table, "MAX_BYTES", 2**20)
    with pytest.raises(SkipFlowError, match="holds over 1 MB"):
        read_asap(saved(tmp_path, zipped({"training_set_rel3.tsv": b" " * 2**21})))


def test_missing_data_says_what_to_do(tmp_path):
    assert is_asap(tmp_path / "training_set_rel3.tsv")
    with pytest.raises(SkipFlowError, match="(?s)kaggle.com.*training_set_rel3.*--data=sample"):
        load_asap(tmp_path, [1])


def test_a_missing_prompt(tmp_path):
    with pytest.raises(SkipFlowError, match="has no essays for prompt 2"):
        load_asap(saved(tmp_path, ORIGINAL), [2])


def test_default_path(monkeypatch):
    monkeypatch.setenv("ASAP_DIR", "elsewhere")
    assert default_path() == Path("elsewhere")
    monkeypatch.delenv("ASAP_DIR")
    assert default_path() == Path("data/asap")


@pytest.mark.asap
def test_real_asap(asap_dir, caplog):
    datasets = load_asap(asap_dir, range(1, 9))
    assert [len(d.essays) for d in datasets] == [1783, 1800, 1726, 1772, 1805, 1800, 1569, 723]
    assert {d.fold_source for d in datasets} == {"standard"}
    assert "warning" not in caplog.text
    essays = datasets[3].essays
    assert essays.scores[essays.ids.index("10534")] == 1


@pytest.mark.asap
def test_real_asap_after_pandas_has_lost_two_essays(asap_dir, tmp_path):
    lossy = by_pandas((asap_dir / "training_set_rel3.tsv").read_bytes())
    assert len(lossy) == 12976
    copy = read_asap(saved(tmp_path, lossy.to_csv(sep="\t").encode()))
    original = read_asap(asap_dir)
    assert copy.drop(columns="essay").equals(original.drop(columns="essay"))
    # In the essays that are wrapped without doubling, pandas has moved a quote for good.
    assert original.essay[copy.essay != original.essay].str.startswith("@").all()
    assert copy.essay[copy.essay_id == 10536].equals(original.essay[original.essay_id == 10536])
    assert copy.essay.str.replace('"', "").equals(original.essay.str.replace('"', ""))


def test_a_fault_in_one_prompt_does_not_stop_another(tmp_path, caplog):
    file = saved(tmp_path, ORIGINAL.replace(b"\t\t9", b"\t\t13"))
    assert read_asap(file, [8]).essay_id.tolist() == [2, 3, 4, 5, 6]
    assert "row 2: the score 13 is off" in caplog.text


@pytest.mark.asap
def test_the_checksums_are_those_of_the_committed_results(asap_dir):
    cells = pd.read_csv(Path(__file__).parents[2] / "experiments/results/table2.csv")
    for dataset in load_asap(asap_dir, range(1, 9)):
        (committed,) = set(cells[cells["prompt"] == int(dataset.prompt)]["data_checksum"])
        assert dataset.checksum() == committed

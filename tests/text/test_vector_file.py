import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vector_file import read_vectors

VECTORS = {",": [0.5, -1.25], "the": [2.0, 0.125], '"': [1.5, 3.0], "café": [-4.0, 0.75]}


def as_text(after_word=" ", between=" ", vectors=VECTORS):
    return "".join(f"{w}{after_word}{between.join(map(str, v))}\n" for w, v in vectors.items())


def as_binary(end=b"\n", vectors=VECTORS):
    rows = [w.encode() + b" " + np.array(v, "<f4").tobytes() + end for w, v in vectors.items()]
    return f"{len(rows)} 2\n".encode() + b"".join(rows)


def read(folder, content, words=VECTORS):
    path = folder / "vectors"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return {word: vector.tolist() for word, vector in read_vectors(path, words).items()}


FORMATS = {
    "glove": as_text(),
    "word2vec": "4 2\n" + as_text().replace("\n", " \n"),
    "taghipour and ng": "4 2\n" + as_text(" ", ","),
    "commas": as_text(",", ","),
    "commas and spaces": "first, 1.5, 3.5\n" + as_text(", ", ", "),
    "commas and a phrase": "new york,1.5,3.5\n" + as_text(",", ","),
    "tabs": as_text("\t", "\t"),
    "semicolons and decimal commas": as_text(";", ";").replace(".", ","),
    "pandas": ',0,1\n",",0.5,-1.25\nthe,2.0,0.125\n"""",1.5,3.0\ncafé,-4.0,0.75\n',
    "title and blank lines": "My vectors\n\nword x y\n" + as_text().replace("\n", "\n\n"),
    "no last newline": as_text().rstrip(),
    "windows": as_text().replace("\n", "\r\n").encode("utf-8-sig"),
    "windows-1252": as_text().encode("cp1252"),
    "late windows-1252": ("filler 1.5 3.5\n" * 20_000 + as_text()).encode("cp1252"),
    "utf-16 big-endian": ("\ufeff" + as_text()).encode("utf-16-be"),
    "utf-16": as_text().encode("utf-16"),
    "gzip": gzip.compress(as_text().encode()),
    "binary": as_binary(),
    "binary without newlines": as_binary(b""),
    "binary gzip": gzip.compress(as_binary()),
    "phrases": as_text() + "the end 9 9\n. . . 9 9\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(tmp_path, name):
    assert read(tmp_path, FORMATS[name]) == VECTORS


def test_cased_file_prefers_the_lower_case_then_the_first(tmp_path):
    content = "The 1 1\nthe 2 2\nParis 3 3\nPARIS 4 4\n"
    assert read(tmp_path, content, ["the", "paris"]) == {"the": [2, 2], "paris": [3, 3]}


def test_only_wanted_words_are_parsed(tmp_path):
    assert read(tmp_path, "a 1 3\nb broken\nc 5 6\n", ["c", "d"]) == {"c": [5, 6]}


def test_binary_file_longer_than_the_buffer(tmp_path):
    vectors = {f"{i:0200}": [float(i), 1.0] for i in range(8000)}
    assert read(tmp_path, as_binary(vectors=vectors), vectors) == vectors


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a GloVe or word2vec file"),
        ("Just some prose.\n", "not a GloVe or word2vec file"),
        ("a 1 3\nthe 1\n", r"line 2 \('the'\): has 1 numbers, where 2"),
        ("a 1 3\nthe 1 2 3\n", "has 3 numbers, where 2"),
        ("a 1 3\nthe 1 x\n", "line 2 .*'x'"),
        ("the 1 x 3\na 1 3 5\n", "line 1 .*'x'"),
        ("0.5,1.5,2.5,the\n", "line 1 .*'the'"),
        ("a 1 3\nthe 1 nan\n", "'the' has NaN"),
        ("a 1 3\nunwanted 1", "line 2"),
        ("9 2\n" + as_text(), "has 4 vectors, but its header says 9"),
        (as_binary()[:-5], "breaks off at word 4 of 4"),
        (b"3" + as_binary()[1:], "more than its header's 3"),
        # No timestamp: the bytes name the test, and parallel workers must agree on the name.
        (gzip.compress(as_text().encode(), mtime=0)[:-9], "cannot be read"),
    ],
)
def test_damage_is_named(tmp_path, content, message):
    with pytest.raises(SkipFlowError, match=f"vectors: .*{message}"):
        read(tmp_path, content)


def test_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.txt", as_text())
    with pytest.raises(SkipFlowError, match="Unzip it"):
        read_vectors(tmp_path / "glove.zip", ["the"])


numbers = st.floats(allow_nan=False, allow_infinity=False, width=32)


@given(
    st.dictionaries(st.text("az19é語.,;'-", min_size=1), st.tuples(numbers, numbers), min_size=1)
)
def test_round_trip(tmp_path_factory, vectors):
    folder = tmp_path_factory.mktemp("vectors")
    expected = {word: list(vector) for word, vector in vectors.items()}
    for content in (as_text(vectors=vectors), as_binary(vectors=vectors)):
        assert read(folder, content, vectors) == expected


@given(st.sampled_from([b"", b"1 2\n", b"\x1f\x8b", b"\xff\xfe", b"a 1 3\nthe "]), st.binary())
def test_any_bytes_are_read_or_refused_in_one_line(tmp_path_factory, start, rest):
    try:
        vectors = read(tmp_path_factory.mktemp("vectors"), start + rest)
    except SkipFlowError as error:
        assert "\n" not in str(error)
    else:
        assert vectors.keys() <= VECTORS.keys()

"""The released names that only `compat` still holds."""

from skipflow_tf.compat.files import TextFile, read_rows


def test_read_rows(tmp_path):
    (path := tmp_path / "a.tsv").write_text(
        "Essay ID\tessay_set\tessay\tdomain1_score\n1\t3\tHi.\t2\n"
    )
    header = ["essay_id", "essay_set", "essay", "domain1_score"]
    assert list(read_rows(path)) == [(1, header), (2, ["1", "3", "Hi.", "2"])]


def test_a_text_file_with_stray_bytes(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("naïve\n".encode() + b"caf\xe9")
    assert list(TextFile(path, "utf-8", "cp1252").lines()) == ["naïve\n", "café"]

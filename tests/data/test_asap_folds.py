import functools
import hashlib
import http.server
import logging
import re
import shutil
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from skipflow_tf.data import asap, downloads
from skipflow_tf.data.asap import load_asap
from skipflow_tf.errors import SkipFlowError

IDS = range(101, 121)
PINNED = dict(downloads.FOLD_FILES)


def write_folds(folder):
    for k in range(5):
        (folder / f"fold_{k}").mkdir(parents=True)
        for part, shifts in {"test": [0], "dev": [4], "train": [1, 2, 3]}.items():
            listed = "".join(f"{i}\n" for i in IDS if (i - k) % 5 in shifts)
            (folder / f"fold_{k}/{part}_ids.txt").write_bytes(listed.encode())


def write_essays(folder, ids=IDS):
    rows = "".join(f"{i}\t3\tEssay {i}.\t{i % 4}\n" for i in ids)
    (folder / "training_set_rel3.tsv").write_text(
        f"essay_id\tessay_set\tessay\tdomain1_score\n{rows}"
    )


def ids_at(dataset, rows):
    return [int(dataset.essays.ids[row]) for row in rows]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "asap").mkdir()
    write_essays(tmp_path / "asap")
    return tmp_path / "asap"


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A local server's folder. Its made-up folds stand in for the standard ones."""
    folder = tmp_path / "served"
    write_folds(folder)
    for name in downloads.FOLD_FILES:
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        monkeypatch.setitem(downloads.FOLD_FILES, name, digest)
    monkeypatch.setattr(asap, "ESSAY_COUNTS", {3: len(IDS)})
    monkeypatch.setattr(logging.getLogger("skipflow_tf"), "propagate", True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("SKIPFLOW_FOLDS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


def test_folds_and_prompt_beside_the_data(data, tmp_path):
    write_folds(data)
    (data / "prompts").mkdir()
    (data / "prompts/3.txt").write_bytes(b"It\x92s a task.\r\nDo it.\r\n")
    [dataset] = load_asap(data / "training_set_rel3.tsv", [3])
    assert (dataset.name, dataset.prompt, dataset.prompt_column) == ("prompt_3", "3", "essay_set")
    assert (dataset.source, dataset.fold_source) == ("asap", "standard")
    assert dataset.prompt_text == "It’s a task.\nDo it."
    assert ids_at(dataset, dataset.folds[1].test) == [101, 106, 111, 116]
    assert ids_at(dataset, dataset.folds[1].dev) == [105, 110, 115, 120]
    assert len(dataset.folds[1].train) == 12
    assert not (tmp_path / "cache").exists()


def test_fold_files_saved_on_windows_are_still_standard(data):
    write_folds(data)
    for file in data.glob("fold_*/*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert load_asap(data, [3])[0].fold_source == "standard"


def test_other_folds_are_used_but_not_called_standard(data, caplog):
    write_folds(data)
    (data / "fold_0").rename(data / "spare")
    (data / "fold_1").rename(data / "fold_0")
    (data / "spare").rename(data / "fold_1")
    [dataset] = load_asap(data, [3])
    assert dataset.fold_source == "given"
    assert ids_at(dataset, dataset.folds[0].test) == [101, 106, 111, 116]
    assert "not the standard ones" in caplog.text


def test_ids_that_the_data_lacks_are_passed_over(data):
    write_folds(data)
    write_essays(data, IDS[1:])
    [dataset] = load_asap(data, [3])
    assert ids_at(dataset, dataset.folds[1].test) == [106, 111, 116]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("101\n102\n", "test_ids.txt, row 2: essay 102 is already in fold_1/train_ids.txt"),
        ("101\n101\n", "row 2: essay 101 is already in fold_1/test_ids.txt"),
        ("101\n<html>\n", "row 2: '<html>' is not an essay id"),
        ("101\n106\n", "fold_1: leaves out 2 of prompt 3's essays, first 111"),
        (None, "test_ids.txt: cannot be read"),
    ],
)
def test_damaged_folds_are_refused(content, message, data):
    write_folds(data)
    (data / "fold_1/test_ids.txt").unlink()
    if content:
        (data / "fold_1/test_ids.txt").write_text(content)
    with pytest.raises(SkipFlowError, match=message):
        load_asap(data, [3])


def test_an_essay_cannot_be_tested_by_two_folds(data):
    write_folds(data)
    shutil.copytree(data / "fold_0", data / "fold_1", dirs_exist_ok=True)
    with pytest.raises(SkipFlowError, match="essay 105 is already in fold_0/test_ids.txt"):
        load_asap(data, [3])


def test_a_download_is_cached_and_mended(data, served, tmp_path):
    [first] = load_asap(data, [3])
    assert ids_at(first, first.folds[1].test) == [101, 106, 111, 116]
    next(tmp_path.glob("cache/*/fold_1/test_ids.txt")).write_text("101\n")
    [mended] = load_asap(data, [3])
    shutil.rmtree(served)
    [offline] = load_asap(data, [3])
    assert first.fold_source == offline.fold_source == "standard"
    assert first.checksum() == mended.checksum() == offline.checksum()


def test_several_that_fetch_at_once_all_get_the_standard_folds(data, served, tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPFLOW_FOLDS_URL", served.as_uri())
    for attempt in range(5):
        monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path / f"cache_{attempt}"))
        with ThreadPoolExecutor(4) as threads:
            (folder,) = set(threads.map(lambda _: downloads.fetch_folds(), range(4)))
        assert len(list(folder.glob("*/*"))) == len(downloads.FOLD_FILES)


def test_whoever_can_read_the_cache_can_read_its_files():
    file = downloads.fetch_folds() / "fold_0/dev_ids.txt"
    assert (mode := file.stat().st_mode & 0o044) == file.parent.stat().st_mode & 0o044
    file.chmod(0o600)  # As an earlier release left it.
    downloads.fetch_folds()
    assert file.stat().st_mode & 0o044 == mode


@pytest.mark.parametrize("cause", ["read", "written"])
def test_a_fault_of_the_cache_stops_rather_than_gives_other_folds(data, tmp_path, cause):
    if cause == "read":
        (file := downloads.fetch_folds() / "fold_0/dev_ids.txt").unlink()
        file.mkdir()
    else:
        (tmp_path / "cache").touch()
    with pytest.raises(SkipFlowError, match=f"_ids.txt: cannot be {cause}.*SKIPFLOW_CACHE"):
        load_asap(data, [3])


def test_a_wrong_download_is_neither_used_nor_kept(data, served, tmp_path, caplog):
    (served / "fold_2/dev_ids.txt").write_text("101\n")
    assert load_asap(data, [3])[0].fold_source == "seeded"
    assert "fold_2/dev_ids.txt has the wrong checksum" in caplog.text
    assert not list(tmp_path.glob("cache/*/fold_2/dev_ids.txt"))


def test_a_failed_download_gives_seeded_folds_and_a_notice(data, served, caplog):
    shutil.rmtree(served)
    [dataset] = load_asap(data, [3])
    assert dataset.fold_source == "seeded"
    assert [(len(f.train), len(f.dev), len(f.test)) for f in dataset.folds] == [(12, 4, 4)] * 5
    assert "using seeded 60/20/20 folds" in caplog.text


def test_a_silent_server_times_out(data, monkeypatch, caplog):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("SKIPFLOW_FOLDS_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert load_asap(data, [3])[0].fold_source == "seeded"
    assert "timed out" in caplog.text


def test_part_of_a_prompt_gets_seeded_folds(data, caplog):
    write_essays(data, IDS[:10])
    assert load_asap(data, [3])[0].fold_source == "seeded"
    assert "this copy has only a part" in caplog.text


def test_the_address_and_the_checksums_have_the_form_of_pins():
    address = r"https://raw\.githubusercontent\.com/nusnlp/nea/[0-9a-f]{40}/data"
    assert re.fullmatch(address, downloads.FOLDS_URL)
    assert [len(bytes.fromhex(digest)) for digest in PINNED.values()] == [32] * 15


@pytest.mark.asap
def test_kaggles_zip_alone_leads_to_the_standard_folds(asap_dir, served, tmp_path, monkeypatch):
    if not asap.has_folds(asap_dir):
        pytest.skip("the local server needs the fold files in ASAP_DIR")
    for name, digest in PINNED.items():
        monkeypatch.setitem(downloads.FOLD_FILES, name, digest)
        shutil.copyfile(asap_dir / name, served / name)
    monkeypatch.setattr(asap, "ESSAY_COUNTS", {8: 723})
    (folder := tmp_path / "Kaggle [2012]").mkdir()
    with zipfile.ZipFile(folder / "asap-aes.zip", "w") as archive:
        archive.write(asap_dir / "training_set_rel3.tsv", "training_set_rel3.tsv")
    [dataset] = load_asap(folder, [8])
    assert dataset.fold_source == "standard"
    tested = set(map(int, (asap_dir / "fold_0/test_ids.txt").read_text().split()))
    assert set(ids_at(dataset, dataset.folds[0].test)) == tested & set(map(int, dataset.essays.ids))

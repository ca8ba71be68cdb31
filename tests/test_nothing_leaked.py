"""Students' words reach neither a scorer's files, nor the cache, nor the temporary folder."""

import gzip
import json
import os
import signal
import stat
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import skipflow_tf

pytestmark = pytest.mark.slow

ESSAYS = skipflow_tf.load_asap("sample", 3).essays
TINY = {"embeddings": "random", "units": 4, "embedding_dim": 4, "epochs": 1}
# By how many essays have each.
DETAILS = {"07700900123": 1, "zyxwvu": 2, "qjqjqj": 12}


def with_details():
    table = pd.DataFrame({"essay": ESSAYS.texts, "score": ESSAYS.scores})[:40]
    table["split"] = ["train"] * 24 + ["dev", "test"] * 8
    for detail, count in DETAILS.items():
        table.loc[: count - 1, "essay"] += f" Ask for {detail} , {detail} , {detail} , {detail}."
    table.loc[20:23, "essay"] = table.loc[0, "essay"]  # A row that was pasted again is one essay.
    return table


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("model", ["skipflow_plus", "ease_blrr"])
def test_a_scorer_stores_only_words_that_three_essays_have(model, tmp_path, cache):
    settings = TINY if model == "skipflow_plus" else {}
    keywords = {"split_column": "split", "output_dir": tmp_path, "hide_text": True, **settings}
    stored = bytes_in(skipflow_tf.train(with_details(), model, **keywords).folder)
    assert b"qjqjqj" in stored
    assert b"07700900123" not in stored and b"zyxw" not in stored
    assert not bytes_in(cache)


def test_a_run_records_the_vocabulary_that_it_had_and_keeps_rare_words_if_told(tmp_path, cache):
    keywords = {"split_column": "split", "hide_text": True, "verbose": False, **TINY}
    for keeps in (False, True):
        keywords |= {"output_dir": tmp_path / str(keeps), "keep_rare_words": keeps}
        result = skipflow_tf.train(with_details(), "cnn", **keywords)
        words = json.loads((result.folder / "fold_0/vocabulary.json").read_text())
        assert ("07700900123" in words) == keeps
        assert result.metrics["folds"][0]["vocabulary_size"] == len(words) < 4000
        assert f"Vocabulary: {len(words):,} of at most 4,000 tokens" in repr(result)
        assert ("keep_rare_words" in repr(result)) != keeps
    with pytest.raises(skipflow_tf.SkipFlowError, match="made with keep_rare_words=True"):
        skipflow_tf.train(with_details(), "cnn", **keywords | {"keep_rare_words": False})
    assert not bytes_in(cache)


def test_an_estimator_and_an_encoder_cache_nothing(tiny_bert, cache):
    table = with_details()
    scorer = skipflow_tf.EssayScorer(encoder=str(tiny_bert), encoder_layer=1, **TINY)
    assert len(scorer.fit(table["essay"], table["score"]).predict(ESSAYS.texts[40:45])) == 5
    assert not bytes_in(cache)


def test_what_an_earlier_release_cached_is_cleared(cache, command):
    old = [cache / "tokens" / f"{'a1' * 32}.txt.gz", cache / "encodings/states.sqlite"]
    for path in (*old, mine := cache / "tokens/mine.txt.gz"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(b"an essay"))
    command("score", "--help")
    assert not any(map(Path.exists, old)) and mine.exists()


# Holds `score` at the point where the zip is unpacked and the output is half written.
STALLED = """
import pathlib, runpy, time
from skipflow_tf.readers.writing import TableWriter
TableWriter.write = lambda *_: (pathlib.Path("ready").touch(), time.sleep(600))
runpy.run_module("skipflow_tf.score", run_name="__main__")
"""


@pytest.fixture(scope="module")
def ease_run(tmp_path_factory):
    output = tmp_path_factory.mktemp("runs")
    return skipflow_tf.train("sample", "ease_blrr", prompt=3, folds=0, output_dir=output).folder


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_no_essay_stays_behind_a_command_that_dies(number, ease_run, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with zipfile.ZipFile(tmp_path / "class.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for row in range(3):
            archive.writestr(f"{row}.txt", ESSAYS.texts[row])
    place = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(temporary)}}
    flags = [f"--model_dir={ease_run}", "--input=class.zip", "--output=scores.csv"]

    def next_command():
        subprocess.run([sys.executable, "-m", "skipflow_tf.score", "--help"], **place, check=True)

    def hear_hangups():  # Even if the tests themselves run under nohup.
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    arguments = [sys.executable, "-c", STALLED, *flags]
    with subprocess.Popen(arguments, preexec_fn=hear_hangups, **place) as score:
        while not (tmp_path / "ready").exists():
            assert score.poll() is None
            time.sleep(0.05)
        next_command()
        is_untouched = ESSAYS.texts[0].encode() in bytes_in(temporary)
        modes = [stat.S_IMODE(path.stat().st_mode) for path in temporary.glob("*/")]
        score.send_signal(number)
    assert is_untouched and modes == [0o700]
    if number == signal.SIGKILL:
        assert list(tmp_path.glob(".*scores.csv"))
        next_command()
    assert not list(temporary.iterdir()) and not list(tmp_path.glob("*scores.csv"))

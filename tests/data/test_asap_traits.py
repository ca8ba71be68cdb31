import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

from skipflow_tf.data import asap_traits, downloads
from skipflow_tf.data.asap import load_asap
from skipflow_tf.data.asap_table import SCALES
from skipflow_tf.data.dataset import Dataset, Essays, Fold
from skipflow_tf.errors import SkipFlowError

ANNOTATED = """Essay ID,Content,Prompt Adherence,Language,Narrativity
4,3,2,1,0
2,1,1,1,1
1,0,1,2,3
2,2,2,2,2
"""


def dataset(prompt):
    essays = Essays(tuple("1234"), tuple("abcd"), np.arange(4.0), SCALES[prompt])
    fold = Fold(np.array([0, 1]), np.array([2]), np.array([3]))
    return Dataset.of(
        f"prompt_{prompt}", essays, (fold,), source="asap", fold_source="given", prompt=str(prompt)
    )


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that stands in for the pinned commit."""
    (folder := tmp_path / "mirror").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SKIPFLOW_TRAITS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_an_essay_with_no_row_or_two_is_left_out_of_the_traits(tmp_path, mirror, caplog):
    (tmp_path / "asap_pp").mkdir()
    (tmp_path / "asap_pp/Prompt-3.csv").write_text(ANNOTATED.replace("Essay ID", "EssayID"))
    overall, content, *_, narrativity = asap_traits.with_traits([dataset(3)], tmp_path)
    assert (overall.name, len(overall.essays)) == ("prompt_3/overall", 4)
    assert (content.essays.texts, content.essays.scores.tolist()) == (("a", "d"), [0, 3])
    assert (narrativity.trait, narrativity.essays.scores.tolist()) == ("narrativity", [3, 0])
    assert [rows.tolist() for rows in vars(content.folds[0]).values()] == [[0], [], [1]]
    assert "essays 2, 3." in caplog.text


def test_a_third_rater_overrules_the_other_two(tmp_path):
    columns = [f"rater{rater}_trait{trait}" for rater in "123" for trait in range(1, 7)]
    lines = ["\t".join(["essay_id", "essay_set", "essay", "domain1_score", *columns])]
    for number, third in zip("1234", ["", "6", "", ""], strict=True):
        lines.append("\t".join([number, "8", "text", "30", *"123456", *"2" * 6, *[third] * 6]))
    (tmp_path / "training_set_rel3.tsv").write_text("\n".join(lines))
    found = {each.trait: each.essays for each in asap_traits.with_traits([dataset(8)], tmp_path)}
    assert found["content"].scores.tolist() == [3, 12, 3, 3]
    assert found["voice"].scores.tolist() == [5, 12, 5, 5]


def test_traits_are_chosen_by_name_and_keep_the_prompts_folds(tmp_path):
    (tmp_path / "Prompt-3.csv").write_text(ANNOTATED)
    prompts = [dataset(3), dataset(8)]
    (joint,) = asap_traits.choose_traits(prompts, tmp_path, ["Prompt Adherence", "language"])
    assert [each.name for each in joint.parts()] == [
        "prompt_3/prompt_adherence",
        "prompt_3/language",
    ]
    assert (joint.name, joint.essays.texts) == ("prompt_3", ("a", "d"))
    assert [rows.tolist() for rows in vars(joint.folds[0]).values()] == [[0], [], [1]]
    (every,) = asap_traits.choose_traits(prompts[:1], tmp_path, ["all"])
    assert np.isnan(every.unit_scores()).sum(axis=0).tolist() == [0, 2, 2, 2, 2]
    assert asap_traits.choose_traits(prompts, tmp_path, ["language"])[0].trait == "language"
    with pytest.raises(SkipFlowError, match="Prompt 3 has no trait 'voice'"):
        asap_traits.choose_traits(prompts[:1], tmp_path, ["voice"])


def test_a_download_is_checked_and_kept(tmp_path, mirror, monkeypatch):
    with pytest.raises(SkipFlowError, match="could not be downloaded: .* Copy"):
        asap_traits.with_traits([dataset(3)], tmp_path)
    (mirror / "Prompt-3.csv").write_bytes(ANNOTATED.encode())
    with pytest.raises(SkipFlowError, match="has the wrong checksum"):
        asap_traits.with_traits([dataset(3)], tmp_path)
    monkeypatch.setitem(
        downloads.TRAIT_FILES, "Prompt-3.csv", hashlib.sha256(ANNOTATED.encode()).hexdigest()
    )
    assert len(asap_traits.with_traits([dataset(3)], tmp_path)) == 5
    (mirror / "Prompt-3.csv").unlink()
    assert len(asap_traits.with_traits([dataset(3)], tmp_path)) == 5


@pytest.mark.asap
@pytest.mark.slow
def test_the_real_traits(asap_dir):
    if not (asap_dir / "asap_pp").is_dir():
        pytest.skip("put ASAP++ in $ASAP_DIR/asap_pp")
    found = asap_traits.with_traits(load_asap(asap_dir, range(1, 9)), asap_dir)
    sizes = {each.name: len(each.essays) for each in found}
    assert len(sizes) == 44
    assert (sizes["prompt_2/content"], sizes["prompt_8/voice"]) == (1798, 723)

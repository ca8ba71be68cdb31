"""The two tokenizers give the same, stated tokens."""

import functools
import sys
import unicodedata

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.token_agreement import count_differences
from skipflow_tf.backend import tf
from skipflow_tf.data.asap import read_asap
from skipflow_tf.text import graph_tokens, nltk_tokens
from skipflow_tf.text.vocabulary import Vocabulary

TEXTS = tf.TensorSpec([None], tf.string)
traced_tokenize = tf.function(graph_tokens.tokenize, input_signature=[TEXTS])


def in_graph(texts):
    rows = traced_tokenize(tf.constant(texts, tf.string)).to_list()
    return [[token.decode() for token in row] for row in rows]


CASES = {
    "": "",
    " \t\r\n\u00a0": "",
    "I can't go. She's late, isn't she?": "i ca n't go . she 's late , is n't she ?",
    'He said "Stop." So (at 3:30) I left...': "he said `` stop . '' so ( at 3:30 ) i left ...",
    "“It’s fine…”": "`` it 's fine ... ''",
    "The boys' 'game' cannot--gonna": "the boys ' ' game ' can not -- gon na",
    "J. K. Rowling paid $1,000.50. Wow!": "j. k. rowling paid $ 1,000.50 . wow !",
    "Rule 1. be kind.Always": "rule 1. be kind.always",
    "Dear @CAPS1, @PERSON12's @NUM1th.": "dear @caps1 , @person12 's @num1 th .",
    '"@CAPS1" me@home': "`` @caps1 '' me @ home",
    "zero\0byte\x01one\x02two\x03": "zero byte one two",
    "\ufeffhy\u00adphen\u2003wide—dash": "hyphen wide — dash",
    "¿QUÉ tal? ¡El 'día'!": "¿ qué tal ? ¡ el ' día ' !",
    "CAFE\u0301 Vie\u0323\u0302t か\u3099": "café việt が",
    "ΟΔΟΣ Привет, «мир».": "οδος привет , « мир » .",
    "我用Python。好！": "我 用 python 。 好 ！",
    "ไทย": "ไ ท ย",
    "نعم، لماذا؟": "نعم ، لماذا ؟",
    "यह किताब है।": "यह किताब है ।",
    "한국어 문장.": "한국어 문장 .",
    "fun😀😀": "fun 😀 😀",
    "zero\u200bwidth.\u200c Cafe\u200d\u0301\u2800blank": "zerowidth . café blank",
    "می\u200cخواهم را\u200cه": "می\u200cخواهم راه",  # Only the first non-joiner shows.
    "ශ්\u200dරී\u200d": "ශ්\u200dරී",
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_both_tokenizers(text, expected):
    assert nltk_tokens.tokenize(text) == expected.split()
    assert in_graph([text]) == [expected.split()]


def test_batch_mates_change_nothing():
    texts = [*CASES, "e\u0301e", "\u0301 alone"]
    assert in_graph(texts) == [nltk_tokens.tokenize(text) for text in texts]


def test_no_format_character_or_filler_changes_a_token():
    formats = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) == "Cf"]
    texts = [
        f"{c}It en{c}ds.{c} {c}Don{c}'t{c}"
        for c in [*formats, *"\u034f\u115f\u180b\u3164\ufe00\ufe0f\uffa0\U000e0100"]
    ]
    expected = [["it", "ends", ".", "do", "n't"]] * len(texts)
    assert in_graph(texts) == list(map(nltk_tokens.tokenize, texts)) == expected


def test_every_kind_of_space_is_a_space():
    texts = [f"End.{c}Next{c}one" for c in map(chr, range(0x3001)) if c.isspace()]
    expected = [["end", ".", "next", "one"]] * len(texts)
    assert in_graph(texts) == list(map(nltk_tokens.tokenize, texts)) == expected


def test_empty_batch():
    assert in_graph([]) == []


def test_invalid_text_becomes_the_replacement_character():
    assert in_graph([b"Caf\xe9 \0 ok."]) == [["caf\ufffd", "ok", "."]]
    assert nltk_tokens.tokenize("Caf\udce9 \0 ok.") == ["caf\ufffd", "ok", "."]


@given(st.binary())
def test_any_bytes_give_valid_tokens(data):
    assert all(token.split() == [token] for token in in_graph([data])[0])


@given(st.text(st.characters(codec="utf-8", exclude_categories=["P", "S", "Lu", "Cn"])))
def test_any_script_is_split_alike(text):
    assert in_graph([text]) == [nltk_tokens.tokenize(text)]


@given(st.text("ab1 .,'\"()@-?\n’é"))
def test_no_letter_is_lost(text):
    for tokens in (nltk_tokens.tokenize(text), in_graph([text])[0]):
        assert list(filter(str.isalnum, "".join(tokens))) == list(filter(str.isalnum, text))


@given(st.text("éñüçåệởώᾅйがぱ ab"))
def test_decomposed_accents_read_as_composed(text):
    decomposed = unicodedata.normalize("NFD", text)
    expected = text.replace("が", " が ").replace("ぱ", " ぱ ").split()
    assert nltk_tokens.tokenize(decomposed) == in_graph([decomposed])[0] == expected


@pytest.mark.parametrize(("unit", "count"), [("a", 1), (".", 1), (" ", 0), ("ab ", 333_333)])
def test_a_megabyte(unit, count):
    text = unit * (1_000_000 // len(unit))
    assert traced_tokenize([text]).row_lengths().numpy().tolist() == [count]


def test_saved_model_holds_the_tokenizer_and_vocabulary(tmp_path):
    module = tf.Module()
    module.ids = graph_tokens.GraphVocabulary(Vocabulary.build([["the", "the", "café"]]))
    module.encode = tf.function(
        lambda texts: module.ids(graph_tokens.tokenize(texts)), input_signature=[TEXTS]
    )
    tf.saved_model.save(module, tmp_path)
    ids = tf.saved_model.load(tmp_path).encode(["The new CAFE\u0301", "", "<PAD>"])
    assert ids.dtype == tf.int32
    assert ids.to_list() == [[2, 1, 3], [], [1, 1, 1]]


def test_differences_are_counted_after_alignment():
    assert count_differences(list("abcdef"), list("xabcDf")) == 3


@pytest.mark.asap
def test_agreement_on_asap(asap_dir):
    essays = list(read_asap(asap_dir)["essay"])[::10]
    expected = nltk_tokens.tokenize_all(essays)
    differences = sum(map(count_differences, expected, in_graph(essays)))
    assert differences <= 0.001 * sum(map(len, expected))


cached_tokens = functools.partial(nltk_tokens.tokenize_all, is_public=True)


class TestCache:
    TEXTS = ["One line.\nTwo.", "", "Café one", ""]
    TOKENS = [["one", "line", ".", "two", "."], [], ["café", "one"], []]

    @pytest.fixture(autouse=True)
    def cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path / "cache"))
        return tmp_path / "cache"

    def test_second_call_does_not_tokenize(self, monkeypatch):
        assert cached_tokens(self.TEXTS) == self.TOKENS
        monkeypatch.delattr(nltk_tokens, "tokenize")
        cached = cached_tokens(self.TEXTS)
        assert cached == self.TOKENS
        assert cached[0][0] is cached[2][1]

    def test_key_is_the_content_and_the_versions(self, cache, monkeypatch):
        assert cached_tokens(["ab", "c"]) == [["ab"], ["c"]]
        assert cached_tokens(["a", "bc"]) == [["a"], ["bc"]]
        (edited := cache / "spelling.py").write_text("SPACES = ''")
        for module, name in ((nltk, "__version__"), (nltk_tokens.spelling, "__file__")):
            monkeypatch.setattr(module, name, str(edited))
            cached_tokens(["a", "bc"])
        assert len(list(cache.rglob("*.gz"))) == 4

    @pytest.mark.parametrize("kept", [0, 5, -12, -1])
    def test_damage_only_costs_time(self, cache, kept):
        cached_tokens(self.TEXTS)
        (path,) = cache.rglob("*.gz")
        path.write_bytes(path.read_bytes()[:kept])
        assert cached_tokens(self.TEXTS) == self.TOKENS

    def test_unwritable(self, cache):
        cache.write_text("a file where the folder should be")
        assert cached_tokens(self.TEXTS) == self.TOKENS

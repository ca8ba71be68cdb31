import json
import random
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.asap import load_asap
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving import advisories
from skipflow_tf.serving.advisories import CHECKS_FILE, TextChecks
from skipflow_tf.serving.wording import copied_share, repeated_share, tokenize, words_of
from studies.edits import double, random_letters, shuffle_words

SPANISH = "Ayer fuimos al mercado con mi abuela y compramos frutas, pan y flores para la cena."
ODD_TEXTS = ["\x00", "\ud800", "😀", "你好。", "word", "y" * 100_000, "a " * 50_000, "é" * 50_000]
ESSAYS = st.lists(st.lists(st.sampled_from("ab"), max_size=14), max_size=4)


def cyrillic(text):
    return text.translate(str.maketrans(string.ascii_letters, "абвгдежзийклмнопрстуфхцчшщ" * 2))


def unspaced(text):
    return "".join(chr(0x4E00 + int.from_bytes(w.encode()) % 9973) for w in words_of(text))


def texts_of(dataset, part):
    return dataset.essays.texts_at(getattr(dataset.folds[0], part))


def fit(dataset, script=str):
    train, dev = ([script(text) for text in texts_of(dataset, p)] for p in ("train", "dev"))
    return TextChecks.fit(train, dev, script(dataset.prompt_text))


def raised(checks, text):
    return [name for name, flags in checks.check([text]).items() if flags[0]]


def any_flag(checks):
    return lambda texts: np.any(list(checks.check(texts).values()), axis=0)


@pytest.fixture(scope="module")
def datasets():
    return load_sample([1, 2])


@pytest.fixture(scope="module")
def checks(datasets):
    return fit(datasets[0])


@pytest.fixture(scope="module")
def essays(datasets):
    return texts_of(datasets[0], "test")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't stop,@CAPS1-now!", ["dont", "stop", "caps1", "now"]),
        ("“Don’t”\u00a0co\u00adoperate…", ["dont", "cooperate"]),
        ("CAFE\u0301 café", ["café", "café"]),
        ("我喜欢。AI", ["我", "喜", "欢", "ai"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_path_equals_the_general_one(text):
    assert words_of(text) == words_of(text + "…")


@given(ESSAYS)
def test_repeated_share_equals_a_loop(essays):
    grams = [[tuple(essay[i : i + 4]) for i in range(len(essay) - 3)] for essay in essays]
    expected = [1 - len(set(g)) / len(g) if g else 0 for g in grams]
    np.testing.assert_allclose(repeated_share(tokenize(list(map(" ".join, essays)))), expected)


def test_copied_share():
    source = tokenize(["One two three four five six."])
    texts = ["so one two three four five six it is ten", "one two three", "four five six", ""]
    assert copied_share(tokenize(texts), source).tolist() == [0.6, 0, 0, 0]


@pytest.mark.parametrize("script", [str, cyrillic, unspaced])
def test_each_advisory_in_each_script(datasets, essays, script):
    checks, dice = fit(datasets[0], script), random.Random(0)

    def rate(name, texts):
        return checks.check([script(text) for text in texts])[name].mean()

    assert any_flag(checks)([script(text) for text in essays]).mean() <= 0.05
    assert rate("repeated_text", map(double, essays)) == 1
    assert rate("copied_prompt", [datasets[0].prompt_text]) == 1
    assert rate("off_topic", texts_of(datasets[1], "test")) >= 0.95
    assert rate("gibberish", texts_of(datasets[1], "test")) <= 0.05
    assert rate("gibberish", [random_letters(text, dice) for text in essays]) >= 0.95
    assert rate("gibberish", [shuffle_words(text, dice) for text in essays]) >= 0.95
    assert rate("gibberish", [SPANISH]) == 1


def test_blank_and_wordless_essays(checks):
    assert raised(checks, "") == raised(checks, " \n\u00a0") == []
    assert raised(checks, "?!...") == ["gibberish"]
    assert [(name, flags.shape, flags.dtype) for name, flags in checks.check([]).items()] == [
        (name, (0,), bool) for name in ("repeated_text", "copied_prompt", "off_topic", "gibberish")
    ]


def test_without_a_prompt_nothing_is_copied(datasets, essays):
    checks = TextChecks.fit(essays, [], None)
    assert "copied_prompt" not in raised(checks, datasets[0].prompt_text)


def test_batch_mates_change_nothing(checks, essays, monkeypatch):
    texts = [essays[0], essays[0], "", double(essays[1]), SPANISH, *ODD_TEXTS, essays[2]]
    monkeypatch.setattr("skipflow_tf.text.batches.BYTES_A_CALL", 1000)
    together = checks.check(texts)
    for row, text in enumerate(texts):
        assert [name for name in together if together[name][row]] == raised(checks, text)


@given(st.text())
def test_any_text_gets_the_same_advisories_twice_over(checks, text):
    assert all(flags[0] == flags[1] for flags in checks.check([text, text]).values())


def test_thirty_essays_are_enough(datasets, essays):
    train, dice = texts_of(datasets[0], "train"), random.Random(0)
    flagged = any_flag(TextChecks.fit(train[:24], train[24:30], None))
    assert flagged(essays).mean() <= 0.1
    assert flagged([random_letters(text, dice) for text in essays]).all()


def test_one_essay_is_no_crash_and_none_is_an_error():
    assert raised(TextChecks.fit(["Hello there."] * 3, [""], None), "Hello there.") == []
    with pytest.raises(SkipFlowError, match="No training essay has any words"):
        TextChecks.fit(["", "..."], ["Hello."], None)


def test_large_sets_are_sampled_and_duplicates_count_once(essays, monkeypatch):
    assert advisories._sample(essays[:7] * 9).essays == 7
    monkeypatch.setattr(advisories, "SAMPLE_ESSAYS", 20)
    assert advisories._sample(essays).essays == 20


@pytest.mark.parametrize("count", [30, 1000])
def test_the_tail_flags_about_its_rate(count):
    samples = np.random.default_rng(0).exponential(size=(400, count))
    rates = [np.exp(advisories._low_tail(-sample, 0.01)) for sample in samples]
    assert 0.008 < np.mean(rates) < 0.02


def written(checks, folder):
    checks.write(folder)
    return json.loads((folder / CHECKS_FILE).read_text(), parse_constant=pytest.fail)


def read_back(saved, folder):
    (folder / CHECKS_FILE).write_text(json.dumps(saved))
    return TextChecks.read(folder)


def test_json_round_trip_and_editing(checks, datasets, essays, tmp_path):
    saved = written(checks, tmp_path)
    texts = [*essays, *texts_of(datasets[1], "test"), datasets[0].prompt_text, double(essays[0])]
    np.testing.assert_equal(TextChecks.read(tmp_path).check(texts), checks.check(texts))
    saved["thresholds"]["max_repeated_share"] = 1
    assert "repeated_text" not in raised(read_back(saved, tmp_path), double(essays[0]))


def test_json_holds_nothing_that_one_student_alone_wrote(essays, tmp_path):
    saved = written(TextChecks.fit([*essays, f"{essays[0]} Zyxwv zyxwv."], [], None), tmp_path)
    assert "zyxw" not in json.dumps(saved)
    assert all(" " not in word for word in [*saved["language"]["words"], *saved["topic"]["rates"]])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved["thresholds"].update(min_word_order="0"), "min_word_order is '0'"),
        (lambda saved: saved["thresholds"].update(typo=1), "damaged.*typo"),
        (lambda saved: saved.pop("topic"), "damaged.*topic"),
        (lambda saved: saved["language"].update(pairs=[]), "damaged"),
        (lambda saved: saved["topic_norms"]["means"].pop(), "damaged"),
    ],
)
def test_damaged_json(checks, damage, message, tmp_path):
    saved = written(checks, tmp_path)
    damage(saved)
    with pytest.raises(SkipFlowError, match=message):
        read_back(saved, tmp_path)


@pytest.mark.asap
def test_rates_on_real_essays(asap_dir):
    dataset, *others = load_asap(asap_dir, [7, 1, 2, 3, 4, 5, 6, 8])
    checks = TextChecks.fit(texts_of(dataset, "train"), [], dataset.prompt_text)
    flagged, real, dice = any_flag(checks), texts_of(dataset, "dev"), random.Random(0)
    assert flagged(real).mean() <= 2 * advisories.FLAG_RATE
    assert np.mean([flagged(texts_of(other, "dev")).mean() for other in others]) >= 0.9
    assert flagged([double(text) for text in real]).mean() >= 0.95
    assert flagged([random_letters(text, dice) for text in real]).mean() >= 0.95

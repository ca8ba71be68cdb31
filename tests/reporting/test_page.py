import dataclasses
import html
import re
import shutil
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.reporting.page import bin_scores, confusion
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData

MARKUP = "</style></svg><script>document.title='ran'</script><img src='missing.png'> {{ 7*7 }}"


def essays(count=120, scale=None, **changes):
    scale = scale or ScoreScale(1, 6)
    random = np.random.default_rng(0)
    quality = random.uniform(size=count)
    human, second, raw = scale.from_unit(quality + random.normal(0, 0.08, (3, count)))
    history = pd.DataFrame({"epoch": [1, 2, 3], "loss": [0.3, 0.2, 0.1], "dev_qwk": [0, 0.5, 0.7]})
    data = ReportData(
        title="A scorer",
        scale=scale,
        ids=[f"e{row}" for row in range(count)],
        human=scale.nearest(human),
        raw=raw,
        second=scale.nearest(second),
        groups={"school": [f"school {row % 2}" for row in range(count)]},
        words=random.integers(50, 400, count),
        folds=np.arange(count) % 3,
        texts=[f"Private words {row}." for row in range(count)],
        histories={0: history, 1: history},
    )
    return dataclasses.replace(data, **changes)


def render(folder, data, name="report.html"):
    Report(data.title, [data]).save(folder / "report.html", overwrite=True)
    return (folder / name).read_text(encoding="utf-8")


def visible(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.split("<body>")[1])).split())


def test_the_page_labels_each_qwk_and_is_the_same_every_time(tmp_path):
    data = essays()
    page = render(tmp_path, data)
    folds = [
        quadratic_weighted_kappa(data.human[k::3], data.raw[k::3], data.scale) for k in range(3)
    ]
    overall = quadratic_weighted_kappa(data.human, data.raw, data.scale)
    assert f"Discrete QWK, mean of 3 folds {np.mean(folds):.3f}" in visible(page)
    assert f"Discrete QWK, all essays {overall:.3f}" in visible(page)
    assert page.count("<polyline") == 4
    assert "ynthetic" not in visible(page)
    assert page == render(tmp_path, data)


def test_synthetic_data_is_labelled_above_the_verdict(tmp_path):
    text = visible(render(tmp_path, essays(synthetic=True)))
    assert text.index("Synthetic data.") < text.index("The system")


def test_the_largest_disagreement_comes_first_on_the_page_of_essays(tmp_path):
    data = essays()
    data.human[17], data.raw[17] = 1, 6
    page = render(tmp_path, data, "report_essays.html")
    assert re.search(r"<th>(e\d+)</th>.*?Private words (\d+)", page, re.S).groups() == ("e17", "17")


def test_ordered_labels_are_shown_as_labels(tmp_path):
    scale = ScoreScale(0, 2, labels=("A2", "B1", "B2"))
    data = ReportData("t", scale, "xyz", [0, 1, 2], [0, 1, 0.2])
    assert "(columns) A2 B1 B2 A2 1 B1 1 B2 1" in visible(render(tmp_path, data))
    assert "Unrounded z B2 A2 0.20" in visible(render(tmp_path, data, "report_essays.html"))


def test_the_page_stays_small_with_a_long_scale_many_groups_and_long_essays(tmp_path):
    groups = {"class": [f"class {row % 100}" for row in range(1200)]}
    data = essays(1200, ScoreScale(0, 1000), groups=groups, texts=["long " * 100_000] * 1200)
    page = render(tmp_path, data)
    assert len(page) < 100_000 and (tmp_path / "report_essays.html").stat().st_size < 100_000
    assert "of 100 groups. The table shows 30" in visible(page)


@given(st.integers(1, 3000), st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_bins_hold_every_essay(maximum, fractions):
    scale = ScoreScale(0, maximum)
    scores = scale.nearest(scale.from_unit(fractions))
    bins = bin_scores(scale, scores)
    assert len(bins.labels) <= 13
    assert np.trace(confusion(bins, scores, scores)) == len(scores)
    for score, index in zip(scores, bins.of(scores), strict=True):
        ends = [float(end) for end in bins.labels[index].split("–")]
        assert ends[0] <= score <= ends[-1]


SCORES = st.sampled_from([1.0, 2.0, 6.0, np.nan])


@settings(max_examples=25)
@given(st.lists(st.tuples(SCORES, SCORES, SCORES), max_size=12))
def test_degenerate_scores_never_show_as_nan(tmp_path_factory, rows):
    human, raw, second = np.array([(2, 2, np.nan), *rows]).T
    stalled = {0: pd.DataFrame({"epoch": [1], "loss": [0.1], "dev_qwk": [np.nan]})}
    data = essays(len(human), human=human, raw=raw, second=second, histories=stalled)
    page = render(tmp_path_factory.getbasetemp(), data)
    assert not re.search(r"\b(nan|inf)\b|undefined: <", page)


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_in_a_browser_markup_stays_text_and_nothing_is_requested(tmp_path):
    from experiments.report_picture import browser_page, photograph

    data = essays(
        scale=ScoreScale(0, 2, labels=("<i>low", "</text><img>", "a & b")),
        title=MARKUP,
        ids=[MARKUP] * 120,
        texts=[MARKUP + "\ud83d" + "x" * 300] * 120,
        groups={MARKUP: [MARKUP, "other", MARKUP.upper()] * 40},
        facts={MARKUP: MARKUP},
    )
    render(tmp_path, data)
    report, requests, messages = tmp_path / "report.html", [], []
    with browser_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        photograph(page, report, tmp_path / "top.png")
        assert requests == [report.as_uri()] and messages == []
        assert page.locator("script, img, link").count() == 0
        assert page.inner_text("h1") == MARKUP
        assert "</text><img>" in page.locator("svg text").all_text_contents()
        assert page.locator(".verdict").bounding_box()["y"] < 300
        assert sum(int(n or 0) for n in page.locator(".heat td").all_inner_texts()) == 120
        for width in (1000, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        page.goto((tmp_path / "report_essays.html").as_uri())
        assert page.locator("script, img, link").count() == 0 and messages == []
        assert page.locator("blockquote").first.inner_text().startswith(MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert struct.unpack(">I", (tmp_path / "top.png").read_bytes()[16:20]) == (1500,)

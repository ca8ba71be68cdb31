"""Today's pages show no flag, variable or name that the product lacks. Routes: test_routes.py."""

import importlib

import pytest

import skipflow_tf
from tests.contract import stand_ins
from tests.contract.pages import NOTEBOOKS, PAGES, examples, name_of, text_of
from tests.contract.scanning import lacking_flags, lacking_names, lacking_variables, routes_in

pytestmark = pytest.mark.slow

FALSE_PAGE = """
Give `--epochs=3` or `--colour=red` to `skipflow score --explain --epochs=3`, and set SKIPFLOW_HUE.
Call `skipflow_tf.load`, `skipflow_tf.layers.Tint`, `load(folder, tint=1)` or `GET /tint`.

| Member of a `Scorer` | Meaning |
|---|---|
| `traits`, `paint(texts)` | |

```console
$ python -m skipflow_tf.run --data=a.csv \\
    --shade  # A remark on --nothing.
Done.
```
"""


@pytest.fixture(scope="module")
def owners(across_run, tmp_path_factory):
    table, output = stand_ins.sample(3)[:40], tmp_path_factory.mktemp("owners")
    result = skipflow_tf.train(table, "ease_blrr", folds=[0], output_dir=output, verbose=False)
    modules = ("layers", "reporting", "serving.explanation", "text.nltk_tokens")
    return [
        skipflow_tf,
        *(importlib.import_module(f"skipflow_tf.{name}") for name in modules),
        result,
        result.scorer,
        skipflow_tf.load(across_run),
        skipflow_tf.evaluate(table["score"], table["score"]),
        skipflow_tf.EssayScorer("ease_blrr").fit(table["essay"], table["score"]),
    ]


def lacking(text, owners):
    return [*lacking_flags(text), *lacking_variables(text), *lacking_names(text, owners)]


def test_the_product_has_all_that_the_pages_show(owners):
    found = {name_of(page): lacking(text_of(page), owners) for page in [*PAGES, *NOTEBOOKS]}
    assert {page: missing for page, missing in found.items() if missing} == {}


def test_a_false_page_is_noticed(owners):
    assert list(examples(FALSE_PAGE)) == [("sh", "python -m skipflow_tf.run --data=a.csv --shade")]
    assert routes_in(FALSE_PAGE) == [("GET", "/tint")]
    assert lacking(FALSE_PAGE, owners) == [
        *("--colour", "--epochs", "--shade", "SKIPFLOW_HUE"),
        *("skipflow_tf.layers.Tint", "paint", "load(folder, tint=1)"),
    ]


def test_the_pages_show_every_exported_name():
    manual = "".join(map(text_of, PAGES))
    assert [name for name in skipflow_tf.__all__ if f"`{name}`" not in manual] == []

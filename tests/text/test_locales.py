"""TensorFlow lowers text by ICU, which reads the locale's name from the environment, once."""

import json

import pytest

from skipflow_tf.backend import tf
from skipflow_tf.models.encoder.pieces import WordPieces
from skipflow_tf.text import graph_tokens, nltk_tokens
from tests.warm_start import finish

TEXT = "I think IT is İyi, ÌÍĨ J\u0301 Į\u0301 I\u0307\u0301 ΟΔΟΣ ΆΪ"
SCRIPT = """
import json, sys
from skipflow_tf.backend import tf
tokens, pieces = tf.saved_model.load(sys.argv[1]).read([sys.argv[2]])
by_icu = tf.strings.lower(sys.argv[2], encoding="utf-8").numpy().decode()
print(json.dumps([[token.decode() for token in tokens.numpy()], pieces.numpy().tolist(), by_icu]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    module, folder = tf.Module(), tmp_path_factory.mktemp("locales")
    module.pieces = WordPieces({"[UNK]": 0, "i": 1, "think": 2, "it": 3, "is": 4, "iyi": 5})
    module.read = tf.function(
        lambda texts: (graph_tokens.tokenize(texts).values, module.pieces(texts).values),
        [tf.TensorSpec([None], tf.string)],
        autograph=False,
    )
    tf.saved_model.save(module, folder / "model")
    (folder / "read.py").write_text(SCRIPT)
    return folder


@pytest.mark.parametrize("locale", ["tr_TR", "az_AZ", "lt_LT", "el_GR"])
@pytest.mark.slow
def test_a_saved_model_reads_alike_in_every_locale(folder, locale):
    env = {"LC_ALL": f"{locale}.UTF-8"}
    done = finish(folder / "read.py", folder / "model", TEXT, env=env)
    tokens, pieces, by_icu = json.loads(done.stdout)
    if by_icu == TEXT.lower() and locale != "el_GR":  # Greek's own rules are for upper case.
        pytest.skip("ICU did not take its locale from the environment")
    assert tokens == nltk_tokens.tokenize(TEXT)
    assert pieces[:5] == [1, 2, 3, 4, 5]

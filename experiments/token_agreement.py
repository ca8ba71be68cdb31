"""How many of NLTK's tokens on ASAP the in-graph tokenizer reproduces, and how fast.

Usage: python experiments/token_agreement.py [--data=PATH] [--every=N] [--results=FOLDER]
"""

import difflib
import time

import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_integer("every", 1, "Use every Nth essay.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes token_agreement.csv here.", flag_values=FLAGS)

BATCH_SIZE = 256


def count_differences(expected: list[str], actual: list[str]) -> int:
    """The tokens changed, missing or added, once the two lists are aligned."""
    if expected == actual:
        return 0
    edits = difflib.SequenceMatcher(None, expected, actual, autojunk=False).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for edit, i1, i2, j1, j2 in edits if edit != "equal")


def main() -> None:
    datasets = load_asap_or_sample(FLAGS, PROMPTS)
    essays = [text for dataset in datasets for text in dataset.essays.texts][:: FLAGS.every]

    from skipflow_tf.backend import tf
    from skipflow_tf.text import graph_tokens, nltk_tokens

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tokenize = tf.function(graph_tokens.tokenize, input_signature=[tf.TensorSpec([None], "string")])
    tokenize([""])  # Traces the graph, before the clock starts.

    actual = []
    seconds = 0.0
    for start in range(0, len(essays), BATCH_SIZE):
        batch = tf.constant(essays[start : start + BATCH_SIZE])
        started = time.process_time()
        tokens = tokenize(batch)
        seconds += time.process_time() - started
        actual += [[token.decode() for token in row] for row in tokens.to_list()]

    expected = nltk_tokens.tokenize_all(essays, is_public=True)
    total = sum(map(len, expected))
    differences = sum(map(count_differences, expected, actual))
    row: dict[str, float] = {
        "Essays": len(essays),
        "NLTK's tokens": total,
        "Differences": differences,
    }
    row["Agreement, %"] = 100 * (1 - differences / total)
    show("token_agreement", pd.DataFrame([row]), datasets, FLAGS.results)
    print(f"In-graph tokenizer: {len(essays) / seconds:,.0f} essays per second of CPU time")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

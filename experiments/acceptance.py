"""What a teacher gets from a class's predictions, on classes drawn from scored essays.

python experiments/acceptance.py [--learners=FILE] [--short_answers=FILE] [--results=FOLDER]

accepted       how many predictions can be accepted together, and how many of those are far off
expected       whether the counts that the teacher is told to expect come true
second_look    how often a slip is among the marks that are pointed out
encoder        what --encoder adds on learners' English. It is measured only if --parts names it.
"""

import collections
from collections.abc import Iterator

import pandas as pd
from absl import flags

from reproduce.experiment import PROMPTS
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Config
from studies import classes
from studies.classes import Source
from studies.study import feedback_prize

PARTS = ["accepted", "expected", "second_look", "encoder"]

FLAGS = flags.FlagValues()
define_asap_or_sample(FLAGS)
flags.DEFINE_string("learners", None, "Feedback Prize 3's essays.", flag_values=FLAGS)
text = "ASAP-SAS, with the columns question, answer and score."
flags.DEFINE_string("short_answers", None, text, flag_values=FLAGS)
flags.DEFINE_list("parts", PARTS[:-1], "What to measure.", flag_values=FLAGS)
flags.DEFINE_integer("classes", 20, "Of 28, for each task.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes classes_PART.csv here.", flag_values=FLAGS)


def sources() -> Iterator[Source]:
    asap = load_asap_or_sample(FLAGS, PROMPTS)
    yield from classes.with_other_prompts("ASAP", asap)
    yield from classes.with_own_scorer("ASAP, a trained `ridge`", asap)
    if FLAGS.learners:
        yield learners()
    if FLAGS.short_answers:
        columns = {"text_column": "answer", "score_column": ["score"], "prompt_column": "question"}
        for dataset in DataRequest(FLAGS.short_answers, columns=columns).load(Config.seed):
            yield Source("Short answers", [dataset.essays])


def learners() -> Source:
    if not FLAGS.learners:
        raise SkipFlowError("Give --learners, Feedback Prize 3's essays.")
    return Source("Learners' English", [d.essays for d in feedback_prize(FLAGS.learners).apart()])


def main() -> None:
    if unknown := set(FLAGS.parts) - set(PARTS):
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    counts = collections.defaultdict[tuple[str, str], collections.Counter](collections.Counter)
    for source in sources() if set(FLAGS.parts) - {"encoder"} else ():
        for label, found in classes.counted(source, FLAGS.classes):
            counts[source.name, label].update(found)
    pooled = pd.DataFrame(counts.values(), pd.MultiIndex.from_tuples(counts or [("", "")]))
    parts = {
        "accepted": lambda: classes.accepted(pooled),
        "expected": lambda: classes.expected(pooled),
        "second_look": lambda: classes.slips_found(pooled),
        "encoder": lambda: classes.encoder_gain(learners(), FLAGS.classes),
    }
    for name in FLAGS.parts:
        table = parts[name]().rename_axis(["Essays", "Class"]).reset_index()
        show(f"classes_{name}", table, load_asap_or_sample(FLAGS, PROMPTS[:1]), FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

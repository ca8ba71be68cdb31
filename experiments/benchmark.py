"""Times this package against scikit-learn, stock Keras and PyTorch. Run it on an idle machine.

python experiments/benchmark.py [--parts=epoch,folds,...] [--results=FOLDER]

epoch    a training epoch of skipflow_tensor. PyTorch needs: pip install ".[benchmark]"
bare     the same with its dev pass, against a plain LSTM under Keras's own `fit`
folds    five folds, from starting the processes to the last dev pass
models   training steps of every recurrent model
runs     a whole run of ridge on 1,000 and 10,000 essays, against a scikit-learn pipeline
scoring  the `score` command on 30 and 8,000 essays, against the same pipeline
networks a whole run of skipflow_plus, and how fast networks score, against stock Keras
stream   time and memory of the `score` command on 10,000 and 100,000 essays
large    the time and memory of a whole run of ridge on 100,000 essays
memory   the peak memory of a worker, on more and more essays
long     what one very long essay adds to the peak memory of `run` and of `score`
"""

from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.errors import SkipFlowError

PARTS = "epoch bare folds models runs scoring networks stream large memory long".split()  # noqa: SIM905

FLAGS = flags.FlagValues()
flags.DEFINE_list("parts", PARTS, "What to time.", flag_values=FLAGS)
define_asap_or_sample(FLAGS)
flags.DEFINE_string("results", None, "Also writes benchmark_PART.csv here.", flag_values=FLAGS)
flags.DEFINE_integer("epochs", 10, "Epochs of each fold.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_integer("essays", 100_000, "For the part large.", lower_bound=100, flag_values=FLAGS)


def main() -> None:
    from benchmarks import large, long_essay, memory, runs, scoring, training
    from skipflow_tf.text.nltk_tokens import tokenize_all

    chosen = list(dict.fromkeys(FLAGS.parts))
    if unknown := set(chosen) - set(PARTS):
        raise SkipFlowError(f"There is no part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    (dataset,) = load_asap_or_sample(FLAGS, [1])
    tokenize_all(dataset.essays.texts, is_public=True)  # Cached, so that no contender pays for it.

    parts = {
        "epoch": lambda: {"epoch": training.epoch(dataset)},
        "bare": lambda: {"bare": training.bare(dataset)},
        "folds": lambda: {"folds": training.folds(dataset, FLAGS.epochs)},
        "models": lambda: {"models": training.models(dataset)},
        "runs": lambda: {"runs": runs.table(dataset)},
        "scoring": lambda: {"scoring": scoring.table(dataset)},
        "networks": lambda: {"networks": scoring.networks(dataset, FLAGS.data)},
        "stream": lambda: {"stream": scoring.stream(dataset)},
        "large": lambda: {"large": large.run(dataset, FLAGS.essays)},
        "memory": lambda: {"memory": memory.peaks(dataset)},
        "long": lambda: {"long_essay": long_essay.peaks(dataset)},
    }
    for part in chosen:
        for name, table in parts[part]().items():
            show(f"benchmark_{name}", table, [dataset], FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

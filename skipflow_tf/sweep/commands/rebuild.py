"""Rewrites the tables in README.md and docs/, and the plots, from experiments/results/.

experiments/rebuild.sh            needs neither the data nor TensorFlow
experiments/rebuild.sh --check    changes nothing, and fails if anything is out of date
"""

import logging

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.sweep.experiment import CHECKOUT

logger = logging.getLogger("skipflow_tf.sweep.rebuild")

FLAGS = flags.FlagValues()
flags.DEFINE_bool("check", False, "Only says what is out of date.", flag_values=FLAGS)


def main() -> None:
    from skipflow_tf.sweep import pages

    stale = ", ".join(str(path.relative_to(CHECKOUT)) for path in pages.out_of_date(CHECKOUT))
    if not FLAGS.check:
        pages.rebuild(CHECKOUT)
    elif stale:
        raise SkipFlowError(f"Out of date: {stale}. Run experiments/rebuild.sh.")
    logger.info(f"Updated {stale}." if stale else "The docs agree with the recorded cells.")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

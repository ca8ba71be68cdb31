"""Searches the paper's grid, and chooses for each fold on that fold's dev essays alone.

experiments/search.sh --prompts=8 --dry_run                 108 cells for each prompt and fold
experiments/search.sh --prompts=8 --batch_size=64 --learning_rate=0.001,0.003    another grid
experiments/search.sh --data=sample                         on synthetic essays, offline

It scores no test essays. Give the file that it writes to --settings, of run or table2.sh.
Run the same command again to resume.
"""

import logging
from pathlib import Path

from absl import flags

from skipflow_tf.commands.launch import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings_file import read_settings, write_settings
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import arms_from, define_flags, output_folder
from skipflow_tf.sweep.experiment import SEARCH
from skipflow_tf.sweep.search import choices_sheet, choose, settings_of_choices

logger = logging.getLogger("skipflow_tf.sweep.search")

FLAGS = define_flags(SEARCH)
flags.DEFINE_string(
    "output",
    None,
    "The settings file to write. [OUTPUT_DIR/experiments/settings.json]",
    flag_values=FLAGS,
)


def main() -> int:
    arms = arms_from(FLAGS, SEARCH)
    path = Path(FLAGS.output or output_folder(FLAGS) / "settings.json").expanduser()
    if path.suffix.lower() != ".json":
        raise SkipFlowError(f"--output must name a .json file, not {FLAGS.output!r}.")
    if path.exists():
        if FLAGS.settings and path.samefile(Path(FLAGS.settings).expanduser()):
            raise SkipFlowError(f"{path}: is the --settings file too. Name another --output.")
        read_settings(path)  # Only an earlier search's file is ever replaced.
    if not (outcome := sweep(FLAGS, SEARCH, arms)):
        return 0
    best = choose(outcome.scores, arms)
    print(choices_sheet(best, outcome.scores).render(FLAGS.format))
    write_settings(path, settings_of_choices(best))
    logger.info(f"Wrote {path}. Give it to --settings, with the other flags of this search.")
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)

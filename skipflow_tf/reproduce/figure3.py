"""Figure 3: the effect of the relevance width δ, at k=4.

experiments/figure3.sh                  every prompt and fold
experiments/figure3.sh --folds=0,1      the fewest folds that give error bars
experiments/figure3.sh --data=sample    on synthetic essays, offline

Run the same command again to resume.
"""

from skipflow_tf.commands.launch import launch
from skipflow_tf.reproduce.effect import show_effect
from skipflow_tf.reproduce.experiment import FIGURE3
from skipflow_tf.reproduce.sweep_flags import define_flags

FLAGS = define_flags(FIGURE3)

if __name__ == "__main__":
    launch(lambda: show_effect(FLAGS, FIGURE3), FLAGS, __doc__)

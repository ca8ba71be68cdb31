"""Figure 3: the effect of the relevance width δ, at k=4.

experiments/figure3.sh                  every prompt and fold
experiments/figure3.sh --folds=0,1      the fewest folds that give error bars
experiments/figure3.sh --data=sample    on synthetic essays, offline

Run the same command again to resume.
"""

from reproduce.effect import show_effect
from reproduce.experiment import FIGURE3
from reproduce.sweep_flags import define_flags
from skipflow_tf.commands import launch

FLAGS = define_flags(FIGURE3)

if __name__ == "__main__":
    launch(lambda: show_effect(FLAGS, FIGURE3), FLAGS, __doc__)

"""Figure 2: the effect of the number of tensor slices k, at δ=100.

experiments/figure2.sh                  every prompt and fold
experiments/figure2.sh --folds=0,1      the fewest folds that give error bars
experiments/figure2.sh --data=sample    on synthetic essays, offline

Run the same command again to resume.
"""

from reproduce.effect import show_effect
from reproduce.experiment import FIGURE2
from reproduce.sweep_flags import define_flags
from skipflow_tf.commands import launch

FLAGS = define_flags(FIGURE2)

if __name__ == "__main__":
    launch(lambda: show_effect(FLAGS, FIGURE2), FLAGS, __doc__)

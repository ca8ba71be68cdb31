"""Figure 2: the effect of the number of tensor slices k, at δ=100.

experiments/figure2.sh                  every prompt and fold
experiments/figure2.sh --folds=0,1      the fewest folds that give error bars
experiments/figure2.sh --data=sample    on synthetic essays, offline

Run the same command again to resume.
"""

from skipflow_tf.commands.launch import launch
from skipflow_tf.reproduce.effect import show_effect
from skipflow_tf.reproduce.experiment import FIGURE2
from skipflow_tf.reproduce.sweep_flags import define_flags

FLAGS = define_flags(FIGURE2)

if __name__ == "__main__":
    launch(lambda: show_effect(FLAGS, FIGURE2), FLAGS, __doc__)

"""What the commands for Figures 2 and 3 do."""

from absl import flags

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.sweep.commands.sweep import sweep
from skipflow_tf.sweep.commands.sweep_flags import arms_from, models_from, output_folder
from skipflow_tf.sweep.experiment import Experiment
from skipflow_tf.sweep.plots import effect_plot, save_plot
from skipflow_tf.sweep.tables.effect import Effect


def show_effect(given: flags.FlagValues, experiment: Experiment) -> int:
    if len(models_from(given, experiment)) > 1:
        raise SkipFlowError("--models takes one model here: a figure shows one.")
    arms = arms_from(given, experiment)
    if not (outcome := sweep(given, experiment, arms)):
        return 0
    effect = Effect(outcome.scores, experiment, arms)
    print(effect.sheet().render(given.format))
    save_plot(effect_plot(effect), output_folder(given) / f"{experiment.name}.png")
    return outcome.status

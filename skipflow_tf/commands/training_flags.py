"""The flags that `run` and the sweeps share: a model's settings, and where it trains."""

from absl import flags

from skipflow_tf.config import SETTINGS, Config
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.recipes import CANDIDATES, RECIPES, TUNED
from skipflow_tf.settings_file import Choices, read_settings


def define_settings(flag_values: flags.FlagValues) -> None:
    """One flag for each setting of `Config`. Unset, it takes the model's and the recipe's value."""
    flags.DEFINE_enum(
        "recipe",
        TUNED,
        list(RECIPES),
        "A named set of training settings. `tuned` gives each model whichever of the last four "
        "suited it best on ASAP. `shared` is the same for every model, and `paper` keeps to the "
        "values that the paper tried.",
        flag_values=flag_values,
    )
    flags.DEFINE_string(
        "settings",
        None,
        "A file of settings for each fold, from a search.",
        flag_values=flag_values,
    )
    define = {int: flags.DEFINE_integer, float: flags.DEFINE_float, str: flags.DEFINE_string}
    for name in SETTINGS:
        default = getattr(Config, name)
        shown = "set by --recipe" if name in CANDIDATES["slow"] else default
        text = f"{SETTINGS[name].metadata['help']} [{shown}]"
        define[type(default)](name, None, text, flag_values=flag_values)  # type: ignore[operator]


def choices_from(flag_values: flags.FlagValues) -> Choices:
    given = {name: value for name in SETTINGS if (value := flag_values[name].value) is not None}
    path = flag_values.settings
    return Choices(flag_values.recipe, given, read_settings(user_path(path)) if path else {})

"""What the commands share: absl's flags, plain messages, and no tracebacks for bad input."""

import contextlib
import difflib
import io
import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from absl import flags

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SETTINGS, Config
from skipflow_tf.settings.variants import RECIPE_SETTINGS, RECIPES, TUNED
from skipflow_tf.storage import files, scratch
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.choices import Choices, read_settings
from skipflow_tf.training.workers import collect_garbage_less_often

if TYPE_CHECKING:
    from skipflow_tf.data.dataset import Dataset

logger = logging.getLogger(__name__)

SCALE_HELP = (
    "The possible scores, as lowest:highest (0:60), with a step (1:6:0.5), or as labels from the "
    "lowest up (A1,A2,B1). Inferred if not given."
)
CLASS_ENCODER_HELP = (
    "A pretrained model, such as distilbert/distilroberta-base, with which the built-in scorer "
    "reads the essays' language too. It is downloaded once, and is slower."
)
FILE_COLUMN_HELP = (
    "Where a table is joined to documents: its column that names each row's file or student. "
    "Found without a flag if there is no doubt."
)


def show_messages() -> None:
    """Sends the package's notices and warnings to standard error, as plain lines."""
    package = logging.getLogger("skipflow_tf")
    if not package.handlers:
        package.addHandler(logging.StreamHandler(sys.stderr))
    package.setLevel(logging.INFO)
    package.propagate = False


def launch(
    main: Callable[[], int | None],
    flag_values: flags.FlagValues,
    usage: str,
    headings: Mapping[str, str] | None = None,
) -> NoReturn:
    """Each command has its own `flag_values`, so that importing two of them cannot clash.

    In --help, each of `headings` stands above the flag that is its key.
    """
    show_messages()
    collect_garbage_less_often()
    _unwind_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows console may lack δ, or a user's text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        scratch.remove_abandoned()
        files.clear_essays_from_cache()
        status = None
        if {"--help", "-h", "--helpshort", "--helpfull"} & set(sys.argv[1:]):
            print(f"{usage.strip()}\n{_describe(flag_values, headings or {})}")
        else:
            _parse(flag_values)
            status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except SkipFlowError as error:
        sys.exit(f"error: {error.with_flags or error}")
    except OSError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: this machine ran out of memory.")
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):  # The terminal may be gone.
            print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        scratch.clear()
    sys.exit(status or 0)


def _unwind_on_signals() -> None:
    """A kill or a closed terminal acts as Ctrl-C does, so that drafts and scratch files go."""
    for number in signal.Signals:
        is_ignored = signal.getsignal(number) == signal.SIG_IGN  # As under nohup.
        if number.name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") and not is_ignored:
            signal.signal(number, signal.default_int_handler)


def _parse(flag_values: flags.FlagValues) -> None:
    try:
        _, *extra = flag_values(sys.argv)
    except flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, list(flag_values), n=1)
        hint = f"Did you mean --{close[0]}?" if close else "See --help."
        raise SkipFlowError(f"There is no flag --{error.flagname}. {hint}") from None
    except flags.Error as error:
        raise SkipFlowError(" ".join(str(error).split())) from None
    if extra:
        raise SkipFlowError(f"Unexpected argument {extra[0]!r}. Flags are written --name=value.")
    given = [match[1] for word in sys.argv[1:] if (match := re.match(r"--?(\w+)", word))]
    for name in dict.fromkeys(name for name in given if given.count(name) > 1):
        if name in flag_values and not isinstance(flag_values[name], flags.MultiFlag | _PathsFlag):
            logger.warning(f"warning: --{name} is given more than once; only the last counts.")


def _describe(flag_values: flags.FlagValues, headings: Mapping[str, str]) -> str:
    """The flags in the order of their definition, which groups them by subject."""
    lines = ["", "Each flag's default is in square brackets."]
    for name in flag_values:
        if name in headings:
            lines += ["", f"{headings[name]}:"]
        flag = flag_values[name]
        default = "" if flag.default in (None, False, [], "") else f" [{flag.default_as_str}]"
        text = flags.text_wrap(f"{flag.help}{default}", 96, indent=" " * 6)
        lines.append(f"  --{name}\n{text}")
    return "\n".join(lines)


def define_settings(flag_values: flags.FlagValues) -> None:
    """One flag for each setting of `Config`. Unset, it takes the model's and the recipe's value."""
    flags.DEFINE_enum(
        "recipe",
        TUNED,
        list(RECIPES),
        "A named set of training settings. `paper` keeps to the values that the paper tried, and "
        "`shared` trains sooner. `tuned` gives the paper's model `paper`, and each baseline "
        "whichever of the last four suited it best on ASAP.",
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
        shown = "set by --recipe" if name in RECIPE_SETTINGS else default
        text = f"{SETTINGS[name].metadata['help']} [{shown}]"
        define[type(default)](name, None, text, flag_values=flag_values)  # type: ignore[operator]


def choices_from(flag_values: flags.FlagValues) -> Choices:
    given = {name: value for name in SETTINGS if (value := flag_values[name].value) is not None}
    path = flag_values.settings
    return Choices(flag_values.recipe, given, read_settings(user_path(path)) if path else {})


class _PathsFlag(flags.Flag):
    """Its value is a path, or a list of paths if the flag is given more than once."""

    def parse(self, argument: Any) -> None:
        self.value = [*paths_in(self.value), argument] if self.present else argument
        self.present += 1


def paths_in(value: str | Sequence[str] | None) -> list[str]:
    return list(value) if isinstance(value, list | tuple) else [str(value)] if value else []


def define_paths(name: str, default: str | None, text: str, flag_values: flags.FlagValues) -> None:
    paths = _PathsFlag(flags.ArgumentParser(), flags.ArgumentSerializer(), name, default, text)
    flags.DEFINE_flag(paths, flag_values)


def define_encoding(flag_values: flags.FlagValues) -> None:
    text = "The encoding of the text files to read, such as cp1251. Detected if not given."
    flags.DEFINE_string("encoding", None, text, flag_values=flag_values)


def define_asap_or_sample(flag_values: flags.FlagValues) -> None:
    """For the scripts in `experiments/`."""
    text = "ASAP, or sample. [$ASAP_DIR, else data/asap]"
    flags.DEFINE_string("data", None, text, flag_values=flag_values)


def load_asap_or_sample(given: flags.FlagValues, prompts: Sequence[int]) -> "list[Dataset]":
    from skipflow_tf.data import sources

    data = next(iter(paths_in(given.data)), None)
    return sources.load_asap_or_sample(data, prompts, getattr(given, "encoding", None))

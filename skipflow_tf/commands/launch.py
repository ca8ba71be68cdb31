"""Runs a command's `main` with absl's flags, plain messages and no tracebacks for bad input."""

import contextlib
import difflib
import io
import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

from absl import flags

from skipflow_tf import files, scratch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.garbage import collect_garbage_less_often

logger = logging.getLogger(__name__)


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
    SkipFlowError.names_flags = True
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
    except (SkipFlowError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: this machine ran out of memory.")
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):  # The terminal may be gone.
            print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        SkipFlowError.names_flags = False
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
        if name in flag_values and not isinstance(flag_values[name], flags.MultiFlag):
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

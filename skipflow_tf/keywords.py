"""The package's messages name flags. A Python caller is told the keyword instead."""

import contextlib
import functools
import inspect
import logging
import re
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import SETTINGS

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_FLAG = re.compile(r"(?<![\w'/-])--([a-z_]{4,})(?:=(\S*[^\s.,;:)]))?")
_SWITCHES = (
    "overwrite",
    "hide_text",
    "tensorboard",
    "explain",
    "accept",
    "across_prompts",
    "guess_level",
)


def as_keywords(message: str) -> str:
    """--scale=1:6 -> scale="1:6"; --overwrite -> overwrite=True; --epochs -> epochs."""

    def keyword(flag: re.Match) -> str:
        name, value = flag.groups()
        if value is None:
            return f"{name}=True" if name in _SWITCHES else name
        return f"{name}={value}" if re.fullmatch(r"-?[\d.e-]+", value) else f'{name}="{value}"'

    return _FLAG.sub(keyword, message)


def from_python(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Rewords a function's errors and warnings, unless a command is the caller."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        if SkipFlowError.names_flags:
            return function(*arguments, **keywords)
        try:
            with _reworded_logs():
                return function(*arguments, **keywords)
        except SkipFlowError as error:
            error.args = (as_keywords(str(error)),)
            raise error from None

    return call


@contextlib.contextmanager
def _reworded_logs() -> Iterator[None]:
    plain = logging.getLogRecordFactory()

    def reworded(*arguments: object, **keywords: object) -> logging.LogRecord:
        record = plain(*arguments, **keywords)
        if str(record.name).startswith("skipflow_tf"):
            record.msg, record.args = as_keywords(record.getMessage()), ()
        return record

    logging.setLogRecordFactory(reworded)
    try:
        yield
    finally:
        logging.setLogRecordFactory(plain)


@contextlib.contextmanager
def showing_progress(verbose: bool) -> Iterator[None]:
    """On standard error, unless the program has set up logging in its own way."""
    package = logging.getLogger("skipflow_tf")
    is_set_up = package.handlers or package.level or package.isEnabledFor(logging.INFO)
    if not verbose or is_set_up:
        yield
        return
    handler = logging.StreamHandler()
    package.addHandler(handler)
    package.setLevel(logging.INFO)
    package.propagate = False  # TensorFlow may give the root logger a handler of its own.
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.setLevel(logging.NOTSET)
        package.propagate = True


def listing_settings(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Shows each of `Config`'s settings in place of `**`, for `help` and for scikit-learn."""
    signature = inspect.signature(function)
    *named, _ = signature.parameters.values()
    added = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in SETTINGS]
    vars(function)["__signature__"] = signature.replace(parameters=[*named, *added])
    return function

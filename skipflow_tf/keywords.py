"""What a Python caller gets in place of flags: keywords in errors and in `help`, and progress."""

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
    "keep_rare_words",
    "tensorboard",
    "explain",
    "accept",
    "replace_grades",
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
    """Errors name flags, and this rewords them. Notices name the bare setting, which suits both."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        try:
            return function(*arguments, **keywords)
        except SkipFlowError as error:
            error.with_flags = error.with_flags or str(error)
            error.args = (as_keywords(str(error)),)
            raise error from None

    return call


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

"""Lets another process make a call's result before it is needed. The caller need not know."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable)
Call = tuple[Any, ...]  # A function and its arguments.

_started: dict[Call, Future] = {}


def may_run_ahead(function: Function) -> Function:
    """For a function whose result depends only on its arguments, and needs no TensorFlow."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        future = _started.get((call, *arguments))
        return function(*arguments) if future is None else future.result()

    return cast(Function, call)


@contextlib.contextmanager
def running_ahead(calls: Iterable[Call], submit: Callable[..., Future]) -> Iterator[None]:
    """Within the block, each of `calls` waits for the result of `submit(*call)`."""
    started = {call: submit(*call) for call in calls}
    _started.update(started)
    try:
        yield
    finally:
        for call in started:
            _started.pop(call, None)

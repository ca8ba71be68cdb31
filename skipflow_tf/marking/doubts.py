"""What only a person can settle. The page asks them, and the command stops at the first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.check import digest


class Doubt(NamedTuple):
    field: str  # Under which the answer is given, as the position of one of the choices.
    about: str
    choices: Sequence[str]


class Doubts(SkipFlowError):
    def __init__(self, message: str, doubts: Sequence[Doubt]) -> None:
        super().__init__(message)
        self.doubts = doubts


class Asking:
    """Gathers a step's doubts, so that they can be put together."""

    def __init__(self, answers: Mapping[str, int] | None = None, folder: str = "") -> None:
        """The files' `folder` is no part of a doubt: an upload has another when it is answered."""
        self._answers, self._folder, self._message = answers or {}, folder, ""
        self._open: list[Doubt] = []

    def choose(self, about: str, choices: Sequence[str], where: str = "", remedy: str = "") -> int:
        """The answer, or else 0 for now: `settle` must come before that has any effect."""
        field = digest([text.replace(self._folder, "") for text in (about, where, *choices)])
        if self._answers.get(field) in range(len(choices)):
            return self._answers[field]
        self._open.append(Doubt(field, about, choices))
        self._message = self._message or f"{where}: {about} {remedy}".strip(": ")
        return 0

    def settle(self) -> None:
        if self._open:
            more = f" There are {len(self._open):,} such doubts." if self._open[1:] else ""
            raise Doubts(self._message + more, self._open)

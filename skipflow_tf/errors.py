"""The one exception that the commands print as a line rather than a traceback."""

from collections.abc import Sequence


class SkipFlowError(ValueError):
    """Something the user can put right. The message names the file, the row and the cause."""

    with_flags = ""  # The message as it was, if the Python API has reworded it.


class Question(SkipFlowError):
    """A doubt that only the user can settle, by setting `field`, perhaps to one of `choices`."""

    def __init__(self, message: str, field: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.field, self.choices = field, list(choices)

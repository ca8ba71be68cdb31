"""The one exception that the commands print as a line rather than a traceback."""


class SkipFlowError(ValueError):
    """Something the user can put right. The message names the file, the row and the cause."""

    names_flags = False  # A command sets this. Otherwise the API rewords flags as keywords.

"""Keeps text from being run as a formula when a spreadsheet opens a CSV file."""

import re

# Text that already has apostrophes before the sign gets one more, so that reading undoes writing.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# A negative number, or the lone dash that Moodle writes for "none" and expects back.
_HARMLESS = re.compile(r"-((0|[1-9]\d*)([.,]\d+)?([eE][+-]\d+)?)?")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def is_unguarded(text: str) -> bool:
    return not text.startswith("'") and guard(text) != text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

"""Text that remembers what happened when it was read."""

from skipflow_tf.data.tables.cells import CellValue, cell_text

# The advisories that a reader can raise, each with the words that follow a row's name.
READING_ADVISORIES = {
    "unreadable": "could not be read",
    "no_submission": "has no submission",
    "same_name": "has a name that more than one student or file has, so no essay is joined",
    "several_files": "has several files or attempts, of which one is read",
    "content_lost": "has content that could not be read as text",
    "hidden_text": "has hidden text, which is left out",
    "placeholder": "has a template's placeholder, which is left out",
}
NO_ESSAY = frozenset({"unreadable", "no_submission", "same_name"})  # Each says why a text is blank.


class ReadText(str):
    """`as_written` is the cell that it was made from, which is what an output carries through."""

    advisories: tuple[str, ...] = ()
    as_written: str | None = None


def advised(cell: CellValue, *advisories: str, text: str | None = None) -> ReadText:
    """The cell with more advisories and, if `text` is given, to be read as that."""
    result = ReadText(cell_text(cell) if text is None else text)
    raised = {*advisories_of(cell), *advisories}
    result.advisories = tuple(name for name in READING_ADVISORIES if name in raised)
    if (written := text_in(as_written(cell))) != result:
        result.as_written = written
    return result


def text_in(cell: CellValue) -> str:
    """As `cell_text`, but a `ReadText` keeps what it remembers."""
    return cell if isinstance(cell, str) else cell_text(cell)


def advisories_of(cell: CellValue) -> tuple[str, ...]:
    return cell.advisories if isinstance(cell, ReadText) else ()


def as_written(cell: CellValue) -> CellValue:
    return cell.as_written if isinstance(cell, ReadText) and cell.as_written else cell

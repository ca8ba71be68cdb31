"""The class that some files hold. Beside a sheet, the others are later versions of its class."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePosixPath

from skipflow_tf.data.columns import find_text_column
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.markbook import Markbook
from skipflow_tf.marking.merging import merged
from skipflow_tf.marking.sheet import from_sheet
from skipflow_tf.marking.students import Columns, is_files_name
from skipflow_tf.readers import Row, Source, Table, cell_text, is_blank, sources_of
from skipflow_tf.readers.archives import Member
from skipflow_tf.readers.essay_text import with_essays_read
from skipflow_tf.readers.folders import Folder
from skipflow_tf.readers.gradebook import gradebooks
from skipflow_tf.readers.names import columns_called, require_column
from skipflow_tf.readers.opening import Opener, as_one_folder, as_one_table, holds_essays
from skipflow_tf.readers.sheet import is_decision
from skipflow_tf.readers.submissions import Submission
from skipflow_tf.readers.table import quietly

_EARLIER_FILE = "file that is awaited"


class ClassFiles:
    """`table` is the first sheet, or all the files if there is none. It is not yet in memory."""

    def __init__(
        self,
        inputs: Source | Sequence[Source],
        encoding: str | None = None,
        file_column: str | None = None,
    ) -> None:
        self._opener, sources = Opener(encoding, file_column, brings_back=True), sources_of(inputs)
        self._tables: list[Table] = []
        self._documents: list[list[Member]] = []
        if not sources[1:]:
            self.table = as_one_table([self._opener.source(sources[0])])
            return
        members, tables = self._opener.sorted_out(sources)
        if not any(table.is_sheet for table in tables.values()):
            self.table = as_one_table(self._opener.several(sources, members, tables))
            return
        first, *self._tables = sorted(tables.values(), key=lambda table: not table.is_sheet)
        self.table, self._documents = with_essays_read(first), list(members.values())

    @property
    def is_marked(self) -> bool:
        """Whether there are decisions to keep, or students to tell apart."""
        return any(map(is_decision, self.table.columns)) or bool(self._tables or self._documents)

    def resolved(self, given: Columns) -> Columns:
        """As the table spells them."""
        table = self.table
        named = {
            role: require_column(table, name, f"{role}_column")
            for role in ("id", "name", "prompt")
            if (name := getattr(given, role))
        }
        is_for_later = self._tables and given.text and not columns_called(table, given.text)
        text = find_text_column(table, None if is_for_later else given.text)
        return dataclasses.replace(given, text=text, **named)

    def markbook(self, given: Columns, asking: Asking) -> Markbook:
        columns = self.resolved(given)
        book, folders = from_sheet(self.table, columns), self._folders()
        inner = [t for f in folders for t in f.tables(self._opener.member) if f.matches(t)]
        for table in (*self._tables, *inner):
            book = self._with_table(book, table, given.text, asking)
        for folder in folders:
            book = self._with_documents(book, folder, asking)
        return book

    def _folders(self) -> list[Folder]:
        """Loose files are one folder. Each zip is one of its own, and may replace the last's."""
        loose = [own for own in self._documents if len(own) == 1]
        whole = [[own] for own in self._documents if own[1:]]
        return [as_one_folder(each) for each in (*whole, loose) if each]

    def _with_table(
        self, book: Markbook, table: Table, text_column: str | None, asking: Asking
    ) -> Markbook:
        text, known = None, {}
        if book.columns.text in table.columns and (table.is_sheet or not table.text_column):
            text = book.columns.text
        elif table.text_column or holds_essays(table) and not gradebooks(table):
            named = text_column if text_column in table.columns else None
            with quietly("skipflow_tf.data"):
                text = find_text_column(table, named)
        elif listed := self._listed(book, table):
            table, text = listed, listed.text_column
            places = {s.row.cells["file"]: n for n, s in enumerate(book.students) if s.stamp}
            files = enumerate(row.cells.get("file") for row in table)
            known = {new: places[file] for new, file in files if file in places}
        later = from_sheet(with_essays_read(table), dataclasses.replace(book.columns, text=text))
        both = merged(book, later, asking, known)
        are_all_new = len(both.students) == len(book.students) + len(later.students)
        if are_all_new and not (text or self._documents):
            raise SkipFlowError(f"{table.name}: has no essays, and names none of the students.")
        return both

    def _listed(self, book: Markbook, worksheet: Table) -> Table | None:
        """A first worksheet, joined to the class's essays as it would be to their files."""
        written = [student for student in book.students if student.stamp]
        essays = {cell_text(s.row.cells.get("file")): s.essay for s in written}
        if "" in essays or len(essays) < len(written) or gradebooks(book.table):
            return None
        folder = Folder(book.table.name, [Member(PurePosixPath(f), f, None) for f in essays])

        def read(submission: Submission) -> tuple[str, str]:
            return submission.members[0].name, essays[submission.members[0].name]

        if not folder.matches(worksheet):
            return None
        return folder.joined_to(worksheet, read, self._opener.file_column)

    def _with_documents(self, book: Markbook, folder: Folder, asking: Asking) -> Markbook:
        roster, opener = _as_worksheet(book), self._opener
        listing = [roster] if folder.matches(roster) else []
        with quietly("skipflow_tf.readers.matching"):  # Most of its rows have no late essay.
            table = folder.read(listing, opener.encoding, opener.file_column)
        table, listed = table.renamed({_EARLIER_FILE: None}), len(book.students) * len(listing)
        rows, known = list[Row](), {}
        for place, row in enumerate(table):
            if not (is_blank(row.cells["file"]) and is_blank(row.cells[str(table.text_column)])):
                if place < listed:
                    known[len(rows)] = place
                    row.cells.update(dict.fromkeys({"id"} & row.cells.keys() - {*roster.columns}))
                rows.append(row)
        table = dataclasses.replace(table, name=folder.name, read_rows=rows.__iter__)
        columns = dataclasses.replace(book.columns, text=table.text_column, marks=None)
        return merged(book, from_sheet(with_essays_read(table), columns), asking, known)


def _as_worksheet(book: Markbook) -> Table:
    """The class, to list late documents by. It lacks what says nothing of whose one is."""
    rows = []
    for student in book.students:
        cells = dict(student.row.cells)
        if is_files_name(student.row) and not (student.name or student.ids):
            cells["id"] = None
        if student.stamp and "file" in cells:  # Another student may call their file the same.
            cells["file"] = None
        rows.append(Row(student.row.number, cells))
    table = Table(book.table.name, book.table.columns, rows.__iter__)
    return table.renamed({str(book.columns.text): None, "file": _EARLIER_FILE})

"""Joins submissions to the table that lists them: a sheet of marks, or a grading worksheet.

`column_matches` finds every column that could name them, `certain_match` chooses one or stops,
and `joined` makes the table.
"""

import collections
import dataclasses
import enum
import logging
import re
import statistics
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers.archives import Member
from skipflow_tf.readers.cells import CellValue, advised, advisories_of, cell_text, is_blank, quoted
from skipflow_tf.readers.essay_text import essay_in
from skipflow_tf.readers.names import (
    ID_WORDS,
    SCORE_WORDS,
    TEXT_WORDS,
    is_called,
    is_group_name,
    is_id_name,
    name_parts,
    name_words,
)
from skipflow_tf.readers.submissions import Submission, is_name, is_note, is_typed, letters
from skipflow_tf.readers.table import Row, Table, list_files, list_rows

_NAMING_WORDS = ID_WORDS | TEXT_WORDS | {"file", "filename", "username"}
# Moodle's status, as in "Draft (not submitted)".
_DRAFT = re.compile(
    r"(draft|entwurf|brouillon|borrador|rascunho|bozza|concept|utkast|szkic|черновик|草稿|下書き)"
    r" ?[(（]",
    re.IGNORECASE,
)
_SMALL_NUMBER = re.compile(r"\d\d?|100")  # As rows, ranks and marks have.

Files = frozenset[Member]  # Those of every submission that a cell could mean.
Reader = Callable[[Submission], tuple[str, str]]  # It gives the file that is read, and its text.

logger = logging.getLogger(__name__)


class By(enum.IntEnum):
    """What a cell calls a submission by."""

    NAME = 1  # Of a person, a group, or a file without its suffix. Two students may share one.
    NUMBER = 2
    FILE = 3


@dataclasses.dataclass(frozen=True, eq=False)
class Match:
    """The join that one column would make."""

    column: str
    submissions: list[Submission]
    rows: dict[int, Files]
    by: By
    may_be_chance: bool

    @property
    def count(self) -> int:
        return len(set(self.rows.values()))

    @property
    def is_of_groups(self) -> bool:
        return is_group_name(self.column)

    @property
    def shared(self) -> set[int]:
        """The rows that name a file which another row names too."""
        claims: collections.Counter[Member] = collections.Counter()
        for files, count in (named := collections.Counter(self.rows.values())).items():
            claims.update(dict.fromkeys(files, count))
        contested = {files for files in named if any(claims[file] > 1 for file in files)}
        return {row for row, files in self.rows.items() if files in contested}

    def explains(self, other: "Match") -> bool:
        """Whether this joins all that the other does, and none of it differently."""
        ours: dict[Files, set[Files]] = {files: set() for files in other.rows.values()}
        for row in other.rows.keys() & self.rows.keys():
            ours[other.rows[row]].add(self.rows[row])
        return all(own and not any(map(files.isdisjoint, own)) for files, own in ours.items())

    def outranks(self, other: "Match") -> bool:
        """Whether the other holds marks, a few codes, or numbers where this has file names."""
        if self.may_be_chance:
            return False
        if other.may_be_chance and is_called(other.column, SCORE_WORDS):
            return True
        if self.by is By.FILE and other.by is By.NUMBER and 2 * self.count > other.count:
            return True
        return other.count < len(other.rows) and 2 * other.count < self.count


class _Hit(NamedTuple):
    """A cell that names some files."""

    row: int
    key: str
    by: By
    files: Files
    owner: Submission  # Of one of the files.
    has_name: bool  # Whether the row also has the name that the platform wrote on that file.


def column_matches(table: Table, submissions: list[Submission]) -> list[Match]:
    """One for each column in which any cell names a submission."""
    owner = {member: each for each in submissions for member in each.members}
    found = collections.defaultdict(list)
    for column, hit in _hits(table, _index(submissions), owner):
        found[column].append(hit)
    matches = []
    for column, hits in found.items():
        by = statistics.mode(hit.by for hit in hits)
        may_be_chance = by is By.NUMBER and not _are_ids(column, hits, len(submissions))
        rows = {hit.row: hit.files for hit in hits}
        matches.append(Match(column, submissions, rows, by, may_be_chance))
    if any(is_group_name(column) and hits[0].owner.may_be_group for column, hits in found.items()):
        # Then the number in a folder's name is the group's, and no participant's.
        return [match for match in matches if match.is_of_groups or match.by is not By.NUMBER]
    return matches


def certain_match(table: Table, matches: list[Match], file_column: str | None) -> Match:
    """The match of the column that the user named, or else the one that explains the others."""

    def doubt(cause: str, candidates: list[Match]) -> Question:
        return Question(
            f"{table.name}: {cause}. Say which column names each row's file or student, with "
            "--file_column.",
            "file_column",
            list(dict.fromkeys(match.column for match in candidates)) or table.columns,
        )

    if file_column:
        if not (own := [match for match in matches if match.column == file_column]):
            raise doubt(f"column {file_column!r} names none of the submissions", matches)
        return max(own, key=lambda match: match.count)
    rivals = [each for each in matches if not any(other.outranks(each) for other in matches)]
    # An id comes before a name, which may be that of a namesake who has no row.
    best = max(rivals, key=lambda m: (not m.may_be_chance, m.by > By.NAME, m.count, m.by))
    name = repr(best.column)
    if others := [each for each in rivals if not best.explains(each)]:
        cause = f"columns {name} and {others[0].column!r} give the rows different essays"
        raise doubt(cause, [best, *rivals])
    if best.may_be_chance:
        raise doubt(f"the numbers in column {name} may match the files by chance", rivals)
    if best.by is not By.NAME and not best.is_of_groups and best.shared:
        raise doubt(f"column {name} gives one essay to several rows", rivals)
    return best


def joined(table: Table, match: Match, read: Reader) -> Table:
    """The table's rows in its order, then the submissions that it does not list."""
    column = match.column
    logger.info("%s: column %r names the essays' files.", table.name, column)
    is_export = any(each.student is not None for each in match.submissions)
    typed = next((c for c in table.columns if name_words(c) == ["online", "text"]), "")
    submission_of = _submissions_by_row(table, match)
    if namesakes := [number for number in match.rows if number not in submission_of]:
        logger.warning(
            "warning: %s, %s: more than one student or file has the name in column %r, so no essay "
            "is joined. Tell them apart by an id or, if they are groups, call the column Group.",
            *(table.name, list_rows(namesakes), column),
        )
    lacks_text = {number: is_blank(cells.get(typed)) for number, cells in table}
    if unmatched := [n for n, lacks in lacks_text.items() if lacks and n not in match.rows]:
        logger.warning("warning: %s, %s: no such essay file.", table.name, list_rows(unmatched))
    listed = {member for each in submission_of.values() for member in each.members}
    following = max(lacks_text) + 1
    if unlisted := [each for each in match.submissions if each.members[0] not in listed]:
        paths = list_files([str(each.members[0].path) for each in unlisted])
        logger.warning(
            "warning: %s has no row for %d of the files; they follow from row %d: %s.",
            *(table.name, len(unlisted), following, paths),
        )
    added = [name for name in ("id", "file") if name not in map(str.lower, table.columns)]
    if match.is_of_groups or (is_export and is_id_name(column)):
        added = [name for name in added if name != "id"]
    if any(each.student or each.owner for each in unlisted) and "student" not in table.columns:
        added.append("student")
    text_column = "text"
    while text_column in table.columns:
        text_column = f"file_{text_column}"
    columns = list(dict.fromkeys([*table.columns, *added, text_column]))

    def row_for(number: int, cells: dict[str, CellValue], each: Submission | None) -> Row:
        about: dict[str, CellValue] = {}
        if each:
            about["file"], about["text"] = _with_typed(each, *read(each), cells.get(typed))
            stem = str(each.members[0].path.with_suffix(""))
            about["id"] = stem if each.student is None else each.id
            about["student"] = (each.student or each.owner) if number >= following else None
        elif number in match.rows:
            about["text"] = advised("", "same_name")
        elif not is_blank(cells.get(typed)):
            about["text"] = cells[typed]
        elif is_export:
            about["text"] = advised("", "no_submission")
        if is_export and any(
            _DRAFT.match(cell_text(cells[c])) for c in table.columns if c != typed
        ):
            about["text"] = advised(about["text"], "draft")
        new = {**{key: about.get(key) for key in added}, text_column: about.get("text")}
        return Row(number, cells | new)

    def read_rows() -> Iterator[Row]:
        for number, cells in table:
            yield row_for(number, cells, submission_of.get(number))
        for number, each in enumerate(unlisted, following):
            key: str | None = each.student if match.by is By.NAME else each.id
            if each.student is None:
                path = each.members[0].path
                name = each.owner or (path.stem if is_name(path.stem) else None)
                key = name if match.by is By.NAME else str(path)
            cells = dict.fromkeys(table.columns) | {column: key}
            if "student" in cells:
                cells["student"] = each.student or each.owner or cells["student"]
            yield row_for(number, cells, each)

    return Table(table.name, columns, read_rows, text_column)


def _are_ids(column: str, hits: list[_Hit], submissions: int) -> bool:
    """Whether these numbers are the submissions' own, and not a count that has the same ones."""
    is_called_so = is_called(column, _NAMING_WORDS)
    are_large = not any(_SMALL_NUMBER.fullmatch(hit.key) for hit in hits)
    if hits[0].owner.student is None:
        return is_called_so or (are_large and 2 * len(hits) > submissions)
    are_borne_out = 2 * sum(hit.has_name or not hit.owner.may_be_group for hit in hits) > len(hits)
    return are_borne_out and are_large and (is_called_so or not hits[0].key.isdigit())


def _hits(
    table: Table, index: dict[tuple[str, str], Files], owner: dict[Member, Submission]
) -> Iterator[tuple[str, _Hit]]:
    """Each cell that is a key of the index, with its column."""
    first, last = name_parts(table.columns)
    groups = set(filter(is_group_name, table.columns))
    for row, cells in table:
        keys = {column: _key(cell) for column, cell in cells.items()}
        names = {column: _person(key) for column, key in keys.items()}
        words = [name for name in names.values() if name[1:] and not name.isdigit()]
        for column, key in keys.items():
            tried = [("file", key), ("stem", key), ("person", names[column])]
            if column not in groups:
                tried += [("login", key), ("participant", re.sub(r"^\D+", "", key))]
            if column == last and first:
                tried += [("person", names[first] + names[last])]
                tried += [("person", names[last] + names[first])]
            if not (known := [each for each in tried if each in index]):
                continue
            kind, files = known[0][0], index[known[0]]
            if kind == "person" and known[1:]:
                files = files.union(*map(index.__getitem__, known))
            is_number = key.isdigit() or kind == "participant"
            by = By.FILE if kind == "file" else By.NUMBER if is_number else By.NAME
            whose = owner[next(iter(files))]
            name = _person(_key(whose.student))
            has_name = any(word in name or word == name + whose.id for word in words)
            yield column, _Hit(row, key, by, files, whose, has_name)


def _index(submissions: list[Submission]) -> dict[tuple[str, str], Files]:
    """The files that each key could mean, such as ("stem", "ana") or ("login", "4101")."""
    index: dict[tuple[str, str], list[Member]] = collections.defaultdict(list)
    for each in submissions:
        path = each.members[0].path
        if each.student is None:
            keys = [("file", _key(name)) for name in (str(path), path.name)]
            keys += [("stem", _key(name)) for name in (str(path.with_suffix("")), path.stem)]
            keys += [("person", _person(_key(each.owner)))]
            keys += [("login", _key(login)) for login in each.logins]
        else:
            kind = "participant" if each.may_be_group else "login"
            keys = [("person", _person(_key(each.student)))]
            keys += [(kind, _key(login)) for login in each.logins]
        for key in keys:
            index[key] += each.members
    return {key: frozenset(members) for key, members in index.items() if key[1]}


def _key(name: CellValue) -> str:
    """Forgives case, Windows' slashes, macOS's accents, and a spreadsheet's 7 for 007."""
    text = unicodedata.normalize("NFC", cell_text(name)[:1000])
    text = text.strip().replace("\\", "/").casefold()
    return (text.lstrip("0") or "0") if text.isdigit() else text.removeprefix("./")


def _person(key: str) -> str:
    """Platforms drop or change the punctuation: Canvas writes `O'Neil, Al` as `oneilal`."""
    return re.sub(r"[\s_,.:/&'’\"-]", "", key)


def _submissions_by_row(table: Table, match: Match) -> dict[int, Submission]:
    """Namesakes get none, since nothing says which is whose."""
    owner = {member: each for each in match.submissions for member in each.members}
    namesakes = match.shared if match.by is By.NAME and not match.is_of_groups else set()
    found = {}
    for number, cells in table:
        if number in namesakes or not (files := match.rows.get(number)):
            continue
        first, *others = sorted({owner[file] for file in files}, key=lambda each: each.id)
        if not others:
            found[number] = first
        elif len({file.path.with_suffix("") for file in files}) == 1:  # ana.docx and ana.pdf.
            found[number] = Submission(first.id, [each.members[0] for each in (first, *others)])
        elif match.by is not By.NAME:
            raise SkipFlowError(
                f"{table.name}, row {number}: {quoted(cells[match.column])} could be "
                f"{first.members[0].path} or {others[0].members[0].path}. Write the file's whole "
                "path, or take one of them away."
            )
    return found


def _with_typed(each: Submission, file: str, text: str, cell: CellValue) -> tuple[str | None, str]:
    """The longer of a file's text and the one that Moodle's worksheet says was typed."""
    typed = letters(essay_in(cell_text(cell)))
    if any(map(is_typed, each.members)) or typed in ("", letters(text)) or is_note(typed, text):
        return file, text
    if len(typed) <= len(letters(text)):
        return file, advised(text, "several_files")
    is_lost = {"unreadable", "content_lost"} & set(advisories_of(text))
    return None, advised(cell, "several_files", content_lost=is_lost)

"""Finds ASAP's table in a folder or an archive, and opens it."""

import contextlib
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from skipflow_tf.data.tables import Row as TableRow
from skipflow_tf.data.tables import Table
from skipflow_tf.data.tables.archives import check_unpacked_size, reporting_damage
from skipflow_tf.data.tables.encoding import check_encoding, detect_encoding
from skipflow_tf.data.tables.notices import quietly, reporting_failure
from skipflow_tf.data.tables.opening import open_file, spool
from skipflow_tf.errors import SkipFlowError

STEM = "training_set_rel3"
REQUIRED_COLUMNS = ("essay_id", "essay_set", "essay", "domain1_score")
MAX_BYTES = 200 * 2**20  # Of a table in an archive. ASAP is 16 MB.

_SUFFIXES = (".tsv", ".txt", ".csv", ".xlsx", ".zip")  # The best copy first.


def find_table(path: Path) -> Path | None:
    """`path` if it is a file; else ASAP's table or archive in that folder, or one level down."""
    if not path.is_dir():
        return path if path.exists() else None
    for pattern in ("*", "*/*"):
        files = [file for file in path.glob(pattern) if file.is_file()]
        if best := _best_copy(map(str, files)):
            return Path(best)
        for file in sorted(files):
            if file.suffix.lower() == ".zip" and holds_table(file):
                return file
    return None


def holds_table(path: Path) -> bool:
    """Whether a file has ASAP's name or ASAP's columns, or is an archive of such a file."""
    if path.name.lower().startswith((f"{STEM}.", "asap-aes")):
        return True
    if path.is_file():  # Looking into a pipe would use it up.
        with quietly(), contextlib.suppress(SkipFlowError):
            open_asap(path)
            return True
    return False


def open_asap(path: Path, encoding: str | None = None) -> Table:
    """The table in a file or an archive, with its columns named as in the original."""
    check_encoding(encoding)
    with reporting_failure(str(path)):
        file = _unpack(path)
        table = open_file(file, str(path), encoding or asap_encoding(file))
    names = [re.sub(r"[\s-]+", "_", column.lower()) for column in table.columns]
    if not set(REQUIRED_COLUMNS) <= set(names):
        raise SkipFlowError(
            f"{path}: has no header with ASAP's columns ({', '.join(REQUIRED_COLUMNS)}). "
            f"The scored essays are in {STEM}.tsv."
        )

    def read_renamed() -> Iterator[TableRow]:
        for number, cells in table:
            yield TableRow(number, dict(zip(names, cells.values(), strict=True)))

    return Table(table.name, names, read_renamed)


def asap_encoding(path: Path) -> str:
    """ASAP is in Windows-1252 unless it was saved again as Unicode."""
    found = detect_encoding(path) or ""
    return found if found.startswith("utf") else "cp1252"


def _best_copy(names: Iterable[str]) -> str | None:
    copies = [
        (_SUFFIXES.index(file.suffix), name)
        for name in names
        if (file := PurePosixPath(name.lower().replace("\\", "/"))).suffix in _SUFFIXES
        and file.name.startswith((f"{STEM}.", f"{STEM} (", "asap-aes.zip"))
    ]
    return min(copies)[1] if copies else None


def _unpack(path: Path) -> Path:
    """The text or workbook inside up to three layers of zip, as Kaggle has served it."""
    file = path
    for _ in range(4):
        if not zipfile.is_zipfile(file):
            return file
        with reporting_damage(str(path)), zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return file
            if (name := _best_copy(archive.namelist())) is None:
                break
            check_unpacked_size(archive, [name], MAX_BYTES, str(path))
            file = spool(archive.open(name))
    raise SkipFlowError(f"{path}: holds no {STEM}.tsv or {STEM}.xlsx.")

"""Opens zip archives within limits, and lists the files of a folder or a zip."""

import contextlib
import dataclasses
import logging
import re
import shutil
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage.files import reporting_failure
from skipflow_tf.storage.scratch import new_folder

UNREADABLE = "is in a format that cannot be read. Save it as .docx, PDF or .txt."

MOST_MEMBERS = 20_000
MOST_ZIP_BYTES = 2**30
MOST_NESTING = 3  # A download that holds a platform's zip that holds a student's.
_HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # ~$ is Word's lock file.
_PACKAGES = (".pages", ".key")  # On a Mac, such a folder is one document.

# What zipfile and the XML parsers raise. RuntimeError covers a password and endless nesting.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError)
_BAD_CONTENT = (LookupError, ValueError, TypeError, AttributeError)  # A part is not as it must be.

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Member:
    """A file among the essays."""

    path: PurePosixPath  # Within its folder or archive.
    name: str  # For messages.
    file: Path | None  # Where its bytes are. None if it could not be unpacked.
    fault: str = ""
    # The scratch folder lasts for as long as any of its files is wanted.
    scratch: "_Unpacker | None" = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def on_disk(self) -> Path:
        if self.file is None:
            raise SkipFlowError(self.fault)
        return self.file


def folder_members(folder: Path) -> list[Member]:
    if folder.suffix.lower() in _PACKAGES:
        return [Member(PurePosixPath(folder.name), str(folder), None, f"{folder}: {UNREADABLE}")]
    paths = set(visible_files(folder))
    members = [Member(PurePosixPath(p.as_posix()), str(folder / p), folder / p) for p in paths]
    found = []
    for member in members:
        inner = _Unpacker().opened(member) if member.suffix == ".zip" else [member]
        names = [each.path.relative_to(member.path) for each in inner if each.scratch]
        places = member.path.parent, member.path.with_suffix("")
        if names and any(all(Path(place, n) in paths for n in names) for place in places):
            logger.info("%s: is skipped, since its files lie unpacked beside it.", member.name)
        else:
            found += inner
    return _with_packages_whole(found)


def zip_members(file: Path, name: str) -> list[Member]:
    return _with_packages_whole(_Unpacker().unpack(Member(PurePosixPath(), name, file)))


def visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and _is_seen(relative := path.relative_to(folder)):
            yield relative


def part_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """The names in an Office file, each under its usual spelling: lower case, with slashes."""
    return {part.replace("\\", "/").lower(): part for part in archive.namelist()}


def check_unpacked_size(
    archive: zipfile.ZipFile, parts: Sequence[str], most_bytes: int, name: str
) -> None:
    members = [archive.getinfo(part) for part in parts]
    if sum(member.file_size for member in members) > most_bytes:
        raise SkipFlowError(f"{name}: holds over {most_bytes >> 20} MB unpacked, the limit.")
    # A stated size may be false. Unpacked in small pieces, such a part fails its checksum.
    for member in members:
        with _open_entry(archive, member) as part:
            while part.read(2**20):
                pass


@contextlib.contextmanager
def opened_zip(path: Path, name: str) -> Iterator[zipfile.ZipFile]:
    with reporting_damage(name), zipfile.ZipFile(path) as archive:
        # zipfile looks from the end, so in half a download it finds the last student's document.
        if min((entry.header_offset for entry in archive.infolist()), default=0):
            raise zipfile.BadZipFile("it is cut short")
        yield archive


@contextlib.contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        with reporting_failure(name):
            yield
    except SkipFlowError:
        raise
    except _DAMAGE + _BAD_CONTENT as error:
        cause = " ".join(str(error).split())[:80]
        raise SkipFlowError(f"{name}: is damaged ({cause}). Save or copy it again.") from error


class _Unpacker:
    """Keeps to the limits over an archive and all those within it.

    Files are written under numbers, so that no name in an archive decides where anything goes.
    """

    def __init__(self) -> None:
        self._folder = new_folder()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._members = self._bytes = self._written = 0

    def unpack(self, archive: Member, depth: int = 1) -> list[Member]:
        name = archive.name
        if depth > MOST_NESTING:
            raise SkipFlowError(f"{name}: lies within {MOST_NESTING} other zips, the limit.")
        with opened_zip(archive.on_disk(), name) as opened:
            entries = [entry for entry in opened.infolist() if not entry.is_dir()]
            count = self._members + len(entries)
            size = self._bytes + sum(entry.file_size for entry in entries)
            if count > MOST_MEMBERS or size > MOST_ZIP_BYTES:
                raise SkipFlowError(
                    f"{name}: holds over {MOST_MEMBERS:,} files or {MOST_ZIP_BYTES >> 20} MB "
                    "unpacked, the limit. Unpack it yourself, and give the folder."
                )
            self._members, self._bytes = count, size
            members = [self._extract(opened, e, archive) for e in entries if _is_seen(_path(e))]
        return [each for member in members for each in self.opened(member, depth + 1)]

    def opened(self, member: Member, depth: int = 1) -> list[Member]:
        """A zip's files. One that cannot be unpacked stays a file, with its fault."""
        try:
            return (member.suffix == ".zip" and self.unpack(member, depth)) or [member]
        except SkipFlowError as error:
            return [dataclasses.replace(member, file=None, fault=str(error))]

    def _extract(self, opened: zipfile.ZipFile, entry: zipfile.ZipInfo, archive: Member) -> Member:
        inner = _path(entry)
        path, name = archive.path / inner, f"{archive.name}/{inner}"
        if entry.flag_bits & 1:
            return Member(path, name, None, f"{name}: has a password. Unpack the zip yourself.")
        self._written += 1
        file = self._folder / (str(self._written) + re.sub(r"[^.\w]", "_", inner.suffix[:9]))
        try:
            with reporting_damage(name), _open_entry(opened, entry) as part, file.open("wb") as to:
                shutil.copyfileobj(part, to)  # In pieces, so a false size fails early.
        except SkipFlowError as error:
            return Member(path, name, None, str(error))
        return Member(path, name, file, scratch=self)


def _with_packages_whole(members: list[Member]) -> list[Member]:
    def whole(member: Member) -> Member:
        for folder in reversed(member.path.parents):
            if folder.suffix.lower() in _PACKAGES:
                inside = member.path.relative_to(folder)
                name = member.name[: -len(f"/{inside}")]
                return Member(folder, name, None, f"{name}: {UNREADABLE}")
        return member

    return list(dict.fromkeys(map(whole, members)))


def _is_seen(path: Path | PurePosixPath) -> bool:
    return bool(path.parts) and not any(part.startswith(_HIDDEN) for part in path.parts)


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # Macs write UTF-8 without saying so.
        as_utf8 = name.encode("cp437", "replace").decode("utf-8", "replace")
        name = name if "\ufffd" in as_utf8 or "?" in as_utf8 else as_utf8
    return PurePosixPath(*(part for part in re.split(r"[/\\]", name) if part.strip(".")))


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """zipfile unpacks the other kinds of compression with no limit on a piece's size."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("an unusual kind of compression")
    return archive.open(entry)

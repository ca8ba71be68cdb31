"""Opens zip archives within limits: a class's download, a .docx, an .odt or an .xlsx."""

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

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.table import reporting_failure
from skipflow_tf.storage.scratch import new_folder

logger = logging.getLogger(__name__)

# Guards for the formats that are zip archives: .docx, .xlsx and Kaggle's download.

ZIP_SIGNATURE = b"PK\x03\x04"
# What zipfile and the XML parsers raise. RuntimeError covers a password and endless nesting.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError)


@contextlib.contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        with reporting_failure(name):
            yield
    except SkipFlowError:
        raise
    except (*_DAMAGE, LookupError, ValueError, TypeError, AttributeError) as error:
        cause = " ".join(str(error).split())[:80]
        raise SkipFlowError(f"{name}: is damaged ({cause}). Save or copy it again.") from error


def check_unpacked_size(
    archive: zipfile.ZipFile, parts: Sequence[str], most_bytes: int, name: str
) -> None:
    members = [archive.getinfo(part) for part in parts]
    if sum(member.file_size for member in members) > most_bytes:
        raise SkipFlowError(f"{name}: holds over {most_bytes >> 20} MB unpacked, the limit.")
    # A stated size may be false. Unpacked in small pieces, such a part fails its checksum.
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("an unusual kind of compression")
        with archive.open(member) as part:
            while part.read(2**20):
                pass


# Unpacks the parts of a .docx or an .odt, within one limit for them all.

MOST_BYTES = 20 * 2**20  # Of the text and its formatting; pictures are never unpacked.
MOST_TAGS = 250_000


class Package:
    def __init__(self, archive: zipfile.ZipFile, name: str, most_tags: int = MOST_TAGS) -> None:
        self.parts = {part.replace("\\", "/").lower(): part for part in archive.namelist()}
        self._archive, self._name, self._tags_left = archive, name, most_tags
        self._unpacked: list[str] = []

    def read(self, part: str) -> bytes:
        self._unpacked.append(self.parts[part.lower()])
        check_unpacked_size(self._archive, self._unpacked, MOST_BYTES, self._name)
        content = self._archive.read(self._unpacked[-1])
        self._tags_left -= content.count(b"<")
        if self._tags_left < 0:
            raise SkipFlowError(f"{self._name}: has over {MOST_TAGS:,} tags, the limit.")
        if b"<!ENTITY" in content.replace(b"\0", b""):  # Which would expand past both limits.
            raise zipfile.BadZipFile("it defines XML entities")
        return content


# Lists the files of a folder or a zip archive, unpacking archives into a scratch folder.

MOST_MEMBERS = 20_000
MOST_ZIP_BYTES = 2**30
MOST_NESTING = 3  # A download that holds a platform's zip that holds a student's.
_HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # ~$ is Word's lock file.
_PACKAGES = (".pages", ".key")  # On a Mac, such a folder is one document.


@dataclasses.dataclass(frozen=True)
class Member:
    """A file among the essays."""

    path: PurePosixPath  # Within its folder or archive.
    name: str  # For messages.
    file: Path | None  # Where its bytes are. None if it could not be unpacked.
    fault: str = ""
    # The scratch folder lasts for as long as any of its files is wanted.
    scratch: "Unpacker | None" = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def on_disk(self) -> Path:
        if self.file is None:
            raise SkipFlowError(self.fault)
        return self.file


class Unpacker:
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
        with reporting_damage(name), zipfile.ZipFile(archive.on_disk()) as opened:
            entries = [entry for entry in opened.infolist() if not entry.is_dir()]
            count, size = self._members + len(entries), self._bytes
            size += sum(entry.file_size for entry in entries)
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
            with reporting_damage(name):
                check_unpacked_size(opened, [entry.filename], MOST_ZIP_BYTES, name)
                with opened.open(entry) as packed, file.open("wb") as copy:
                    shutil.copyfileobj(packed, copy)
        except SkipFlowError as error:
            return Member(path, name, None, str(error))
        return Member(path, name, file, scratch=self)


def zip_members(file: Path, name: str) -> list[Member]:
    return _with_packages_whole(Unpacker().unpack(Member(PurePosixPath(), name, file)))


def folder_members(folder: Path) -> list[Member]:
    if folder.suffix.lower() in _PACKAGES:
        return [_package(PurePosixPath(folder.name), str(folder))]
    paths = set(visible_files(folder))
    members = [Member(PurePosixPath(p.as_posix()), str(folder / p), folder / p) for p in paths]
    found = []
    for member in members:
        inner = Unpacker().opened(member) if member.suffix == ".zip" else [member]
        names = [each.path.relative_to(member.path) for each in inner if each.scratch]
        places = member.path.parent, member.path.with_suffix("")
        if names and any(all(Path(place, n) in paths for n in names) for place in places):
            logger.info("%s: is skipped, since its files lie unpacked beside it.", member.name)
        else:
            found += inner
    return _with_packages_whole(found)


def visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and _is_seen(relative := path.relative_to(folder)):
            yield relative


def _with_packages_whole(members: list[Member]) -> list[Member]:
    def whole(member: Member) -> Member:
        for folder in reversed(member.path.parents):
            if folder.suffix.lower() in _PACKAGES:
                return _package(
                    folder, member.name[: -len(str(member.path.relative_to(folder))) - 1]
                )
        return member

    return list(dict.fromkeys(map(whole, members)))


def _package(path: PurePosixPath, name: str) -> Member:
    fault = f"{name}: is in a format that cannot be read. Save it as .docx, PDF or .txt."
    return Member(path, name, None, fault)


def _is_seen(path: Path | PurePosixPath) -> bool:
    return bool(path.parts) and not any(part.startswith(_HIDDEN) for part in path.parts)


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # Macs write UTF-8 without saying so.
        as_utf8 = name.encode("cp437", "replace").decode("utf-8", "replace")
        name = name if "\ufffd" in as_utf8 or "?" in as_utf8 else as_utf8
    return PurePosixPath(*(part for part in re.split(r"[/\\]", name) if part.strip(".")))

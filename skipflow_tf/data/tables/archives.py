"""Guards for the formats that are zip archives: .docx, .xlsx and Kaggle's download."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator, Sequence

from skipflow_tf.data.tables.notices import reporting_failure
from skipflow_tf.errors import SkipFlowError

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

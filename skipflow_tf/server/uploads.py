"""Files in, and a sheet or a gradebook out. A scratch folder lasts for one request."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import Response

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.conversion import as_text
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.gradebook import Upload, hand_back
from skipflow_tf.marking.markbook import Choices
from skipflow_tf.marking.sheet import from_sheet
from skipflow_tf.marking.students import Columns
from skipflow_tf.readers import Table, table_writer
from skipflow_tf.server.messages import Gradebook
from skipflow_tf.server.settings import Limits
from skipflow_tf.storage import scratch

_MOST_FOLDERS = 8
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def read_files(uploads: Sequence[UploadFile], limits: Limits, **options: object) -> Response:
    """`options` are those of `reading.read_upload`."""
    with scratch.folder() as own:
        folder = Path(own, "upload")
        for number, upload in enumerate(uploads, 1):
            _store(upload, number, folder)
        given = {"most_essays": limits.essays, "most_megabytes": limits.megabytes, **options}
        try:
            done = subprocess.run(
                [sys.executable, "-m", "skipflow_tf.server.reading", folder],
                input=json.dumps(given).encode(),
                capture_output=True,
                timeout=limits.reading_seconds,
                env=os.environ | {scratch.SHARED: str(own)},  # Its files go, even if it is killed.
            )
        except subprocess.TimeoutExpired:
            cause = f"The files take over {limits.reading_seconds:g} seconds to read, the limit."
            raise HTTPException(413, cause) from None
    if done.returncode:
        raise SkipFlowError("The reader failed on these files. Try them a few at a time.")
    status, _, body = done.stdout.partition(b" ")
    return Response(body, int(status), media_type="application/json")


def write_sheet(table: Table, suffix: str) -> Response:
    with scratch.folder() as own:
        path = Path(own, f"scores.{suffix}")
        with table_writer(path, table.columns) as writer:
            for row in table:
                writer.write(list(row.cells.values()))
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[suffix])


def write_gradebook(body: Gradebook) -> dict[str, Any]:
    book = from_sheet(body.table(), Columns())
    if body.scale:
        book.set_scale(parse_scale(body.scale), Asking())
    grades = None if body.grades is None else as_text(body.grades)
    choices = Choices(body.gradebook_column, body.gradebook_score, grades)
    upload = hand_back(book, choices, body.replace_grades)
    book.require_marks()
    return described(upload)


def described(upload: Upload) -> dict[str, Any]:
    overview, _, *remarks = upload.summary  # The second sentence says what `conversion` does.
    first, second, *_ = [*(base64.b64encode(file).decode() for file in upload.files), None, None]
    own = {name: getattr(upload, name) for name in ("platform", "conversion", "count", "withheld")}
    return own | {"summary": [overview, *remarks], "content": first, "second_content": second}


def _store(upload: UploadFile, number: int, folder: Path) -> None:
    """Platforms name the student in a file's name or its folder's, so those are kept."""
    parts = [part for part in re.split(r"[/\\]", upload.filename or "") if part.strip(". ")]
    parts = [re.sub(r'[\0-\x1f:*?"<>|]', "_", part) for part in parts[-_MOST_FOLDERS:]]
    path = folder.joinpath(*parts or ["essay"])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            path = path.with_stem(f"{path.stem} ({number})")
        with path.open("xb") as file:
            shutil.copyfileobj(upload.file, file)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "its name is not text"
        raise SkipFlowError(f"{path.name[:80]!r}: cannot be taken in: {cause}.") from error

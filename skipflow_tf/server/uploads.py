"""Files in and a sheet out, each through a scratch folder that lasts for one request."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import Response

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import table_writer
from skipflow_tf.server.messages import Sheet
from skipflow_tf.server.settings import Limits
from skipflow_tf.serving.score_file import carried_names
from skipflow_tf.storage import scratch

_MOST_FOLDERS = 8
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def read_files(uploads: Sequence[UploadFile], limits: Limits, **options: str | None) -> Response:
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


def write_sheet(sheet: Sheet) -> Response:
    added = list(sheet.scores[0]) if sheet.scores else []
    with scratch.folder() as own:
        path = Path(own, f"scores.{sheet.format}")
        with table_writer(path, [*carried_names(sheet.columns, added), *added]) as writer:
            for cells, scores in zip(sheet.rows, sheet.scores, strict=True):
                writer.write([*cells, *(scores[name] for name in added)])
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[sheet.format])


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

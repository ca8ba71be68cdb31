"""The five folds of Taghipour and Ng (2016), which the paper and its successors all use."""

import dataclasses
import hashlib
import http.client
import logging
import os
import urllib.request
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skipflow_tf import files
from skipflow_tf.data.essays import Fold
from skipflow_tf.data.tables.encoding import read_text
from skipflow_tf.errors import SkipFlowError

logger = logging.getLogger(__name__)

COMMIT = "becd233ccd4788fd307da77a41b4731d31c0fab9"
URL = f"https://raw.githubusercontent.com/nusnlp/nea/{COMMIT}/data"
TIMEOUT_SECONDS = 5.0
PARTS = ("train", "dev", "test")
CHECKSUMS = {
    "fold_0/train_ids.txt": "3e048c1f8de0e8b2ccfc71524fdaffb3f3d2a909e0cdedc7c5d1a5aa129ab7ac",
    "fold_0/dev_ids.txt": "4e03bb0a5c42b0c97aee01feee3a3190a1981c926919faab7be44b0531626028",
    "fold_0/test_ids.txt": "f2a9b55496ef36e45cdb0260eb004f715ae62013980edfc2f463b15fcb8fd296",
    "fold_1/train_ids.txt": "548bc7acbaeae0af465d95fd63e712f4a4ab2084cb02258c0514b6b1691ce01e",
    "fold_1/dev_ids.txt": "f2a9b55496ef36e45cdb0260eb004f715ae62013980edfc2f463b15fcb8fd296",
    "fold_1/test_ids.txt": "4887e001d4adef3d283f5c5e303c249f2a8d4be0d7ceae6f58896058feeb4432",
    "fold_2/train_ids.txt": "eed33e6e97ba07bc3c6f0ad9b56ba8b1f8cbd7d775f86e98e246092e8c641a04",
    "fold_2/dev_ids.txt": "4887e001d4adef3d283f5c5e303c249f2a8d4be0d7ceae6f58896058feeb4432",
    "fold_2/test_ids.txt": "16f361ccc7a347efc70357b3c3304ab3a7ca23021dcfb1410752367d64053b49",
    "fold_3/train_ids.txt": "895f4d7ad56da1eeb20979444fb944f9756821b135d41be3d6ee98af8092aa4c",
    "fold_3/dev_ids.txt": "16f361ccc7a347efc70357b3c3304ab3a7ca23021dcfb1410752367d64053b49",
    "fold_3/test_ids.txt": "292ec9e06fb4eddb7be899c97979990c62b839e8f1c70310aa324a89dc5981e8",
    "fold_4/train_ids.txt": "7b0f9f868ed2740d72d7bd838735020050575f363d1f10d28f15ee23ade41c67",
    "fold_4/dev_ids.txt": "292ec9e06fb4eddb7be899c97979990c62b839e8f1c70310aa324a89dc5981e8",
    "fold_4/test_ids.txt": "4e03bb0a5c42b0c97aee01feee3a3190a1981c926919faab7be44b0531626028",
}


class FoldsUnavailable(Exception):
    """The standard folds could not be downloaded. The message says why."""


@dataclasses.dataclass(frozen=True)
class FoldIds:
    """The essay ids of every fold, over all prompts."""

    folder: Path
    part_of: tuple[dict[int, str], ...]  # For each fold, essay id -> "train", "dev" or "test".
    standard: bool

    def select(self, essay_ids: Sequence[int], prompt: int) -> tuple[Fold, ...]:
        """The folds as rows of `essay_ids`. Ids that only the folds list are passed over."""
        folds = []
        for k, part_of in enumerate(self.part_of):
            if unlisted := [essay_id for essay_id in essay_ids if essay_id not in part_of]:
                raise SkipFlowError(
                    f"{self.folder / f'fold_{k}'}: leaves out {len(unlisted)} of prompt {prompt}'s "
                    f"essays, first {unlisted[0]}. The folds are cut short, or are for other data."
                )
            parts = np.array([part_of[essay_id] for essay_id in essay_ids])
            if empty := [part for part in PARTS if part not in parts]:
                file = self.folder / _file_name(k, empty[0])
                raise SkipFlowError(f"{file}: lists none of the data's essays for prompt {prompt}.")
            folds.append(Fold(*(np.flatnonzero(parts == part) for part in PARTS)))
        return tuple(folds)


def has_folds(folder: Path) -> bool:
    """Any one file counts, so that an incomplete set is an error rather than passed over."""
    return any((folder / name).exists() for name in CHECKSUMS)


def read_folds(folder: Path) -> FoldIds:
    folds = []
    standard = True
    tested_by: dict[int, int] = {}
    for k in range(len(CHECKSUMS) // len(PARTS)):
        part_of: dict[int, str] = {}
        for part in PARTS:
            name = _file_name(k, part)
            listed = _read_ids(folder / name)
            for row, essay_id in listed:
                other = _file_name(k, part_of[essay_id]) if essay_id in part_of else None
                if part == "test" and tested_by.setdefault(essay_id, k) != k:
                    other = _file_name(tested_by[essay_id], part)
                if other:
                    raise SkipFlowError(
                        f"{folder / name}, row {row}: essay {essay_id} is already in {other}. "
                        "Restore the fold files, or delete them to have them downloaded."
                    )
                part_of[essay_id] = part
            # Written out afresh, so that line ends and a BOM make no difference.
            content = "".join(f"{i}\n" for _, i in listed).encode()
            standard &= hashlib.sha256(content).hexdigest() == CHECKSUMS[name]
        folds.append(part_of)
    return FoldIds(folder, tuple(folds), standard)


def download_folds() -> Path:
    """The cache folder that holds the standard folds, after fetching any that it lacks."""
    import pooch

    folder = files.cache_dir() / f"asap_folds_{COMMIT[:7]}"
    url = (os.environ.get("SKIPFLOW_FOLDS_URL") or URL).rstrip("/")
    if not folder.exists():
        logger.info("Downloading ASAP's standard folds from %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    for name, checksum in CHECKSUMS.items():
        file = folder / name
        try:
            pooch.retrieve(f"{url}/{name}", checksum, file.name, file.parent, downloader=_fetch)
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise FoldsUnavailable(f"{name} could not be downloaded: {reason}") from error
        except ValueError as error:
            raise FoldsUnavailable(f"the downloaded {name} has the wrong checksum") from error
    return folder


def _fetch(url: str, draft: str, _: object) -> None:
    """Unlike pooch's own downloader, this takes a file:// mirror, and fails in a few words."""
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        Path(draft).write_bytes(response.read(2**20))  # The largest file is 42 kB.


def _file_name(fold: int, part: str) -> str:
    return f"fold_{fold}/{part}_ids.txt"


def _read_ids(path: Path) -> list[tuple[int, int]]:
    """(row, essay id) for each line that is not blank."""
    listed = []
    for row, line in enumerate(read_text(path).splitlines(), 1):
        if cell := line.strip():
            if not cell.isdecimal() or len(cell) > 18:
                raise SkipFlowError(f"{path}, row {row}: {cell[:40]!r} is not an essay id.")
            listed.append((row, int(cell)))
    return listed

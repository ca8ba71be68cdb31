"""The two small sets of files that are fetched for ASAP, each pinned to a commit and checked."""

import contextlib
import hashlib
import http.client
import logging
import os
import urllib.request
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5.0
_GITHUB = "https://raw.githubusercontent.com"

# The five folds of Taghipour and Ng (2016), which the paper and its successors all use.
_FOLDS_COMMIT = "becd233ccd4788fd307da77a41b4731d31c0fab9"
FOLDS_URL = f"{_GITHUB}/nusnlp/nea/{_FOLDS_COMMIT}/data"
FOLD_FILES = {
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

# ASAP++ (Mathias and Bhattacharyya, 2018).
_TRAITS_COMMIT = "942f7bf5f029bbb67a971762fe13092d6d68863f"
TRAITS_URL = f"{_GITHUB}/lwsam/lwsam.github.io/{_TRAITS_COMMIT}/ASAP%2B%2B"
TRAIT_FILES = {
    "Prompt-1.csv": "94cfbddd1587ceb73718748a45a2a721f41a82b5ceac808a726d554ec635ba40",
    "Prompt-2.csv": "0ce13845b51bbe842e964e92c91789b1b46ebbb1a8a22799c0e338e5ab74f25c",
    "Prompt-3.csv": "df34948746f2a961f07cbe651769abd940ad944c2b76962501bf843032153f08",
    "Prompt-4.csv": "6b804b0a0e6d9144c3c04c77706736f5eb2ea569dc7fc093e742945252615893",
    "Prompt-5.csv": "c0e8267dd074056b58fc8fe5c5c17df06571aef7d225bfb08e5af9cdc75cf804",
    "Prompt-6.csv": "caa03f092ce7b724cb0eaec237d059495f3c9823374f844db430bfcdea019dba",
}

# Their folders in the cache.
_FOLDS = f"asap_folds_{_FOLDS_COMMIT[:7]}"
_TRAITS = f"asap_pp_{_TRAITS_COMMIT[:7]}"


class Unavailable(Exception):
    """A file could not be downloaded. The message says why."""


def fetch_folds() -> Path:
    """The cache's folder of the standard folds, after fetching any that it lacks."""
    url = (os.environ.get("SKIPFLOW_FOLDS_URL") or FOLDS_URL).rstrip("/")
    if not os.path.exists(files.cache_dir() / _FOLDS):  # noqa: PTH110 (It never raises.)
        logger.info("Downloading ASAP's standard folds from %s", url)
    for name in FOLD_FILES:
        _fetch(_FOLDS, url, FOLD_FILES, name)
    return files.cache_dir() / _FOLDS


def fetch_traits(name: str) -> Path:
    """One of TRAIT_FILES, in the cache."""
    url = (os.environ.get("SKIPFLOW_TRAITS_URL") or TRAITS_URL).rstrip("/")
    if not os.path.exists(files.cache_dir() / _TRAITS / name):  # noqa: PTH110
        logger.info("Downloading %s/%s (CC BY-SA 4.0, for non-commercial research)", url, name)
    return _fetch(_TRAITS, url, TRAIT_FILES, name)


def _fetch(folder: str, url: str, checksums: dict[str, str], name: str) -> Path:
    """A fault of the cache is an error, so that it cannot leave a run with other folds."""
    path = files.cache_dir() / folder / name
    try:
        if not (path.exists() and _digest(path.read_bytes()) == checksums[name]):
            content = _download(f"{url}/{name}", name, checksums[name])
            with files.atomic(path) as draft:
                draft.write_bytes(content)
    except (OSError, SkipFlowError) as error:
        cause = (
            f"{path}: cannot be read: {error.strerror}." if isinstance(error, OSError) else error
        )
        raise SkipFlowError(f"{cause} Set $SKIPFLOW_CACHE to a folder of your own.") from error
    with contextlib.suppress(OSError):  # Up to 0.3.0, only a file's owner could read it.
        path.chmod(path.stat().st_mode | path.parent.stat().st_mode & 0o044)
    return path


def _download(url: str, name: str, checksum: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(2**20)  # The largest file is under 50 kB.
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise Unavailable(f"{name} could not be downloaded: {reason}") from error
    if _digest(content) != checksum:
        raise Unavailable(f"the downloaded {name} has the wrong checksum")
    return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

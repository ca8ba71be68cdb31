"""Fetches files of a model, `name` or `name@revision`, from the Hugging Face Hub, once."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors import model_folder
from skipflow_tf.text.vectors.model_folder import SHARD_INDEX, TOKENIZER, WEIGHTS

logger = logging.getLogger(__name__)

MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)

_BUSY = (429, 500, 502, 503, 504)
_PAUSES_SECONDS = (1, 4, 10)


def fetch_model(name: str) -> Path:
    """The model's folder in the Hub's own cache. Once it is there, the network is not used."""
    advice = (
        "Use --embeddings=FILE (GloVe or word2vec vectors, or a model's folder) or "
        "--embeddings=random."
    )
    return _fetch(name, (TOKENIZER, WEIGHTS), model_folder.is_table, advice)


def fetch_encoder(
    name: str, wanted: Sequence[str], tensors: Callable[[str], object] = bool
) -> Path:
    """If the weights are `wanted` and come in shards, only those with one of `tensors` come."""
    return _fetch(name, wanted, tensors, "Give --encoder a model's folder, or none.")


def cached_commit(source: str) -> str | None:
    """The commit that `source` is read at, if it has been fetched."""
    name, _, revision = source.partition("@")
    try:
        path = _cached(name, revision or None, TOKENIZER)
    except ValueError:  # No model can have that name.
        return None
    return path.parent.name if path else None


def _fetch(
    source: str, wanted: Sequence[str], tensors: Callable[[str], object], advice: str
) -> Path:
    name, _, revision = source.partition("@")
    try:
        for file in wanted:
            choices = (WEIGHTS, SHARD_INDEX) if file == WEIGHTS else (file,)
            folder = _first_of(name, revision or None, choices).parent
            revision = folder.name  # The commit, so that all the files are of one version.
        for shard in model_folder.weight_files(folder, tensors) if WEIGHTS in wanted else ():
            _first_of(name, revision, (shard,))
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        detail = " ".join(str(_cause(error)).split()).rstrip(".") or type(error).__name__
        raise SkipFlowError(
            f"{source}: is not a file here, and cannot be downloaded from Hugging Face: "
            f"{detail}. {advice}"
        ) from error
    return folder


def _first_of(name: str, revision: str | None, choices: Sequence[str]) -> Path:
    for file in choices:
        if path := _cached(name, revision, file):
            return path
    for file in choices:
        try:
            return _download(name, revision, file)
        except EntryNotFoundError as error:
            if isinstance(error, LocalEntryNotFoundError):  # The Hub did not say it is missing.
                raise
    raise FileNotFoundError(f"the model has no {' or '.join(choices)}")


def _cached(name: str, revision: str | None, file: str) -> Path | None:
    path = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


def _download(name: str, revision: str | None, file: str) -> Path:
    """The library retries a busy Hub, but not a 503 on the transfer itself, nor much before 1.2."""
    logger.info(f"Downloading {file} of {name}, once.")
    give_up = time.monotonic() + sum(_PAUSES_SECONDS)  # The library's own retries count too.
    for pause in _PAUSES_SECONDS:
        try:
            return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
        except OSError as error:
            status = getattr(getattr(_cause(error), "response", None), "status_code", None)
            if status not in _BUSY or time.monotonic() > give_up:
                raise
            time.sleep(pause)
    return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))


def _cause(error: Exception) -> BaseException:
    """That a file is not in the cache says less than what kept it from getting there."""
    return (error.__cause__ or error) if isinstance(error, LocalEntryNotFoundError) else error

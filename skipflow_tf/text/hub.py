"""A pretrained model's files, in a folder or on the Hugging Face Hub, and its word vectors."""

import itertools
import json
import logging
import re
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors
import tokenizers
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

logger = logging.getLogger(__name__)

# Word vectors from a transformer's input table: a word is the mean of its pieces.

TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"  # In its place, if the weights are in several files.

# How the table's name ends in BERT and XLM-R, GPT-2, T5, Llama, and ModernBERT.
_TABLE_NAMES = (
    "word_embeddings.weight",
    "wte.weight",
    "shared.weight",
    "embed_tokens.weight",
    "tok_embeddings.weight",
)


def read_vectors(folder: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those `words` that the model can spell."""
    weights = weight_files(folder, is_table)[0]
    for name in (TOKENIZER, weights):
        if not (folder / name).is_file():
            raise SkipFlowError(
                f"{folder}: has no {name}, so it is not a Hugging Face model's folder. "
                "For GloVe or word2vec vectors, name the file itself."
            )
    pieces = _spell(folder / TOKENIZER, words)
    rows = _read_rows(folder / weights, set(itertools.chain.from_iterable(pieces.values())))
    return {word: np.mean([rows[i] for i in ids], axis=0) for word, ids in pieces.items()}


def is_table(tensor: str) -> bool:
    return tensor.endswith(_TABLE_NAMES)


def weight_files(folder: Path, wanted: Callable[[str], object]) -> list[str]:
    """The names of the files that hold the tensors whose names are `wanted`."""
    index = folder / SHARD_INDEX
    if (folder / WEIGHTS).is_file() or not index.is_file():
        return [WEIGHTS]
    try:
        places = sorted(files.read_json(index)["weight_map"].items())
        shards = list(dict.fromkeys(str(shard) for tensor, shard in places if wanted(tensor)))
    except (KeyError, TypeError, AttributeError) as error:
        raise SkipFlowError(f"{index}: is damaged: it has no weight_map.") from error
    if not shards:
        raise SkipFlowError(f"{index}: lists none of the weights that are needed.")
    return shards


def open_weights(path: Path) -> Any:
    import ml_dtypes  # noqa: F401  Slow to import. It teaches NumPy bfloat16, which many models use.

    return safetensors.safe_open(path, framework="numpy")


def read_tokenizer(path: Path) -> tuple[Any, dict[str, Any]]:
    """The library's tokenizer, which neither pads nor truncates, and its model's settings."""
    try:
        settings = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
        if hasattr(tokenizer, "compile"):  # From tokenizers 1.0, only a compiled one encodes.
            tokenizer = tokenizer.compile()
    except Exception as error:  # The library raises no narrower type.
        raise SkipFlowError(f"{path}: cannot be read as a tokenizer: {error}.") from error
    return tokenizer, settings["model"]


def _spell(path: Path, words: Collection[str]) -> dict[str, list[int]]:
    """Each word's piece ids, for the words that have no unknown piece."""
    tokenizer, model = read_tokenizer(path)
    unknown = model.get("unk_id", tokenizer.token_to_id(model.get("unk_token") or ""))
    pieces = {}
    for word in words:
        # After a space, as in running text: GPT-2 spells " cat" and "cat" differently.
        ids = tokenizer.encode(f" {word}", add_special_tokens=False).ids
        if ids and unknown not in ids:
            pieces[word] = ids
    return pieces


def _read_rows(path: Path, ids: set[int]) -> dict[int, np.ndarray]:
    """Row by row, as a multilingual model's whole table takes hundreds of megabytes."""
    try:
        with open_weights(path) as weights:
            names = [name for name in list(weights.keys()) if is_table(name)]
            if not names:
                raise SkipFlowError(f"{path}: has no word-piece table, such as {_TABLE_NAMES[0]}.")
            table = weights.get_slice(names[0])
            if max(ids, default=0) >= table.get_shape()[0]:
                raise SkipFlowError(f"{path}: has fewer pieces than the {TOKENIZER} beside it.")
            return {i: table[i : i + 1][0].astype(np.float32) for i in ids}
    except (safetensors.SafetensorError, OSError) as error:
        raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error


# Fetches files of a model, `name` or `name@revision`, from the Hugging Face Hub, once.

MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)

_BUSY = (429, 500, 502, 503, 504)
_PAUSES_SECONDS = (1, 4, 10)


def fetch_model(name: str) -> Path:
    """The model's folder in the Hub's own cache. Once it is there, the network is not used."""
    advice = (
        "Use --embeddings=FILE (GloVe or word2vec vectors, or a model's folder) or "
        "--embeddings=random."
    )
    return _fetch(name, (TOKENIZER, WEIGHTS), is_table, advice)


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
        for shard in weight_files(folder, tensors) if WEIGHTS in wanted else ():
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

"""A pretrained model's files, in a folder or on the Hugging Face Hub.

The Hub's client caches them and retries. A file that is in its cache is used without the network.
"""

import contextlib
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors
import tokenizers
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

logger = logging.getLogger(__name__)

MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)  # name@revision
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"  # In its place, if the weights are in several files.

IsWanted = Callable[[str], object]  # Of a tensor's name.


def fetch(source: str, names: Sequence[str], is_wanted: IsWanted, advice: str) -> Path:
    """The model's folder in the Hub's cache, once the files `names` are in it.

    Of weights that come in shards, only the shards with a wanted tensor are fetched.
    """
    model, _, revision = source.partition("@")
    try:
        for name in names:
            choices = (WEIGHTS, SHARD_INDEX) if name == WEIGHTS else (name,)
            folder = _first_of(model, revision or None, choices).parent
            revision = folder.name  # The commit, so that all the files are of one version.
        for shard in weight_files(folder, is_wanted) if WEIGHTS in names else ():
            _first_of(model, revision, (shard,))
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        # That a file is not in the cache says less than what kept it from getting there.
        cause = (error.__cause__ or error) if isinstance(error, LocalEntryNotFoundError) else error
        detail = " ".join(str(cause).split()).rstrip(".") or type(error).__name__
        raise SkipFlowError(
            f"{source}: is not a file here, and cannot be downloaded from Hugging Face: "
            f"{detail}. {advice}"
        ) from error
    return folder


def cached_commit(source: str) -> str | None:
    """The commit that `source` is read at, if it has been fetched."""
    model, _, revision = source.partition("@")
    try:
        path = huggingface_hub.try_to_load_from_cache(model, TOKENIZER, revision=revision or None)
    except ValueError:  # No model can have that name.
        return None
    return Path(path).parent.name if isinstance(path, str) else None


def weight_files(folder: Path, is_wanted: IsWanted) -> list[str]:
    """The names of the files that hold the wanted tensors."""
    index = folder / SHARD_INDEX
    if (folder / WEIGHTS).is_file() or not index.is_file():
        return [WEIGHTS]
    try:
        places = sorted(files.read_json(index)["weight_map"].items())
        shards = list(dict.fromkeys(str(shard) for tensor, shard in places if is_wanted(tensor)))
    except (KeyError, TypeError, AttributeError) as error:
        raise SkipFlowError(f"{index}: is damaged: it has no weight_map.") from error
    if not shards:
        raise SkipFlowError(f"{index}: lists none of the weights that are needed.")
    return shards


@contextlib.contextmanager
def open_weights(path: Path) -> Iterator[Any]:
    import ml_dtypes  # noqa: F401  Slow to import. It teaches NumPy bfloat16, which many models use.

    try:
        with safetensors.safe_open(path, framework="numpy") as weights:
            yield weights
    except (safetensors.SafetensorError, OSError) as error:
        raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error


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


def _first_of(model: str, revision: str | None, choices: Sequence[str]) -> Path:
    for name in choices:  # `hf_hub_download` would first ask the Hub for a newer commit.
        path = huggingface_hub.try_to_load_from_cache(model, name, revision=revision)
        if isinstance(path, str):
            return Path(path)
    for name in choices:
        logger.info(f"Downloading {name} of {model}, once.")
        try:
            return Path(huggingface_hub.hf_hub_download(model, name, revision=revision))
        except EntryNotFoundError as error:
            if isinstance(error, LocalEntryNotFoundError):  # The Hub did not say it is missing.
                raise
    raise FileNotFoundError(f"the model has no {' or '.join(choices)}")

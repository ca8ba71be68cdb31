"""Reads the lower layers of a BERT-style model from a folder, or from the Hugging Face Hub."""

import dataclasses
import hashlib
import re
from pathlib import Path

import numpy as np
import safetensors

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors import hub
from skipflow_tf.text.vectors.model_folder import TOKENIZER, WEIGHTS, weight_files

CONFIG = "config.json"
LAYERS = 3  # The ones above cost as much again, and add nothing on ASAP's dev essays.

_WANTED = re.compile(r"(?:bert\.)?(embeddings\.\w+\.\w+|encoder\.layer\.(\d+)\..+)")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    vocabulary: dict[str, int]
    weights: dict[str, np.ndarray]
    width: int
    heads: int
    layers: int

    def checksum(self) -> str:
        digest = hashlib.sha256(repr((self.vocabulary, self.heads)).encode())
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()


def read_checkpoint(source: str) -> Checkpoint:
    """The small files come first, so that another kind of model is refused before its weights."""
    folder = _folder_with(source, CONFIG)
    try:
        config = files.read_json(folder / CONFIG)
        _require(source, (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu"))
        _require(source, config.get("position_embedding_type", "absolute") == "absolute")
        tokenizer = files.read_json(_folder_with(source, CONFIG, TOKENIZER) / TOKENIZER)
        _require(source, (tokenizer.get("normalizer") or {}).get("lowercase"))
        _require(source, tokenizer["model"].get("type", "WordPiece") == "WordPiece")
        layers = min(config["num_hidden_layers"], LAYERS)
        width, heads = config["hidden_size"], config["num_attention_heads"]
        vocabulary = tokenizer["model"]["vocab"]
    except (KeyError, TypeError, AttributeError) as error:
        raise SkipFlowError(f"{folder}: {CONFIG} or {TOKENIZER} is damaged: {error}.") from error
    weights = _read_weights(_folder_with(source, CONFIG, WEIGHTS), layers)
    return Checkpoint(vocabulary, weights, width, heads, layers)


def _folder_with(source: str, *names: str) -> Path:
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    if folder.exists() or not hub.MODEL_NAME.fullmatch(source):
        raise SkipFlowError(f"{source}: is neither a folder nor a model's name (--encoder).")
    return hub.fetch_encoder(source, names, _wanted_name)


def _require(source: str, supported: object) -> None:
    if not supported:
        raise SkipFlowError(
            f"{source}: --encoder takes an uncased BERT model with word pieces, such as "
            "sentence-transformers/all-MiniLM-L6-v2."
        )


def _wanted_name(tensor: str, layers: int = LAYERS) -> str | None:
    """The usual name for a stored tensor, or None if it is not one of the lower layers'."""
    match = _WANTED.fullmatch(tensor)
    if not match or int(match[2] or 0) >= layers:
        return None
    owner, _, kind = match[1].rpartition(".")
    return f"{owner}.{_OLD_NAMES.get(kind, kind)}"


def _read_weights(folder: Path, layers: int) -> dict[str, np.ndarray]:
    weights = {}
    for path in (folder / file for file in weight_files(folder, _wanted_name)):
        try:
            with safetensors.safe_open(path, framework="numpy") as stored:
                for tensor in list(stored.keys()):
                    if name := _wanted_name(tensor, layers):
                        weights[name] = stored.get_tensor(tensor)
        except (safetensors.SafetensorError, OSError) as error:
            raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error
    if len(weights) != 5 + 16 * layers:
        raise SkipFlowError(f"{folder}: lacks some weights of a BERT's first {layers} layers.")
    return weights

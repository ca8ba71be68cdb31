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
from skipflow_tf.text.vectors.model_folder import TOKENIZER, WEIGHTS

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
    folder = Path(source).expanduser()
    if not folder.is_dir():
        folder = hub.fetch_encoder(source, (CONFIG, TOKENIZER, WEIGHTS))
    config, tokenizer = files.read_json(folder / CONFIG), files.read_json(folder / TOKENIZER)
    try:
        uncased = (tokenizer.get("normalizer") or {}).get("lowercase")
        is_bert = (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        if not (is_bert and uncased and tokenizer["model"].get("type", "WordPiece") == "WordPiece"):
            raise SkipFlowError(
                f"{source}: --encoder takes an uncased BERT model with word pieces, such as "
                "sentence-transformers/all-MiniLM-L6-v2."
            )
        layers = min(config["num_hidden_layers"], LAYERS)
        width, heads = config["hidden_size"], config["num_attention_heads"]
        vocabulary = tokenizer["model"]["vocab"]
    except (KeyError, TypeError, AttributeError) as error:
        raise SkipFlowError(f"{folder}: {CONFIG} or {TOKENIZER} is damaged: {error}.") from error
    return Checkpoint(vocabulary, _read_weights(folder / WEIGHTS, layers), width, heads, layers)


def _read_weights(path: Path, layers: int) -> dict[str, np.ndarray]:
    weights = {}
    try:
        with safetensors.safe_open(path, framework="numpy") as stored:
            for name in list(stored.keys()):
                if (match := _WANTED.fullmatch(name)) and int(match[2] or 0) < layers:
                    owner, _, kind = match[1].rpartition(".")
                    weights[f"{owner}.{_OLD_NAMES.get(kind, kind)}"] = stored.get_tensor(name)
    except (safetensors.SafetensorError, OSError) as error:
        raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error
    if len(weights) != 5 + 16 * layers:
        raise SkipFlowError(f"{path}: lacks some weights of a BERT model's first {layers} layers.")
    return weights

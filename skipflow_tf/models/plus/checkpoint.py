"""Reads the lower layers of a BERT or RoBERTa from a folder, or from the Hugging Face Hub."""

import dataclasses
import functools
import hashlib
import re
from pathlib import Path

import numpy as np
import safetensors

from skipflow_tf import files
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.piece_rules import PieceRules, WordPieceRules, read_rules
from skipflow_tf.text.vectors import hub
from skipflow_tf.text.vectors.model_folder import TOKENIZER, WEIGHTS, open_weights, weight_files

CONFIG = "config.json"
LAYERS = 3  # Where no number is given, as in a stored fold that names none.

_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")  # They differ only in where positions start.
_WANTED = re.compile(r"(?:bert\.|roberta\.)?(embeddings\.\w+\.\w+|encoder\.layer\.(\d+)\..+)")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
PIECES = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    vocabulary: dict[str, int]
    weights: dict[str, np.ndarray]
    width: int
    heads: int
    layers: int
    rules: PieceRules = WordPieceRules()
    epsilon: float = 1e-12  # Of layer normalisation.

    def checksum(self) -> str:
        return self.checksums[-1]

    @functools.cached_property
    def checksums(self) -> list[str]:
        """For each layer, of all that its states depend on."""
        digest = hashlib.sha256(repr((self.vocabulary, self.heads)).encode())
        if self.rules != Checkpoint.rules:
            digest.update(repr(vars(self.rules)).encode())
        found = []
        for part in ("embeddings.", *(f"encoder.layer.{n}." for n in range(self.layers))):
            for name in sorted(name for name in self.weights if name.startswith(part)):
                digest.update(self.weights[name].tobytes())
            found.append(digest.hexdigest())
        return found[1:]


def read_checkpoint(source: str, layers: int = LAYERS) -> Checkpoint:
    """The first `layers`, or all if the model has fewer.

    The small files come first, so that another kind of model is refused before its weights.
    """
    folder = folder_with(source, CONFIG)
    try:
        config = files.read_json(folder / CONFIG)
        if (
            config.get("model_type") not in _MODEL_TYPES
            or config.get("hidden_act") != "gelu"
            or config.get("position_embedding_type", "absolute") != "absolute"
        ):
            raise _unsupported(source)
        tokenizer = files.read_json(folder_with(source, CONFIG, TOKENIZER) / TOKENIZER)
        vocabulary, rules = read_rules(tokenizer) or ({}, Checkpoint.rules)
        if not all(mark in vocabulary for mark in rules.marks):
            raise _unsupported(source)
        layers = min(config["num_hidden_layers"], layers)
        width, heads = config["hidden_size"], config["num_attention_heads"]
        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise SkipFlowError(f"{folder}: {CONFIG} or {TOKENIZER} is damaged: {error}.") from error
    weights = _read_weights(folder_with(source, CONFIG, WEIGHTS, layers=layers), layers)
    weights[POSITIONS] = weights[POSITIONS][first_position:]
    if max(vocabulary.values()) >= len(weights[PIECES]):
        raise SkipFlowError(f"{source}: has weights for fewer pieces than its {TOKENIZER} lists.")
    epsilon = config.get("layer_norm_eps", Checkpoint.epsilon)
    return Checkpoint(vocabulary, weights, width, heads, layers, rules, epsilon)


def folder_with(source: str, *names: str, layers: int = LAYERS) -> Path:
    """The model's folder, once the files `names` are in it."""
    folder = user_path(source)
    if folder.is_dir():
        return folder
    if folder.exists() or not hub.MODEL_NAME.fullmatch(source):
        raise SkipFlowError(f"{source}: is neither a folder nor a model's name (--encoder).")
    return hub.fetch_encoder(source, names, functools.partial(_wanted_name, layers=layers))


def _unsupported(source: str) -> SkipFlowError:
    return SkipFlowError(
        f"{source}: --encoder takes a BERT, RoBERTa or XLM-R model with the usual tokenizer of "
        "one of them, such as distilbert/distilroberta-base."
    )


def _wanted_name(tensor: str, layers: int) -> str | None:
    """The usual name for a stored tensor, or None if it is not one of the lower layers'."""
    match = _WANTED.fullmatch(tensor)
    if not match or int(match[2] or 0) >= layers:
        return None
    owner, _, kind = match[1].rpartition(".")
    return f"{owner}.{_OLD_NAMES.get(kind, kind)}"


def _read_weights(folder: Path, layers: int) -> dict[str, np.ndarray]:
    weights, wanted_name = {}, functools.partial(_wanted_name, layers=layers)
    for path in (folder / file for file in weight_files(folder, wanted_name)):
        try:
            with open_weights(path) as stored:
                for tensor in list(stored.keys()):
                    if name := wanted_name(tensor):
                        weights[name] = stored.get_tensor(tensor)
        except (safetensors.SafetensorError, OSError) as error:
            raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error
    if len(weights) != 5 + 16 * layers:
        raise SkipFlowError(f"{folder}: lacks some weights of the model's first {layers} layers.")
    return weights

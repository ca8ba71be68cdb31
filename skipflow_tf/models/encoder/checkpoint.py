"""Reads the lower layers of a BERT or RoBERTa from a folder, or from the Hugging Face Hub."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files
from skipflow_tf.text import hub
from skipflow_tf.text.hub import TOKENIZER, WEIGHTS

CONFIG = "config.json"
PIECES = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
LAYERS = 3  # Where no number is given, as in a stored fold that names none.

_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")  # They differ only in where positions start.
_WANTED = re.compile(r"(?:bert\.|roberta\.)?(embeddings\.\w+\.\w+|encoder\.layer\.(\d+)\..+)")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_EMBEDDING_TENSORS, _TENSORS_A_LAYER = 5, 16
_USUAL_EPSILON = 1e-12
_UNIGRAM_NORMALIZERS = {"Precompiled", "NFKC", "Replace", "Strip"}  # The last two tidy spaces.


@dataclasses.dataclass(frozen=True)
class WordPieceRules:
    """BERT's: the longest piece first."""

    marks: ClassVar = ("[CLS]", "[SEP]")  # Before and after a passage.
    cased: bool = False


@dataclasses.dataclass(frozen=True)
class BytePairRules:
    """RoBERTa's: a word's bytes are merged in pairs, the pair that is listed first each time."""

    marks: ClassVar = ("<s>", "</s>")
    merges: tuple[tuple[int, int, int], ...]  # The left piece, the right one, and what they make.
    leading_space: bool


@dataclasses.dataclass(frozen=True)
class UnigramRules:
    """XLM-R's, from SentencePiece: the pieces whose log-probabilities have the highest sum."""

    marks: ClassVar = ("<s>", "</s>")
    scores: tuple[float, ...]
    unknown: int


PieceRules = WordPieceRules | BytePairRules | UnigramRules  # How words are cut into pieces.


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    vocabulary: dict[str, int]
    weights: dict[str, np.ndarray]
    width: int
    heads: int
    layers: int
    rules: PieceRules
    epsilon: float  # Of layer normalisation.

    @functools.cached_property
    def checksums(self) -> list[str]:
        """For each layer, of all that its states depend on."""
        digest = hashlib.sha256(repr((self.vocabulary, self.heads)).encode())
        if self.rules != WordPieceRules():  # Stored folds hold checksums without these.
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
        vocabulary, rules = _read_rules(tokenizer) or ({}, WordPieceRules())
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
    epsilon = config.get("layer_norm_eps", _USUAL_EPSILON)
    return Checkpoint(vocabulary, weights, width, heads, layers, rules, epsilon)


def folder_with(source: str, *names: str, layers: int = 0) -> Path:
    """The model's folder, once the files `names` are in it. Of its weights, `layers` will do."""
    folder = files.user_path(source)
    if folder.is_dir():
        return folder
    if folder.exists() or not hub.MODEL_NAME.fullmatch(source):
        raise SkipFlowError(f"{source}: is neither a folder nor a model's name (--encoder).")
    advice = "Give --encoder a model's folder, or none."
    return hub.fetch(source, names, functools.partial(_wanted_name, layers=layers), advice)


def byte_letters() -> list[str]:
    """The printable letter that stands for each of the 256 bytes in a byte-level vocabulary."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    spare = iter(range(256, 512))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]


def _unsupported(source: str) -> SkipFlowError:
    return SkipFlowError(
        f"{source}: --encoder takes a BERT, RoBERTa or XLM-R model with the usual tokenizer of "
        "one of them, such as distilbert/distilroberta-base."
    )


def _read_rules(tokenizer: Mapping[str, Any]) -> tuple[dict[str, int], PieceRules] | None:
    """The vocabulary and the rules, or None for another kind of tokenizer."""
    model = tokenizer["model"]
    vocabulary = model["vocab"]
    normalizers = _steps(tokenizer.get("normalizer"), "normalizers")
    splitters = _steps(tokenizer.get("pre_tokenizer"), "pretokenizers")
    # Older files do not name the model's type.
    if "merges" in model:
        if normalizers or set(splitters) != {"ByteLevel"}:
            return None
        pairs = (pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"])
        merges = tuple((vocabulary[a], vocabulary[b], vocabulary[a + b]) for a, b in pairs)
        return vocabulary, BytePairRules(merges, splitters["ByteLevel"]["add_prefix_space"])
    if isinstance(vocabulary, list):
        if "Metaspace" not in splitters or set(normalizers) - _UNIGRAM_NORMALIZERS:
            return None
        ids = {piece: number for number, (piece, _) in enumerate(vocabulary)}
        return ids, UnigramRules(tuple(score for _, score in vocabulary), model["unk_id"])
    if model.get("type", "WordPiece") == "WordPiece" and "BertNormalizer" in normalizers:
        return vocabulary, WordPieceRules(cased=not normalizers["BertNormalizer"]["lowercase"])
    return None


def _steps(stage: Mapping[str, Any] | None, inside: str) -> dict[str, Mapping[str, Any]]:
    """A stage is nothing, one step, or a sequence of steps."""
    return {step["type"]: step for step in stage.get(inside, [stage])} if stage else {}


def _read_weights(folder: Path, layers: int) -> dict[str, np.ndarray]:
    weights, wanted_name = {}, functools.partial(_wanted_name, layers=layers)
    for file in hub.weight_files(folder, wanted_name):
        with hub.open_weights(folder / file) as stored:
            for tensor in list(stored.keys()):
                if name := wanted_name(tensor):
                    weights[name] = stored.get_tensor(tensor)
    if len(weights) != _EMBEDDING_TENSORS + _TENSORS_A_LAYER * layers:
        raise SkipFlowError(f"{folder}: lacks some weights of the model's first {layers} layers.")
    return weights


def _wanted_name(tensor: str, layers: int) -> str | None:
    """The usual name for a stored tensor, or None if it is not one of the lower layers'."""
    match = _WANTED.fullmatch(tensor)
    if not match or int(match[2] or 0) >= layers:
        return None
    owner, _, kind = match[1].rpartition(".")
    return f"{owner}.{_OLD_NAMES.get(kind, kind)}"

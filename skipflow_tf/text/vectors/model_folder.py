"""Word vectors from a transformer's input table: a word is the mean of its pieces."""

import itertools
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import tokenizers

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError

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

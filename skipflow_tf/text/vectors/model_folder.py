"""Word vectors from a transformer's input table: a word is the mean of its pieces."""

import itertools
from collections.abc import Collection
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, in which many models are saved.
import numpy as np
import safetensors
import tokenizers

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError

TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"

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
    for name in (TOKENIZER, WEIGHTS):
        if not (folder / name).is_file():
            raise SkipFlowError(
                f"{folder}: has no {name}, so it is not a Hugging Face model's folder. "
                "For GloVe or word2vec vectors, name the file itself."
            )
    pieces = _spell(folder / TOKENIZER, words)
    rows = _read_rows(folder / WEIGHTS, set(itertools.chain.from_iterable(pieces.values())))
    return {word: np.mean([rows[i] for i in ids], axis=0) for word, ids in pieces.items()}


def _spell(path: Path, words: Collection[str]) -> dict[str, list[int]]:
    """Each word's piece ids, for the words that have no unknown piece."""
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path)).compile()
    except Exception as error:  # The library raises no narrower type.
        raise SkipFlowError(f"{path}: cannot be read as a tokenizer: {error}.") from error
    model = files.read_json(path)["model"]
    unknown = model.get("unk_id", tokenizer.token_to_id(model.get("unk_token") or ""))
    pieces = {}
    for word in words:
        # After a space, as in running text: GPT-2 spells " cat" and "cat" differently.
        ids = tokenizer.encode(
            f" {word}", add_special_tokens=False, padding=None, truncation=None
        ).ids
        if ids and unknown not in ids:
            pieces[word] = ids
    return pieces


def _read_rows(path: Path, ids: set[int]) -> dict[int, np.ndarray]:
    """Row by row, as a multilingual model's whole table takes hundreds of megabytes."""
    try:
        with safetensors.safe_open(path, framework="numpy") as weights:
            names = [name for name in list(weights.keys()) if name.endswith(_TABLE_NAMES)]
            if not names:
                raise SkipFlowError(f"{path}: has no word-piece table, such as {_TABLE_NAMES[0]}.")
            table = weights.get_slice(names[0])
            if max(ids, default=0) >= table.get_shape()[0]:
                raise SkipFlowError(f"{path}: has fewer pieces than the {TOKENIZER} beside it.")
            return {i: table[i : i + 1][0].astype(np.float32) for i in ids}
    except (safetensors.SafetensorError, OSError) as error:
        raise SkipFlowError(f"{path}: cannot be read as model weights: {error}.") from error

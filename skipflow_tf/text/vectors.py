"""Initial word embeddings: from a vector file, from a Hugging Face model, or random."""

import functools
import hashlib
import itertools
import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import NO_ENCODER
from skipflow_tf.storage.files import user_path
from skipflow_tf.text import hub, vector_file
from skipflow_tf.text.vocabulary import PADDING, Vocabulary

logger = logging.getLogger(__name__)

RANDOM = "random"
LOW_COVERAGE = 0.5

_FILE_SUFFIXES = {".txt", ".vec", ".bin", ".w2v", ".csv", ".tsv", ".gz", ".bz2", ".xz", ".zip"}
_READ_FROM_A_FOLDER = (".json", ".safetensors")
# How the name of a transformer's input table ends in BERT and XLM-R, GPT-2, T5, Llama, ModernBERT.
_TABLE_NAMES = (
    "word_embeddings.weight",
    "wte.weight",
    "shared.weight",
    "embed_tokens.weight",
    "tok_embeddings.weight",
)
_ADVICE = (
    "Use --embeddings=FILE (GloVe or word2vec vectors, or a model's folder) or --embeddings=random."
)


def initial_embeddings(
    source: str, vocabulary: Vocabulary, dim: int, seed: int
) -> tuple[np.ndarray, float | None]:
    """float32 [len(vocabulary), dim], and the share of the words found (None if random).

    The padding row is zero. The rest has standard deviation 1: the source's vectors where it has
    them, and seeded noise in the rows and columns that it leaves empty.
    """
    table = np.random.default_rng(seed).standard_normal((len(vocabulary), dim))
    found = _pretrained_vectors(source, vocabulary.ids)
    words = [word for word in vocabulary.ids if word in found]
    if words:
        vectors = _standardize(np.array([found[word] for word in words], np.float64), dim)
        table[[vocabulary.ids[word] for word in words], : vectors.shape[1]] = vectors
    table /= table[PADDING + 1 :].std() or 1
    table[PADDING] = 0

    coverage = None if source == RANDOM else len(words) / max(len(vocabulary.ids), 1)
    if coverage is not None and coverage < LOW_COVERAGE:
        logger.warning(
            f"warning: {source} has vectors for only {coverage:.0%} of the vocabulary; the rest "
            "start at random. Is it in the language of the essays?"
        )
    return table.astype(np.float32), coverage


def check_embeddings(source: str) -> None:
    """Downloads `source` if need be, and raises now if training could not read it."""
    _pretrained_vectors(source, ["the"])


def revision_of(source: str) -> str | None:
    """The commit of a model from the Hub, once fetched; None for a file, a folder or `random`.

    `source` is what `--embeddings` or `--encoder` names. The network is not used.
    """
    if source == RANDOM or user_path(source).exists():
        return None
    return hub.cached_commit(source)


def inputs_checksum(settings: Mapping[str, Any], *others: str) -> str:
    """Of the files and folders that `embeddings`, `encoder` and `others` name; empty for none.

    Local vectors and encoders are known by their contents, since a name outlasts an edit.
    """
    sources = settings.get("embeddings", RANDOM), settings.get("encoder", NO_ENCODER), *others
    paths = [user_path(str(source)) for source in sources if source not in (RANDOM, NO_ENCODER)]
    try:
        digests = [_digest(file, *_version(file)) for path in paths for file in _files_of(path)]
    except OSError as error:
        raise SkipFlowError(f"{error.filename}: cannot be read: {error.strerror}.") from error
    return hashlib.sha256(b"".join(digests)).hexdigest() if digests else ""


def _pretrained_vectors(source: str, words: Collection[str]) -> dict[str, np.ndarray]:
    if source == RANDOM:
        return {}
    if not source.strip():
        raise SkipFlowError("--embeddings is empty. Give a file, a model's name or `random`.")
    path = user_path(source)
    if path.is_dir():
        return read_model_vectors(path, words)
    if path.exists():
        return vector_file.read_vectors(path, words)
    if path.suffix.lower() in _FILE_SUFFIXES or not hub.MODEL_NAME.fullmatch(source):
        raise SkipFlowError(f"{source}: no such file or folder (--embeddings).")
    folder = hub.fetch(source, (hub.TOKENIZER, hub.WEIGHTS), _is_table, _ADVICE)
    return read_model_vectors(folder, words)


def read_model_vectors(folder: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """For those `words` that a transformer can spell, the mean of their pieces' input vectors."""
    weights = hub.weight_files(folder, _is_table)[0]
    for name in (hub.TOKENIZER, weights):
        if not (folder / name).is_file():
            raise SkipFlowError(
                f"{folder}: has no {name}, so it is not a Hugging Face model's folder. "
                "For GloVe or word2vec vectors, name the file itself."
            )
    pieces = _spell(folder / hub.TOKENIZER, words)
    rows = _read_rows(folder / weights, set(itertools.chain.from_iterable(pieces.values())))
    return {word: np.mean([rows[i] for i in ids], axis=0) for word, ids in pieces.items()}


def _is_table(tensor: str) -> bool:
    return tensor.endswith(_TABLE_NAMES)


def _spell(path: Path, words: Collection[str]) -> dict[str, list[int]]:
    """Each word's piece ids, for the words that have no unknown piece."""
    tokenizer, model = hub.read_tokenizer(path)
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
    with hub.open_weights(path) as weights:
        names = list(filter(_is_table, weights.keys()))
        if not names:
            raise SkipFlowError(f"{path}: has no word-piece table, such as {_TABLE_NAMES[0]}.")
        table = weights.get_slice(names[0])
        if max(ids, default=0) >= table.get_shape()[0]:
            raise SkipFlowError(f"{path}: has fewer pieces than the {hub.TOKENIZER} beside it.")
        return {i: table[i : i + 1][0].astype(np.float32) for i in ids}


def _standardize(vectors: np.ndarray, dim: int) -> np.ndarray:
    """[words, width] -> [words, at most dim], centred, with standard deviation 1."""
    vectors = vectors - vectors.mean(axis=0)
    if not vectors.any():  # One word, or all alike: there is nothing to keep.
        return vectors[:, :0]
    if vectors.shape[1] > dim:
        from sklearn.decomposition import PCA  # Slow to import.

        pca = PCA(min(dim, len(vectors)), svd_solver="covariance_eigh").fit(vectors)
        spanned = pca.explained_variance_ > 1e-10 * pca.explained_variance_[0]  # Few words: fewer.
        vectors = vectors @ pca.components_[spanned].T
    return vectors / vectors.std()


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix in _READ_FROM_A_FOLDER)
    return [path] if path.is_file() else []


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def _digest(file: Path, *version: int) -> bytes:
    """A file of vectors may have gigabytes, so each version of it is read once."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()

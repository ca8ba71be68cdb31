"""NLTK's tokens, lower-cased, as the paper trains on. Nothing is downloaded."""

import contextlib
import gzip
import hashlib
import json
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

import nltk
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from tqdm import tqdm

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings import custom
from skipflow_tf.storage import files
from skipflow_tf.text import spelling


def tokenize(text: str) -> list[str]:
    """What `nltk.word_tokenize` does, but with an untrained Punkt, which needs no data."""
    words = NLTKWordTokenizer()
    tokens = []
    for sentence in PunktSentenceTokenizer().tokenize(spelling.tidy(text)):
        tokens += words.tokenize(spelling.rewrite(sentence, spelling.TAG_REWRITES))
    return _split(" ".join(tokens).lower().replace(spelling.TAG_MARK, "@"))


def tokenize_all(texts: Iterable[str], is_public: bool = False) -> list[list[str]]:
    """The tokens of each text. Only a public corpus's are cached on disk."""
    texts = tuple(texts)
    if not is_public:
        return _tokenize_each(texts)
    path = _cache_path(texts)
    token_lists = _read_cache(path)
    if token_lists is None or len(token_lists) != len(texts):
        _write_cache(path, token_lists := _tokenize_each(texts))
    return token_lists


def _tokenize_each(texts: tuple[str, ...]) -> list[list[str]]:
    progress = tqdm(texts, "Tokenizing", unit=" essays", delay=5, leave=False, disable=None)
    return [tokenize(text) for text in progress]


def _split(line: str) -> list[str]:
    """Interned, a token costs a pointer rather than a string of its own."""
    return list(map(sys.intern, line.split()))


def _cache_path(texts: tuple[str, ...]) -> Path:
    rules = custom.meaning_of([Path(__file__), Path(spelling.__file__)])  # An edit retires tokens.
    digest = hashlib.sha256(f"{nltk.__version__} {rules}".encode())
    for text in texts:
        digest.update(json.dumps(text).encode())  # The quotes mark where each text ends.
    return files.cache_dir() / "public_tokens" / f"{digest.hexdigest()}.txt.gz"


def _read_cache(path: Path) -> list[list[str]] | None:
    """None if it is missing or damaged, which gzip's checksum reveals."""
    try:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            return [_split(line) for line in lines]
    except (OSError, EOFError, zlib.error, UnicodeDecodeError):
        return None


def _write_cache(path: Path, token_lists: list[list[str]]) -> None:
    """One essay a line. A cache that cannot be written only costs time."""
    with (
        contextlib.suppress(SkipFlowError, OSError),
        files.atomic(path) as draft,
        gzip.open(draft, "wt", encoding="utf-8", compresslevel=1) as lines,
    ):
        lines.writelines(" ".join(tokens) + "\n" for tokens in token_lists)

"""How a pretrained model cuts words into pieces, as its `tokenizer.json` says."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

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


PieceRules = WordPieceRules | BytePairRules | UnigramRules


def read_rules(tokenizer: Mapping[str, Any]) -> tuple[dict[str, int], PieceRules] | None:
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


def byte_letters() -> list[str]:
    """The printable letter that stands for each of the 256 bytes in a byte-level vocabulary."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    spare = iter(range(256, 512))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]

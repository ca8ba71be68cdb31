"""An essay's sentences."""

import itertools

from nltk.tokenize import PunktSentenceTokenizer


def sentences(text: str) -> list[str]:
    """Each keeps the space that follows it, so that joining them gives `text` again."""
    starts = [start for start, _ in PunktSentenceTokenizer().span_tokenize(text)]
    return [text[a:b] for a, b in itertools.pairwise([0, *starts[1:], len(text)])]

"""Prints the essays that a scorer does in a second. It runs with any version of the package.

python scoring_rate.py FOLDER ESSAYS.json
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import skipflow_tf

WARM_UP = 256


def rate(score: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    for warm_up in (texts[:WARM_UP], texts[:10]):  # Keras traces anew for a second shape.
        score(warm_up)
    started = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - started)


if __name__ == "__main__":
    print(rate(skipflow_tf.load(sys.argv[1]).score, json.loads(Path(sys.argv[2]).read_bytes())))

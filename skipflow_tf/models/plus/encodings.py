"""The frozen encoder's features for a dataset, computed once for all its folds."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Sequence

import filelock
import numpy as np

from skipflow_tf import files
from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.plus.checkpoint import read_checkpoint
from skipflow_tf.models.plus.encoder import Encoder
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_tokens import as_tensor

VERSION = 2  # Raise it when `Encoder` changes, to retire cached features.


@functools.lru_cache(maxsize=1)
def load_encoder(source: str) -> tuple[Encoder, str]:
    """Also returns its checksum."""
    checkpoint = read_checkpoint(source)
    return Encoder(checkpoint), checkpoint.checksum()


def encode_all(source: str, texts: Sequence[str]) -> np.ndarray:
    """[essays, width]. A cache that cannot be read or written only costs time."""
    encoder, checksum = load_encoder(source)
    key = hashlib.sha256(json.dumps([VERSION, checksum, texts]).encode()).hexdigest()
    path = files.cache_dir() / "encodings" / f"{key}.npy"
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Other folds wait, rather than do the same work.
            stack.enter_context(filelock.FileLock(path.with_suffix(".lock")))
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.load(path, allow_pickle=False)

        encode = tf.function(encoder, [tf.TensorSpec([None], tf.string)], autograph=False)
        encoded = np.concatenate([encode(as_tensor(batch)) for batch in in_batches(texts)])
        with contextlib.suppress(SkipFlowError), files.atomic(path) as draft:
            np.save(draft, encoded)
        return encoded

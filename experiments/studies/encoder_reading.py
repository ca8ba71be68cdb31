"""How faithfully and how fast real encoders are read."""

import json
import random
import time
from collections.abc import Sequence
from typing import Any

import pandas as pd

from skipflow_tf.backend import tf
from skipflow_tf.models.devices import place
from skipflow_tf.models.encoder.checkpoint import folder_with, read_checkpoint
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.graph_tokens import as_tensor
from skipflow_tf.text.hub import TOKENIZER, read_tokenizer
from skipflow_tf.text.mending import mend
from token_agreement import count_differences

ESSAYS, WORDS, TIMED_ESSAYS = 500, 20_000, 16


def agreement(models: Sequence[str], essays: Sequence[str], words_from: str) -> pd.DataFrame:
    """The share of the real tokenizer's pieces that the graph gives too."""
    place(Hardware("single"))
    stored = json.loads((folder_with(words_from, TOKENIZER) / TOKENIZER).read_bytes())
    words = [word for word in stored["model"]["vocab"] if not word.startswith(("##", "["))]
    samples = {
        "Essays, %": mend(essays[:ESSAYS]),
        "Words of many languages, %": random.Random(0).sample(words, min(WORDS, len(words))),
    }
    rows = []
    for model in models:
        real = read_tokenizer(folder_with(model, TOKENIZER) / TOKENIZER)[0]
        ours = Encoder(read_checkpoint(model, 1)).pieces
        row: dict[str, Any] = {"Encoder": f"`{model}`"}
        for name, texts in samples.items():
            expected = [list(real.encode(text, add_special_tokens=False).ids) for text in texts]
            differences = sum(map(count_differences, expected, ours(as_tensor(texts)).to_list()))
            row[name] = 100 * (1 - differences / sum(map(len, expected)))
        rows.append(row)
    return pd.DataFrame(rows)


def speed(models: Sequence[str], essays: Sequence[str]) -> pd.DataFrame:
    """With the default layer and context, by CPU time, and without the cache."""
    place(Hardware("single"))
    texts, rows = as_tensor(essays[:TIMED_ESSAYS]), []
    for model in models:
        encoder = Encoder(read_checkpoint(model, Config.encoder_layer), Config.encoder_context)
        encode = tf.function(encoder, [tf.TensorSpec([None], tf.string)], autograph=False)
        encode(["Traces the graph, before the clock starts."])
        started = time.process_time()
        encode(texts)
        minutes = (time.process_time() - started) / 60 * 1000 / len(texts)
        size = sum(2 * weight.shape.num_elements() for weight in encoder.variables) / 1e6
        rows.append([f"`{model}`", minutes, size])
    return pd.DataFrame(rows, columns=["Encoder", "Minutes for 1,000 essays", "Size, MB"])

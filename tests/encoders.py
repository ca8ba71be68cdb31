"""Tiny encoders with random weights, and the states that `transformers` gives for them.

    pip install torch transformers && python -m tests.encoders

writes encoder_states.json again. The tests read that file, and so need neither package.
"""

import json
import string
import tempfile
from pathlib import Path

import numpy as np
import tokenizers
from safetensors.numpy import save_file

from skipflow_tf.models.encoder.checkpoint import byte_letters

STATES = Path(__file__).with_name("encoder_states.json")
LAYERS, WIDTH = 4, 8
TEXTS = ("The cats don't sing", "É ж 猫 cat, 77 things", "a")  # Each is one sentence.


def word_pieces(cased):
    letters = string.ascii_lowercase + "CTÉñ" * cased
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *".?!,'$", "the", "cat", "##ing", *letters]
    pieces += [f"##{letter}" for letter in letters]
    return {
        "normalizer": {
            "type": "BertNormalizer",
            **dict.fromkeys(("clean_text", "handle_chinese_chars"), True),
            "lowercase": not cased,
            "strip_accents": None,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(pieces)},
        },
    }


def byte_pairs(leading_space):
    """The merges compete: taking the longest piece first would spell "cat" and "aaa" otherwise."""
    merges = ["a t", "c a", "ca t", "h e", "Ġ t", "t h", "Ġt he", "a a", "aa aa", "aa a", "i n"]
    merges += ["in g", "s ing", "' s", "' t", "s s", "Ð ¶", "Ã ī", "7 7", "Ġ 7"]
    merges += [". .", ". '", "e s"]
    pieces = ["<s>", "<pad>", "</s>", *byte_letters(), *(pair.replace(" ", "") for pair in merges)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    splitter = {"type": "ByteLevel", "add_prefix_space": leading_space, "trim_offsets": True}
    return {
        "pre_tokenizer": splitter,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def unigrams():
    pieces = ["▁", *string.ascii_letters, *".?!,'É7", "▁the", "he", "the", "▁C", "▁Cat", "at", "ts"]
    pieces += ["ing", "sing", "gs", "aa", "aaa", "▁a", "77", "..", "жж", "fi"]
    scores = np.random.RandomState(0).uniform(-12, -2, len(pieces)).round(2).tolist()
    marks = [[mark, 0.0] for mark in ("<s>", "<pad>", "</s>", "<unk>")]
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    return {
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, spaces],
        },
        "model": {
            "type": "Unigram",
            "unk_id": 3,
            "vocab": [*marks, *zip(pieces, scores, strict=True)],
        },
    }


# The model's type, the prefix of its weights' names, and its tokenizer.
MODELS = {
    "uncased": ("bert", "", word_pieces(cased=False)),
    "cased": ("bert", "bert.", word_pieces(cased=True)),
    "roberta": ("roberta", "roberta.", byte_pairs(leading_space=False)),
    "roberta_with_space": ("roberta", "", byte_pairs(leading_space=True)),
    "xlm_r": ("xlm-roberta", "roberta.", unigrams()),
    "bert_with_unigrams": ("bert", "", unigrams()),  # As the multilingual MiniLM is.
}


def write_model(name, folder):
    model_type, prefix, tokenizer = MODELS[name]
    rows = {"word": len(tokenizer["model"]["vocab"]), "position": 300, "token_type": 2}
    config = {"model_type": model_type, "hidden_act": "gelu", "hidden_size": WIDTH}
    config |= {"num_hidden_layers": LAYERS, "num_attention_heads": 2, "intermediate_size": 16}
    config |= {"vocab_size": rows["word"], "max_position_embeddings": rows["position"]}
    if model_type != "bert":  # An epsilon that is large enough to show.
        config |= {"pad_token_id": 1, "layer_norm_eps": 0.05}

    shapes = {f"embeddings.{kind}_embeddings.weight": (n, WIDTH) for kind, n in rows.items()}
    parts = {"embeddings.LayerNorm": (WIDTH,)}
    for at in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
        square = ("self.query", "self.key", "self.value", "output.dense")
        parts |= {f"{at}.attention.{name}": (WIDTH, WIDTH) for name in square}
        parts |= {f"{at}.intermediate.dense": (16, WIDTH), f"{at}.output.dense": (WIDTH, 16)}
        parts |= {f"{at}.{name}.LayerNorm": (WIDTH,) for name in ("attention.output", "output")}
    for part, shape in parts.items():
        shapes |= {f"{part}.weight": shape, f"{part}.bias": shape[:1]}
    rng = np.random.RandomState(0)  # Its numbers are the same in every version of NumPy.
    weights = {
        prefix + tensor: rng.normal(tensor.endswith("Norm.weight"), 0.4, shape).astype(np.float32)
        for tensor, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    tokenizer = {"version": "1.0", "added_tokens": [], **tokenizer}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def librarys_pieces(folder):
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)


def states_from_transformers(name):
    """[texts, layers, width]: the mean state of each text's pieces."""
    import torch
    import transformers

    with tempfile.TemporaryDirectory() as scratch:
        folder = write_model(name, Path(scratch))
        pieces, model = librarys_pieces(folder), transformers.AutoModel.from_pretrained(folder)
    opening, closing = (2, 3) if name.endswith("cased") else (0, 2)
    means = []
    for text in TEXTS:
        ids = torch.tensor([[opening, *pieces(text), closing]])
        layers = model(ids, output_hidden_states=True).hidden_states[1:]
        means.append([layer[0, 1:-1].mean(0).tolist() for layer in layers])
    return np.round(means, 4).tolist()


if __name__ == "__main__":
    lines = (f'"{name}": {json.dumps(states_from_transformers(name))}' for name in MODELS)
    STATES.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""The one path from raw text to a score. The test set, `score` and the SavedModel all take it."""

import contextlib
import copy
import hashlib
import os
import shutil
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import BY_TRAIT, Card, Outputs, TraitCard, judge, judge_length
from skipflow_tf.models.devices import ENCODER_WEIGHT, scoring_device
from skipflow_tf.models.graph import saving
from skipflow_tf.models.graph.saving import Tensors
from skipflow_tf.models.kind import MAX_CHARACTERS, Readings
from skipflow_tf.readers.essay_text import MAY_NEED_CLEANING
from skipflow_tf.storage import scratch
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph import TEXTS, as_traced
from skipflow_tf.text.graph_tokens import as_tensor

if TYPE_CHECKING:  # It imports Keras, which neither `ridge` nor a `SavedEngine` needs.
    from skipflow_tf.models.network.network import Network

ESSAYS_A_THREAD = 256
MOST_THREADS = 4  # Each holds a batch in memory.


class GraphEngine:
    """The mean of one or more `Network`s, ready to score or to export."""

    guarded = mends = False
    _has_encoder = False
    _arrays: Tensors = {}  # What `_score` needs besides the networks.
    _family: Hashable | None = None  # See `saving.save`.

    def __init__(self, networks: Sequence["Network"], scales: Sequence[ScoreScale]) -> None:
        self.networks, self._scales = networks, scales

    def read(self, texts: Sequence[str]) -> Readings:
        """Eagerly: the large parts are graphs already, and joining them would take seconds."""
        return _call(lambda text: self._read_in_graph(text, self._arrays), texts, self._has_encoder)

    def export(self, folder: Path, card: Card) -> None:
        _export(self._read_in_graph, self._arrays, self._resources(), folder, card, self._family)

    def _read_in_graph(self, text: tf.Tensor, arrays: Tensors) -> Outputs:
        """string [batch] -> the fields of `Readings`"""
        text, left_out = self._answer(graph_tokens.visible(tf.where(_oversized(text), "", text)))
        tokens = graph_tokens.tokenize(text)
        has_words = tf.strings.regex_full_match(text, r"\C*?[\pL\pN]\C*")
        scores, of_guards = self._score(text, tokens, arrays)
        scores = tf.where(has_words[:, None], scores, np.nan)
        readings = {
            "raw_score": tf.reduce_mean(scores, axis=0),
            "spread": tf.math.reduce_std(scores, axis=0),
            "words": tf.where(has_words, tf.cast(tokens.row_lengths(), tf.int32), 0),
        }
        if of_guards:
            of_guards |= {k: x & has_words for k, x in of_guards.items() if x.dtype == tf.bool}
            of_guards["penalty"] = tf.where(has_words[:, None], of_guards["penalty"], np.nan)
        return readings | left_out | of_guards

    def _answer(self, text: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        """The text that is scored, and any readings of what was left out of it."""
        return text, {}

    def _score(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, arrays: Tensors
    ) -> tuple[tf.Tensor, Outputs]:
        """The raw scores, [members, batch, traits]; and what any guards found."""
        (scale,) = self._scales
        return scale.minimum + (scale.maximum - scale.minimum) * self._of_networks(tokens), {}

    def _of_networks(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """[members, batch, 1]"""
        return tf.stack([network(tokens) for network in self.networks])[..., None]

    def _resources(self) -> list:
        """What a SavedModel has to hold for `_read_in_graph` to run."""
        return [network.resources() for network in self.networks]


class SavedEngine:
    """An exported `GraphEngine`, or one trait of it."""

    def __init__(self, folder: Path, card: Card) -> None:
        self.guarded, self.mends = card.guarded, card.mends
        self.folder = folder.absolute()
        self._column: int | None = None
        try:
            self._digest = _digest_of(folder)
            with saving.no_absl_messages(), _at_a_plain_path(folder) as path, tf.device("CPU:0"):
                self._module = tf.saved_model.load(path)
            serve = self._module.signatures["serving_default"]
        except Exception as error:  # TensorFlow and protobuf raise a dozen kinds.
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise SkipFlowError(f"{folder}: the SavedModel is damaged: {cause}") from error
        self._has_encoder = any(ENCODER_WEIGHT in each.name for each in serve.variables)

        @tf.function(input_signature=[TEXTS], autograph=False)
        def read(text: tf.Tensor) -> Outputs:
            """TensorFlow skips the work for the other outputs, which is a tenth of it all."""
            return {name: x for name, x in serve(text=text).items() if name in Readings._fields}

        self._serve = read.get_concrete_function()

    def only(self, column: int) -> "SavedEngine":
        narrowed = copy.copy(self)
        narrowed._column = column
        return narrowed

    def read(self, texts: Sequence[str]) -> Readings:
        return _call(self._read_in_graph, texts, self._has_encoder)

    def export(self, folder: Path, card: Card) -> None:
        if self._column is not None:  # It needs the signature of a single score.
            _export(lambda text, _: self._read_in_graph(text), {}, [self._module], folder, card)
            return
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        if not self.is_in(folder):
            raise SkipFlowError(
                f"{self.folder}: has been replaced or removed since this scorer was loaded from "
                "it, so the scorer cannot be saved. It still scores."
            )

    def is_in(self, folder: Path) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return _digest_of(folder) == self._digest
        return False

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        """Undoes `Card.signature`."""
        readings = self._serve(text)
        for name in readings.keys() & BY_TRAIT:
            if self._column is not None:
                readings[name] = readings[name][:, self._column, None]
            elif readings[name].shape.rank == 1:
                readings[name] = tf.expand_dims(readings[name], 1)
        return readings


class MeanOfSaved(GraphEngine):
    """Joins folds of which only the SavedModels can still be run."""

    def __init__(self, members: Sequence[SavedEngine], scales: Sequence[ScoreScale]) -> None:
        super().__init__([], scales)
        self._members, self.guarded = members, members[0].guarded
        self._has_encoder = members[0]._has_encoder

    def _read_in_graph(self, text: tf.Tensor, arrays: Tensors) -> Outputs:
        each = [member._read_in_graph(text) for member in self._members]
        of_all = {name: tf.cast([own[name] for own in each], tf.float32) for name in each[0]}
        means = {name: tf.reduce_mean(values, 0) for name, values in of_all.items()}
        means |= {name: means[name] > 0.5 for name in means if each[0][name].dtype == tf.bool}
        spread = tf.math.reduce_std(of_all["raw_score"], 0)
        return means | {"spread": spread, "words": each[0]["words"]}

    def _resources(self) -> list:
        return [member._module for member in self._members]


def _export(
    read: saving.Serve,
    arrays: Tensors,
    resources: list,
    folder: Path,
    card: Card,
    family: Hashable | None = None,
) -> None:
    def serve(text: tf.Tensor, arrays: Tensors) -> Outputs:
        def judged(raw: tf.Tensor, trait: TraitCard) -> Outputs:
            found = judge(raw, trait, arrays[f"{trait.name}/margins"], tf.experimental.numpy)
            return {name: tf.cast(values, tf.float32) for name, values in found.items()}

        readings, limits = read(text, arrays), tf.unstack(arrays["word_limits"], 2)
        of_length = judge_length(readings["words"], _oversized(text), *limits)
        outputs = card.signature(readings, judged) | of_length
        return outputs | {"needs_cleaning": _needs_cleaning(text)}

    limits = {"word_limits": tf.constant([card.fewest_words, card.most_words])}
    for trait in card.traits:
        limits[f"{trait.name}/margins"] = tf.constant(trait.margins or [trait.margin], tf.float64)
    family = family and (family, *(trait.scale for trait in card.traits))
    saving.save(folder, serve, {**arrays, **limits}, resources, family)


def _digest_of(saved_model: Path) -> bytes:
    """The index holds a checksum of each variable, so the weights need not be read."""
    parts = (saved_model / name for name in (saving.GRAPH_FILE, f"{saving.VARIABLES}.index"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, parts))).digest()


def _call(
    function: Callable[[tf.Tensor], Outputs], texts: Sequence[str], has_encoder: bool
) -> Readings:
    # An oversized text is not read, so only enough of it to show its size is copied.
    texts = [text[: MAX_CHARACTERS + 1] for text in texts]

    def read(batch: Sequence[str]) -> Outputs:
        with scoring_device(has_encoder), as_traced():
            return function(as_tensor(batch))

    # Reading a batch is mostly one op after another, so each core takes a batch of its own.
    cores = tf.config.threading.get_inter_op_parallelism_threads() or os.cpu_count() or 1
    with ThreadPoolExecutor(min(cores, MOST_THREADS)) as pool:
        outputs = list(pool.map(read, in_batches(texts, ESSAYS_A_THREAD)))
    names = outputs[0].keys()
    return Readings(**{name: np.concatenate([part[name] for part in outputs]) for name in names})


def _oversized(text: tf.Tensor) -> tf.Tensor:
    too_many_bytes = tf.strings.length(text) > 4 * MAX_CHARACTERS  # Even if it is not UTF-8.
    return too_many_bytes | (tf.strings.length(text, unit="UTF8_CHAR") > MAX_CHARACTERS)


def _needs_cleaning(text: tf.Tensor) -> tf.Tensor:
    """A graph cannot parse HTML. It can say which texts a `Scorer` might have cleaned first."""
    single_spaced = tf.strings.regex_replace(text, r"[\pZ\t\r\v\f]{2,}|[^\PZ ]|[\t\r\v\f]", " ")
    return tf.strings.regex_full_match(single_spaced, MAY_NEED_CLEANING)


@contextlib.contextmanager
def _at_a_plain_path(folder: Path) -> Iterator[str]:
    """TensorFlow reads the path of a model's variables as a pattern, and it cannot be escaped."""
    if not set("[*?\\") & set(folder.absolute().as_posix()):
        yield str(folder)
        return
    with scratch.folder() as plain:
        yield str(shutil.copytree(folder, plain / "model"))

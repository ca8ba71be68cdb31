"""A Keras model with its vocabulary: tokens -> scores, inside the graph."""

from collections.abc import Sequence
from pathlib import Path

from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.layers.base import forward_only
from skipflow_tf.models.network.bulk import BulkSkipFlow
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage import files
from skipflow_tf.text.graph import TOKENS, traced_once
from skipflow_tf.text.graph_tokens import GraphVocabulary
from skipflow_tf.text.vocabulary import Vocabulary

MODEL_FILE = "model.keras"

# Essays of similar length are scored together, so that one very long essay costs only itself.
MOST_ROWS = 128
MOST_PADDED_TOKENS = 2**16
FEWEST_IN_BULK = 48  # With fewer essays, a step of `BulkSkipFlow` is mostly overhead.


class Network:
    def __init__(self, model: keras.Model, vocabulary: Vocabulary) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self._lookup = GraphVocabulary(vocabulary)
        self._traced = traced_once(TOKENS)(self._score)

    def resources(self) -> list:
        """What a SavedModel has to hold for `__call__` to run."""
        return [self._lookup, *(variable.value for variable in self.model.variables)]

    def __call__(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """string [batch, (tokens)] -> float32 [batch], in [0, 1]."""
        return self._traced(tokens)

    def _score(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        ids, bulk = self._lookup(tokens), BulkSkipFlow.of(self.model)
        lengths = tf.cast(ids.row_lengths(), tf.int32)
        longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
        by_layers = (
            _too_long_for_bulk(tf.gather(lengths, longest_first)) if bulk else tf.size(lengths)
        )

        def score_some(done: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = tf.maximum(lengths[longest_first[done]], 1)
            count = tf.clip_by_value(MOST_PADDED_TOKENS // width, 1, MOST_ROWS)
            rows = longest_first[done : tf.minimum(done + count, by_layers)]
            padded = tf.gather(ids, rows).to_tensor(shape=tf.stack([-1, width]))
            with forward_only():
                some = self.model(tf.ensure_shape(padded, [None, None]), training=False)[:, 0]
            return done + count, tf.tensor_scatter_nd_update(scores, rows[:, None], some)

        start = (0, tf.zeros_like(lengths, tf.float32))
        scores = tf.while_loop(lambda done, _: done < by_layers, score_some, start)[1]
        if bulk is None:
            return scores
        rest = longest_first[by_layers:]
        others = tf.cond(tf.size(rest) > 0, lambda: bulk(tf.gather(ids, rest)), lambda: scores[:0])
        return tf.tensor_scatter_nd_update(scores, rest[:, None], others)

    def save(self, folder: Path) -> None:
        files.write_json(folder / "vocabulary.json", self.vocabulary.words)
        self.model.save(folder / MODEL_FILE)

    @classmethod
    def load(cls, folder: Path, variant: Variant | None = None) -> "Network":
        """`variant` supplies a user's layers: the file's own word for them is not followed."""
        vocabulary = Vocabulary(tuple(files.read_json(folder / "vocabulary.json")))
        try:
            return cls(
                keras.saving.load_model(folder / MODEL_FILE, classes_of(variant)), vocabulary
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SkipFlowError(f"{folder / MODEL_FILE}: is missing or damaged.") from error


def _too_long_for_bulk(descending: tf.Tensor) -> tf.Tensor:
    """How many of these lengths lack the company of enough essays that are half as long."""
    company = tf.reduce_sum(descending[FEWEST_IN_BULK - 1 : FEWEST_IN_BULK])  # 0 in a small batch.
    return tf.math.count_nonzero(descending >= 2 * company, dtype=tf.int32)


def classes_of(variant: Variant | None) -> dict[str, type]:
    """The classes of a user's layers, which need not be registered with Keras."""
    made = [make() for make in (variant.layer_makers if variant else ())]
    for layer in made:  # The list grows as the layers inside each are found.
        inside = keras.tree.flatten(list(vars(layer).values()))
        made += [each for each in inside if isinstance(each, keras.Layer) and each not in made]
    return {type(layer).__name__: type(layer) for layer in made}


def weights_of(model: keras.Model) -> list[keras.Variable]:
    """The trainable weights, in an order that is the same on both recurrent paths."""
    by_name = sorted(model.layers, key=lambda layer: layer.name)
    return [weight for layer in by_name for weight in layer.trainable_weights]


def statistics_of(model: keras.Model) -> list[keras.Variable]:
    """The weights that no gradient moves, such as a user's batch normalisation has."""
    by_name = sorted(model.layers, key=lambda layer: layer.name)
    return [weight for layer in by_name for weight in layer.non_trainable_weights]


def assign_weights(model: keras.Model, values: Sequence) -> None:
    """`values` are for `weights_of(model)`, and then, if there are more, `statistics_of(model)`."""
    weights = weights_of(model)
    weights += statistics_of(model) if len(values) > len(weights) else []
    for weight, value in zip(weights, values, strict=True):
        weight.assign(value)


def mean_of(models: Sequence[keras.Model]) -> keras.Model:
    """An ensemble: the mean of the models' scores."""
    if len(models) == 1:
        return models[0]
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    members = [
        keras.Model(model.input, model.output, name=f"member_{number}")
        for number, model in enumerate(models)
    ]
    mean = keras.layers.Average()([member(tokens) for member in members])
    return keras.Model(tokens, mean, name=models[0].name)


def members_of(model: keras.Model) -> list[keras.Model]:
    """Undoes `mean_of`."""
    return [layer for layer in model.layers if layer.name.startswith("member_")] or [model]

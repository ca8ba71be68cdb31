"""A Keras model with its vocabulary: tokens -> scores, inside the graph."""

from pathlib import Path

from skipflow_tf import files, layers  # noqa: F401  (Importing the layers registers them.)
from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.graph_tokens import GraphVocabulary
from skipflow_tf.text.vocabulary import Vocabulary
from skipflow_tf.variants import Variant

MODEL_FILE = "model.keras"

# Essays of similar length are scored together, so that one very long essay costs only itself.
MOST_ROWS = 128
MOST_PADDED_TOKENS = 2**16


class Network:
    def __init__(self, model: keras.Model, vocabulary: Vocabulary) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self._lookup = GraphVocabulary(vocabulary)

    def resources(self) -> list:
        """What a SavedModel has to hold for `__call__` to run."""
        return [self._lookup, *(variable.value for variable in self.model.variables)]

    def __call__(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """string [batch, (tokens)] -> float32 [batch], in [0, 1]."""
        ids = self._lookup(tokens)
        lengths = tf.cast(ids.row_lengths(), tf.int32)
        longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)

        def score_some(done: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = tf.maximum(lengths[longest_first[done]], 1)
            count = tf.clip_by_value(MOST_PADDED_TOKENS // width, 1, MOST_ROWS)
            rows = longest_first[done : done + count]
            padded = tf.gather(ids, rows).to_tensor(shape=tf.stack([-1, width]))
            some = self.model(tf.ensure_shape(padded, [None, None]), training=False)[:, 0]
            return done + count, tf.tensor_scatter_nd_update(scores, rows[:, None], some)

        start = (0, tf.zeros_like(lengths, tf.float32))
        return tf.while_loop(lambda done, _: done < tf.size(lengths), score_some, start)[1]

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


def classes_of(variant: Variant | None) -> dict[str, type]:
    """The classes of a user's layers, which need not be registered with Keras."""
    made = (make() for make in (variant.layer_makers if variant else ()))
    return {type(part).__name__: type(part) for layer in made for part in layer._flatten_layers()}

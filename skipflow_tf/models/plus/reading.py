"""One reading of mended essays, for the ridge model and the guards, in scoring and in training."""

from collections.abc import Sequence

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.basis import FeatureTable
from skipflow_tf.models.plus.features import ESSAYS_A_READING, Features, features_of, uses_of
from skipflow_tf.models.plus.guards import Structure, repeated_share
from skipflow_tf.models.plus.usage import usage_of
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_mending import HashedTask
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.sentences import lengths_of, split_sentences
from skipflow_tf.text.task import Task


def read(text: tf.Tensor, tokens: tf.RaggedTensor, task: HashedTask) -> tuple[Features, Structure]:
    split, uses = split_sentences(tokens), uses_of(tokens)
    usage, hashes, is_word = usage_of(text, tokens, uses, task.words)
    features = features_of(text, tokens, split, uses)._replace(usage=usage)
    is_word = tokens.with_values(is_word)
    return features, Structure(hashes, is_word, lengths_of(split), repeated_share(tokens))


def read_texts(texts: Sequence[str], task: Task) -> tuple[FeatureTable, Structure]:
    hashed_task, structures = HashedTask.of(task), []

    def features_in(batch: Sequence[str]) -> Features:
        text = as_tensor(batch)
        features, structure = read(text, tokenize(text), hashed_task)
        structures.append(structure)
        return features

    table = FeatureTable.of(map(features_in, in_batches(texts, ESSAYS_A_READING)))
    return table, Structure(*(tf.concat(field, 0) for field in zip(*structures, strict=True)))

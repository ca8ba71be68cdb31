"""SkipFlow's coherence features s₁ ... sₙ for one essay, from the networks behind a scorer.

A SavedModel gives only the score, so the networks are read from the folds that lie beside it.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import Card
from skipflow_tf.models.graph.engine import GraphEngine, SavedEngine
from skipflow_tf.models.kind import MAX_CHARACTERS, Engine
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config
from skipflow_tf.settings.variants import VARIANTS
from skipflow_tf.storage.run_folder import ENGINES, FoldFolder, RunFolder
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.mending import mend
from skipflow_tf.text.spelling import has_words
from skipflow_tf.text.task import Task

if TYPE_CHECKING:  # They import Keras, which a scorer without pairs does not need.
    from skipflow_tf.layers import SkipFlowPairs
    from skipflow_tf.models.network.network import Network

_ONE_ESSAY = tf.TensorSpec([1, None], tf.int32)
_MOST_KEPT = 30  # Networks: five folds of six traits. Loading one takes far longer than an essay.


def pairs_of(engine: Engine, card: Card, essay: str) -> Iterator[pd.DataFrame]:
    """A table for each network, as `Scorer.pairs` describes it. `essay` is cleaned already."""
    variant = VARIANTS.get(card.model)
    if not (custom.is_custom(card.model) or (variant and variant.similarity)):
        raise _no_pairs(card.model)
    if len(essay) > MAX_CHARACTERS or not has_words(essay):
        raise SkipFlowError(f"An essay needs a word, and at most {MAX_CHARACTERS:,} characters.")
    essay = mend([essay], Task(tuple(card.task)))[0] if card.guarded else essay
    for fold, network in _networks_behind(engine, card.model):
        with tf.device("CPU"):
            members = _read(network, essay, card.model)
        for member, columns in enumerate(members):
            names = {"fold": fold, "member": member} if members[1:] else {"fold": fold}
            yield pd.DataFrame(names | columns)


def _read(network: "Network", essay: str, name: str) -> list[dict]:
    """The columns for each member of an ensemble, or for the network itself."""
    (read,) = graph_tokens.tokenize(graph_tokens.as_tensor([essay])).to_list()
    tokens = pd.Series([token.decode() for token in read])
    ids, members = network.vocabulary.encode(tokens.tolist()), []
    for pairs, coherence in _probes(network, name):
        (scores,) = coherence(ids[None]).numpy()  # [pairs]
        first, second = pairs.positions_in(len(tokens))
        members.append(
            {
                "first": first,
                "second": second,
                "first_token": tokens.reindex(first).to_numpy(),
                "second_token": tokens.reindex(second).to_numpy(),
                "score": scores.astype(float),
            }
        )
    return members


@functools.lru_cache(_MOST_KEPT)
def _probes(network: "Network", name: str) -> list[tuple["SkipFlowPairs", Callable]]:
    """For each member: its pairs, and token ids [1, time] -> their scores [1, pairs]."""
    from skipflow_tf.backend import keras
    from skipflow_tf.layers import SkipFlowPairs
    from skipflow_tf.models.network.network import members_of

    probes = []
    for model in members_of(network.model):
        pairs = next((x for x in model.layers if isinstance(x, SkipFlowPairs)), None)
        if pairs is None:
            raise _no_pairs(name)
        coherence = keras.Model(model.input, model.get_layer("coherence").output)
        probes.append((pairs, tf.function(coherence, [_ONE_ESSAY], autograph=False)))
    return probes


def _networks_behind(engine: Engine, model: str) -> Iterator[tuple[int, "Network"]]:
    """Each fold's, with its number. A scorer that was fitted in memory has just its own."""
    if not isinstance(engine, SavedEngine):
        if not (isinstance(engine, GraphEngine) and engine.networks):
            raise _no_pairs(model)
        yield 0, engine.networks[0]
        return
    place = engine.folder.parent
    if not engine.is_in(engine.folder):
        raise SkipFlowError(f"{place}: has been replaced since it was loaded. Load it again.")
    run, fold = RunFolder(place), FoldFolder(place)
    folders = {number: run.fold(number).path for number in run.summarised_folds() or ()}
    if fold.result_file.exists():
        folders = {fold.result()["fold"]: place}
    if not (engine.folder.name in ENGINES and folders and all(map(Path.exists, folders.values()))):
        raise SkipFlowError(
            f"{engine.folder}: the pairs come from the networks in a run's folds, which this "
            "scorer lacks. Load the folder that the run wrote."
        )
    yield from ((number, _stored(engine, path, model)) for number, path in folders.items())


@functools.lru_cache(_MOST_KEPT)
def _stored(engine: SavedEngine, folder: Path, model: str) -> "Network":
    """`engine` tells apart the runs that have had this folder."""
    from skipflow_tf.models.network.network import Network

    if custom.is_custom(model):
        model = _own_model(model, RunFolder(folder.parent))
    if not (variant := Config(model).variant).neural:
        raise _no_pairs(model)
    return Network.load(folder, variant)


def _own_model(model: str, run: RunFolder) -> str:
    """A file may not have a module imported, so the user's layers must be at hand already."""
    module = model.partition(":")[0]
    if not (custom.was_handed_over(model) or module in sys.modules):
        step = "Give train its Variant" if custom.is_in_memory(model) else f"Import {module}"
        raise SkipFlowError(f"{run.path}: the pairs need the layers of {model}. {step} first.")
    model = custom.as_trained(model, checksum := run.config()["code_checksum"])
    if custom.source_checksum(model) != checksum:
        raise SkipFlowError(f"{run.path}: the code of {model} has changed since it was trained.")
    return model


def _no_pairs(model: str) -> SkipFlowError:
    return SkipFlowError(f"This {model} scorer has no pairs. Only SkipFlow's networks have them.")

"""The kinds of model. Each folder holds one whole: its model, fitting, engine and stored files."""

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import ease, network, plus, regressor
from skipflow_tf.models.kind import ModelKind, ScorerKind
from skipflow_tf.settings.config import Config

KINDS: dict[str, ModelKind] = {
    "neural": network.NeuralKind(),
    "ease": ease.EaseKind(),
    "plus": plus.PlusKind(),
    "regressor": regressor.RegressorKind(),
}


def kind_of(config: Config) -> ModelKind:
    if (name := config.variant.kind) not in KINDS:
        raise SkipFlowError(f"{config.model}: its kind must be {' or '.join(KINDS)}, not {name!r}.")
    return KINDS[name]


def has_scorer(config: Config) -> bool:
    return isinstance(kind_of(config), ScorerKind)


def scorer_kind_of(config: Config) -> ScorerKind:
    if not isinstance(kind := kind_of(config), ScorerKind):
        raise SkipFlowError(f"{config.model}: makes no scorer. Only train takes such a model.")
    return kind

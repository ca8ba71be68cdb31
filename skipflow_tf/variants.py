"""The named models, as plain data. The builder turns a row that has a network into Keras layers."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.backend import keras

Recurrence = Literal["rnn", "gru", "lstm", "att_lstm"]
Summary = Literal["mean", "last", "attention"]
Similarity = Literal["tensor", "bilinear"]
Regressor = Literal["svr", "blrr", "ridge"]
LayerMaker: TypeAlias = Callable[[], "keras.layers.Layer"]


@dataclasses.dataclass(frozen=True)
class Variant:
    """A model's parts.

    For a model of your own, `similarity` and `encoder` take a layer's class, or a function that
    makes a layer. Their layers are called as:

        similarity(a, b)              two of [batch, pairs, units] -> [batch, pairs]
        encoder(embedded, lengths)    [batch, time, dim], [batch] -> [batch, time, units]
    """

    label: str  # As the paper prints it.
    table: Literal[2, 3] | None = 2  # The first table of the paper that has it.
    convolution: bool = False
    cell: Recurrence | None = None
    depth: int = 1
    units: int = 50
    bidirectional: bool = False
    summary: Summary = "mean"
    similarity: Similarity | LayerMaker | None = None  # Set for SkipFlow.
    regressor: Regressor | None = None  # Set for a model without a network.
    blended: bool = False  # With a ridge model and guards, for skipflow_plus.
    encoder: LayerMaker | None = None  # In place of the convolution and the cell.
    kind: str = ""  # Its key in `models.KINDS`. By default, the kind that has the parts above.
    hidden_layer: bool = False  # Eq. 3, for a model without pairs. SkipFlow always has it.

    def __post_init__(self) -> None:
        usual = "ease" if self.regressor else "plus" if self.blended else "neural"
        object.__setattr__(self, "kind", self.kind or usual)
        for name, allowed in _NAMED_PARTS.items():
            value, takes_layer = getattr(self, name), name in ("similarity", "encoder")
            is_maker = callable(value) and not hasattr(type(value), "add_weight")
            if value not in allowed and not (takes_layer and is_maker):
                choices = [*map(repr, allowed), *["a layer's class"] * takes_layer]
                raise SkipFlowError(
                    f"A Variant's {name} must be {' or '.join(choices)}, not {value!r}."
                )
        if self.depth < 1 or (not self.cell and (self.depth > 1 or self.bidirectional)):
            raise SkipFlowError("A Variant's depth and bidirectional need a cell, and depth >= 1.")
        if self.encoder and (self.cell or self.convolution):
            raise SkipFlowError("A Variant's encoder replaces its cell and convolution: omit them.")

    @property
    def layer_makers(self) -> list[LayerMaker]:
        return [part for part in (self.similarity, self.encoder) if callable(part)]

    @property
    def has_hidden_layer(self) -> bool:
        return self.hidden_layer or self.similarity is not None

    @property
    def neural(self) -> bool:
        """Whether it has a network, and so the settings of one."""
        return self.regressor is None


_NAMED_PARTS = {
    "cell": (*get_args(Recurrence), None),
    "summary": get_args(Summary),
    "similarity": (*get_args(Similarity), None),
    "regressor": (*get_args(Regressor), None),
    "encoder": (None,),
}

CONTROL = "lstm_hidden"  # SkipFlow without its pairs.
SEARCHED = "skipflow_tensor_searched"

# In the order of the paper's tables.
VARIANTS = {
    "rnn_last": Variant("RNN (Last)", cell="rnn", summary="last"),
    "gru_last": Variant("GRU (Last)", cell="gru", summary="last"),
    "lstm_last": Variant("LSTM (Last)", cell="lstm", summary="last"),
    "rnn_mean": Variant("RNN (Mean)", cell="rnn"),
    "gru_mean": Variant("GRU (Mean)", cell="gru"),
    "lstm_mean": Variant("LSTM (Mean)", cell="lstm"),
    "bilstm": Variant("BI-LSTM (Mean)", cell="lstm", bidirectional=True),
    "skipflow_cnn_bilinear": Variant(
        "SkipFlow CNN (Bilinear)", convolution=True, similarity="bilinear"
    ),
    "ml_lstm_2": Variant("ML-LSTM (L=2)", cell="lstm", depth=2),
    "ml_lstm_3": Variant("ML-LSTM (L=3)", cell="lstm", depth=3),
    "skipflow_cnn_tensor": Variant("SkipFlow CNN (Tensor)", convolution=True, similarity="tensor"),
    "ease_svr": Variant("EASE (SVR)", regressor="svr"),
    "ease_blrr": Variant("EASE (BLRR)", regressor="blrr"),
    "rnn_300": Variant("RNN† (d=300)", cell="rnn", units=300),
    "cnn": Variant("CNN", convolution=True),
    "gru_300": Variant("GRU† (d=300)", cell="gru", units=300),
    "lstm_300": Variant("LSTM† (d=300)", cell="lstm", units=300),
    "att_lstm": Variant("ATT-LSTM", cell="att_lstm"),
    "ml_lstm_4": Variant("ML-LSTM (L=4)", cell="lstm", depth=4),
    "skipflow_bilinear": Variant("SkipFlow LSTM (Bilinear)", cell="lstm", similarity="bilinear"),
    "skipflow_tensor": Variant("SkipFlow LSTM (Tensor)", cell="lstm", similarity="tensor"),
    "cnn_lstm": Variant("CNN + LSTM", table=3, convolution=True, cell="lstm"),
    "lstm_attention": Variant("LSTM + Attention", table=3, cell="lstm", summary="attention"),
    CONTROL: Variant("LSTM (Mean) + hidden layer", table=None, cell="lstm", hidden_layer=True),
    # The row whose settings are chosen for each fold. They reach it through --settings.
    SEARCHED: Variant(
        "SkipFlow LSTM (Tensor), searched", table=None, cell="lstm", similarity="tensor"
    ),
    "skipflow_plus": Variant(
        "SkipFlow Plus", table=None, cell="lstm", similarity="tensor", blended=True
    ),
    "ridge": Variant("Ridge", table=None, regressor="ridge", blended=True, kind="ridge"),
}

TABLE_2 = tuple(name for name, variant in VARIANTS.items() if variant.table == 2)

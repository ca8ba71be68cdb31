"""The named models, as plain data. `models.builder` turns a neural row into a Keras model."""

import dataclasses
from typing import Literal

from skipflow_tf.errors import SkipFlowError

Cell = Literal["rnn", "gru", "lstm", "att_lstm"]

_CHOICES = {
    "cell": ("rnn", "gru", "lstm", "att_lstm", None),
    "summary": ("mean", "last", "attention"),
    "similarity": ("tensor", "bilinear", None),
    "regressor": ("svr", "blrr", None),
}


@dataclasses.dataclass(frozen=True)
class Variant:
    label: str  # As the paper prints it.
    table: Literal[2, 3] | None = 2  # The first table of the paper that has it.
    convolution: bool = False
    cell: Cell | None = None
    depth: int = 1
    units: int = 50
    bidirectional: bool = False
    summary: Literal["mean", "last", "attention"] = "mean"
    similarity: Literal["tensor", "bilinear"] | None = None  # Set for SkipFlow.
    regressor: Literal["svr", "blrr"] | None = None  # Set for EASE.
    blended: bool = False  # With a ridge model and guards, for skipflow_plus.

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                choices = ", ".join(map(repr, allowed))
                raise SkipFlowError(f"A Variant's {name} must be one of {choices}, not {value!r}.")
        if self.depth < 1 or (not self.cell and (self.depth > 1 or self.bidirectional)):
            raise SkipFlowError("A Variant's depth and bidirectional need a cell, and depth >= 1.")

    @property
    def neural(self) -> bool:
        return self.regressor is None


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
    "skipflow_plus": Variant(
        "SkipFlow Plus", table=None, cell="lstm", similarity="tensor", blended=True
    ),
}

TABLE_2 = tuple(name for name, variant in VARIANTS.items() if variant.table == 2)

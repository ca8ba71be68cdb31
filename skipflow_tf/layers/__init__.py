"""Keras layers, for this package's models and for yours. Importing them imports TensorFlow."""

from skipflow_tf.layers.attention_lstm import AttentionLSTMCell, PackedAttentionLSTM
from skipflow_tf.layers.base import ByteDropout, ReversePadded, TokenLengths, ZeroPastEnd
from skipflow_tf.layers.coherence import BilinearLayer, NeuralTensorLayer, SkipFlowPairs
from skipflow_tf.layers.packing import JoinRows, Pack, ReversePacked, SplitRows, Unpack, ZeroGaps
from skipflow_tf.layers.pooling import AttentionPooling, LastState, MeanOverTime
from skipflow_tf.layers.recurrent import PackedGRU, PackedLSTM, PackedRNN

__all__ = [
    "AttentionLSTMCell",
    "AttentionPooling",
    "BilinearLayer",
    "ByteDropout",
    "JoinRows",
    "LastState",
    "MeanOverTime",
    "NeuralTensorLayer",
    "Pack",
    "PackedAttentionLSTM",
    "PackedGRU",
    "PackedLSTM",
    "PackedRNN",
    "ReversePacked",
    "ReversePadded",
    "SkipFlowPairs",
    "SplitRows",
    "TokenLengths",
    "Unpack",
    "ZeroGaps",
    "ZeroPastEnd",
]

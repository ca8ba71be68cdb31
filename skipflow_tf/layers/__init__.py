"""Keras layers, for this package's models and for yours. Importing them imports TensorFlow."""

from skipflow_tf.layers.attention_lstm import AttentionLSTMCell
from skipflow_tf.layers.attention_pooling import AttentionPooling
from skipflow_tf.layers.bilinear import BilinearLayer
from skipflow_tf.layers.byte_dropout import ByteDropout
from skipflow_tf.layers.joining import JoinRows, SplitRows, ZeroGaps
from skipflow_tf.layers.last_state import LastState
from skipflow_tf.layers.lengths import ReversePadded, TokenLengths, ZeroPastEnd
from skipflow_tf.layers.mean_over_time import MeanOverTime
from skipflow_tf.layers.neural_tensor import NeuralTensorLayer
from skipflow_tf.layers.packed_attention_lstm import PackedAttentionLSTM
from skipflow_tf.layers.packed_gru import PackedGRU
from skipflow_tf.layers.packed_lstm import PackedLSTM
from skipflow_tf.layers.packed_rnn import PackedRNN
from skipflow_tf.layers.packing import Pack, ReversePacked, Unpack
from skipflow_tf.layers.skipflow_pairs import SkipFlowPairs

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

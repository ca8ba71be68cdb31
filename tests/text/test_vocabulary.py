import numpy as np
import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vocabulary import PADDING, UNKNOWN, Vocabulary


def test_most_frequent_first_and_ties_alphabetical():
    vocabulary = Vocabulary.build([["z", "c", "b"], ["z", "a"]], size=5)
    assert vocabulary.words == ("<PAD>", "<UNK>", "z", "a", "b")
    assert len(vocabulary) == 5
    assert (PADDING, UNKNOWN) == (0, 1)


@pytest.mark.parametrize(("tokens", "ids"), [(["b", "new", "a"], [3, 1, 2]), ([], [])])
def test_encode(tokens, ids):
    encoded = Vocabulary.build([["a", "b"]]).encode(tokens)
    assert encoded.dtype == np.int32
    assert encoded.tolist() == ids


def test_no_token_is_padding():
    vocabulary = Vocabulary.build([["<PAD>", "<pad>"]])
    assert vocabulary.encode(["<PAD>", "<pad>"]).tolist() == [UNKNOWN, 2]


def test_too_small():
    with pytest.raises(SkipFlowError, match="more than 2 entries"):
        Vocabulary.build([["a"]], size=2)

"""experiments/encoders.py measures what it says. Its figures need real models and essays."""

import pytest

from studies import encoder_reading
from tests.encoders import write_model


def test_agreement_counts_the_pieces_that_differ(tiny_bert, tmp_path):
    model = str(write_model("roberta", tmp_path))
    table = encoder_reading.agreement([model], ["the", "a’"], str(tiny_bert))
    # The real pieces are t, he, a, and the three bytes of a quote that the graph straightens.
    assert table.iloc[0, 1:].tolist() == pytest.approx([50, 100])

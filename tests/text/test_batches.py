from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.text.batches import BYTES_A_CALL, ESSAYS_A_CALL, in_batches

TEXTS = ["", "a", "語" * 100_000]


@given(st.lists(st.tuples(st.sampled_from(TEXTS), st.sampled_from([1, 8, 513])), max_size=3))
def test_batches_keep_every_essay_in_order_and_stop_at_either_limit(runs):
    texts = [text for text, count in runs for _ in range(count if len(text) < 9 else count % 100)]
    batches = in_batches(texts)
    assert batches and [text for batch in batches for text in batch] == texts
    for batch in batches:
        sizes = [len(text.encode()) for text in batch]
        assert len(batch) <= ESSAYS_A_CALL and sum(sizes[:-1]) <= BYTES_A_CALL
        assert batch is batches[-1] or len(batch) == ESSAYS_A_CALL or sum(sizes) > BYTES_A_CALL

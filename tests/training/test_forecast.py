"""What `run` and the sweeps say about time before they train."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.settings.config import Config
from skipflow_tf.training.forecast import Words, duration, rough_seconds, side_by_side

WORDS = Words(400_000, 640_000)


def test_five_equal_folds_on_two_processes_take_three_turns():
    assert side_by_side([10.0] * 5, 2) == 30
    assert side_by_side([30.0, 10.0, 10.0, 10.0], 2) == 30


@given(st.lists(st.integers(1, 1000), min_size=1), st.integers(1, 8))
def test_the_end_lies_between_perfect_sharing_and_one_task_more(seconds, processes):
    shared, longest = sum(seconds) / processes, max(seconds)
    assert max(shared, longest) <= side_by_side(seconds, processes) <= shared + longest


def test_more_work_is_forecast_to_take_longer():
    models = ["ridge", "lstm_mean", "skipflow_plus", "ml_lstm_4", "lstm_300"]
    seconds = [rough_seconds(Config.create(model), WORDS) for model in models]
    assert seconds == sorted(set(seconds))
    plain = rough_seconds(Config.create("lstm_mean"), WORDS)
    assert rough_seconds(Config.create("lstm_mean", ensemble=3), WORDS) == pytest.approx(3 * plain)
    assert rough_seconds(Config.create("lstm_mean", epochs=5), WORDS) < plain / 4
    assert rough_seconds(Config.create("lstm_mean"), Words(4e7, 6.4e7)) > 90 * plain


@pytest.mark.parametrize(("seconds", "text"), [(45, "45 s"), (600, "10 min"), (9000, "2.5 h")])
def test_a_duration_takes_a_fitting_unit(seconds, text):
    assert duration(seconds) == text


def test_a_network_run_gives_its_forecast_before_the_first_fold(sample_run):
    said = (sample_run.parents[1] / "stderr.txt").read_text()
    assert said.index("This will take roughly") < said.index("dev QWK")

import dataclasses
import itertools
import types

import pytest

from reproduce.experiment import PROMPTS
from reproduce.sweep.schedule import timetable
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.variants import TABLE_2
from skipflow_tf.training.choices import Choices


def test_the_whole_table_in_order(plan_of):
    cells = plan_of(*TABLE_2, prompts=PROMPTS).cells
    assert len({cell.key for cell in cells}) == len(cells) == 840
    assert [model for model, _ in itertools.groupby(c.config.model for c in cells[:240])] == [
        "skipflow_tensor",
        "skipflow_bilinear",
        "skipflow_cnn_tensor",
        "skipflow_cnn_bilinear",
        "lstm_mean",
        "lstm_300",
    ]
    assert {cell.fold for cell in cells[240:360]} == {0}
    assert {cell.fold for cell in cells[360:]} == {1, 2, 3, 4}


def test_a_flag_reaches_only_the_models_that_use_it(plan_of):
    plan = plan_of("skipflow_tensor", "cnn", "ease_svr", folds=[0], delta=7, epochs=2)
    skipflow, cnn, ease = (cell.config.settings() for cell in plan.cells)
    assert (skipflow["delta"], skipflow["epochs"], cnn["epochs"]) == (7, 2, 2)
    assert "delta" not in cnn
    assert "epochs" not in ease


@pytest.mark.parametrize("where", [{"folds": [0]}, {"folds": [1]}, {"prompts": [2]}])
def test_other_settings_are_neither_reused_nor_mixed(plan_of, fill, results, where):
    fill(plan_of("cnn", folds=[0], epochs=2))
    before = results.read_bytes()
    with pytest.raises(SkipFlowError, match="row 2: cnn, prompt 1, fold 0 .* epochs=2, not 3"):
        fill(plan_of("cnn", epochs=3, **where))
    assert results.read_bytes() == before


def test_another_model_or_a_settings_file_may_differ(plan_of, fill):
    fill(plan_of("cnn", folds=[0], epochs=2))
    choices = Choices(flags={"epochs": 3}, by_fold={("lstm_300", "1", 1): {"batch_size": 9}})
    for folds in ([1], [0, 1]):
        records = fill(dataclasses.replace(plan_of("lstm_300", folds=folds), choices=choices))
    assert [(r.fold, r.settings["batch_size"] == 9) for r in records[1:]] == [(1, True), (0, False)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"source": "asap"}, "sample data, not asap"),
        (lambda d: {"fold_source": "standard"}, "seeded folds, not standard"),
        (lambda d: {"folds": d.folds[::-1]}, "the data checksum differs"),
        (lambda d: {"prompt_text": None}, "another --prompt_text"),
    ],
)
def test_other_data_is_refused(plan_of, fill, datasets, change, message):
    plan = plan_of("ease_svr", folds=[0])
    fill(plan)
    other = dataclasses.replace(datasets[1], **change(datasets[1]))
    with pytest.raises(SkipFlowError, match=message):
        fill(dataclasses.replace(plan, datasets={1: other}))


def test_times_come_from_recorded_cells_where_there_are_any(plan_of, fill):
    timed = fill(plan_of("cnn", folds=[0], epochs=3, patience=0))  # 4 s, and 2 s an epoch.
    plan = plan_of("lstm_mean", "lstm_300", "cnn", folds=[1], epochs=10)
    one_core = types.SimpleNamespace(on_gpu=False, capacity=lambda: 1)
    small, large, cnn = timetable(plan, plan.cells, [one_core], timed)
    assert (cnn.seconds, cnn.is_timed) == (pytest.approx(24), True)
    assert small.seconds < large.seconds
    assert not small.is_timed

"""experiments/gpu.sh, small and with logical CPUs in the GPU's place."""

from pathlib import Path

import pandas as pd
import pytest

from tests.encoders import write_model
from tests.warm_start import finish

SCRIPT = Path(__file__).parents[2] / "experiments/gpu.sh"


@pytest.mark.slow
def test_every_part_runs_and_the_result_says_that_no_gpu_did(tmp_path):
    (tmp_path / "encoder").mkdir()
    write_model("uncased", tmp_path / "encoder")
    flags = ["--data=sample", "--models=cnn", "--encoder=encoder", "--results=results"]
    done = finish(SCRIPT, *flags, cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 0, done.stderr
    measures = pd.read_csv(tmp_path / "results/gpu.csv", index_col="Measure")["With the GPU"]
    assert measures["Hardware"] == "No GPU was found"
    assert len(measures.filter(like="largest difference")) == 3
    assert float(measures.filter(like="Cells an hour").item()) > 0
    epochs = pd.read_csv(tmp_path / "results/gpu_epochs.csv", index_col=0)
    assert epochs.loc["cnn", ["On the GPU", "On a core", "Stock Keras on the GPU"]].gt(0).all()

import pytest

from skipflow_tf.evaluation import measures


@pytest.fixture(autouse=True)
def _fewer_resamples(request, monkeypatch):
    """The width of an interval is tested with all of them, in test_analysis.py."""
    if request.path.name != "test_analysis.py":
        monkeypatch.setattr(measures, "resample_count", lambda essays: 200)

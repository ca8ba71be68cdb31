import dataclasses

import pytest
from fastapi.testclient import TestClient

from skipflow_tf import EssayScorer, load, load_asap
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.server.app import create_app
from skipflow_tf.serving.router import Router


@pytest.fixture(scope="session")
def sample():
    return load_asap("sample", prompt=3).essays


@pytest.fixture(scope="session")
def texts(sample):
    return list(sample.texts[150:])


@pytest.fixture(scope="session")
def model_dir(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server") / "scorer"
    EssayScorer("ease_blrr").fit(list(sample.texts[:150]), sample.scores[:150]).save(folder)
    return folder


@pytest.fixture(scope="session")
def scorer(model_dir):
    return load(model_dir)


@pytest.fixture(scope="session")
def router(scorer):
    """Two prompts and two traits, of which one is scored with labels."""
    scale = ScoreScale(0, 3, labels=("D", "C", "B", "A"))
    labelled = dataclasses.replace(scorer, card=dataclasses.replace(scorer.card, scale=scale))
    parts = {("1", "ideas"): scorer, ("1", "style"): labelled, ("b", "ideas"): scorer}
    loaders = {route: lambda part=part: part for route, part in parts.items()}
    return Router(loaders, "task", frozenset({"style"}), synthetic=False)


@pytest.fixture
def client_of():
    """Calls the app in this process: nothing listens."""
    return lambda *arguments, **options: TestClient(
        create_app(*arguments, **options), base_url="http://127.0.0.1:8501"
    )


@pytest.fixture
def client(client_of, scorer):
    with client_of(scorer) as client:
        yield client

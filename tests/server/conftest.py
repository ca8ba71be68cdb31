import pytest
from fastapi.testclient import TestClient

from report_picture import browser_page
from skipflow_tf import EssayScorer, load, load_asap
from skipflow_tf.server.app import create_app
from skipflow_tf.serving.scorer import Scorer
from tests.server.teacher import Teacher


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
def engine(scorer):
    return scorer.routes[0].model().engine


@pytest.fixture(scope="session")
def parts(sample, scorer):
    """A scorer for each prompt and trait. No two give an essay the same score."""
    texts, scores = list(sample.texts[:60]), sample.scores[:60].astype(int)
    grades = ["ABCD"[score] for score in scores]  # It opposes the others.
    return {
        ("1", "ideas"): scorer,
        ("1", "style"): EssayScorer("ease_blrr", scale="D,C,B,A").fit(texts, grades).scorer_,
        ("b", "ideas"): EssayScorer("ease_blrr").fit(texts, 10 + scores).scorer_,
    }


@pytest.fixture(scope="session")
def router(parts):
    routes = [
        part.routes[0]._replace(prompt=prompt, traits=(trait,))
        for (prompt, trait), part in parts.items()
    ]
    return Scorer(routes, "task")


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


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture
def visit(browser):
    """Gives a `Teacher` at the address, in a browser that has kept only its `storage_state`.

    The test fails if a script does, or if the page asks anything of another server.
    """
    pages, faults = [], []

    def teacher_at(url, **options):
        pages.append(page := browser.new_context(**options).new_page())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        page.goto(url)
        return Teacher(page)

    yield teacher_at
    for page in pages:
        page.context.close()
    assert not faults

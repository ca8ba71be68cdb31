from tests.readers.conftest import make, save  # noqa: F401

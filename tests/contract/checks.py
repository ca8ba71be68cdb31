"""Assertions about results that come by more than one way."""

import json

from tests.contract import released


def assert_in_order(names, given):
    """Other columns may stand among them."""
    assert [name for name in given if name in names.split()] == names.split()


def assert_explains(explained, text):
    (trait,) = json.loads(json.dumps(explained))["traits"]
    assert "advisories" in explained and trait["trait"] is None
    assert set(released.EXPLANATION.split()) <= trait.keys()
    for name, keys in released.EXPLANATION_LISTS.items():
        assert set(keys.split()) <= {key for each in trait[name] for key in each}
    assert "".join(each["text"] for each in explained["essay"]).split() == text.split()

"""Advisories about an essay's wording. See docs/advisories.md."""

from skipflow_tf.serving.advisories.checks import TextChecks
from skipflow_tf.serving.advisories.plain_words import PLAIN_WORDS

__all__ = ["PLAIN_WORDS", "TextChecks"]

"""Advisories about an essay's wording. See docs/advisories.md."""

from skipflow_tf.serving.advisories.checks import TextChecks

__all__ = ["TextChecks"]

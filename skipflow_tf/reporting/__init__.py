"""Human and system scores to a verdict, as text, JSON or a page. Nothing here needs TensorFlow."""

from skipflow_tf.reporting.evaluating import evaluate, evaluate_table
from skipflow_tf.reporting.report import Report

__all__ = ["Report", "evaluate", "evaluate_table"]

"""Human and system scores to a verdict, as text, JSON or a page. Nothing here needs TensorFlow."""

from skipflow_tf.reporting.report import Report, evaluate, evaluate_table

__all__ = ["Report", "evaluate", "evaluate_table"]

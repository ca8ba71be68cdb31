"""Trains `skipflow_plus` on one fold, and joins the folds' models."""

from skipflow_tf.training.plus.fold import join, train

__all__ = ["join", "train"]

"""A small synthetic corpus in ASAP's shape. Its scores say nothing about real essays."""

from skipflow_tf.data.sample.corpus import load_sample, sample_table

__all__ = ["load_sample", "sample_table"]

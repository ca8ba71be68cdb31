"""Many cells, each one model on one prompt and fold: plan, run, record, tabulate."""

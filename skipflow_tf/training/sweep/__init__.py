"""Many cells, each one model on one prompt and fold: a plan, a ledger of those done, a runner."""

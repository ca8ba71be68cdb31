"""The training step, one model, one fold, and a run over all the folds."""

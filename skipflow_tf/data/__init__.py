"""Files -> essays, their scores and their folds."""

"""A model that learns from several prompts, for use on a new one. See docs/marking.md.

It is not a `ModelKind`: it has no folds, and it scores nothing until it has seen a whole batch.
"""

from pathlib import Path

from skipflow_tf.storage.run_folder import RunFolder

NAME = "across_prompts"
UNANCHORED = f"{NAME} (level guessed)"  # What a batch's scorer is called if it had no anchors.


class AcrossFolder(RunFolder):
    """One small file holds the model, and says what it learnt from."""

    @property
    def config_file(self) -> Path:
        return self.path / "across.json"

"""A model that learns from several prompts, for use on a new one. See docs/marking.md.

It is not a `ModelKind`: it has no folds, and it scores nothing until it has seen a whole batch.
"""

from pathlib import Path

from skipflow_tf.storage.run_folder import RunFolder

NAME = "across_prompts"
UNANCHORED = f"{NAME} (level guessed)"  # What a batch's scorer is called if it had no anchors.
FEATURES = 44  # 11 of size, 27 of style, and 3 likenesses for each of words and characters.
FEWEST_ESSAYS = 20
FEWEST_MARKS = 5
ANCHORS = 10  # How many marks a person is asked for at first.
USUAL_ENCODER = "distilbert/distilroberta-base"
BUILT_IN = Path(__file__).with_name("english.json")  # `experiments/cross_prompt.sh` writes it.


class AcrossFolder(RunFolder):
    """One small file holds the model, and says what it learnt from."""

    @property
    def config_file(self) -> Path:
        return self.path / "across.json"

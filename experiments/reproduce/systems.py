"""The README's table of the scorers that go beyond the paper, beside published systems."""

from pathlib import Path

import pandas as pd

from reproduce import cross_prompt, traits
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.study_tables import read_sheet
from skipflow_tf import paper

_HEADER = ("Task", "Our scorer", "QWK", "A published system", "QWK, as published")
_SAMRL_ON_LEARNERS = 0.633
_NOTES = (
    "Test QWK on ASAP, averaged over the eight prompts. Learners' English is from another set of",
    "essays, Feedback Prize 3.",
    "The published figures were not rerun, and other papers may report higher ones.",
)


def systems(folder: Path) -> Sheet:
    """Each of our figures is copied from the table of the page that describes it."""
    accuracy = read_sheet("plus_accuracy", folder)
    across = cross_prompt.against_published(folder / "cross_prompt.csv")
    together = traits.by_prompt(traits.recorded(folder / "traits.csv"))
    learners = read_sheet("encoder_accuracy", folder)
    moose = "MOOSE (ACL 2025)"
    rows = [
        [
            "[One overall score](docs/plus.md#accuracy)",
            "`skipflow_plus`",
            _figure(accuracy, "`skipflow_plus`", "Mean"),
            "SkipFlow (Tay et al., 2018)",
            fixed(paper.TABLE_2_AVERAGES["skipflow_tensor"]),
        ],
        ["", "`ridge`", _figure(accuracy, "`ridge`", "Mean"), "", ""],
        [
            "[All traits](docs/traits.md#measured-on-asap)",
            "`skipflow_plus`",
            _figure(together, "`skipflow_plus`", "By prompt"),
            traits.SAMRL,
            fixed(traits.PUBLISHED[traits.SAMRL][0]),
        ],
        ["", "`ridge`", _figure(together, "`ridge`", "By prompt"), "", ""],
        [
            "[Six traits of learners' English](docs/encoders.md#on-learners-english)",
            "`ridge` with an encoder",
            _figure(learners, "With the encoder", "Mean"),
            traits.SAMRL,
            fixed(_SAMRL_ON_LEARNERS),
        ],
        [
            "[Nine traits of a new prompt](docs/new_prompts.md#measured-on-asap)",
            "With no scored essays",
            _figure(across, "Ours, no anchors", "By prompt"),
            moose,
            fixed(cross_prompt.PUBLISHED[moose][0]),
        ],
        ["", "With ten scored essays", _figure(across, "Ours, 10 anchors", "By prompt"), "", ""],
    ]
    return Sheet(
        _HEADER, rows, _NOTES, len(_HEADER), accuracy.warning or together.warning or across.warning
    )


def _figure(sheet: Sheet, row: str, column: str) -> str:
    if sheet.rows == [[MISSING]]:
        return MISSING
    return pd.DataFrame(sheet.rows, columns=sheet.header).set_index(sheet.header[0]).at[row, column]

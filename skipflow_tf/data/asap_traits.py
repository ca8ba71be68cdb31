"""ASAP's trait scores: ASAP++ (Mathias and Bhattacharyya, 2018), and its raters' on 7 and 8."""

import collections
import dataclasses
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skipflow_tf.data.asap_table import find_table, open_asap
from skipflow_tf.data.columns import require_column
from skipflow_tf.data.dataset import Dataset, Essays, ScoreScale, Trait, folds_among
from skipflow_tf.data.downloads import Unavailable, fetch_traits
from skipflow_tf.data.scores import read_scores
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Row, cell_text, open_table, parse_number, parse_numbers
from skipflow_tf.readers.table import quietly

logger = logging.getLogger(__name__)

OVERALL = "overall"
_ARGUMENT = ("content", "organization", "word_choice", "sentence_fluency", "conventions")
_RESPONSE = ("content", "prompt_adherence", "language", "narrativity")
# For prompts 7 and 8, in the order of ASAP's columns trait1, trait2, ...
TRAITS = {
    **dict.fromkeys((1, 2), (_ARGUMENT, ScoreScale(1, 6))),
    **dict.fromkeys((3, 4), (_RESPONSE, ScoreScale(0, 3))),
    **dict.fromkeys((5, 6), (_RESPONSE, ScoreScale(0, 4))),
    7: (("content", "organization", "style", "conventions"), ScoreScale(0, 6)),
    8: (("content", "organization", "voice", *_ARGUMENT[2:]), ScoreScale(2, 12)),
}

FOLDER = "asap_pp"
ANNOTATED = range(1, 7)  # The prompts that ASAP++ covers.


def choose_traits(
    datasets: Sequence[Dataset], path: Path, names: Sequence[str], encoding: str | None = None
) -> list[Dataset]:
    """A dataset for each prompt that has some of these traits."""
    offered = {each: (OVERALL, *TRAITS[int(str(each.prompt))][0]) for each in datasets}
    known = list(dict.fromkeys(name for own in offered.values() for name in own))
    wanted = {re.sub(r"[ -]", "_", name.strip().lower()) for name in names}
    if unknown := sorted(wanted - {*known, "all"}):
        which = f"Prompt {datasets[0].prompt} has" if len(datasets) == 1 else "These prompts have"
        raise SkipFlowError(
            f"{which} no trait {unknown[0]!r}. --traits takes all, or some of {', '.join(known)}."
        )
    wanted = set(known) if "all" in wanted else wanted
    if lacking := [str(each.prompt) for each in datasets if not wanted & set(offered[each])]:
        logger.info(f"Left out, with none of these traits: prompt {', '.join(lacking)}.")
    kept = [each for each in datasets if each.prompt not in lacking]
    traits, chosen = with_traits(kept, path, encoding), []
    for whole in kept:
        own = [each for each in traits if each.prompt == whole.prompt and each.trait in wanted]
        chosen.append(_joined(own, whole) if own[1:] else own[0])
    return chosen


def with_traits(
    datasets: Sequence[Dataset], path: Path, encoding: str | None = None
) -> list[Dataset]:
    """Each prompt that `load_asap(path)` gave, as the trait "overall" and then its other traits."""
    file = find_table(path) or path
    rated = collections.defaultdict(list)
    if any(int(str(dataset.prompt)) not in ANNOTATED for dataset in datasets):
        with quietly():  # The original's unclosed quote is no news.
            for row in open_asap(file, encoding):
                rated[parse_number(row.cells["essay_set"])].append(row)

    found = []
    for dataset in datasets:
        prompt = int(str(dataset.prompt))
        if prompt in ANNOTATED:
            scores = _annotated(_locate(prompt, [file.parent, path]), prompt, dataset.essays)
        else:
            scores = _resolved(rated[prompt], prompt, file)
        overall = dict(zip(dataset.essays.ids, dataset.essays.scores, strict=True))
        found.append(_for_trait(dataset, OVERALL, overall, dataset.essays.scale))
        for trait, by_id in scores.items():
            found.append(_for_trait(dataset, trait, by_id, TRAITS[prompt][1]))
    return found


def _joined(traits: Sequence[Dataset], whole: Dataset) -> Dataset:
    rows = [np.flatnonzero(np.isin(whole.essays.ids, each.essays.ids)) for each in traits]
    folds = folds_among(np.unique(np.concatenate(rows)), whole.folds)
    return dataclasses.replace(Dataset.joined(traits, rows), folds=folds)


def _annotated(file: Path, prompt: int, essays: Essays) -> dict[str, dict[str, float]]:
    """Trait -> essay id -> score. Prompt 2 has essay 4355 twice, and lacks 4365."""
    table, (traits, scale) = open_table(file), TRAITS[prompt]
    id_column, rows = require_column(table, "essay_id", "data"), list(table)
    ids = [cell_text(row.cells[id_column]).strip() for row in rows]
    counts = collections.Counter(ids)
    if doubtful := [essay_id for essay_id in essays.ids if counts[essay_id] != 1]:
        logger.warning(
            f"warning: {file}: left out of the traits, with no row or several: "
            f"essays {', '.join(doubtful[:10])}{', ...' * bool(doubtful[10:])}."
        )
    scores, numbers = {}, [row.number for row in rows]
    for trait in traits:
        column = require_column(table, trait, "data")
        cells = [row.cells[column] for row in rows]
        values, _ = read_scores(cells, numbers, f"{file}, column {column!r}", scale)
        scores[trait] = {i: value for i, value in zip(ids, values, strict=True) if counts[i] == 1}
    return scores


def _resolved(rows: Sequence[Row], prompt: int, file: Path) -> dict[str, dict[str, float]]:
    """The sum of two raters' scores, or twice the third's where there is one."""
    (traits, scale), numbers = TRAITS[prompt], [row.number for row in rows]
    ids, scores = [cell_text(parse_number(row.cells["essay_id"])) for row in rows], {}
    for number, trait in enumerate(traits, 1):
        where, columns = f"{file}, trait {number}", (f"rater{r}_trait{number}" for r in "123")
        first, second, third = (
            np.array(parse_numbers([row.cells.get(column) for row in rows], numbers, where))
            for column in columns
        )
        resolved = np.where(np.isnan(third), first + second, 2 * third).tolist()
        scores[trait] = dict(zip(ids, read_scores(resolved, numbers, where, scale)[0], strict=True))
    return scores


def _for_trait(dataset: Dataset, trait: str, by_id: dict[str, float], scale: ScoreScale) -> Dataset:
    """The essays that have a score for it, each still in its own folds."""
    essays = dataset.essays
    scores = np.array([by_id.get(essay_id, math.nan) for essay_id in essays.ids])
    if not len(kept := np.flatnonzero(~np.isnan(scores))):
        raise SkipFlowError(f"This copy of ASAP has no {trait} scores for prompt {dataset.prompt}.")
    ids, texts = tuple(essays.ids[row] for row in kept), tuple(essays.texts_at(kept))
    scored = Essays(ids, texts, scores[kept], scale, is_public=True)
    only = Trait(trait, trait, scored, np.arange(len(kept)), folds_among(kept, dataset.folds))
    name = f"{dataset.name}/{trait}"
    return dataclasses.replace(dataset, name=name, traits=(only,), folds=only.folds_alone)


def _locate(prompt: int, folders: Sequence[Path]) -> Path:
    """Beside the data, or else in the cache, after fetching it if need be."""
    name = f"Prompt-{prompt}.csv"
    for file in (folder / below / name for folder in folders for below in (FOLDER, "ASAP++", "")):
        if file.is_file():
            return file
    try:
        return fetch_traits(name)
    except Unavailable as error:
        raise SkipFlowError(
            f"{error}. Copy the files in ASAP++/ of github.com/lwsam/lwsam.github.io "
            f"into {folders[0] / FOLDER}."
        ) from error

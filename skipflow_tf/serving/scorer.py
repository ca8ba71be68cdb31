"""A trained model as its users meet it: essays in, a table of scores and advisories out.

A `Scorer` sends each essay to the `RunModel` of its prompt, and lays the answers out as columns.
A `RunModel` has its engine read the essays, and adds the intervals and the advisories.
"""

import copy
import dataclasses
import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pandas as pd

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.models.card import CARD_FILE, Card, Outputs, judge, judge_length
from skipflow_tf.models.kind import MAX_CHARACTERS, Engine, Readings
from skipflow_tf.readers import CellValue, cell_text, essay_to_score
from skipflow_tf.readers.cells import NO_ESSAY, advisories_of
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.serving.advisories import TextChecks, is_concerning, rescore, urgency, versions_of
from skipflow_tf.serving.class_findings import Findings, Sample, warn_of_another_task
from skipflow_tf.serving.norms import Norms, write_norms
from skipflow_tf.storage import files
from skipflow_tf.text.mending import mend
from skipflow_tf.text.task import Task

if TYPE_CHECKING:
    from skipflow_tf.models.graph.engine import SavedEngine

SCORES = ("score", "raw_score", "low", "high")


class Route(NamedTuple):
    """Which essays a model scores, and for what."""

    prompt: str | None
    traits: tuple[str | None, ...]  # The names of its columns. A run on one trait is named here.
    card: Card
    model: Callable[[], "RunModel"]  # It is loaded when an essay first needs it.


ByRoute = dict[tuple[str | None, tuple[str | None, ...]], Findings]  # By its prompt and traits.


class Scorer:
    """What `load` gives, whether the folder holds one run or several."""

    needs_batch = False  # Only what was trained across prompts does.

    def __init__(
        self, routes: Sequence[Route], prompt_column: str | None = None, checksum: str | None = None
    ) -> None:
        """`prompt_column` chose each essay's model in training, if each prompt has its own."""
        self.routes, self.prompt_column = routes, prompt_column
        self.checksum = checksum  # One that was fitted in memory has none until it is saved.
        # [None] for a single score.
        self.traits = list(dict.fromkeys(trait for route in routes for trait in route.traits))
        self.synthetic = any(route.card.synthetic for route in routes)
        self.tasks = [text for route in routes for text in route.card.task]  # Their wording.
        self._findings: ByRoute | None = None  # See `among`.

    @classmethod
    def of(cls, model: "RunModel", checksum: str | None = None) -> "Scorer":
        traits = tuple(trait.name for trait in model.card.traits)
        return cls([Route(None, traits, model.card, lambda: model)], None, checksum)

    def score(
        self, texts: Iterable[str | None], prompts: Iterable[CellValue] | None = None
    ) -> pd.DataFrame:
        """One row for each essay: score, raw_score, low, high, advisories, needs_review.

        With ordered labels the numbers are ranks, and there is a `label` too. Then come
        `review_priority`, `penalty` from a model with guards, `in_training` and the `scorer`'s
        checksum. With traits, each has its own numbers (`style_score`, ...), and the other columns
        cover them all.

        `prompts` chooses each essay's model, if there is a `prompt_column`. An essay that is blank
        or oversized, or whose prompt has no model, has NaN scores. A Series keeps its index.
        """
        essays = as_texts(texts)
        table = self._unscored(len(essays))
        for prompt, rows in self._rows_by_prompt(prompts, len(essays)).items():
            batch, routes = [essays[row] for row in rows], self.routes_for(prompt)
            findings = self._findings
            if findings is None:
                findings = _findings_about(Sample(batch), routes)
            for name, values in _columns(routes, batch, findings).items():
                table[name][rows] = values
        table["needs_review"] = table["advisories"] != ""
        table["review_priority"] += [urgency(each.split(";")) for each in table["advisories"]]
        if None not in table["in_training"]:
            table["in_training"] = table["in_training"].astype(bool)
        table["scorer"] = np.full(len(essays), self.checksum, object)
        return pd.DataFrame(table, index=texts.index if isinstance(texts, pd.Series) else None)

    def among(
        self, texts: Iterable[str | None], prompts: Iterable[CellValue] | None = None
    ) -> "Scorer":
        """The same scorer, for scoring these essays a batch at a time. It keeps none of them.

        `other_task` and `shared_text` are about a class. `score` takes the essays of one call for
        the class, unless it is told the whole of it here.
        """
        samples = defaultdict[CellValue, Sample](Sample)
        for text, prompt in zip(
            texts, itertools.repeat(None) if prompts is None else prompts, strict=False
        ):
            samples[self._route_name(prompt)].add(*as_texts([text]))
        told = copy.copy(self)
        told._findings = {}
        for name, sample in samples.items():
            told._findings |= _findings_about(sample, self.routes_for(name))
        return told

    def pairs(self, text: str, prompt: CellValue = None) -> pd.DataFrame:
        """SkipFlow's coherence features for one essay: a row for each pair of states.

        `first` and `second` are its positions among the essay's tokens, from 0. `first_token` and
        `second_token` are missing past the essay's end, where the state is zero. `score` is sᵢ.

        Each `fold` has a network of its own, and so rows of its own. So has each `member` of an
        ensemble, and each `trait` that was fitted apart.
        """
        from skipflow_tf.serving.pairs import pairs_of

        if not (routes := self.routes_for(prompt)):
            raise SkipFlowError("There is a model for each prompt: name one of them in `prompt`.")
        (essay,), tables = as_texts([text]), []
        for route in routes:
            model = route.model()
            for table in pairs_of(model.engine, model.card, model.cleaned(essay)):
                tables.append(table.assign(trait=route.traits[0]) if routes[1:] else table)
        return pd.concat(tables, ignore_index=True)

    def routes_for(self, prompt: CellValue) -> list[Route]:
        """One, or one for each trait if those were fitted apart. None for an unknown prompt."""
        return [route for route in self.routes if route.prompt == self._route_name(prompt)]

    def _route_name(self, prompt: CellValue) -> str | None:
        return cell_text(prompt).strip() if self.prompt_column else None

    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        """Writes all that scoring needs into a folder that `load` opens."""
        if not self._is_one_run():
            raise SkipFlowError("This scorer is several runs. Copy their folder to keep it.")
        self.routes[0].model().save(Path(folder), overwrite)

    def __repr__(self) -> str:
        card = self.routes[0].card
        if not self._is_one_run():
            return f"<Scorer: {len(self.routes)} runs>"
        if card.traits[1:]:
            return f"<Scorer: {card.model}, for {', '.join(map(str, self.traits))}>"
        return f"<Scorer: {card.model}, from {card.traits[0].scale}>"

    def _is_one_run(self) -> bool:
        """Whether its only model gives the same columns by itself."""
        own = [trait.name for route in self.routes for trait in route.card.traits]
        return not self.prompt_column and self.traits == own

    def _rows_by_prompt(
        self, prompts: Iterable[CellValue] | None, count: int
    ) -> dict[str, list[int]]:
        names = [""] * count
        if self.prompt_column:
            names = [] if prompts is None else [cell_text(prompt).strip() for prompt in prompts]
        if len(names) != count:
            raise SkipFlowError("There is a model for each prompt: give each essay's in `prompts`.")
        rows = defaultdict(list)
        for row, name in enumerate(names):
            rows[name].append(row)
        return rows

    def _unscored(self, count: int) -> dict[str, np.ndarray]:
        """All the columns, in their order. They are the same whichever prompts a batch has."""
        labelled = {
            name
            for route in self.routes
            for name, trait in zip(route.traits, route.card.traits, strict=True)
            if trait.scale.labels
        }
        empty: dict[str, object] = {}
        for trait in self.traits:
            empty |= {column_name(trait, name): np.nan for name in SCORES}
            if trait and trait in labelled:
                empty[column_name(trait, "label")] = None
        empty |= {"advisories": None, "needs_review": False}
        if None in labelled:
            empty["label"] = None
        empty["review_priority"] = np.nan
        if any(route.card.guarded for route in self.routes):
            empty |= {column_name(trait, "penalty"): np.nan for trait in self.traits}
        empty["in_training"] = None
        return {name: np.full(count, value) for name, value in empty.items()}


def _findings_about(sample: Sample, routes: Sequence[Route]) -> ByRoute:
    findings = {(route.prompt, route.traits): route.model().findings(sample) for route in routes}
    if any(own.is_for_another_task for own in findings.values()):
        warn_of_another_task()
    return findings


def _columns(
    routes: Sequence[Route], texts: list[str], findings: ByRoute
) -> dict[str, Sequence | np.ndarray]:
    """For essays on one prompt. `review_priority` does not count the advisories yet."""
    if not routes:
        unknown = [
            ";".join([*all_advisories(essay, ["concern"] * is_concerning(essay)), "unknown_prompt"])
            for essay in map(essay_to_score, texts)
        ]
        doubts, learnt = np.ones(len(texts)), np.zeros(len(texts), bool)
        return {"advisories": unknown, "review_priority": doubts, "in_training": learnt}

    columns: dict[str, Sequence | np.ndarray] = {}
    cleaned = {  # Once, and not for each trait.
        rules: [essay_to_score(text, rules) for text in texts]
        for rules in {route.card.text_rules for route in routes}
    }
    raised: list[list[str]] = [[] for _ in texts]
    traits, seen = [], []
    for route in routes:
        model, essays = route.model(), cleaned[route.card.text_rules]
        assessment = model.assess(
            essays, None, findings.get((route.prompt, route.traits), Findings())
        )
        for name, card, own in zip(route.traits, route.card.traits, assessment.traits, strict=True):
            columns |= {
                column_name(name, key): own[key] for key in own.keys() & {*SCORES, "penalty"}
            }
            if card.scale.labels:
                columns[column_name(name, "label")] = card.scale.labels_of(own["score"])
        for names, essay, found in zip(raised, essays, assessment.advisories, strict=True):
            names += all_advisories(essay, found)
        traits += assessment.traits
        seen.append(model.has_learnt(essays))
    columns["advisories"] = [";".join(dict.fromkeys(names)) for names in raised]
    columns["review_priority"] = np.mean([own["doubt"] for own in traits], axis=0)
    columns["in_training"] = [max(each, key=bool) for each in zip(*seen, strict=True)]
    return columns


def all_advisories(essay: str, found: Sequence[str]) -> list[str]:
    """Those from reading its file, and then those that a model `found`."""
    of_reading = advisories_of(essay)
    # Where the file gave no essay, the reason says more than `blank`.
    found = [name for name in found if name == "concern" or not NO_ESSAY & set(of_reading)]
    return list(dict.fromkeys([*of_reading, *found]))


class Assessment(NamedTuple):
    # For each trait, arrays with a value for each essay: SCORES, `doubt`, `flagged` (whether it
    # raises an advisory) and any `penalty`.
    traits: list[Outputs]
    advisories: list[list[str]]  # For each essay, those that any trait raises.


@dataclasses.dataclass(frozen=True, eq=False)
class RunModel:
    """All that a run, or a fold, leaves for scoring."""

    engine: Engine
    card: Card
    checks: TextChecks
    norms: Sequence[Norms | None]  # One for each trait.

    @functools.cached_property
    def task(self) -> Task:
        return Task(tuple(self.card.task))

    def cleaned(self, text: str) -> str:
        """The essay without markup, placeholders or a heading."""
        return essay_to_score(text, self.card.text_rules)

    def findings(self, sample: Sample) -> Findings:
        """About the class that the `sample` is from."""
        essays = list(map(self.cleaned, sample.essays()))
        answers = mend(essays, self.task) if self.task.texts else essays
        return Findings.about(answers, self.checks, self.card.shared_answers)

    def assess(
        self,
        cleaned: Sequence[str],
        readings: Readings | None = None,
        findings: Findings | None = None,
    ) -> Assessment:
        """`readings` are for essays that the engine has read already.

        Without `findings`, these essays are the whole class.
        """
        findings = self.findings(Sample(cleaned)) if findings is None else findings
        oversized = np.array([len(text) > MAX_CHARACTERS for text in cleaned], bool)
        essays = ["" if over else text for text, over in zip(cleaned, oversized, strict=True)]
        with ThreadPoolExecutor(1) as pool:  # TensorFlow releases the GIL.
            reading = pool.submit(lambda: readings or self.engine.read(essays))
            of_wording = self.checks.check(essays)
            # An engine that mends gives every version of an essay the same score.
            versions = [] if self.engine.mends else versions_of(essays)
            concerns = np.array(list(map(is_concerning, cleaned)), bool)
            read = reading.result()
        if read.task_words is not None and len(rows := np.flatnonzero(read.task_words)):
            # The advisories are about the answer alone.
            answers = mend([essays[row] for row in rows], self.task)
            for row, answer in zip(rows, answers, strict=True):
                essays[row] = answer
            for name, again in self.checks.check(answers).items():
                of_wording[name][rows] = again
        of_wording["shared_text"] = findings.have_shared_text(essays)

        scales = [trait.scale for trait in self.card.traits]
        of_versions = rescore(versions, read.raw_score, self.engine, scales)
        flags = self._flags(read, oversized, of_wording, of_versions)
        flags = {"concern": concerns[:, None]} | findings.with_blame(flags)
        names = np.array(list(flags))
        raised = np.stack(np.broadcast_arrays(*flags.values()), 1)  # [essays, advisories, traits]

        traits = []
        for column, (trait, norms) in enumerate(zip(self.card.traits, self.norms, strict=True)):
            own = judge(read.raw_score[:, column], trait)
            raw = own["raw_score"]
            own["doubt"] = doubt(
                raw, norms.expected(raw) if norms else raw, trait.margin, trait.scale
            )
            own["flagged"] = raised[:, :, column].any(axis=1)
            if read.penalty is not None and self.card.guarded:
                own["penalty"] = read.penalty[:, column].astype(float)
            traits.append(own)
        return Assessment(traits, [names[essay.any(axis=1)].tolist() for essay in raised])

    def has_learnt(self, essays: Sequence[str]) -> list[bool | None]:
        """Whether it was trained on each. None if that is not known."""
        learnt = self.card.learnt
        return [None if learnt is None else fingerprint(text) in learnt for text in essays]

    def only(self, column: int) -> "RunModel":
        """One trait of a model that was loaded, as a model with a single score."""
        engine = cast("SavedEngine", self.engine).only(column)
        return RunModel(engine, self.card.only(column), self.checks, [self.norms[column]])

    def save(self, path: Path, overwrite: bool = False) -> None:
        if (path / CARD_FILE).exists() and not overwrite:
            raise SkipFlowError(f"{path}: holds a scorer. To replace it, pass overwrite=True.")
        is_export = (path / CARD_FILE).exists() or path.name == self.card.engine and overwrite
        if not is_export and path.exists() and (path.is_file() or any(path.iterdir())):
            raise SkipFlowError(f"{path}: holds other files. Choose a new or empty folder.")
        with files.atomic(path.absolute()) as draft:
            self.engine.export(draft, self.card)
            self.card.write(draft)
            self.checks.write(draft)
            write_norms(draft, self.norms)

    def _flags(
        self, read: Readings, oversized: np.ndarray, of_wording: Outputs, of_versions: Outputs
    ) -> dict[str, np.ndarray]:
        """Each advisory, as [essays, traits]; or as [essays, 1] if it is the same for them all."""
        has_words = read.words[:, None] > 0
        limits = self.card.fewest_words, self.card.most_words
        of_length = judge_length(read.words, oversized, *limits)
        flags = {name: raised[:, None] for name, raised in of_length.items()}
        flags |= {name: raised[:, None] & has_words for name, raised in of_wording.items()}
        for name, raised in of_versions.items():
            flags[name] = flags.get(name, False) | raised & has_words
        for name in ("repeated_text", "word_order", "filler"):
            if (of_guard := getattr(read, name)) is not None:
                flags[name] = flags.get(name, False) | of_guard[:, None]
        most = [np.inf if t.most_spread is None else t.most_spread for t in self.card.traits]
        flags["low_confidence"] = read.spread > np.array(most, read.spread.dtype)
        return flags


def as_texts(texts: Iterable[str | None]) -> list[str]:
    """A lone string is one essay, and a missing value is a blank one."""
    if isinstance(texts, pd.DataFrame):
        raise SkipFlowError("Pass the column of essays, not the whole DataFrame.")
    essays = []
    for number, text in enumerate([texts] if isinstance(texts, str) else texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise SkipFlowError(f"Essay {number} is {type(text).__name__}, not text.")
        essays.append(text if isinstance(text, str) else "")
    return essays

"""What Python programs call, and the commands too. `skipflow_tf` itself exports these names."""

import functools
import importlib.util
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skipflow_tf import reporting
from skipflow_tf.data.dataset import Dataset, ScoreScale
from skipflow_tf.data.scores import ScaleLike, as_scale, read_scores
from skipflow_tf.data.sources import Data, DataRequest, load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import kappa
from skipflow_tf.keywords import from_python, listing_settings, showing_progress
from skipflow_tf.models import across
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.serving import loading
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import (
    OWN_ESSAYS_MODEL,
    Config,
    Hardware,
    settings_of,
    whole_numbers,
)
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.run_folder import RunFolder
from skipflow_tf.training.choices import Choices, read_settings
from skipflow_tf.training.cross_validation import RunOptions, cross_validate
from skipflow_tf.training.run import plan_runs
from skipflow_tf.training.summary import describe

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from skipflow_tf.backend import keras
    from skipflow_tf.serving.across import AcrossScorer

Names = str | Sequence[str] | None

evaluate = from_python(reporting.evaluate)


class Result:
    """What `train` made: a run for each prompt and trait. Printing it shows each fold's QWK.

    qwk            Test QWK: the mean over the folds, and then over the runs.
    metrics        The run's metrics.json. With several runs, each one's is under "runs".
    predictions    A row for each essay, scored by the fold that held it out.
    folder         The run's folder, or the folder that holds the runs.
    scorer         What `load` gives for these runs.

    Across prompts, each prompt is tested as a new one: `qwk` is with no anchors, and
    `metrics["anchored_qwk"]` with ten. Each trait has a folder, and `load` opens one at a time.
    """

    def __init__(self, runs: Sequence[RunFolder], root: Path, text: str) -> None:
        self._runs, self._text = runs, text
        self.folder = Path(os.path.commonpath([run.path for run in runs]))
        parts = [part for run in runs for part in run.traits() or [run]]
        self.metrics, self.predictions = parts[0].metrics(), parts[0].predictions()
        if len(parts) > 1:
            by_name = {part.path.relative_to(root).as_posix(): part.metrics() for part in parts}
            self.metrics = {
                name: float(np.array([each[name] for each in by_name.values()], float).mean())
                for name in ("qwk", "dev_qwk", "anchored_qwk")
                if name in self.metrics
            } | {"runs": by_name}
            self.predictions = pd.concat(map(_labelled_predictions, parts), ignore_index=True)
        self.qwk = float(np.array(self.metrics["qwk"], float))  # NaN if it is undefined.

    @functools.cached_property
    def scorer(self) -> "Scorer | AcrossScorer":
        if len(self._runs) == 1 or isinstance(self._runs[0], AcrossFolder):
            return loading.load(self.folder)
        return loading.route_between(self._runs, self.folder)  # The folder may hold others too.

    def __repr__(self) -> str:
        return self._text


@from_python
@listing_settings
def train(
    data: Data = None,
    model: "str | Variant | BaseEstimator | None" = None,
    *,
    prompt: int | str | Iterable[int | str] | None = None,
    traits: Names = None,
    folds: int | str | Iterable[int | str] | None = None,
    output_dir: str | os.PathLike = "runs",
    overwrite: bool = False,
    across_prompts: bool = False,
    text_column: str | None = None,
    score_column: Names = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    writer_column: str | None = None,
    split_column: str | None = None,
    file_column: str | None = None,
    second_rater_column: Names = None,
    group_columns: Names = None,
    scale: ScaleLike | None = None,
    unscored: Any = None,
    encoding: str | None = None,
    prompt_text: str | os.PathLike | None = None,
    hide_text: bool = False,
    keep_rare_words: bool = False,
    tensorboard: bool = False,
    strategy: str = "auto",
    recurrent: str = "auto",
    replicas: int | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    recipe: str = "tuned",
    settings: str | os.PathLike | None = None,
    verbose: bool = True,
    **model_settings: Any,
) -> Result | None:
    """Trains `model` by cross-validation, and leaves a scorer and a report in `output_dir`.

    `data` is a path, "sample", a DataFrame, or what `load_asap` gives. `model` is a model's name,
    "module:NAME", a `Variant`, or a scikit-learn regressor on raw texts, whose run leaves no
    scorer. Every flag of `skipflow run --help` is a keyword, with the same default. Calling it
    again resumes. Of several machines, all but the chief return None.

    `traits` chooses among ASAP's, and several `score_column`s are your own essays' traits.
    With `across_prompts` it trains one scorer on all the prompts, for use on new ones.
    """
    columns = {
        "text_column": text_column,
        "score_column": score_column,
        "id_column": id_column,
        "prompt_column": prompt_column,
        "writer_column": writer_column,
        "split_column": split_column,
        "file_column": file_column,
        "second_rater_column": second_rater_column,
        "group_columns": group_columns,
        "scale": scale,
        "unscored": unscored,
    }
    request = DataRequest(data, prompt, prompt_text, encoding, columns, traits, keep_rare_words)
    hardware = Hardware(strategy, replicas, recurrent, threads or 1)
    for_networks = {"recipe": recipe != Choices.recipe, "tensorboard": tensorboard}
    for flag in ("strategy", "recurrent", "replicas"):
        for_networks[flag] = getattr(hardware, flag) != getattr(Hardware, flag)
    if across_prompts:
        unused = {"model": None if model == "ridge" else model, "folds": folds, **model_settings}
        unused |= {"settings": settings, "prompt_text": prompt_text}
        unused |= {"writer_column": writer_column, "split_column": split_column}
        chosen = {name: value is not None for name, value in unused.items()}
        chosen["keep_rare_words"] = keep_rare_words
        _refuse_idle(chosen | for_networks, "with --across_prompts")
        with showing_progress(verbose):
            return _train_across(request, user_path(output_dir) / across.NAME, overwrite, hide_text)

    usual = OWN_ESSAYS_MODEL if request.is_own() or traits else Config.model
    name = usual if model in (None, "") else custom.name_of(model)
    given = {key: value for key, value in model_settings.items() if value is not None}
    if request.is_sample() and "embeddings" in settings_of(name):
        given.setdefault("embeddings", "random")
    choices = Choices(recipe, given, read_settings(user_path(settings)) if settings else {})
    seed = choices.config(name).seed  # A bad setting is refused before any data is read.
    numbers = None if folds is None else whole_numbers("folds", folds)
    options = RunOptions(numbers, hardware, jobs, overwrite, tensorboard, hide_text)
    if "epochs" not in settings_of(name):
        _refuse_idle(for_networks, f"on --model={name}")
    _check_options(options)

    with showing_progress(verbose):
        datasets, root = request.load(seed), user_path(output_dir) / name.replace(":", ".")
        if settings and not any(
            (name, d.prompt) == key[:2] for d in datasets for key in choices.by_fold
        ):
            raise SkipFlowError(f"{settings}: has no settings for this model and prompt.")
        runs = plan_runs(datasets, name, choices, root, hardware, overwrite)
        if not cross_validate(runs, options):
            return None
        return Result([run.files for run in runs], root, "\n\n".join(map(describe, runs)))


@from_python
def load_asap(path: str | os.PathLike | None = None, prompt: int = 8) -> Dataset:
    """One prompt's essays, scores and standard folds, as `.essays` and `.folds`.

    `path` is ASAP's folder, table or zip; by default $ASAP_DIR, else data/asap. "sample" gives
    synthetic essays in the same form.
    """
    prompts = whole_numbers("prompt", prompt)
    if len(prompts) > 1:
        raise SkipFlowError("load_asap gives one prompt: call it once for each.")
    return load_asap_or_sample(path, prompts)[0]


@from_python
def quadratic_weighted_kappa(human: Any, system: Any, scale: ScaleLike | None = None) -> float:
    """The paper's measure of agreement, after rounding both to the nearest points of `scale`.

    Without a scale, the points are the whole numbers, or the finer steps that the human scores
    show. It is NaN if a score is missing, or if every score is the same.
    """
    cells = [np.ravel(np.asarray(scores, object)).tolist() for scores in (human, system)]
    if len(cells[0]) != len(cells[1]):
        raise SkipFlowError(
            f"There are {len(cells[0])} human scores, but {len(cells[1])} system scores."
        )
    both, points = cells[0] + cells[1], None if scale is None else as_scale(scale)
    if any(isinstance(cell, str) for cell in both):
        rows = [*range(len(cells[0]))] * 2
        numbers, points = read_scores(both, rows, "human and system", points)
    else:
        numbers = np.array(both, float)
    first, second = np.split(numbers, 2)
    if not (len(first) and np.isfinite(numbers).all()):
        return np.nan
    return kappa.quadratic_weighted_kappa(first, second, points or _covering(first, numbers))


def _covering(human: np.ndarray, scores: np.ndarray) -> ScoreScale:
    for parts in (1, 2, 3, 4, 5, 10, 20, 100):
        if np.allclose(human * parts, np.rint(human * parts), rtol=0, atol=0.02):
            low, high = np.floor(scores.min() / 2) * 2, np.ceil(scores.max()) + 1
            return ScoreScale(low, high, 1 / parts)  # From an even number, so halves go to even.
    raise SkipFlowError(
        "The human scores lie on no evenly spaced scale. Give one with --scale=1:6."
    )


@from_python
def build_model(
    model: str | Variant = Config.model,
    vocabulary_size: int = Config.vocabulary_size,
    max_length: int = 600,
    *,
    mean_score: float = 0.5,
    **settings: Any,
) -> "keras.Model":
    """An untrained Keras model, ready for `compile` and `fit`.

    It maps token ids [batch, time], padded on the right with 0, to scores in [0, 1]. `max_length`
    is the paper's L, and `settings` are those of `train` that shape the network, such as `delta`.
    """
    from skipflow_tf.models import skipflow
    from skipflow_tf.models.devices import gpu_count

    config = Config.create(custom.name_of(model), **settings)
    if config.variant.kind != "neural":
        raise SkipFlowError(
            f"build_model makes only networks, and {config.model} is not a Keras model. "
            "Use train or EssayScorer."
        )
    if idle := [name for name in settings if name not in skipflow.NETWORK_SETTINGS]:
        raise SkipFlowError(
            f"{idle[0]} is a setting of training, not of the network; leave it out."
        )
    path: skipflow.RecurrentPath = "keras" if gpu_count() else "packed"
    return skipflow.build_model(config, vocabulary_size, max_length, mean_score, path)


def _train_across(request: DataRequest, root: Path, overwrite: bool, hide_text: bool) -> Result:
    if request.is_own() and request.columns["prompt_column"] is None:
        raise SkipFlowError("--across_prompts needs the essays' prompts: give --prompt_column.")
    datasets = request.read(Config.seed)

    from skipflow_tf.training.across_run import describe, train_across

    folders = train_across(datasets, root, overwrite, hide_text)
    return Result(folders, root, "\n\n".join(map(describe, folders)))


def _labelled_predictions(run: RunFolder) -> pd.DataFrame:
    data = run.config()["data"]
    return run.predictions().assign(**{k: data[k] for k in ("prompt", "trait") if data.get(k)})


def _refuse_idle(chosen: Mapping[str, bool], where: str) -> None:
    for flag in filter(chosen.get, chosen):
        raise SkipFlowError(f"--{flag} has no effect {where}; leave it out.")


def _check_options(options: RunOptions) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise SkipFlowError(f"--jobs must be 1 or more, not {options.jobs}.")
    if options.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise SkipFlowError('--tensorboard needs an extra: pip install ".[tensorboard]".')

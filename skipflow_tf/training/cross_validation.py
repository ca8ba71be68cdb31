"""Trains the folds that runs still lack, side by side where that is faster."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import functools
import logging
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.models.kind import MAX_CHARACTERS, Epoch, OnEpoch
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware
from skipflow_tf.storage import files
from skipflow_tf.text.reading import Reading
from skipflow_tf.training import forecast, workers
from skipflow_tf.training.fold import (
    FinishedFold,
    fit_fold,
    run_fold,
    write_fold,
)
from skipflow_tf.training.layout import Layout, lay_out
from skipflow_tf.training.run import Run
from skipflow_tf.training.summary import summarise

logger = logging.getLogger(__name__)

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, at most {remaining} left"
_LINE = "{desc} {percentage:3.0f}%, {elapsed} so far, at most {remaining} left"
_LONG_SECONDS = 1800

_OnEpoch = Callable[[Hashable], None]  # It is given the job's name.


@dataclasses.dataclass(frozen=True)
class RunOptions:
    """How to carry a run out. None of it changes a fold's result."""

    folds: Sequence[int] | None = None  # By default, all.
    hardware: Hardware = Hardware()
    jobs: int | None = None  # By default, as many as the cores and the memory allow.
    overwrite: bool = False
    tensorboard: bool = False
    hide_text: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class _Job:
    run: Run
    fold: int
    options: RunOptions
    reading: Reading
    writes: bool = True

    @property
    def name(self) -> str:
        return f"{self.run.dataset.name} fold {self.fold}"

    @property
    def config(self) -> Config:
        return self.run.configs[self.fold]


def cross_validate(runs: Sequence[Run], options: RunOptions) -> bool:
    """Brings each run's folder up to date. Returns False on a worker that is not the chief."""
    wanted = _jobs_of(runs, options)
    if not options.overwrite and options.hardware.strategy != "multi_worker":
        for run in runs:
            run.check(_folds_of(run, options))
    new = [job for job in wanted if options.overwrite or _is_missing(job)]
    layout = _lay_out(new or wanted[:1], options)
    placement = layout.placement
    is_chief = placement is None or placement.is_chief

    with contextlib.ExitStack() as claims:
        check_inputs([(job.config, job.run.dataset) for job in new])
        if is_chief:
            claimed = (run.claimed(options.overwrite, _folds_of(run, options)) for run in runs)
            runs = list(map(claims.enter_context, claimed))
            wanted = _jobs_of(runs, options)
        missing = [_is_missing(job) for job in wanted]
        if placement is not None:
            missing = list(placement.from_chief(missing))
        jobs = [
            dataclasses.replace(job, writes=is_chief)
            for job, is_missing in zip(wanted, missing, strict=True)
            if is_missing
        ]
        if len(jobs) < len(wanted):
            logger.info(f"Keeping {len(wanted) - len(jobs)} of {len(wanted)} folds, already done.")
        if jobs:
            _say_how(jobs, layout)
        finishing = list({job.run: job for job in wanted if is_chief}.values())
        try:
            _carry_out(jobs, finishing, layout if jobs else Layout(1))
        except concurrent.futures.BrokenExecutor:
            raise SkipFlowError(
                "A training process was killed, perhaps for lack of memory. Finished folds are "
                "kept: run the command again, with fewer --jobs."
            ) from None
    return is_chief


def check_inputs(planned: Sequence[tuple[Config, Dataset]]) -> None:
    """What can fail before any training, or any overwriting, starts.

    It also fetches the word vectors and caches the tokens once, rather than in every worker.
    """
    files.clear_essays_from_cache()
    for dataset in dict.fromkeys(dataset for _, dataset in planned):
        for essay_id, text in zip(dataset.essays.ids, dataset.essays.texts, strict=True):
            if len(text) > MAX_CHARACTERS:
                raise SkipFlowError(
                    f"{dataset.name}, essay {essay_id}: has {len(text):,} characters, and the "
                    f"limit is {MAX_CHARACTERS:,}. Shorten or remove it."
                )
    for kind in dict.fromkeys(kind_of(config) for config, _ in planned):
        configs, datasets = zip(
            *(pair for pair in planned if kind_of(pair[0]) is kind), strict=True
        )
        kind.prepare(configs, list(dict.fromkeys(datasets)))


class Progress:
    """One bar for all the folds' epochs. Without a terminal, it logs a line now and then."""

    def __init__(self, most_epochs: Mapping[Hashable, int]) -> None:
        self._left = collections.Counter(most_epochs)
        on_terminal = sys.stderr.isatty()
        self._bar = tqdm(
            total=self._left.total(),
            desc="Training",
            bar_format=_BAR if on_terminal else _LINE,
            file=sys.stderr if on_terminal else _LoggedLines(),
            mininterval=0.5 if on_terminal else 20,
            maxinterval=60,
            miniters=1,
            delay=0.1,
            smoothing=0,
            leave=False,
        )

    def epoch_done(self, fold: Hashable) -> None:
        if not self._bar.n:
            self._bar.unpause()  # Starting up and tracing would inflate the time left.
        if self._left[fold]:
            self._left[fold] -= 1
            self._bar.update()

    def fold_done(self, fold: Hashable, message: str) -> None:
        self._bar.total -= self._left.pop(fold, 0)  # The epochs that stopping early saved.
        self._bar.clear()
        logger.info(message)

    def close(self) -> None:
        self._bar.close()


class _LoggedLines:
    def write(self, text: str) -> None:
        if text.strip():
            logger.info(text.strip())

    def flush(self) -> None:
        pass


def _jobs_of(runs: Sequence[Run], options: RunOptions) -> list[_Job]:
    return [
        _Job(run, fold, options, reading)
        for run in runs
        for reading in [Reading(run.dataset)]
        for fold in _folds_of(run, options)
    ]


def _folds_of(run: Run, options: RunOptions) -> Sequence[int]:
    available = range(len(run.dataset.folds))
    for fold in options.folds or ():
        if fold not in available:
            raise SkipFlowError(f"There is no fold {fold}: the folds are 0 to {available[-1]}.")
    return sorted(set(options.folds or available))


def _is_missing(job: _Job) -> bool:
    return job.fold not in job.run.finished_folds()


def _lay_out(jobs: Sequence[_Job], options: RunOptions) -> Layout:
    folds = [(job.config, job.run.dataset) for job in jobs]
    return lay_out(folds, options.hardware, options.jobs)


def _say_how(jobs: Sequence[_Job], layout: Layout) -> None:
    logger.info(layout)
    if not (config := jobs[0].config).variant.neural:
        return
    folds = [(job.config, job.run.dataset) for job in jobs]
    seconds = forecast.seconds_of(folds, layout.processes, layout.on_gpu)
    message = f"This will take roughly {forecast.duration(seconds)}"
    message += ", or less if the folds stop early." if config.patience else "."
    if config.settings().get("encoder", NO_ENCODER) != NO_ENCODER:
        message += " The encoder's time comes on top of that."
    if config.variant.blended and seconds > _LONG_SECONDS:
        message += " The model `ridge` has no network, and is several times quicker."
    logger.info(message)


def _carry_out(jobs: Sequence[_Job], finishing: Sequence[_Job], layout: Layout) -> None:
    """`finishing` has a job of each run. Whoever trained sums up, with the graphs traced."""
    fit = fit_fold if layout.threads > 1 else run_fold
    try:
        with _progress_of(jobs) as progress, _hands(jobs, layout, progress) as (each, on_epoch):
            for name, message in each(functools.partial(_train, fit, on_epoch), jobs):
                progress.fold_done(name, message)
            progress.close()
            list(each(_summarise, finishing))
    except Exception as error:
        if not (layout.in_workers and layout.on_gpu and workers.may_lack_memory(error, True)):
            raise
        logger.warning("warning: the GPU may lack memory for several folds. Trying one at a time.")
        _carry_out(list(filter(_is_missing, jobs)), finishing, Layout(1))


@contextlib.contextmanager
def _hands(
    jobs: Sequence[_Job], layout: Layout, progress: Progress
) -> Iterator[tuple[Callable[..., Iterable], _OnEpoch]]:
    """A `map` that works where the layout says, and how a job there reports an epoch."""
    if layout.in_workers:
        gpu = workers.NO_GPU if layout.hides_gpus else None
        with workers.worker_pool(layout.processes, progress.epoch_done, gpu) as pool:
            yield functools.partial(_as_they_finish, pool.submit), workers.tell_parent
    elif layout.threads > 1:
        from skipflow_tf.models.devices import place

        place(Hardware("single", threads=layout.threads))  # Each op keeps to one, as in a worker.
        threads = concurrent.futures.ThreadPoolExecutor(layout.threads)
        with threadpool_limits(jobs[0].options.hardware.threads):
            try:
                yield functools.partial(_as_they_finish, threads.submit), progress.epoch_done
            finally:
                threads.shutdown(cancel_futures=True)
    else:
        yield map, progress.epoch_done


def _as_they_finish(submit: Callable, work: Callable, jobs: Sequence[_Job]) -> Iterator[Any]:
    started = [submit(work, job) for job in jobs]
    return (future.result() for future in concurrent.futures.as_completed(started))


def _progress_of(jobs: Sequence[_Job]) -> contextlib.closing[Progress]:
    epochs: dict[Hashable, int] = {
        job.name: job.config.epochs * job.config.ensemble if job.config.variant.neural else 1
        for job in jobs
    }
    return contextlib.closing(Progress(epochs))


def _train(fit: Callable[..., FinishedFold], on_epoch: _OnEpoch, job: _Job) -> tuple[str, str]:
    """Gives the job's name, and a line about its result."""
    run, listeners = job.run, list[OnEpoch]([lambda epoch: on_epoch(job.name)])
    if job.options.tensorboard and job.writes:
        from skipflow_tf.training.tensorboard_log import TensorBoardLog

        listeners.append(TensorBoardLog(run.files.tensorboard / run.fold_folder(job.fold).name).add)

    def tell_all(epoch: Epoch) -> None:
        for listener in listeners:
            listener(epoch)

    try:
        finished = fit(job.config, job.reading, job.fold, job.options.hardware, tell_all)
    except SkipFlowError as error:
        raise SkipFlowError(f"{job.name}: {error}") from error
    if job.writes:
        write_fold(run.fold_folder(job.fold), finished, job.config, job.reading, job.fold)
    if not job.config.variant.neural:
        on_epoch(job.name)
    result, label = finished.result, " (synthetic data)" * (run.dataset.source == "sample")
    return job.name, f"{job.name}: dev QWK {result.dev_qwk:z.3f}, {result.seconds:.0f} s{label}"


def _summarise(job: _Job) -> None:
    summarise(job.run, job.reading, job.options.hide_text)

"""Keeps each trained network and each table of scores, so that studies share them and resume."""

import concurrent.futures
import dataclasses
import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skipflow_tf import files
from skipflow_tf.config import Config, Hardware, settings_of
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.serving.graph_engine import GraphEngine
from skipflow_tf.serving.network import Network
from skipflow_tf.training import neural
from skipflow_tf.training.strategies import place
from skipflow_tf.training.trained import Trained
from skipflow_tf.training.workers import default_jobs, worker_pool

logger = logging.getLogger("skipflow_tf.studies")


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    config: Config
    dataset: Dataset
    fold: Fold
    folder: Path

    def changed(self, **settings: object) -> "Cell":
        config = Config.create(self.config.model, **{**self.config.settings(), **settings})
        return dataclasses.replace(self, config=config)

    def as_skipflow(self) -> "Cell":
        settings = {name: getattr(self.config, name) for name in settings_of("skipflow_tensor")}
        return dataclasses.replace(self, config=Config.create("skipflow_tensor", **settings))

    def path(self, kind: str, settings: Sequence[str], *more: object) -> Path:
        values = [getattr(self.config, name) for name in settings]
        rows = [self.fold.train.tolist(), self.fold.dev.tolist()]
        key = json.dumps([values, self.dataset.checksum(), rows, more])
        return self.folder / kind / hashlib.sha256(key.encode()).hexdigest()[:16]

    def network(self) -> Trained:
        """The config's SkipFlow, which for `skipflow_plus` is only its first part."""
        folder = self.path("networks", settings_of("skipflow_tensor"))
        if not folder.exists():
            new = neural.train(self.config, self.dataset, self.fold, Hardware("single"), _ignore)
            with files.atomic(folder) as draft:
                new.save(draft)
                np.savez(draft / "scores.npz", dev=new.dev_scores, words=new.train_words)
        engine = GraphEngine([Network.load(folder)], self.dataset.essays.scale)
        with np.load(folder / "scores.npz") as stored:
            return Trained(engine, stored["dev"], stored["words"], parameters=0)


Study = Callable[..., pd.DataFrame]


def tables_of(
    study: Study, cells: Sequence[Cell], *arguments: object, each: Sequence[object] = ()
) -> list[pd.DataFrame]:
    """`study(cell, *arguments)` for each cell, on all the cores unless it is already stored.

    `each` has one more argument for each cell.
    """
    jobs = []
    for number, cell in enumerate(cells):
        own = (*arguments, *each[number : number + 1])
        path = cell.path(study.__name__, settings_of(cell.config.model), own)
        jobs.append((cell, own, path.with_suffix(".csv")))
    longest_first = sorted(jobs, key=lambda job: -sum(map(len, job[0].dataset.essays.texts)))
    with worker_pool(default_jobs()) as pool:
        futures = [
            pool.submit(_store, study, *job) for job in longest_first if not job[-1].exists()
        ]
        for done, future in enumerate(concurrent.futures.as_completed(futures), 1):
            future.result()
            logger.info(f"{study.__name__}: {done} of {len(futures)} cells.")
    return [pd.read_csv(path) for *_, path in jobs]


def _store(study: Study, cell: Cell, arguments: tuple, path: Path) -> None:
    place(Hardware("single"))  # One thread.
    with threadpool_limits(1):
        files.write_text(path, study(cell, *arguments).to_csv(index=False))


def _ignore(epoch: object) -> None:
    pass

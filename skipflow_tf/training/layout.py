"""Where a run's folds are trained, and how many at once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import kind_of
from skipflow_tf.models.kind import placement_of
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.training import forecast, workers

if TYPE_CHECKING:
    from skipflow_tf.models.devices import Placement

Folds = Sequence[tuple[Config, Dataset]]

# With more, most of the work is in SciPy's solvers, which hold the GIL.
_MOST_ESSAYS_ON_THREADS = 2500


class Layout(NamedTuple):
    processes: int
    placement: "Placement | None" = None  # For a network, unless it leaves the GPUs.
    leaves_gpus: bool = False  # For the cores, which are quicker.
    hides_gpus: bool = False  # From its workers, which then start sooner.
    threads: int = 1  # Folds at a time in this process.

    @property
    def on_gpu(self) -> bool:
        return self.placement is not None and self.placement.on_gpu

    @property
    def in_workers(self) -> bool:
        """Only a new process can have the GPUs hidden from it."""
        return self.processes > 1 or self.leaves_gpus

    def __str__(self) -> str:
        folds = self.processes * self.threads
        at_a_time = f"{folds} fold{'s' * (folds > 1)} at a time"
        if self.leaves_gpus:
            return (
                f"Using the cores, {at_a_time}, which is quicker for this run than the GPU. "
                "The strategy `mirrored` would use the GPU."
            )
        how = f"Using the {self.placement}," if self.placement else "Fitting"
        return f"{how} {at_a_time}."


def lay_out(folds: Folds, hardware: Hardware, jobs: int | None) -> Layout:
    config, cores = folds[0][0], min(_most_processes(folds, hardware, jobs), len(folds))
    if _cores_are_quicker(folds, hardware, cores):
        return Layout(cores, leaves_gpus=True, hides_gpus=True)
    if (placement := placement_of(config, hardware)) is None:
        may_use_gpu = forecast.needs_gpu(config) or config.variant.estimator is not None
        essays = max(len(dataset.essays.texts) for _, dataset in folds)
        suits_threads = kind_of(config).is_light(config) and essays <= _MOST_ESSAYS_ON_THREADS
        # In this process, TensorFlow would open any GPU for nothing.
        if suits_threads and not (may_use_gpu or workers.may_have_gpu()):
            return Layout(1, threads=cores)
        return Layout(cores, hides_gpus=not may_use_gpu)
    if placement.takes_turns:
        if (jobs or 1) > 1:
            raise SkipFlowError(f"--jobs has no effect with the {placement}: folds run in turn.")
        return Layout(1, placement)
    processes = min(cores, jobs or forecast.MOST_FOLDS_A_GPU) if placement.on_gpu else cores
    return Layout(processes, placement, hides_gpus=not placement.on_gpu)


def _most_processes(folds: Folds, hardware: Hardware, jobs: int | None) -> int:
    config = folds[0][0]
    if config.variant.estimator is not None:
        return jobs or 1  # It may be a transformer that fills the memory by itself.
    if custom.is_in_memory(config.model):
        return 1
    characters = max(sum(map(len, each.essays.texts)) for each in {own for _, own in folds})
    return jobs or workers.default_jobs(
        hardware.threads, characters, kind_of(config).is_light(config)
    )


def _cores_are_quicker(folds: Folds, hardware: Hardware, cores: int) -> bool:
    """Than the GPUs, for a network whose devices are left to us."""
    config, has_chosen = folds[0][0], hardware != Hardware(threads=hardware.threads)
    if has_chosen or not config.variant.neural or custom.is_in_memory(config.model):
        return False
    from skipflow_tf.models.devices import gpu_count

    return bool(gpus := gpu_count()) and forecast.cores_beat_gpus(folds, cores, gpus)

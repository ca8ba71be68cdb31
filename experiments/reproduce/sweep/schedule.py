"""Which cells go to the GPUs and which to the cores, and how long that will take."""

import collections
import heapq
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from skipflow_tf.training.forecast import Words, rough_seconds, suits_gpu

from .plan import Cell, Plan
from .records import Key, Prompt, Record


class Workers(Protocol):
    """The workers on one GPU, on the cores, or on a cluster."""

    on_gpu: bool

    def capacity(self) -> int: ...

    def submit(self, task: Callable) -> Future: ...


class Booking(NamedTuple):
    cell: Cell
    on_gpu: bool
    start: float  # In seconds from the sweep's start.
    seconds: float
    is_timed: bool  # Whether `seconds` comes from recorded cells, rather than from a rough rule.


def queues(plan: Plan, cells: Sequence[Cell], pools: Sequence[Workers]) -> dict[bool, list[Cell]]:
    """The cells in the order in which the GPUs (under True) and the cores take them.

    With both, the GPUs begin with the dearest cells that suit them. The cores take all the other
    cells, and then the GPUs' own from the cheap end, until the two meet.
    """
    if len(kinds := {pool.on_gpu for pool in pools}) == 1:
        return {kinds.pop(): list(cells)}
    words = _words(plan)
    dearest_first = sorted(cells, key=lambda cell: -rough_seconds(cell.config, words[cell.prompt]))
    suited = [cell for cell in dearest_first if suits_gpu(cell.config)]
    others = [cell for cell in dearest_first if not suits_gpu(cell.config)]
    return {True: suited, False: others + suited[::-1]}


def timetable(
    plan: Plan, cells: Sequence[Cell], pools: Sequence[Workers], timed: Sequence[Record]
) -> list[Booking]:
    """The sweep played through: each worker takes its next cell as soon as it is free."""
    words, peers = _words(plan), collections.defaultdict(list)
    for record in timed:
        if record.prompt in words and record.data_source == plan.datasets[record.prompt].source:
            peers[record.model, record.device == "gpu"].append(record)
    sharing_gpu = max(pool.capacity() * pool.on_gpu for pool in pools)

    def book(cell: Cell, on_gpu: bool, start: float) -> Booking:
        known = peers[cell.config.model, on_gpu]
        known = [record for record in known if record.prompt == cell.prompt] or known
        seconds = [_scaled(r, cell) * words[cell.prompt].real / words[r.prompt].real for r in known]
        rough = rough_seconds(cell.config, words[cell.prompt], sharing_gpu * on_gpu)
        return Booking(cell, on_gpu, start, statistics.mean(seconds or [rough]), bool(known))

    turns = {on_gpu: iter(queue) for on_gpu, queue in queues(plan, cells, pools).items()}
    workers = [pool.on_gpu for pool in pools for _ in range(pool.capacity())]
    free_at = [(0.0, worker, on_gpu) for worker, on_gpu in enumerate(workers)]
    bookings: dict[Key, Booking] = {}
    while free_at:
        now, worker, on_gpu = heapq.heappop(free_at)
        if cell := next((cell for cell in turns[on_gpu] if cell.key not in bookings), None):
            bookings[cell.key] = booking = book(cell, on_gpu, now)
            heapq.heappush(free_at, (now + booking.seconds, worker, on_gpu))
    return list(bookings.values())


def _words(plan: Plan) -> dict[Prompt, Words]:
    return {prompt: Words.of(dataset) for prompt, dataset in plan.datasets.items()}


def _scaled(record: Record, cell: Cell) -> float:
    """The seconds that `record` would have taken under the cell's limit on epochs."""
    config, settings = cell.config, record.settings
    if not record.epoch_seconds:
        return record.seconds
    members = settings.get("ensemble", 1)
    stops_alike = config.patience and config.patience == settings.get("patience")
    epochs = min(config.epochs, record.epochs / members) if stops_alike else config.epochs
    overhead = max(record.seconds - record.epochs * record.epoch_seconds, 0) / members
    return config.ensemble * (overhead + epochs * record.epoch_seconds)

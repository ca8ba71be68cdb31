"""Worker processes that never outlive their parent, and whose messages reach it."""

import concurrent.futures
import contextlib
import logging
import logging.handlers
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from skipflow_tf.garbage import collect_garbage_less_often

_to_parent: Any = None  # The queue, in a worker.


def available_cores() -> int:
    """The cores that this process may use, allowing for affinity and a container's quota."""
    import joblib

    return joblib.cpu_count()


@contextlib.contextmanager
def worker_pool(
    jobs: int, on_message: Callable[[Any], None] = lambda message: None
) -> Iterator[concurrent.futures.ProcessPoolExecutor]:
    """`on_message` gets what workers pass to `tell_parent`. An exception stops them at once."""
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork.
    queue = context.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(queue, on_message), daemon=True)
    listener.start()
    others = set(multiprocessing.active_children())
    pool = concurrent.futures.ProcessPoolExecutor(jobs, context, _start_worker, (queue,))
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)
        raise
    pool.shutdown()
    queue.put(None)
    listener.join()


def tell_parent(message: Any) -> None:
    _to_parent.put(message)


class _Forward(logging.handlers.QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        tell_parent(record)


def _start_worker(queue: Any) -> None:
    global _to_parent
    _to_parent = queue
    collect_garbage_less_often()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    logger = logging.getLogger("skipflow_tf")
    logger.handlers, logger.propagate = [_Forward(queue)], False
    logger.setLevel(logging.INFO)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _listen(queue: Any, on_message: Callable[[Any], None]) -> None:
    said = set()
    while (message := queue.get()) is not None:
        if not isinstance(message, logging.LogRecord):
            on_message(message)
        elif message.msg not in said:  # Every fold gives the same notices.
            said.add(message.msg)
            logging.getLogger(message.name).log(message.levelno, message.msg)

"""Independent runs on all cores or on any executor, with results that do not depend on either."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from pyline import checks
from pyline.errors import LimitError
from pyline.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_REPLICATIONS = 1_000_000

_worker = threading.local()


def replication_count(replications: Any, minimum: int = 1) -> int:
    count = checks.count("replications", replications, minimum)
    if count > MAX_REPLICATIONS:
        raise LimitError(f"replications may be up to {MAX_REPLICATIONS:,}, not {count:,}")
    return count


def seeds(seed: Any, replications: int) -> list[np.random.SeedSequence]:
    """Return one seed per replication. `seed` is a whole number, or None for a fresh one.

    Replication i gets the same seed however many there are.
    """
    entropy = None if seed is None else checks.count("seed", seed)
    return np.random.SeedSequence(entropy).spawn(replication_count(replications))


def generator(seed: np.random.SeedSequence) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))


def checkpoint() -> None:
    """Call between chunks of a long run: it ends a worker thread whose study has failed or was stopped."""
    stop = getattr(_worker, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


def in_worker() -> bool:
    """Whether this thread is one of the workers of `run_all`, which shows progress for all of them."""
    return hasattr(_worker, "stop")


def run_all(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    label: str = "replications",
) -> list[Result]:
    """Return `task(item)` for each item, in order.

    Kernels release the GIL, so the default is a thread per core. `executor` may be any
    `concurrent.futures` executor or a Dask client; the task and the items must then pickle.
    """
    items = list(items)
    if executor is not None:
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        return _gather(executor, task, items, label)
    threads = min(len(items), _cores() if workers is None else checks.count("workers", workers, 1))
    if len(items) <= 1 or in_worker():
        return [task(item) for item in items]
    stop = threading.Event()
    with ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "stop", stop)) as pool:
        try:
            return _gather(pool, task, items, label)
        finally:
            stop.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _gather(executor: Any, task: Callable[[Item], Result], items: list[Item], label: str) -> list[Result]:
    futures = []
    try:
        for item in items:
            futures.append(executor.submit(task, item))
        with Progress(label, len(items)) as bar:
            pending = set(futures)
            while pending:
                done, pending = wait(pending, timeout=0.2, return_when="FIRST_EXCEPTION")
                for future in done:
                    future.result()  # fail as soon as one run does
                bar.advance(len(done))
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()

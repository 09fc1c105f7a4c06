"""Ordered parallel work in bounded memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from reportgen.core.cpu_quota import cpu_quota

T = TypeVar("T")
R = TypeVar("R")
_THREADS = "OMP_NUM_THREADS"


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """The cores that this process should use: no more than its quota, and under torchrun its part of them."""
    available = min(_visible_cores(), cpu_quota() or _visible_cores())
    return max(1, available // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


@contextmanager
def within_cores() -> Iterator[None]:
    """BLAS and OpenMP start a thread for each core that they see. Under a quota, those would throttle each other."""
    with ExitStack() as restore:
        if (most := cores()) < _visible_cores():
            from threadpoolctl import ThreadpoolController

            if (torch := sys.modules.get("torch")) and torch.get_num_threads() > most:
                restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(most)
            pools = ThreadpoolController()
            crowded = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > most]
            restore.enter_context(pools.select(filepath=crowded).limit(limits=most))
            if _THREADS not in os.environ:  # For the libraries that load later.
                os.environ[_THREADS] = str(most)
                restore.callback(os.environ.pop, _THREADS, None)
        yield


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], pool: Executor | None = None, ahead: int | None = None
) -> Iterator[R]:
    """Like `map`, on a thread per core or on the given pool, reading only a little ahead of the consumer."""
    pool = pool or ThreadPoolExecutor(cores())
    ahead = ahead or 2 * cores()
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[T], limit: int, weight: Callable[[T], int] = lambda _: 1) -> Iterator[list[T]]:
    """Groups that weigh at most `limit`. A heavier item goes alone."""
    batch: list[T] = []
    held = 0
    for item in items:
        held += (own := weight(item))
        if batch and held > limit:
            yield batch
            batch, held = [], own
        batch.append(item)
    if batch:
        yield batch

"""Ordered parallel work in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """The cores that this process should use: under torchrun, its part of the machine."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, available // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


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

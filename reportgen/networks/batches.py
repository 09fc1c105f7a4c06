"""Batches that are halved when a device runs out of memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reportgen.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

# Only CUDA's allocator has an error class. Apple's GPUs, the CUDA driver and the CPU raise RuntimeError.
_MESSAGES = ("out of memory", "Invalid buffer size", "can't allocate memory", "not enough memory")


def is_out_of_memory(error: RuntimeError) -> bool:
    import torch

    return isinstance(error, torch.OutOfMemoryError) or any(message in str(error) for message in _MESSAGES)


@dataclass
class AdaptiveBatches:
    size: int
    """Once halved, it stays so for later calls."""
    refusal: str
    """The message for when a single item does not fit."""

    def map(self, work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[R]:
        """The result of `work` for each batch of the items, in order."""
        done = 0
        while batch := items[done : done + self.size]:
            try:
                result = work(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise InputError(self.refusal) from error
                self.size = len(batch) // 2
                continue  # The failed attempt's memory is freed only once the error is gone.
            done += len(batch)
            yield result

"""Sharing work among the processes that torchrun starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from reportgen.core.errors import SuiteError


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


@dataclass(frozen=True)
class Team:
    """This process's place among those that share a job. The default is a team of one."""

    rank: int = 0
    size: int = 1

    def takes(self, index: int) -> bool:
        return index % self.size == self.rank

    def exchange(self, value: Any) -> list[Any]:
        """Every member's value, in rank order. All members must call this at the same point."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values = [None] * self.size
        try:
            torch.distributed.all_gather_object(values, value)
        except RuntimeError as error:
            raise SuiteError(
                "a worker stopped, so nothing is scored; run again to go on from the finished work"
            ) from error
        return values


ALONE = Team()


@contextmanager
def torchrun_team() -> Iterator[Team]:
    """Join the other processes, where torchrun started several."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "MASTER_ADDR" not in os.environ:
        yield ALONE
        return
    import torch.distributed

    # Only NumPy arrays travel, so gloo serves GPU jobs too. A member may wait long for a slower one.
    torch.distributed.init_process_group("gloo", timeout=timedelta(hours=24))
    try:
        yield Team(torch.distributed.get_rank(), torch.distributed.get_world_size())
    finally:
        torch.distributed.destroy_process_group()
        os.environ.pop("LOCAL_WORLD_SIZE", None)  # The process that goes on has every core to itself.

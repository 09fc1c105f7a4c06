"""Sharing work among the processes that torchrun starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from threadpoolctl import threadpool_limits

from reportgen.core.errors import InputError, SuiteError
from reportgen.core.parallel import cores


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


@dataclass(frozen=True)
class Team:
    """This process's place among those that share a job. The default is a team of one."""

    rank: int = 0
    size: int = 1
    group: Any = None

    def takes(self, index: int) -> bool:
        return index % self.size == self.rank

    def agree(self, value: Any, subject: str) -> None:
        """Hosts read their own disks, and work on different files must never be pooled."""
        if any(other != value for other in self.exchange(value)):
            raise InputError(f"the processes have different copies of {subject}")

    def exchange(self, value: Any) -> list[Any]:
        """Every member's value, in rank order. All members must call this at the same point."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values = [None] * self.size
        try:
            torch.distributed.all_gather_object(values, value, self.group)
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

    try:
        # Only NumPy arrays travel, so gloo serves GPU jobs too.
        torch.distributed.init_process_group("gloo", timeout=timedelta(minutes=5))
    except (ValueError, RuntimeError) as error:
        raise InputError(f"cannot join the other processes ({error}); to run alone, unset WORLD_SIZE") from error
    try:
        patient = torch.distributed.new_group(timeout=timedelta(hours=24))  # A member may wait long for a slower one.
        yield Team(torch.distributed.get_rank(), torch.distributed.get_world_size(), patient)
    finally:
        torch.distributed.destroy_process_group()
        # The process that goes on has every core to itself, where torchrun gave it one thread.
        os.environ.pop("LOCAL_WORLD_SIZE", None)
        if os.environ.get("OMP_NUM_THREADS") == "1":
            del os.environ["OMP_NUM_THREADS"]
            torch.set_num_threads(cores())
            threadpool_limits(cores())


def callers_team() -> Team:
    """The default process group of a training script, if it has one."""
    import torch.distributed as distributed

    is_joined = distributed.is_available() and distributed.is_initialized()
    return Team(distributed.get_rank(), distributed.get_world_size()) if is_joined else ALONE

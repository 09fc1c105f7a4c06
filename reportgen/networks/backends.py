"""The tiles of the pairwise metrics, on a GPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reportgen.metrics.distances import NUMPY, Backend, Span
from reportgen.networks.devices import exact_float32


class TorchBackend(Backend):
    def __init__(self, device: str, tile: int = 8192) -> None:
        self.device, self.tile = device, tile

    def place(self, array: np.ndarray) -> Any:
        import torch

        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)

    def fetch(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def least(self, array: Any, axis: int) -> Any:
        return array.amin(axis)

    def smallest(self, array: Any, count: int) -> Any:
        return array.topk(min(count, array.shape[1]), dim=1, largest=False).values

    def map(self, work: Callable[[Span], Any], tiles: list[Span]) -> Iterator[Any]:
        with exact_float32(self.device):
            yield from map(work, tiles)


def backend_for(device: str) -> Backend:
    """CUDA takes tiles as large as its free memory allows. Apple's GPUs lack float64, so there the CPU does them."""
    if not device.startswith("cuda"):
        return NUMPY
    import torch

    torch.cuda.empty_cache()
    free_bytes = torch.cuda.mem_get_info(device)[0]
    fitting = [tile for tile in (2048, 4096, 8192) if 64 * tile**2 < free_bytes]
    return TorchBackend(device, max(fitting, default=1024))

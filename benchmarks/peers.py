"""Each peer as its own process: `python -m benchmarks.peers TOOL WEIGHTS BATCH_SIZE REFERENCE CANDIDATE...`.

A batch size of 0 leaves the tool at its default.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image


class Pictures(torch.utils.data.Dataset):
    """uint8 CHW tensors from a `.npz` file or a folder."""

    def __init__(self, path: str) -> None:
        self.items = np.load(path)["arr_0"] if path.endswith(".npz") else sorted(Path(path).iterdir())

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> torch.Tensor:
        item = self.items[index]
        return torch.from_numpy(np.array(Image.open(item).convert("RGB") if isinstance(item, Path) else item)).permute(
            2, 0, 1
        )


def torch_fidelity(weights: str, batch_size: int, reference: str, *candidates: str, **metrics: Any) -> None:
    from torch_fidelity import calculate_metrics

    with tempfile.TemporaryDirectory() as cache:  # So that it encodes the reference once, as reportgen does.
        for candidate in candidates:
            options = {"input2_cache_name": "reference", "cache_root": cache, "cuda": False, "verbose": False} | metrics
            options |= {"batch_size": batch_size} if batch_size else {}
            sets = {"input1": Pictures(candidate), "input2": Pictures(reference)}
            print(calculate_metrics(**sets, fid=True, feature_extractor_weights_path=weights, **options))


def torch_fidelity_all(*arguments: Any, **options: Any) -> None:
    # Left to itself it would run VGG-16 as well, for precision and recall.
    torch_fidelity(*arguments, isc=True, kid=True, prc=True, feature_extractor="inception-v3-compat", **options)


def torch_fidelity_cuda(*arguments: Any) -> None:
    torch_fidelity_all(*arguments, cuda=True)


def torch_fidelity_features(_: str, __: int, reference: str, candidate: str) -> None:
    """Prints the seconds of the metrics alone, without start-up or loading."""
    from torch_fidelity import metric_fid, metric_kid, metric_prc

    real, made = (torch.from_numpy(np.load(path)) for path in (reference, candidate))
    started = time.perf_counter()
    metric_fid.fid_statistics_to_metric(*map(metric_fid.fid_features_to_statistics, (made, real)), False)
    metric_kid.kid_features_to_metric(made, real, verbose=False)
    metric_prc.prc_features_to_metric(made, real, verbose=False)
    print(time.perf_counter() - started)


def pytorch_fid(weights: str, batch_size: int, reference: str, candidate: str) -> None:
    from pytorch_fid import fid_score, inception

    inception.load_state_dict_from_url = lambda *_, **__: torch.load(weights)
    print(fid_score.calculate_fid_given_paths([reference, candidate], batch_size or 50, "cpu", 2048, num_workers=2))


def torchmetrics(weights: str, batch_size: int, reference: str, candidate: str) -> None:
    from torchmetrics.image.fid import FrechetInceptionDistance

    metric = FrechetInceptionDistance(feature_extractor_weights_path=weights)
    for path in (reference, candidate):
        # It has no default batch size; this is torch-fidelity's, whose network it uses.
        for batch in torch.utils.data.DataLoader(Pictures(path), batch_size or 64):
            metric.update(batch, real=path == reference)
    print(metric.compute().item())


if __name__ == "__main__":
    tool, weights_file, size, *paths = sys.argv[1:]
    globals()[tool](weights_file, int(size), *paths)

"""A torch module as an encoder, networks that load once, and batches that do not fit."""

import numpy as np
import pytest
import torch
from torch import nn

from reportgen.core.errors import InputError
from reportgen.networks import runners
from reportgen.networks.batches import AdaptiveBatches
from reportgen.networks.encoders import Encoder, onnx_encoder
from reportgen.networks.onnx_sessions import export
from reportgen.networks.preprocessing import Preprocessing
from reportgen.networks.user_modules import module_encoder
from tests.support import pictures


def features(encoder, runner=runners.run_encoder):
    return np.stack([vectors[0] for _, vectors in runner(encoder, "cpu", enumerate(pictures(5)))])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_module_runs_in_eval_mode_and_is_left_as_it_was(dtype):
    module = nn.Sequential(nn.Conv2d(3, 2, 4, 4), nn.BatchNorm2d(2), nn.Dropout(), nn.BatchNorm2d(2)).to(dtype)
    module[3].eval()
    random_state = torch.get_rng_state()
    with torch.autocast("cpu"):
        found = features(module_encoder("net", module))
    assert [part.training for part in module.modules()] == [True, True, True, True, False]
    assert module[1].num_batches_tracked == 0 and module[0].weight.requires_grad
    assert torch.equal(torch.get_rng_state(), random_state)
    batch = (torch.from_numpy(pictures(5)).permute(0, 3, 1, 2).contiguous() / 255).to(dtype)
    assert found == pytest.approx(module.eval()(batch).flatten(1).float().detach().numpy(), abs=1e-6)


@pytest.mark.parametrize("wrap", [lambda first: (first, None), lambda first: {"features": first, "other": None}])
def test_the_first_output_is_the_features_and_they_are_never_cached(wrap):
    class Means(nn.Module):
        def forward(self, batch):
            return wrap(batch.mean((2, 3)))

    encoder = module_encoder("means", module := Means())
    assert features(encoder) == pytest.approx(pictures(5).mean((1, 2)) / 255, abs=1e-6)
    assert not encoder.cacheable and encoder.key != module_encoder("means", module).key


def test_a_network_loads_once_for_many_calls(monkeypatch, tmp_path):
    class Means(nn.Module):
        def forward(self, batch):
            return (batch.mean((2, 3)),)

    loads, open_session = [], runners.open_session
    export(Means(), (8, 8), ["features"], tmp_path / "net.onnx")
    monkeypatch.setattr(runners, "open_session", lambda path: loads.append("onnx") or open_session(path))
    in_onnx = onnx_encoder(tmp_path / "net.onnx")
    in_torch = Encoder("means", Preprocessing("none", None), module=lambda: loads.append("torch") or Means())
    for _ in range(3):
        features(in_onnx), features(in_torch, runners.with_torch)
    assert loads == ["onnx", "torch"]


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)")]
)
def test_batches_halve_until_they_fit(error):
    def work(batch, room=3):
        if len(batch) > room:
            raise error
        return list(batch)

    assert list(AdaptiveBatches(8, "no room").map(work, range(5))) == [[0, 1], [2, 3], [4]]
    with pytest.raises(InputError, match="no room"):
        list(AdaptiveBatches(8, "no room").map(lambda batch: work(batch, 0), range(5)))


def test_other_errors_are_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        list(AdaptiveBatches(8, "no room").map(lambda _: torch.ones(2, 3) @ torch.ones(2, 3), range(5)))

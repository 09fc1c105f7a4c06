"""Whenever the weights change, the numbers are measured again."""

from pathlib import Path

import onnx
import pytest
import torch
from huggingface_hub import constants

import reportgen
from reportgen.core.cache import without_cache
from reportgen.networks import runners
from reportgen.networks.encoders import load_encoder
from reportgen.networks.onnx_sessions import export
from reportgen.networks.weights import hub_weights, manual_path
from tests.support import pictures


def fid():
    return reportgen.images(pictures(20), pictures(20, 1), encoders="net.onnx", out=None).value("candidate", "fid")


def test_an_onnx_network_whose_weights_lie_beside_it():
    found = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        export(torch.nn.Conv2d(3, 4, 8), (8, 8), ["features"], Path("all.onnx"))
        Path("net.data").unlink(missing_ok=True)
        onnx.save(onnx.load("all.onnx"), "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
        found.append((Path("net.onnx").read_bytes(), fid()))
    with without_cache():
        assert found[1] == (found[0][0], fid()) != found[0]


def test_a_newer_revision_in_the_hubs_cache_counts_as_a_change(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--some--model"
    for name, text in (("refs/main", "a" * 40), (f"snapshots/{'a' * 40}/model.safetensors", "tensors")):
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    assert str(repository / "refs" / "main") in hub_weights("model", "some/model").files


def test_clip_loads_from_the_state_dict_that_its_makers_publish(empty_cache):
    path = manual_path("openai/clip-vit-base-patch32", "pytorch_model.bin")
    path.parent.mkdir(parents=True)
    torch.save({"scale": torch.tensor(3.0)}, path)
    assert hub_weights("clip", "openai/clip-vit-base-patch32").load() == {"scale": 3}


def test_a_network_too_large_to_convert_runs_in_torch(stand_in, monkeypatch, empty_cache):
    monkeypatch.setattr(runners, "_CONVERTIBLE_BYTES", 0)
    encoder = load_encoder("inception-2015", stand_in)
    ((_, vectors),) = runners.run_encoder(encoder, "cpu", enumerate(pictures(1)))
    expected = encoder.module()(torch.from_numpy(encoder.preprocessing(pictures(1)[0])))[0][0]
    assert vectors[0] == pytest.approx(expected.detach().numpy(), abs=1e-4)
    assert not (empty_cache / "networks").exists()

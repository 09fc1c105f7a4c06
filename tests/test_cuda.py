"""A GPU gives the CPU's results. Skipped where there is none."""

from pathlib import Path

import numpy as np
import pytest
import torch

import reportgen
from reportgen.core.cache import without_cache
from reportgen.networks.encoders import load_encoder
from reportgen.networks.runners import run_encoder
from reportgen.review.verifying import verify
from tests.support import pictures, saved, torchrun, write_folder, write_tiny_pipeline

pytestmark = [pytest.mark.hardware, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")]


def on_both(function, *arguments, **keys):
    found = []
    for device in ("cuda", "cpu"):
        with without_cache():
            results = function(*arguments, device=device, out=None, **keys)
        assert results.sections[0].device.startswith(device)
        defined = (m for m in results.measurements if m.value is not None)
        found.append({(m.candidate, m.metric): m.value for m in defined if m.metric != "seconds"})
    return found


def features(encoder, device, photos):
    return np.stack([vectors[0] for _, vectors in run_encoder(encoder, device, enumerate(photos))])


def test_every_metric_agrees(stand_in):
    real, made, training, holdout = (pictures(120, seed, side=32, brightness=10 * (seed == 1)) for seed in range(4))
    keys = {"training": training, "holdout": holdout, "weights": stand_in, "metrics": "all"}
    gpu, cpu = on_both(reportgen.images, real, made, **keys)
    assert gpu == pytest.approx(cpu, rel=1e-4)


def test_many_tiles_of_tensors_on_the_gpu_agree():
    real, made = torch.randn(2, 9000, 300, generator=torch.Generator().manual_seed(0)).cumsum(2).cuda()
    gpu, cpu = on_both(reportgen.images, real, made + 0.5, metrics="fid,kid,precision,recall,density,coverage")
    assert gpu == pytest.approx(cpu, rel=1e-4)


@pytest.mark.parametrize("protocol", ["torch-fidelity", "pytorch-fid", "clean"])
def test_mixed_sizes_agree_whatever_precision_the_caller_chose(stand_in, protocol, monkeypatch):
    encoder = load_encoder("inception-2015", stand_in, protocol)
    photos = [*pictures(5), *pictures(2, side=700), *pictures(1, side=299), *pictures(3, 1)]
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    with torch.autocast("cuda"):
        gpu = features(encoder, "cuda:0", photos)
        assert torch.is_autocast_enabled("cuda")
    assert torch.backends.cuda.matmul.allow_tf32
    assert np.abs(gpu - features(encoder, "cpu", photos)).max() < 1e-4


@pytest.mark.parametrize("name", ["inception-tv", "resnet18", "dinov2-small", "clip"])
def test_mixed_precision_passes_its_own_check_and_stays_within_its_error(name):
    sets, keys = (pictures(120, side=32), pictures(120, 1, side=32, brightness=10)), {"encoders": name, "out": None}
    exact, fast = (reportgen.images(*sets, arithmetic=choice, device="cuda", **keys) for choice in ("exact", "fast"))
    assert fast.sections[0].facts[f"Arithmetic of {name}"].startswith("fp16")
    (found,) = fast.select(metric="fid")
    assert abs(found.value - exact.value("candidate", "fid")) < found.rounding


def test_a_nearly_full_gpu_gives_the_same_features(stand_in):
    encoder, photos = load_encoder("inception-2015", stand_in), pictures(300)
    roomy = features(encoder, "cuda:0", photos)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(7e8 / torch.cuda.mem_get_info()[1])
    try:
        assert np.abs(features(encoder, "cuda:0", photos) - roomy).max() < 1e-4
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("network", ["vgg16", "siamese", "pixel"])
def test_synthesis_agrees(network):
    gpu, cpu = on_both(reportgen.synthesis, pictures(3, side=28), network=network, steps=5)
    assert gpu == pytest.approx(cpu, rel=1e-2)  # A descent magnifies rounding.


def test_a_whole_descent_repeats_so_that_it_can_be_verified():
    reportgen.synthesis(str(write_folder("targets", pictures(3, side=40))), network="vgg16", compare="siamese")
    assert verify(Path("report"), recompute=True).differences == []


def test_two_processes_on_the_gpu_sample_and_encode_as_one_does(stand_in, empty_cache):
    write_tiny_pipeline()
    np.save("real.npy", pictures(41))
    generator = "{folder: tiny, scheduler: ddim, steps: 2, count: 23, batch_size: 4}"
    Path("reportgen.yml").write_text(
        f"images: {{reference: real.npy, weights: {stand_in}, metrics: fid, candidates: [generator: {generator}]}}"
    )
    assert torchrun("-m", "reportgen").returncode == 0
    assert saved("team")["sections"][0]["device"] == "cuda:0"
    with without_cache():
        alone = reportgen.run(out=None).value("tiny", "fid")
    assert saved("team")["measurements"][0]["value"] == pytest.approx(alone, rel=1e-4)

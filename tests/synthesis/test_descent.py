from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity
from torch import nn
from torch.nn import functional

from reportgen.core.errors import InputError
from reportgen.suites.synthesis import runs
from reportgen.suites.synthesis.descent import FRAMES, curve_steps, frame_steps
from reportgen.suites.synthesis.losses import Batch, FeatureLoss, activations
from reportgen.suites.synthesis.methods import Method
from reportgen.suites.synthesis.metrics import PSNR, SSIM
from reportgen.suites.synthesis.pretrained import Choice
from reportgen.suites.synthesis.runs import Job, Rebuilder
from reportgen.suites.synthesis.targets import Target

PIXELS = Method("pixel", (), None, "mse", "adam", 20, 0.25)


def target(seed=0, shape=(9, 12), inverted=False):
    return Target("t", np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8), inverted)


def rebuild(method, targets):
    rebuilder = Rebuilder(method, Choice("pixel"), 0, "cpu")
    return list(rebuilder.run([Job(t, 0, 0) for t in targets], rebuilder.features, lambda _: None))


@given(st.integers(0, 1000), st.booleans())
def test_a_target_maps_back_to_its_own_pixels(seed, inverted):
    found = target(seed, inverted=inverted)
    assert np.array_equal(found.picture_of(found.values), found.pixels)


def test_the_start_is_standard_normal_and_differs_by_seed_and_start():
    found = target(shape=(100, 100))
    noises = np.stack([found.noise(0, 0), found.noise(1, 0), found.noise(0, 1)]).reshape(3, -1)
    assert noises.mean(1) == pytest.approx(0, abs=0.02)
    assert np.cov(noises) == pytest.approx(np.eye(3), abs=0.03)


@given(st.integers(1, 1_000_000))
def test_frames_and_curves_run_from_the_noise_to_the_result(steps):
    assert frame_steps(steps)[[0, FRAMES - 1]].tolist() == curve_steps(steps)[[0, -1]].tolist() == [0, steps]
    assert len(curve_steps(steps)) <= 251


@pytest.mark.parametrize(("distance", "reference"), [("l1", functional.l1_loss), ("mse", functional.mse_loss)])
def test_the_gradient_over_several_layers_is_autograds(distance, reference):
    torch.manual_seed(0)
    modules = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 5, 3), nn.ReLU())
    modules.requires_grad_(False)
    targets, noise = torch.randn(2, 3, 3, 12, 12)
    moving = noise[1:2].clone().requires_grad_()
    expected = sum(reference(modules[:depth](moving), modules[:depth](targets[1:2])) for depth in (1, 5)) / 2
    expected.backward()
    loss = FeatureLoss(activations(modules, (1, 5)), Batch(targets, noise, noise, noise), distance)
    value, gradient = loss.value_and_gradient(noise)
    assert torch.allclose(value[1], expected)
    assert torch.allclose(gradient[1], moving.grad[0], atol=1e-7)
    soft_value, soft_gradient = loss.value_and_gradient(noise, softness=1)
    assert torch.equal(soft_value, value)
    assert not torch.allclose(soft_gradient, gradient)


def test_plain_descent_on_squared_pixels_follows_its_closed_form():
    (run,) = rebuild(replace(PIXELS, optimizer="sgd", step_size=8), [target()])
    assert run.loss == pytest.approx(run.initial_loss * (1 - 2 * 8 / (3 * 9 * 12)) ** 20, rel=1e-4)


def test_a_batch_changes_no_result():
    targets = [target(0), target(1, (16, 8)), target(2)]
    for run in rebuild(PIXELS, targets):
        assert run.loss == pytest.approx(rebuild(PIXELS, [run.job.target])[0].loss, rel=1e-4)


@pytest.mark.parametrize("room", [2, 0])
def test_running_out_of_memory_lowers_the_batch_size(monkeypatch, room):
    descend = runs.descend

    def cramped(loss, noise, *others):
        if len(noise) > room:
            raise torch.OutOfMemoryError
        return descend(loss, noise, *others)

    monkeypatch.setattr(runs, "descend", cramped)
    targets = [target(seed) for seed in range(7)]
    if room:
        assert [run.job.target for run in rebuild(PIXELS, targets)] == targets
    else:
        with pytest.raises(InputError, match="too little free memory"):
            rebuild(PIXELS, targets)


def test_psnr_in_closed_form_and_ssim_as_its_peer():
    black = Target("t", np.zeros((8, 8, 3), np.uint8), False)
    (run,) = rebuild(PIXELS, [black])
    assert PSNR.compute.of_run(replace(run, picture=black.pixels + 51), None) == pytest.approx(20 * np.log10(5))
    assert PSNR.compute.of_run(replace(run, picture=black.pixels), None) == pytest.approx(58.92, abs=0.01)
    (run,) = rebuild(replace(PIXELS, steps=5), [target()])
    expected = structural_similarity(run.picture, target().pixels, channel_axis=2)
    assert SSIM.compute.of_run(run, None) == pytest.approx(expected, abs=1e-5)

"""The demo's generators learn, and its page teaches the lesson from the numbers of the run."""

from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.demo import coverage_generators, write_demo_plan


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(coverage_generators, "DIFFUSION_STEPS", 300)
    monkeypatch.setattr(coverage_generators, "GAN_STEPS", 300)


@pytest.mark.parametrize("sample", [coverage_generators.diffusion_samples, coverage_generators.gan_samples])
def test_a_generator_learns_where_its_data_lies(short_training, sample):
    training = np.random.default_rng(0).normal((1.5, -1), 0.2, (64, 2))
    assert sample(training, [0], 200)[0].mean(axis=0) == pytest.approx((1.5, -1), abs=0.4)


@pytest.mark.parametrize("sample", [coverage_generators.diffusion_samples, coverage_generators.gan_samples])
def test_seeds_trained_together_are_independent(monkeypatch, sample):
    monkeypatch.setattr(coverage_generators, "DIFFUSION_STEPS", 10)
    monkeypatch.setattr(coverage_generators, "GAN_STEPS", 10)
    training = np.eye(2)
    together = sample(training, [3, 4], 8)
    np.testing.assert_allclose(together[1], sample(training, [4], 8)[0], atol=1e-3)
    assert not np.allclose(together[0], together[1], atol=0.05)


def test_the_page_teaches_the_lesson(short_training, empty_cache):
    results = reportgen.run(write_demo_plan(0, ("coverage",)), out="report")
    page = " ".join(Path("report/docs/coverage.md").read_text(encoding="utf-8").split())
    fresh = next(c for c in results.sections[0].details["candidates"] if c["name"] == "fresh ring points")
    few, many = fresh["whole"]["flagged"]
    assert few < many
    for lesson in (
        'fails the task twice" **all on one centre**',
        f"**fresh ring points** has {few} of 24 points flagged at 0.02, and {many} at 0.1",
        "**outliers** fails the contract as a whole, and meets it on its first 8 points",
        "**tiny jitter** has 100% of its points distinct",
        '=== "Threshold 0.1"',
        '=== "First 8"',
        "draws.svg",
    ):
        assert lesson in page
    assert [len(next(results.select(name, "accepted")).draws) for name in ("diffusion", "GAN")] == [5, 5]
    assert results.value("training copies", "exact_copies") == 1
    assert results.value("outliers", "failed") == 1 / 24

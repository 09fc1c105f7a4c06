"""Mixed precision: its accuracy on any processor, its own check, and what a report makes of its error."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import reportgen
from reportgen.core.gates import Gate
from reportgen.core.results import Measurement
from reportgen.core.rounding import MOST_FEATURE_ERROR, rounding_error
from reportgen.core.verdicts import decide
from reportgen.networks import arithmetic, mixed_precision
from reportgen.networks.encoders import load_encoder
from reportgen.networks.runners import run_encoder, with_torch
from reportgen.review.verifying import verify
from tests.support import pictures, saved

pytestmark = pytest.mark.xdist_group("arithmetic")


@pytest.fixture
def any_processor(monkeypatch):
    monkeypatch.setattr(arithmetic, "half_precision_of", lambda _: "bf16")


def outputs(encoder, photos, runner=run_encoder):
    return [
        np.stack(rows) for rows in zip(*(found for _, found in runner(encoder, "cpu", enumerate(photos))), strict=True)
    ]


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("name", ["inception-tv", "resnet50", "dinov2-small", "clip"])
def test_every_output_stays_near_float32_and_the_exact_network_is_untouched(name):
    encoder, photos = load_encoder(name, spatial=True), pictures(2, side=32)
    wanted = outputs(encoder, photos, with_torch)
    fast = arithmetic.mixed(encoder, "bf16", "cpu")
    for found, exact in zip(outputs(fast, photos), wanted, strict=True):
        assert found.dtype == np.float32 and 1e-4 < error(found, exact) < 1.5 * MOST_FEATURE_ERROR["bf16"]
    assert np.array_equal(outputs(encoder, photos, with_torch)[0], wanted[0])
    assert fast.key != encoder.key


def test_the_path_of_a_gpu_keeps_the_stem_exact_and_the_features_near():
    encoder, photos = load_encoder("resnet18"), pictures(1, side=32)
    fast = arithmetic.mixed(encoder, "fp16", "cpu")
    assert 1e-5 < error(outputs(fast, photos)[0], outputs(encoder, photos)[0]) < MOST_FEATURE_ERROR["fp16"]
    inception = mixed_precision.in_mixed_precision(load_encoder("inception-tv"), "fp16", "cpu")
    types = [layer.weight.dtype for layer in inception.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert types == [torch.float32] * 3 + [torch.float16] * 91


def test_the_callers_default_type_and_device_reach_no_network(empty_cache):
    def both():
        encoder, photos = load_encoder("resnet18"), pictures(1, side=32)
        return [outputs(one, photos)[0] for one in (encoder, arithmetic.mixed(encoder, "bf16", "cpu"))]

    torch.set_default_dtype(torch.bfloat16)
    try:
        with torch.device("meta"):
            found = both()
        assert torch.get_default_dtype() == torch.bfloat16
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.array_equal(found, both())


def run(**keys):
    keys = {"encoders": "resnet18", "metrics": "fid,precision", "least_samples": 2, "site": False} | keys
    return reportgen.images("real.npy", "made.npy", **keys)


@pytest.fixture
def sets():
    np.save("real.npy", pictures(8, side=32))
    np.save("made.npy", pictures(8, 1, side=32, brightness=30))


def test_a_fast_run_is_recorded_verified_and_decides_no_gate_within_its_error(sets, any_processor, monkeypatch):
    exact = run(out=None).value("made", "fid")
    results = run(arithmetic="fast", gates=[f"fid <= {exact * factor}" for factor in (0.5, 1, 2)])
    (found,) = results.select("made", "fid")
    assert 0 < abs(found.value - exact) < found.rounding < 0.1 * exact
    assert [verdict.status for verdict in results.verdicts] == ["fail", "inconclusive", "pass"]
    assert results.sections[0].facts["Arithmetic of resnet18"].startswith("bf16")
    assert run(out=None, seed=1).value("made", "fid") == pytest.approx(exact, rel=1e-6)

    monkeypatch.setattr(arithmetic, "half_precision_of", lambda _: None)
    assert verify(Path("report"), recompute=True).differences == []
    forged = saved()
    forged["measurements"][0]["smaller_side"] = 50_000
    Path("report/results.json").write_text(json.dumps(forged))
    assert any("when measured again" in line for line in verify(Path("report"), recompute=True).differences)
    forged["measurements"][0]["smaller_side"] = found.smaller_side
    forged["measurements"][0] |= {"value": exact * 1.2, "rounding": exact}
    Path("report/results.json").write_text(json.dumps(forged))
    assert any("when measured again" in line for line in verify(Path("report"), recompute=True).differences)


@pytest.mark.parametrize("cause", ["would gain nothing", "is allowed", "ready statistics"])
def test_a_run_that_cannot_be_fast_is_exact_and_says_why(sets, any_processor, monkeypatch, empty_cache, cause):
    if cause == "would gain nothing":
        monkeypatch.setattr(arithmetic, "half_precision_of", lambda _: None)
    monkeypatch.setitem(MOST_FEATURE_ERROR, "bf16", 1e-4)
    reference = reportgen.stats("real.npy", "real.npz", encoder="resnet18") if "ready" in cause else "real.npy"
    fast, exact = (
        reportgen.images(reference, "made.npy", encoders="resnet18", metrics="fid", arithmetic=choice, out=None)
        for choice in ("fast", "exact")
    )
    assert fast.measurements == exact.measurements
    assert any("ran in float32" in text and cause in text for text in fast.sections[0].cautions)


def test_one_set_that_rounds_badly_is_enough(any_processor, monkeypatch):
    encoder = replace(load_encoder("pixels"), exact_layers=("stem",))

    def overflowing(batch):
        return np.where(batch.max(axis=(1, 2, 3), keepdims=True) == 255, np.inf, encoder.function(batch))

    monkeypatch.setattr(arithmetic, "mixed", lambda *_: replace(encoder, function=overflowing, arithmetic="bf16"))
    grey, white = (np.full((2, 8, 8, 3), shade, np.uint8) for shade in (100, 255))
    assert arithmetic.fast_if_sound(encoder, "cpu", lambda: [[*grey]]).arithmetic == "bf16"
    assert "overflowed" in arithmetic.fast_if_sound(encoder, "cpu", lambda: [[*grey], [*white]]).arithmetic_note


def test_a_reference_whose_pictures_are_nearly_alike_needs_float32(any_processor):
    encoder, varied = load_encoder("resnet18"), [*pictures(3, side=32)]
    faint = [*np.random.default_rng(0).integers(127, 130, (3, 32, 32, 3), np.uint8)]
    assert "so alike" in arithmetic.fast_if_sound(encoder, "cpu", lambda: [faint, varied]).arithmetic_note
    for sets in ([varied, faint], [varied[:1]], [varied[:1] * 3]):
        assert arithmetic.fast_if_sound(encoder, "cpu", lambda sets=sets: sets).arithmetic == "bf16"


def test_an_evaluator_gives_the_numbers_of_a_fast_run(sets, any_processor):
    evaluator = reportgen.Evaluator("real.npy", encoders="resnet18", metrics="fid", arithmetic="fast")
    for batch in np.array_split(np.load("made.npy"), 3):
        evaluator.update(batch)
    assert evaluator.compute()["fid"] == pytest.approx(run(arithmetic="fast", out=None).value("made", "fid"), rel=1e-3)
    assert evaluator.report(None).measurements[0].rounding


def test_clip_score_the_card_and_a_diff_allow_for_it(sets, any_processor, cli):
    Path("prompts.txt").write_text("\n".join(f"{count} dots" for count in range(8)))
    (score,) = run(arithmetic="fast", prompts="prompts.txt", metrics="fid,clip_score").select(metric="clip_score")
    assert 0 < score.rounding < 0.05 * score.value
    cli("card", "report")
    assert "bf16" in Path("report/card/README.md").read_text()
    run(out="exact", prompts="prompts.txt", metrics="fid,clip_score")
    assert "within the rounding" in cli("diff", "exact", "report").output


def test_a_share_near_its_threshold_is_not_decided_be_it_of_all_or_none():
    def status(count, gate):
        found = Measurement(suite="s", section="s", candidate="c", metric="recall", value=count / 1000, n=1000)
        found.count, found.total = count, 1000
        found.rounding = rounding_error(found, "bf16")
        return decide(Gate.parse(gate), found)[0]

    assert status(0, "recall <= 0.003") == status(530, "recall >= 0.5") == "pass"
    assert status(0, "recall <= 0") == status(1000, "recall >= 1") == "inconclusive"
    assert status(503, "recall >= 0.5") == status(497, "recall >= 0.5") == "inconclusive"

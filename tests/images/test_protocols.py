"""From the same features, each protocol gives the numbers of the tool that it is named after."""

from pathlib import Path

import numpy as np
import pytest
import torch
from prdc import compute_prdc
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist
from torch_fidelity.metric_prc import prc_features_to_metric

import reportgen
from reportgen.networks.onnx_sessions import export
from tests.support import pictures, saved

RNG = np.random.default_rng(0)
SMOOTH = RNG.normal(size=(200, 8)), RNG.normal(0.4, 0.9, size=(200, 8))
# Many distances between whole numbers are equal, which tells < from ≤. Some rows repeat, too.
TIED = RNG.integers(0, 5, (200, 4)).astype(float), RNG.integers(1, 7, (200, 4)).astype(float)
NEIGHBOUR_METRICS = ["precision", "recall", "density", "coverage"]


def measured(real, made, metrics, **keys):
    results = reportgen.images(real, made, metrics=metrics, out=None, **keys)
    return {key: next(results.select("candidate", key)) for key in metrics}


def values(*arguments, **keys):
    return {key: found.value for key, found in measured(*arguments, **keys).items()}


def frechet(mean, covariance, features):
    own = np.cov(features, rowvar=False)
    root = linalg.sqrtm(covariance @ own).real
    return np.square(mean - features.mean(axis=0)).sum() + np.trace(covariance + own - 2 * root)


@pytest.mark.parametrize("sets", [SMOOTH, TIED], ids=["smooth", "tied"])
@pytest.mark.parametrize("protocol", ["torch-fidelity", "adm"])
def test_three_neighbours_with_the_edge_inside_on_whole_sets(protocol, sets):
    real, made = sets[0], sets[1][:150]
    peer = prc_features_to_metric(torch.tensor(made), torch.tensor(real), verbose=False)
    found = values(real, made, ["precision", "recall"], protocol=protocol)
    assert found == pytest.approx({key: peer[key] for key in found})


@pytest.mark.parametrize("sets", [SMOOTH, TIED], ids=["smooth", "tied"])
def test_dgm_eval_takes_five_neighbours_with_the_edge_outside(sets):
    assert values(*sets, NEIGHBOUR_METRICS, protocol="dgm-eval") == pytest.approx(compute_prdc(*sets, nearest_k=5))


def test_parameters_replace_those_of_the_protocol():
    parameters = {key: {"k": 8} for key in NEIGHBOUR_METRICS}
    found = values(*TIED, NEIGHBOUR_METRICS, protocol="dgm-eval", parameters=parameters)
    assert found == pytest.approx(compute_prdc(*TIED, nearest_k=8))


@pytest.mark.parametrize(("sizes", "compared"), [((200, 80), 80), ((80, 200), 80), ((10_050, 10_020), 10_000)])
def test_dgm_eval_cuts_both_sets_to_the_smaller_and_to_ten_thousand(sizes, compared):
    real, made = (np.random.default_rng(size).normal(size=(size, 3)) for size in sizes)
    found = measured(real, made, ["precision", "recall", "fid"], protocol="dgm-eval")
    assert (found["precision"].total, found["recall"].total, found["fid"].n) == (compared, compared, sizes[1])


@pytest.mark.parametrize(
    ("sizes", "keys"),
    [
        ((200, 5), {"protocol": "dgm-eval"}),
        ((5, 200), {"protocol": "dgm-eval"}),
        ((200, 200), {"neighbour_samples": 8, "parameters": {key: {"k": 8} for key in NEIGHBOUR_METRICS}}),
    ],
)
def test_a_cut_that_leaves_no_kth_neighbour_gives_no_value(sizes, keys):
    real, made = (features[:size] for features, size in zip(SMOOTH, sizes, strict=True))
    assert values(real, made, NEIGHBOUR_METRICS, **keys) == dict.fromkeys(NEIGHBOUR_METRICS)


def test_the_dgm_eval_command(cli):
    real, made = SMOOTH[0], SMOOTH[1][:120]
    labels = np.repeat([0, 1, 2], [20, 40, 60])
    np.save("real.npy", real)
    np.savez("samples.npz", features=made, labels=labels)
    cli("images", "real.npy", "samples.npz", "--protocol", "dgm-eval", "--training", "real.npy", "--no-site")
    found = {measurement["metric"]: measurement["value"] for measurement in saved()["measurements"]}

    def vendi(rows):
        return np.exp(stats.entropy(linalg.eigvalsh(1 - cdist(rows, rows, "cosine")).clip(0)))

    def kernel_mean(first, second):
        kernel = (first @ second.T / first.shape[1] + 1) ** 3
        return kernel[~np.eye(len(first), dtype=bool)].mean() if first is second else kernel.mean()

    to_real, spacing = cdist(made, real), np.sort(cdist(real, real))[:, 1]
    expected = {
        "fid": frechet(real.mean(axis=0), np.cov(real, rowvar=False), made),
        "kid": kernel_mean(real, real) + kernel_mean(made, made) - 2 * kernel_mean(real, made),
        "vendi": np.mean([vendi(made[labels == label]) for label in range(3)]),
        "authpct": np.mean(to_real.min(axis=1) > spacing[to_real.argmin(axis=1)]),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert None not in [found[key] for key in ("fid_inf", *NEIGHBOUR_METRICS)]
    assert values(None, made, ["vendi"], protocol="dgm-eval") == pytest.approx({"vendi": vendi(made)}, rel=1e-5)


class Tint(torch.nn.Module):
    def forward(self, batch):
        colour = batch.mean((2, 3))
        return colour, 12 * colour


def test_adm_splits_the_inception_score_in_file_order_by_five_thousand():
    export(Tint(), (2, 2), ("features", "logits"), Path("tint.onnx"))
    tints = np.repeat(np.eye(3, dtype=np.uint8) * 150, [3000, 1900, 400], axis=0)
    by_class = np.random.default_rng(1).integers(0, 100, (5300, 2, 2, 3), np.uint8) + tints[:, None, None]
    probabilities = special.softmax(12 * by_class.mean(axis=(1, 2)) / 255, axis=1)
    parts = probabilities[:5000], probabilities[5000:]
    expected = np.mean([np.exp(stats.entropy(part, part.mean(axis=0), axis=1).mean()) for part in parts])
    found = values(None, by_class, ["is"], encoders="tint.onnx", protocol="adm")
    assert found == pytest.approx({"is": expected}, rel=1e-5)


def test_adm_takes_fid_and_sfid_from_the_statistics_and_neighbours_from_the_pictures(cli, stand_in):
    """The statistics are those of the samples, moved by a known step. The pictures are the samples themselves."""
    samples = pictures(6)
    np.savez("samples.npz", samples)
    reportgen.stats(samples, "own.npz", adm=True, weights=stand_in)
    with np.load("own.npz") as own:
        moments = {"mu": own["mu"] + 0.5, "sigma": own["sigma"], "mu_s": own["mu_s"] + 1, "sigma_s": own["sigma_s"]}
    np.savez("reference.npz", samples, **moments)
    cli("images", "reference.npz", "samples.npz", "--protocol", "adm", "--weights", stand_in, "--no-site")
    found = {measurement["metric"]: measurement["value"] for measurement in saved()["measurements"]}
    expected = {"fid": 2048 * 0.25, "sfid": 2023, "precision": 1, "recall": 1}
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert found["is"] > 1

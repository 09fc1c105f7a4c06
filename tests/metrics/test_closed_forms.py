import doctest
import importlib

import numpy as np
import prdc
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu
from torch_fidelity.metric_fid import fid_statistics_to_metric
from torch_fidelity.metric_isc import isc_features_to_metric
from torch_fidelity.metric_kid import mmd2
from torch_fidelity.metric_prc import calculate_precision_recall_full

from reportgen import metrics
from reportgen.metrics.copying import _rank_score
from reportgen.metrics.distances import Backend, nearest
from reportgen.metrics.kernels import kid_of
from reportgen.metrics.manifolds import neighbourhoods_of
from reportgen.metrics.pairs import pair_up
from reportgen.networks.backends import TorchBackend


class SmallTiles(Backend):
    tile = 17


def features(seed, count, width, shift=0.0):
    """Non-negative and correlated, like a network's."""
    mixing = np.random.default_rng(width).normal(size=(8, width))
    rng = np.random.default_rng(seed)
    return np.abs(rng.normal(shift, size=(count, 8)) @ mixing / 4 + rng.normal(size=(count, width)) / 4).astype(
        np.float32
    )


def exact_neighbourhoods(real, made):
    real_radii, made_radii = np.sort(cdist(real, real)), np.sort(cdist(made, made))
    cross = cdist(real, made)
    inside = cross < real_radii[:, 5:6]
    precise, recalled = (cross <= real_radii[:, 3:4]).any(0), (cross <= made_radii[:, 3]).any(1)
    return precise.mean(), recalled.mean(), inside.sum(0).mean() / 5, inside.any(1).mean()


def polynomial_kernel(a, b):
    return (a @ b.T / a.shape[1] + 1) ** 3


def exact_kid(real, made):
    real, made = real.astype(float), made.astype(float)
    return mmd2(polynomial_kernel(real, real), polynomial_kernel(real, made), polynomial_kernel(made, made))


seeds, counts, widths = st.integers(0, 10_000), st.integers(6, 60), st.sampled_from([1, 3, 40, 300])


@pytest.mark.parametrize("module", ["frechet", "kernels", "manifolds", "scores"])
def test_docstring_examples(module):
    outcome = doctest.testmod(importlib.import_module(f"reportgen.metrics.{module}"))
    assert outcome.attempted and not outcome.failed


def test_frechet_distance_of_diagonal_gaussians():
    a, b = np.array([1.0, 4, 0, 9]), np.array([4.0, 4, 1, 0])
    first, second = (
        metrics.Gaussian.from_covariance(np.zeros(4), np.diag(a)),
        metrics.Gaussian.from_covariance(np.ones(4), np.diag(b)),
    )
    assert metrics.frechet_distance(first, second) == pytest.approx(4 + ((np.sqrt(a) - np.sqrt(b)) ** 2).sum())


@pytest.mark.parametrize(("m", "n"), [(400, 300), (400, 20), (30, 20)])
def test_fid_agrees_with_torch_fidelity(m, n):
    real, made = features(0, m, 64), features(1, n, 64, 0.5)
    statistics = [{"mu": x.mean(0, dtype=float), "sigma": np.cov(x.astype(float), rowvar=False)} for x in (real, made)]
    expected = fid_statistics_to_metric(*statistics, False)["frechet_inception_distance"]
    assert metrics.fid(real, made) == pytest.approx(expected, rel=1e-6)


@given(seeds, counts, counts, widths)
def test_fid_is_symmetric_real_and_zero_against_itself(seed, m, n, width):
    real, made = features(seed, m, width), features(seed + 1, n, width)
    assert metrics.fid(real, made) == pytest.approx(metrics.fid(made, real), rel=1e-6)
    assert metrics.fid(real, made) > 0
    assert 0 <= metrics.fid(real, real) < 1e-6


@pytest.mark.parametrize("count", [5, 200])
def test_fid_of_a_collapsed_generator(count):
    real = features(0, 100, 40).astype(float)
    expected = np.square(real.mean(0) - real[0]).sum() + real.var(0, ddof=1).sum()
    assert metrics.fid(real, np.repeat(real[:1], count, axis=0)) == pytest.approx(expected)


def test_fid_inf_removes_most_of_the_bias():
    made = np.random.default_rng(0).normal(0.1, size=(2000, 50))
    truth = 50 * 0.1**2
    standard = metrics.Gaussian.from_covariance(np.zeros(50), np.eye(50))
    plain = metrics.frechet_distance(standard, metrics.Gaussian.fit(made))
    assert abs(metrics.fid_inf(standard, made) - truth) < abs(plain - truth) / 3


@pytest.mark.parametrize("backend", [SmallTiles(), TorchBackend("cpu", tile=23)], ids=["numpy", "torch"])
@given(seeds, counts, widths)
def test_the_shared_pass_matches_brute_force(backend, seed, n, width):
    real, made = features(seed, n, width), features(seed + 1, n, width, 0.3)
    # Copies of real samples and repeats make exact ties, which rounding must not decide.
    made[: n // 3] = real[: n // 3]
    made[-3:] = made[-4]
    pairing = pair_up(real, made, backend)
    assert tuple(neighbourhoods_of(pairing.cross)) == pytest.approx(exact_neighbourhoods(real, made))
    assert kid_of(pairing).value == pytest.approx(exact_kid(real, made), rel=1e-4, abs=2e-6)
    assert (pairing.candidate.radii[-4:, :3] == 0).all()


def test_neighbour_metrics_agree_with_their_peers_and_are_not_swapped():
    real = features(0, 300, 300)
    narrow = real.mean(0) + 0.6 * (features(1, 200, 300) - real.mean(0))
    ours = metrics.precision_recall(real, narrow)
    theirs = prdc.compute_prdc(real, narrow, 5)
    assert ours[:2] == pytest.approx(calculate_precision_recall_full(torch.tensor(narrow), torch.tensor(real)))
    assert ours[2:] == pytest.approx((theirs["density"], theirs["coverage"]), abs=0.002)
    assert ours.precision > 0.9 > 0.3 > ours.recall


def test_features_far_from_the_origin_keep_their_neighbours():
    real, made = features(0, 80, 300) + 1000, features(1, 80, 300) + 1000
    assert tuple(metrics.precision_recall(real, made)) == pytest.approx(exact_neighbourhoods(real, made))


def test_kid_takes_small_and_unequal_sets():
    real, made = features(0, 40, 20).astype(float), features(1, 7, 20, 1).astype(float)
    own = [(k.sum() - k.trace()) / (len(k) * (len(k) - 1)) for k in (polynomial_kernel(x, x) for x in (real, made))]
    assert metrics.kid(real, made).value == pytest.approx(sum(own) - 2 * polynomial_kernel(real, made).mean())


def test_inception_score_agrees_with_torch_fidelity():
    logits = 3 * np.random.default_rng(0).normal(size=(200, 30))
    theirs = isc_features_to_metric(torch.tensor(logits), splits=10, shuffle=False)
    assert metrics.inception_score(logits) == pytest.approx(
        (theirs["inception_score_mean"], theirs["inception_score_std"])
    )


@given(seeds, counts, st.integers(1, 12), st.sampled_from([0, 1, 1000]))
def test_inception_score_lies_between_one_and_the_classes(seed, n, classes, scale):
    score, _ = metrics.inception_score(scale * np.random.default_rng(seed).normal(size=(n, classes)), splits=2)
    assert 1 <= score <= classes + 1e-9


@pytest.mark.parametrize("repeats", [1, 10])
def test_vendi_counts_distinct_directions(repeats):
    assert metrics.vendi(np.tile(3 * np.eye(8)[:5], (repeats, 1))) == pytest.approx(5)


def test_mind_of_a_shift():
    real = features(0, 100, 20)
    assert metrics.mind(real, real + 0.5, projections=20_000) == pytest.approx(3 * 20 * 0.25, rel=0.03)
    assert metrics.mind(real, real[::-1]) == pytest.approx(0, abs=1e-9)


def test_cmmd_matches_its_definition(monkeypatch):
    monkeypatch.setattr(Backend, "tile", 17)
    real, made = features(0, 50, 300), features(1, 40, 300, 1)
    x, y = (points / np.linalg.norm(points.astype(float), axis=1, keepdims=True) for points in (real, made))
    xx, yy, xy = (np.exp(-cdist(a, b, "sqeuclidean") / 200).mean() for a, b in ((x, x), (y, y), (x, y)))
    assert metrics.cmmd(real, made) == pytest.approx(1000 * (xx + yy - 2 * xy), rel=1e-4)


def test_clip_score_is_a_clipped_cosine():
    assert metrics.clip_score(np.array([[2.0, 0], [1, 0]]), np.array([[3.0, 4], [-1, 0]])) == pytest.approx([60, 0])


@pytest.mark.parametrize("backend", [SmallTiles(), TorchBackend("cpu", tile=23)], ids=["numpy", "torch"])
@given(seeds, counts, counts, widths)
def test_nearest_matches_brute_force(backend, seed, m, n, width):
    base, queries = features(seed, m, width), features(seed + 1, n, width)
    queries[0] = base[3]
    distances, rows = nearest(queries, base, 4, backend)
    assert distances == pytest.approx(np.sort(cdist(queries, base))[:, :4], rel=1e-4, abs=1e-6)
    assert (rows == cdist(queries, base).argmin(1)).all()
    assert distances[0, 0] == 0


def test_authpct_matches_brute_force():
    training, made = features(0, 90, 12), features(1, 70, 12)
    cross = cdist(made, training)
    expected = (cross.min(1) > np.sort(cdist(training, training))[cross.argmin(1), 1]).mean()
    assert metrics.authpct(training, made) == pytest.approx(expected)
    assert metrics.authpct(training, training) == 0


def test_ct_tells_copies_from_fresh_samples_but_is_moved_by_shrinkage():
    training, holdout, fresh = (features(seed, 300, 100) for seed in range(3))
    assert abs(metrics.ct(training, holdout, fresh)) < 2
    assert metrics.ct(training, holdout, training) < -8
    assert metrics.ct(training, holdout, fresh.mean(0) + 0.5 * (fresh - fresh.mean(0))) < -4
    a, b = fresh[:50, 0], holdout[:60, 0]
    assert _rank_score(a, b) == pytest.approx((mannwhitneyu(a, b).statistic - 1499.5) / np.sqrt(3000 * 111 / 12))


def test_sets_of_different_width_are_refused():
    with pytest.raises(ValueError, match="equal width"):
        metrics.fid(np.ones((5, 3)), np.ones((5, 4)))

"""The array maths, against brute force and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from reportgen.metrics import points as geometry
from reportgen.metrics.balance import normalised_entropy, shares_p_value
from reportgen.metrics.points import PointIndex, distinct_points, separated_rows

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-6, 3e-5, 0.01])
@pytest.mark.parametrize(("dimension", "spacing"), [(2, 2), (2, 0.3), (3, 2)])
def test_the_search_on_spheres_is_exact(noise, dimension, spacing):
    random = np.random.default_rng(0)
    centers = spacing * np.eye(2, dimension)
    directions = random.normal(size=(8000, dimension))
    directions[:, 0] = np.abs(directions[:, 0])  # Half spheres, so that the nearest centre's is not always nearest.
    points = random.choice(centers, 8000) + 0.2 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    points += random.normal(0, noise, points.shape)
    around = [random.choice(centers, 60) + random.normal(0, scale, (60, dimension)) for scale in (1e-6, 0.2, 2, 1e6)]
    queries = np.vstack([*around, centers, points[:60], points[:60] + 1e-11])
    found = PointIndex(points, centers, 0.2).distances(queries)
    np.testing.assert_allclose(found, cdist(queries, points).min(axis=1), rtol=1e-12, atol=2e-11)
    assert (found[-120:] <= 1e-10).all()


@pytest.mark.parametrize("rings", [1, 30])
def test_the_work_for_a_query_does_not_grow_with_the_number_of_rings(monkeypatch, rings):
    random = np.random.default_rng(0)
    centers = np.arange(rings)[:, None] * [2.0, 0.0]
    angles = random.uniform(0, 2 * np.pi, 2000 * rings)
    points = np.repeat(centers, 2000, axis=0) + 0.2 * np.column_stack([np.cos(angles), np.sin(angles)])
    queries = random.choice(centers, 100) + random.normal(0, 0.2, (100, 2))
    index, lengths, measured = PointIndex(points, centers, 0.2), geometry._lengths, []
    monkeypatch.setattr(geometry, "_lengths", lambda vectors: measured.append(len(vectors)) or lengths(vectors))
    np.testing.assert_allclose(index.distances(queries), cdist(queries, points).min(axis=1), atol=2e-11)
    assert sum(measured) <= 3 * len(queries)


@given(seeds, st.integers(0, 400), st.integers(1, 3), st.sampled_from([0.01, 0.125, 0.5]))
def test_separated_points_are_those_of_the_plain_loop(seed, count, dimension, tolerance):
    points = np.random.default_rng(seed).integers(-16, 16, (count, dimension)) / 8
    kept = points[:0]
    for point in points:
        if (np.linalg.norm(kept - point, axis=1) > tolerance).all():
            kept = np.vstack([kept, point])
    np.testing.assert_array_equal(points[separated_rows(points, tolerance)], kept)


def test_zeros_of_either_sign_are_one_point():
    different, inverse = distinct_points(np.array([[0.0, 1], [0.0, 2], [-0.0, 1]]))
    assert (len(different), inverse.tolist()) == (2, [0, 1, 0])


def test_entropy():
    assert normalised_entropy(np.array([6, 6, 6, 6])) == pytest.approx(1)
    assert normalised_entropy(np.array([5, 5, 0, 0])) == pytest.approx(0.5)
    assert normalised_entropy(np.array([24, 0, 0, 0])) == 0


def test_large_counts_get_pearsons_test():
    counts, shares = np.array([[520, 290, 190]]), np.array([0.5, 0.3, 0.2])
    assert shares_p_value(counts, shares, 0) == pytest.approx(stats.chisquare(counts[0], 1000 * shares).pvalue)


def test_small_counts_get_the_exact_chance():
    exact = stats.binomtest(10, 12).pvalue
    assert shares_p_value(np.array([[10, 2]]), np.array([0.5, 0.5]), 0) == pytest.approx(exact, abs=0.006)


def test_draws_that_collapse_to_different_modes_do_not_cancel():
    assert shares_p_value(24 * np.eye(4, dtype=int), np.full(4, 0.25), 0) < 0.001


@pytest.mark.parametrize("noise", [0, 1e-8, 1e-4, 0.01])
@pytest.mark.parametrize("spread", [1e-13, 1e-7, 1e-3, 0.03])
def test_points_crowded_at_a_centre_get_exact_distances_from_few_comparisons(monkeypatch, noise, spread):
    random = np.random.default_rng(0)
    centers, angles = np.array([[1.0, 1.0], [1.3, 1.0]]), random.uniform(0, 2 * np.pi, 3000)
    points = random.choice(centers, 3000) + 0.2 * np.column_stack([np.cos(angles), np.sin(angles)])
    points += random.normal(0, noise, points.shape)
    queries = np.vstack([random.choice(centers, 1200) + random.normal(0, spread, (1200, 2)), centers])
    index, left_over = PointIndex(points, centers, 0.2), []
    scattered = index._scattered
    monkeypatch.setattr(index, "_scattered", lambda rest: left_over.append(len(rest)) or scattered(rest))
    np.testing.assert_allclose(index.distances(queries), cdist(queries, points).min(axis=1), rtol=1e-13)
    assert spread > 0.01 or left_over[0] < len(queries) / 3

"""The suite, from points to measurements, verdicts and the page."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen.core.errors import PlanError
from reportgen.suites.coverage.targets import PRESETS

CENTERS = np.array(PRESETS["four-rings"].centers, float)


def rings(count, seed=0):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, count)
    return CENTERS[np.arange(count) % 4] + 0.2 * np.column_stack([np.cos(angles), np.sin(angles)])


def values(points, **keys):
    return {found.metric: found.value for found in reportgen.coverage(points, out=None, **keys).measurements}


def statuses(points, **keys):
    results = reportgen.coverage(points, contract="broad-coverage", out=None, **keys)
    return [verdict.status for verdict in results.verdicts]


def page():
    return " ".join(Path("report/docs/coverage.md").read_text(encoding="utf-8").split())


# Eighths make exact ties, repeats and distances that equal a threshold.
coordinates = st.integers(-12, 12).map(lambda eighths: eighths / 8)
point_lists = st.lists(st.tuples(coordinates, coordinates), min_size=1, max_size=15)
failures = st.lists(st.sampled_from([(math.nan, 1), (1, math.inf), (-math.inf, math.nan), (1e300, 0)]), max_size=3)


@given(point_lists, failures, point_lists, point_lists)
def test_small_sets_match_brute_force(points, failed, training, development):
    def distances(others):
        return np.array([min(math.dist(point, other) for other in others) for point in points])

    n, to_center = len(points) + len(failed), distances(CENTERS)
    reached = {min(map(tuple, CENTERS), key=lambda c: math.dist(p, c)) for p in np.array(points)[to_center <= 0.5]}
    expected = {
        "center_distance": to_center.mean(),
        "ring_residual": np.abs(to_center - 0.2).mean(),
        "accepted": (to_center <= 0.5).sum() / n,
        "failed": len(failed) / n,
        "modes": len(reached),
        "distinct": len(set(points)) / n,
        "separated": len(set(points)) / n,
        "exact_copies": sum(point in training for point in points) / n,
        "near_training": (distances(training) < 0.25).sum() / n,
        "training_distance": distances(training).mean(),
        "development_distance": distances(development).mean(),
    }
    found = values(np.array(failed + points), training=training, development=development, near=0.25, accept=0.5)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-12)


def test_a_pile_on_a_centre_and_real_points():
    pile, real = values(np.ones((24, 2))), values(rings(24))
    assert (pile["center_distance"], pile["modes"], pile["distinct"], pile["balance"]) == (0, 1, 1 / 24, 0)
    assert pile["ring_residual"] == pytest.approx(0.2)
    assert (real["ring_residual"], real["modes"], real["distinct"], real["balance_p"]) == (0, 4, 1, 1)
    assert real["center_distance"] == pytest.approx(0.2)


def test_jitter_passes_exact_distinctness_only():
    found = values(rings(4)[np.arange(24) % 4] + np.random.default_rng(0).normal(0, 1e-6, (24, 2)))
    assert (found["distinct"], found["separated"]) == (1, 4 / 24)


def test_the_order_of_the_file_changes_nothing():
    assert values(rings(3000)[::-1]) == pytest.approx(values(rings(3000)))


@pytest.mark.parametrize(("n", "accepted", "distinct"), [(24, 18, 16), (8, 6, 6)])
def test_the_contract_passes_at_its_limits_and_fails_one_point_below(n, accepted, distinct):
    def with_accepted(count):
        return np.vstack([rings(count), 10 + rings(n - count)])

    assert statuses(with_accepted(accepted)) == ["pass", "pass", "pass"]
    assert statuses(with_accepted(accepted - 1)) == ["fail", "pass", "pass"]
    assert statuses(np.resize(rings(distinct), (n, 2))) == ["pass", "pass", "pass"]
    assert statuses(np.resize(rings(distinct - 1), (n, 2))) == ["pass", "pass", "fail"]


def test_copies_meet_the_contract_and_go_to_review():
    assert statuses(rings(24), training=rings(24)) == ["pass", "pass", "pass", "review", "review"]


@pytest.mark.parametrize("preset", ["ring-of-8", "grid-of-25"])
def test_the_contract_asks_for_every_mode_of_a_preset(preset):
    centers = np.array(PRESETS[preset].centers, float)
    assert statuses(centers, centers=preset.upper()) == ["pass", "pass", "pass"]
    assert statuses(centers[1:], centers=preset) == ["pass", "fail", "pass"]


def test_expected_shares_decide_the_balance_test():
    points = np.repeat([[0.0], [5.0]], [300, 100], axis=0)
    assert values(points, centers=[0, 5], shares=[3, 1])["balance_p"] == 1
    assert values(points, centers=[0, 5])["balance_p"] < 1e-20


def test_draws_are_averaged():
    draws = [rings(24), np.vstack([rings(12, 1), np.zeros((12, 2))])]
    results = reportgen.coverage({"name": "model", "path": draws}, out=None)
    accepted, test = (next(results.select(metric=key)) for key in ("accepted", "balance_p"))
    assert (accepted.draws, accepted.value, accepted.standard_error) == ([1, 0.5], 0.75, pytest.approx(0.25))
    assert (test.draws, test.n) == ([], 36)


def test_one_set_given_twice_is_no_replicate():
    results = reportgen.coverage({"name": "model", "path": [rings(8), rings(8)]}, out=None)
    assert "count as one" in results.sections[0].cautions[0]
    assert not any(found.draws for found in results.measurements)


@pytest.mark.parametrize(("second", "are_replicates"), [(rings(24, 1), True), (rings(25), False)])
def test_the_page_calls_only_separate_draws_replicates(second, are_replicates):
    reportgen.coverage({"name": "model", "path": [rings(24), second]})
    assert ("these are replicates" in page()) == ("draws.svg" in page()) == are_replicates


def test_empty_and_failed_sets_have_no_mean():
    sets = {"empty": np.empty((0, 2)), "broken": np.full((5, 2), np.nan)}
    results = reportgen.coverage(sets, training=rings(8), contract="broad-coverage")
    assert {found.value for found in results.select("empty")} == {None}
    assert (results.value("broken", "accepted"), results.value("broken", "ring_residual")) == (0, None)
    assert results.sections[0].problem_count == 5
    assert "the set is empty" in page()
    assert "every point failed" in page()


def test_the_command_takes_the_first_points_and_says_so(cli):
    np.savetxt("model.csv", np.vstack([rings(8), np.zeros((16, 2))]), delimiter=",")
    np.save("train.npy", rings(2))
    np.savetxt("centers.txt", CENTERS)
    options = ["model.csv", "--centers", "centers.txt", "--contract", "broad-coverage"]
    assert cli("coverage", *options, "--no-site").exit_code == 1
    assert cli("coverage", *options, "--samples", 8).exit_code == 0
    assert "not a new draw, so they replicate nothing" in page()
    cli("coverage", *options, "--training", "train.npy", "--near", 1e-6, "--no-site")
    saved = json.loads(Path("report/results.json").read_bytes())
    assert next(m["count"] for m in saved["measurements"] if m["metric"] == "near_training") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.csv"], "does not exist"),
        (["--centers", "ring-of-9"], "did you mean 'ring-of-8'"),
        (["--centers", "solid.csv"], "its points are 2-D, and the centres 3-D"),
        (["--centers", "blank.csv"], "centre 1 has a missing"),
        (["--training", "blank.csv"], "no point with finite coordinates"),
        (["--gate", "near_training <= 0.1"], "near_training needs a 'training' set"),
        (["--gate", "acepted >= 0.5"], "did you mean 'accepted'"),
        (["--contract", "wide"], "broad-coverage"),
        (["--near", "-1"], "greater than 0"),
        (["--accept", "0.1"], "below the radius"),
    ],
)
def test_bad_input_gets_a_message(cli, options, cause):
    np.save("model.npy", rings(8))
    Path("solid.csv").write_text("1.5,2.5,3.5\n")
    Path("blank.csv").write_text("nan,nan\n")
    result = cli("coverage", "model.npy", *options)
    assert result.exit_code == 2
    assert cause in result.output
    assert not Path("report/results.json").exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"centers": [[0, 0], [1]]}, "same number of coordinates"),
        ({"centers": [[0, 0], [0, 0]]}, "given twice"),
        ({"centers": [["a", "b"]]}, "list of numbers"),
        ({"shares": [1, 2]}, "2 values for 4 centres"),
    ],
)
def test_a_bad_target_is_a_plan_error(keys, cause):
    with pytest.raises(PlanError, match=cause):
        values(rings(8), **keys)


@pytest.mark.parametrize(("modes", "dimension"), [(1, 1), (1, 4), (12, 5)])
def test_any_target_gets_a_page(modes, dimension):
    centers = np.random.default_rng(0).normal(0, 10, (modes, dimension))
    np.save("model.npy", np.repeat(centers, 3, axis=0))
    section = {"candidates": "model.npy", "centers": centers.tolist(), "radius": 0}
    Path("reportgen.yml").write_text(json.dumps({"coverage": section}))
    results = reportgen.run("reportgen.yml")
    assert results.value("model", "modes") == modes
    assert results.plan["coverage"][0]["centers"] == centers.tolist()
    assert ("modes.svg" in page()) == (modes > 8)
    assert "Near a centre is not the task" not in page()


def test_a_large_set_is_judged_whole_in_a_small_report():
    points = rings(60_000)
    points[-1] = 9
    results = reportgen.coverage({"[x](y)<b>": points}, training=rings(20_000, 1), development=rings(500, 2))
    assert next(results.select(metric="accepted")).count == 59_999
    assert "the first 20,000 of each set" in page()
    assert "<b>" not in page()
    assert "drawn as a density" in page()
    assert sum(path.stat().st_size for path in Path("report/docs").rglob("*.svg")) < 300_000
    with Path("report/tables/coverage/flags.csv").open(encoding="utf-8") as file:
        curve = {row["threshold"]: row for row in csv.DictReader(file) if "held-out" not in row["candidate"]}
    assert float(curve["0.02"]["near_training"]) == next(results.select(metric="near_training")).value


@pytest.mark.parametrize(("show_sources", "shown"), [(False, 0), (True, 8)])
def test_training_points_are_saved_only_on_request(show_sources, shown):
    reportgen.coverage(rings(8), training=rings(8, 1), show_sources=show_sources, site=False)
    with np.load("report/data/coverage/target.npz") as saved:
        assert len(saved["training"]) == shown

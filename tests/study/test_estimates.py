import numpy as np
import pytest
from scipy.special import expit, ndtr

from reportgen.core.intervals import clustered_interval, wilson_interval
from reportgen.suites.images.votes.estimates import Votes

RUNS = 400


def covered(score, truth):
    low, high = clustered_interval(score.value, score.standard_error, score.clusters)
    return low <= truth <= high, high - low


def simulate(rng, sizes, pool, lean, of_raters, of_pictures):
    """Raters and pictures each shift a normal variable, whose sign is the vote."""
    raters = np.repeat(np.arange(len(sizes)), sizes)
    trials = np.concatenate([rng.permutation(pool)[:size] for size in sizes])
    shifts = rng.normal(0, of_raters, len(sizes))[raters] + rng.normal(0, of_pictures, pool)[trials]
    scale = np.sqrt(1 + of_raters**2 + of_pictures**2)
    return raters, trials, lean * scale + shifts + rng.normal(size=len(raters)) > 0


@pytest.mark.parametrize(
    ("sizes", "pool", "lean", "of_raters", "of_pictures", "widest"),
    [
        pytest.param([60] * 20, 1200, 0.2, 0.3, 0.5, 0.16, id="usual"),
        pytest.param([60] * 10, 1200, 0, 0, 0, 0.17, id="coin tosses"),
        pytest.param([60] * 2, 600, 0.3, 0.5, 0.5, 0.85, id="two raters"),
        pytest.param([60] * 4, 600, 0.3, 0.5, 0.5, 0.6, id="few raters"),
        pytest.param([300, 60, 20, 10, 5, 5, 2], 600, 0.3, 0.5, 0.5, 0.85, id="unequal raters"),
        pytest.param([40] * 6, 600, 0.8, 30, 0, 0.65, id="each rater of one mind"),
        pytest.param([20] * 8, 600, 2.3, 0.5, 0.5, 0.35, id="nearly unanimous"),
        pytest.param([10] * 40, 10, 0.3, 0.2, 1.5, 0.55, id="all see the same few pictures"),
        pytest.param([20] * 10, 20, 0.3, 0.7, 0.7, 0.45, id="both matter"),
        pytest.param([60], 600, 0.3, 0.5, 0.5, 1, id="one rater"),
    ],
)
def test_intervals_cover_the_share_of_all_raters_on_all_pictures(sizes, pool, lean, of_raters, of_pictures, widest):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(RUNS):
        raters, trials, hits = simulate(rng, sizes, pool, lean, of_raters, of_pictures)
        preferred = Votes(raters, trials, 1 - hits, hits + 0, hits).preferred(0, 2)
        real = trials % 2 == 1
        fooled = Votes(raters, trials, real + 0, real + 0, hits != real).fooled(0, 1)
        outcomes.append([covered(score, ndtr(lean)) for score in (preferred, fooled)])
    coverage, width = np.mean(outcomes, axis=0).T
    assert coverage.min() >= 0.93
    assert width.max() <= widest


def test_intervals_cover_with_four_models():
    rng, strengths, outcomes = np.random.default_rng(0), np.array([0.8, 0, 0, -1]), []
    tastes = rng.normal(0, 0.6, (200_000, 4)) + strengths
    truth = expit(tastes[:, :1] - tastes[:, 1:]).mean()
    for _ in range(150):
        pairs = rng.permuted(np.tile(np.arange(4), (120, 1)), axis=1)[:, :2]
        raters, trials = np.repeat(np.arange(8), 40), rng.integers(0, 120, 320)
        own, (first, second) = rng.choice(tastes, 8), pairs[trials].T
        wins = rng.random(320) < expit(own[raters, first] - own[raters, second])
        votes = Votes(raters, trials, np.where(wins, first, second), np.where(wins, second, first), wins)
        outcomes.append(covered(votes.preferred(0, 4), truth))
    coverage, width = np.mean(outcomes, axis=0)
    assert coverage >= 0.93 and width < 0.35


def votes_of(wins):
    winners, losers = np.repeat(list(wins), list(wins.values()), axis=0).T
    return Votes(np.arange(len(winners)) % 5, np.arange(len(winners)), winners, losers, winners < 0)


def test_bradley_terry_infers_a_pair_that_never_met():
    votes = votes_of({(0, 1): 20, (1, 0): 10, (1, 2): 60, (2, 1): 20})  # Strengths of 6, 3 and 1.
    expected = [(6 / 9 + 6 / 7) / 2, (3 / 9 + 3 / 4) / 2, (1 / 7 + 1 / 4) / 2]
    assert [votes.preferred(own, 3).value for own in range(3)] == pytest.approx(expected, abs=1e-5)
    assert "too few" in votes.preferred(0, 4).reason


def test_unanimous_raters_count_as_one_answer_each():
    for votes, count in ((votes_of({(0, 1): 100}), 2), (votes_of({(0, 1): 50, (0, 2): 50, (1, 2): 50}), 3)):
        score = votes.preferred(0, count)
        assert score.value == 1
        assert clustered_interval(1, score.standard_error, score.clusters) == pytest.approx(wilson_interval(5, 5))


def test_one_dissenting_vote_does_not_raise_the_lower_bound():
    scores = [votes_of({(0, 1): 300 - n, (1, 0): n}).preferred(0, 2) for n in (0, 1)]
    all_agree, one_dissents = (clustered_interval(s.value, s.standard_error, s.clusters)[0] for s in scores)
    assert one_dissents <= all_agree

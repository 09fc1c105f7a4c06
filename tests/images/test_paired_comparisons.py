"""Means over the same pictures or prompts are compared pair by pair."""

import numpy as np
import pytest
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio

from reportgen.core.blocks import in_blocks, paired_interval
from reportgen.core.intervals import interval_of
from reportgen.core.results import Measurement
from tests.images.test_paired import measure
from tests.images.test_prompts import COLOURS, colour_clip, judged, table, walls  # noqa: F401
from tests.support import pictures

REAL = pictures(30, side=24)
HARDNESS = np.geomspace(2, 30, 30)[:, None, None, None]


def rebuilt(factor, seed):
    return np.random.default_rng(seed).normal(REAL, factor * HARDNESS).clip(0, 255).astype(np.uint8)


def psnr(made):
    return np.array([peak_signal_noise_ratio(*pair) for pair in zip(REAL, made, strict=True)])


def test_a_small_steady_gain_is_decided_by_students_paired_test():
    better, worse = rebuilt(1, 0), rebuilt(1.05, 1)
    assert stats.ttest_ind(psnr(better), psnr(worse)).pvalue > 0.5
    (found,) = measure(REAL, {"better": better, "worse": worse}).sections[0].comparisons
    expected = stats.ttest_rel(psnr(better), psnr(worse)).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)
    assert not found.too_close


def test_a_baseline_is_held_to_the_same_pairs(in_empty_folder):
    measure(REAL, {"model": rebuilt(1, 0)}, out="old", site=False)
    made = rebuilt(1.05, 1)
    old, new = psnr(rebuilt(1, 0)), psnr(made)
    gates = [f"psnr >= baseline - {margin} @ 95%" for margin in ("0.1", "1", "0.5%", "3%", old.mean() - new.mean())]
    verdicts = measure(REAL, {"model": made}, baseline="old", gates=gates).verdicts
    assert [verdict.status for verdict in verdicts] == ["fail", "pass", "fail", "pass", "inconclusive"]


def test_draws_of_reconstructions_keep_their_interval_over_pairs():
    draws = [rebuilt(0.3, seed) for seed in (0, 1)]
    results = measure(REAL, {"model": draws, "worse": rebuilt(0.35, 2)}, gates="psnr >= 20 @ 95%")
    expected = stats.ttest_1samp((psnr(draws[0]) + psnr(draws[1])) / 2, 0).confidence_interval()
    assert interval_of(next(results.select("model", "psnr"))) == pytest.approx(expected, abs=0.01)
    assert {verdict.status for verdict in results.verdicts} == {"pass"}
    assert not results.sections[0].cautions
    assert not results.sections[0].comparisons[0].too_close


@pytest.mark.usefixtures("colour_clip")
def test_clip_scores_are_paired_by_prompt():
    sets = {"plain": walls(COLOURS, 5), "grainy": walls(COLOURS, 60)}
    (found,) = judged(sets, rank_by="clip_score", out="report", site=False).sections[0].comparisons
    scores = ([float(row[f"CLIP score of {name}"]) for row in table("prompts")] for name in (found.first, found.second))
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(*scores).confidence_interval(), abs=2e-3)


def mean_of(units, values):
    names = dict.fromkeys(("suite", "section", "candidate", "metric"), "x")
    return Measurement(**names, value=values.mean(), n=len(values), **in_blocks(units, values))


def test_blocks_of_unequal_units_cover_the_true_difference():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(130), rng.integers(1, 4, 130))
    units, covered = list(map(str, groups)), []
    for _ in range(500):
        shared = rng.normal(0, 10, 130)
        sides = (mean_of(units, (shared + rng.normal(gain, 1, 130))[groups]) for gain in (0.3, 0))
        low, high = paired_interval(*sides)
        covered.append(low < 0.3 < high and high - low < 1)
    assert 0.92 < np.mean(covered) < 0.98


def test_only_the_same_units_pair_and_last_digits_decide_nothing():
    values = np.arange(20.0, 24)
    first = mean_of([*"abcd"], values)
    assert paired_interval(first, mean_of([*"abce"], values)) is None
    low, high = paired_interval(first, mean_of([*"dcba"], values[::-1] + 1e-7))
    assert -1e-4 < low < 0 < high < 1e-4

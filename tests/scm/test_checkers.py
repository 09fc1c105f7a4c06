"""The checkers, on images that were painted without reportgen."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from reportgen.suites.scm.alphabet.checker import AlphabetChecker
from reportgen.suites.scm.checker import assemble, cut
from reportgen.suites.scm.flags.checker import FlagsChecker, morans_i
from reportgen.suites.scm.judging import repeated_rows
from reportgen.suites.scm.kinds import FAULTS, RULES
from reportgen.suites.scm.voronoi.checker import VoronoiChecker
from reportgen.suites.scm.voronoi.patches import window
from tests.scm import by_the_rules as rules

MASKS = rules.random_masks(np.random.default_rng(0))
TILES = rules.font_letters()
CHECKERS = {
    "flags": FlagsChecker(MASKS.reshape(8, -1)),
    "alphabet": AlphabetChecker(np.array([tile.ravel() for tile in TILES.values()])),
    "voronoi": VoronoiChecker(),
}
FAMILIES = {
    "flags": partial(rules.flag, masks=MASKS),
    "alphabet": partial(rules.alphabet, tiles=TILES),
    **{f"voronoi {border}": partial(rules.voronoi, border=border) for border in range(3)},
}


@pytest.fixture
def random():
    return np.random.default_rng(1)


def read(family, pixels):
    checker = CHECKERS[family.split()[0]]
    return dict(zip((*checker.limits, *checker.facts), checker.read(pixels).values, strict=True))


def faults(kind, pixels, rule):
    checker = CHECKERS[kind]
    return [fault for fault in checker.read(pixels).faults(checker.limits) if fault.rule == rule]


def marks_of(kind, pixels, rule):
    return CHECKERS[kind].marks(pixels, faults(kind, pixels, rule))


def broken(family, pixels):
    found = read(family, pixels)
    return {rule for rule, limit in CHECKERS[family.split()[0]].limits.items() if found[rule] > limit}


def test_each_checker_has_the_rules_of_its_family():
    assert {kind: tuple(checker.limits) for kind, checker in CHECKERS.items()} == RULES


@pytest.mark.parametrize("family", FAMILIES)
def test_valid_images_pass(family, random):
    assert sum(bool(broken(family, FAMILIES[family](random))) for _ in range(100)) <= 1


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("noise", "blur"), [(1, 0), (2, 0), (0, 0.5)])
def test_valid_images_survive_noise_and_blur(family, noise, blur, random):
    truly_broken = {"intensity", "texture"} if blur else set()
    images = (rules.degraded(FAMILIES[family](random), random, noise, blur) for _ in range(25))
    assert sum(bool(broken(family, pixels) - truly_broken) for pixels in images) <= 2


@pytest.mark.parametrize(("family", "fault"), [(name, fault) for name in FAMILIES for fault in FAULTS[name.split()[0]]])
def test_a_fault_breaks_its_rule(family, fault, random):
    rule = FAULTS[family.split()[0]][fault]
    assert all(rule in broken(family, FAMILIES[family](random, fault=fault)) for _ in range(25))


@pytest.mark.parametrize(
    ("family", "fault"),
    [
        ("flags", "gaussian"),
        ("flags", "correlated"),
        ("alphabet", "broken-pair"),
        ("voronoi 0", "24-cells"),
        ("voronoi 1", "shuffled-shades"),
    ],
)
@pytest.mark.parametrize("noise", [0, 2])
def test_a_fault_breaks_no_other_rule_and_noise_does_not_hide_it(family, fault, noise, random):
    for _ in range(5):
        pixels = rules.degraded(FAMILIES[family](random, fault=fault), random, noise)
        assert broken(family, pixels) == {FAULTS[family.split()[0]][fault]}


@pytest.mark.parametrize("kind", CHECKERS)
def test_pictures_of_nothing_are_invalid_and_can_be_marked(kind, random):
    ramp = np.tile(np.arange(256), (256, 1))
    chessboard = np.indices((256, 256)).sum(axis=0) % 2 * 255
    confetti = np.kron(random.integers(256, size=(64, 64)), np.ones((4, 4)))
    clouds = ndimage.gaussian_filter(random.normal(128, 900, (256, 256)), 6)
    for values in (0 * ramp, 0 * ramp + 255, ramp, chessboard, confetti, clouds, random.integers(256, size=(256, 256))):
        pixels = rules.as_bytes(values)
        assert broken(kind, pixels)
        for rule in broken(kind, pixels):
            assert np.isfinite(read(kind, pixels)[rule])
            assert faults(kind, pixels, rule)
            assert marks_of(kind, pixels, rule).shape == (256, 256)


def test_morans_i_is_the_textbook_sum(random):
    square = ndimage.gaussian_filter(random.normal(size=(16, 16)), 1).ravel()
    z = square - square.mean()
    places = np.indices((16, 16)).reshape(2, -1).T
    weights = np.abs(places[:, None] - places).sum(axis=2) == 1
    assert morans_i(z[None])[0] == pytest.approx(256 / weights.sum() * (z @ weights @ z) / (z @ z))


def test_a_mixture_of_two_flags_lies_between_classes(random):
    first, second = (rules.flag(random, MASKS, which=which) for which in (0, 4))
    assert read("flags", np.where(np.arange(256) < 128, first, second))["between"]
    assert not read("flags", first)["between"]
    assert not read("flags", rules.flag(random, rules.random_masks(random)))["between"]


@pytest.mark.parametrize("noise", [0, 2])
def test_neighbours_one_grey_level_apart_are_two_cells(noise, random):
    shades = np.array([20, 21, 40, 60, 80, 81, 100, 120, 140, 160, 180, 200, 141, 220, 240, 241]).reshape(4, 4)
    assert read("voronoi", rules.degraded(np.kron(shades, np.ones((64, 64))), random, noise))["cells"] == 16


def test_smooth_noise_does_not_break_cells_apart(random):
    def smudged():
        noise = ndimage.gaussian_filter(random.normal(size=(256, 256)), 1)
        return rules.as_bytes(rules.voronoi(random, 1) + noise / noise.std())

    assert sum(bool(broken("voronoi", smudged())) for _ in range(20)) <= 2


@pytest.mark.parametrize("count", [15, 17, 33])
def test_one_cell_more_or_less_is_illegal(count, random):
    found = read("voronoi", rules.voronoi(random, 1, count=count))
    assert (found["cells"], found["region_count"], found["between"]) == (count, 1, count > 16)


def test_the_correlation_is_spearmans(random):
    pixels = rules.voronoi(random, fault="shuffled-shades")
    expected = stats.spearmanr(*np.unique(pixels, return_counts=True)).statistic
    assert read("voronoi", pixels)["correlation"] == pytest.approx(expected, abs=0.03)


def test_a_pair_may_not_run_off_the_edge(random):
    grid = np.full((8, 8), "H")
    grid[0, 7], grid[1, 0] = "X", "Y"
    assert read("alphabet", rules.alphabet(random, TILES, grid=grid))["pairs"] == 2


def test_marks_fall_on_the_broken_place(random):
    pixels = rules.flag(random, MASKS, which=0)
    row, column = np.argwhere(MASKS[0])[5] * 16
    pixels[row : row + 16, column : column + 16] = 60
    marks = marks_of("flags", pixels, "pattern")
    assert marks[row : row + 16, column : column + 16].all() and np.count_nonzero(marks) == 256

    grid = rules.layout(random)
    row, column = np.argwhere(grid == "Y")[0]
    grid[row, column] = "H"
    marks = marks_of("alphabet", rules.alphabet(random, TILES, grid=grid), "pairs")
    assert np.argwhere(marks[::32, ::32]).tolist() == [[row, column - 1]]

    pixels = rules.voronoi(random, 1, count=16)
    cell = pixels == np.unique(pixels)[8]
    pixels[cell] += (np.nonzero(cell)[1] // 6 % 64).astype(np.uint8)
    marks = marks_of("voronoi", pixels, "flat_shading") > 0
    assert marks[cell].mean() > 0.9 and marks[~cell].mean() < 0.02


@pytest.mark.parametrize("family", ["flags", "alphabet", "voronoi 1"])
def test_repeats_are_found_through_noise(family, random):
    checker = CHECKERS[family.split()[0]]
    training = [FAMILIES[family](random) for _ in range(20)]
    samples = [training[3], rules.degraded(training[7], random, 4), *(FAMILIES[family](random) for _ in range(10))]
    first, second = (np.array([checker.read(x).signature for x in images]) for images in (samples, training))
    assert repeated_rows(first, second, checker.repeat_distance).tolist() == [3, 7] + [-1] * 10


def test_the_search_for_repeats_matches_brute_force_across_blocks(random):
    samples, training = (random.integers(256, size=(n, 4), dtype=np.uint8) for n in (2100, 2200))
    distances = np.array([((training.astype(int) - row) ** 2).mean(axis=1) for row in samples])
    expected = np.where(distances.min(axis=1) < 10.1**2, distances.argmin(axis=1), -1)
    assert (repeated_rows(samples, training, 10.1) == expected).all()


@given(st.integers(0, 2**32), st.sampled_from([16, 32]))
def test_tiles_and_windows_match_plain_indexing(seed, side):
    pixels = np.random.default_rng(seed).integers(256, size=(256, 256), dtype=np.uint8).T
    assert (cut(pixels, side)[1] == pixels[:side, side : 2 * side].ravel()).all()
    assert (assemble(cut(pixels, side)) == pixels).all()
    assert (window(pixels, np.maximum) == ndimage.maximum_filter(pixels, 3)).all()

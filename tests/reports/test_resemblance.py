"""The privacy guard's search, and the verdicts that it keeps between runs."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from reportgen.inputs.digits import mnist_digits
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.metrics import resemblance, views
from reportgen.suites.privacy import Guard, PrivateSet
from tests.support import pictures


def guard_of(*sets):
    return Guard(lambda: [PrivateSet(open_images(source), source.digest) for source in map(Source.of, sets)])


@pytest.mark.parametrize("degrees", [-15, 5, 90, 180])
def test_turning_agrees_with_pillow(degrees):
    square = np.random.default_rng(0).uniform(0, 255, (32, 32)).astype(np.float32)
    expected = Image.fromarray(square).rotate(-degrees, Image.Resampling.BILINEAR)
    assert views._turned_back(square[None], degrees)[0] == pytest.approx(np.asarray(expected), abs=0.01)


@pytest.mark.parametrize("width", [5, 1023, 2048, 65_536])
def test_a_shortlist_holds_the_largest_values(width):
    values = np.random.default_rng(width).random((3, width))
    assert np.array_equal(np.sort(resemblance._largest(values)), np.sort(np.argsort(values)[:, -64:]))


def test_copies_are_found_in_every_tile_and_block(monkeypatch):
    monkeypatch.setattr(resemblance, "_TILE", 32)
    monkeypatch.setattr(resemblance, "_BLOCK", 64)
    private = pictures(150, side=32)
    copies = np.r_[private ^ 1, private[:, :, ::-1]]
    assert not any(guard_of(private).allows(copies))


@pytest.mark.parametrize("border", [(9, 2, 1, 7), (-3, -1, 0, -3)])
def test_a_figure_is_known_when_it_is_padded_or_cropped_in_its_own_ground(border):
    digits = mnist_digits()[0]
    edited = [np.asarray(ImageOps.expand(Image.fromarray(digit), border)) for digit in digits[::50]]
    assert sum(guard_of(digits[::5]).allows(edited)) <= 10


def test_verdicts_are_kept_only_for_the_same_private_pictures(monkeypatch):
    first, second = pictures(20, 0, side=32), pictures(20, 1, side=32)
    asked = [first[0] ^ 1, second[0] ^ 1]
    assert guard_of(first).allows(asked) == [False, True]
    assert guard_of(second).allows(asked) == [True, False]
    assert guard_of(first, second).allows(asked) == [False, False]
    monkeypatch.delattr(resemblance.Originals, "resemble")
    assert guard_of(first[::-1].copy()).allows(asked) == [False, True]

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.inputs.listings import Entry
from reportgen.inputs.outlines import outline_of
from reportgen.suites.images.paired.matching import match
from tests.support import pictures

OUTLINES = [outline_of(pixels) for pixels in pictures(12)]


def entries(names, shown=range(12)):
    return [Entry(at, name, None, None, outline=OUTLINES[shown[at]]) for at, name in enumerate(names)]


def paired_names(reference, samples):
    return {reference[at]: samples[own] for at, own in match(entries(reference), entries(samples)).partners.items()}


@pytest.mark.parametrize(
    ("real", "made"),
    [
        ("{:04}.png", "{:04}x4.png"),
        ("{:04}.png", "{}.JPG"),
        ("img{}.jpg", "img{}_recon.png"),
        ("img{}.jpg", "IMG{}.jpg.png"),
        ("img_{:03}_SRF_4_HR.png", "img_{:03}_SRF_4_SR.png"),
        ("kodim{:02}.png", "kodim{0:02}_3{0}.5dB.png"),
        ("gt_{}.png", "out/recon-{}.webp"),
        ("{}.png", "{}_x4_SwinIR.png"),
        ("n01/val_{}.JPEG", "val_{}.png"),
        ("class{}/1.png", "class{}_1.png"),
        ("caf\u00e9 {}.png", "cafe\u0301_{}.png"),
    ],
)
@given(st.sets(st.sampled_from([1, 2, 4, 10, 11, 14, 40, 44, 100]), min_size=2), st.integers(0, 9))
def test_names_pair_in_any_order_and_with_any_left_out(real, made, kept, seed):
    reference = [real.format(number) for number in (1, 2, 4, 10, 11, 14, 40, 44, 100)]
    samples = [made.format(number) for number in random.Random(seed).sample(sorted(kept), len(kept))]
    assert paired_names(reference, samples) == {real.format(number): made.format(number) for number in kept}


@pytest.mark.parametrize(
    ("reference", "samples", "expected"),
    [
        ("fox.png baby.png", "babyx4.png foxx4.png", {"fox.png": "foxx4.png", "baby.png": "babyx4.png"}),
        ("a.png a.jpg b.png", "a.jpg a.png", {"a.png": "a.png", "a.jpg": "a.jpg"}),
        ("a.png b.png", "a.jpg a.webp b.jpg", {"b.png": "b.jpg"}),
        ("1.png 2.png", "10.png 20.png", {}),
        ("1.png 2.png", "1_gt.png 1_recon.png 2_gt.png 2_recon.png", {}),
        ("cat/1.png dog/1.png", "1.png", {}),
        ("a_1.png a_2.png a_3.png b_1.png", "b_1.png b_2.png b_3.png", {"b_1.png": "b_1.png"}),
    ],
)
def test_a_doubtful_name_is_left_unpaired(reference, samples, expected):
    assert paired_names(reference.split(), samples.split()) == expected


@pytest.mark.parametrize("names", [[f"{n}.png" for n in range(12)], [f"recon_{n + 1}.png" for n in range(12)]])
def test_numbered_files_pair_with_an_array_even_where_one_is_missing(names):
    present = sorted(set(range(12)) - {5}, key=names.__getitem__)
    found = match(entries([f"#{n}" for n in range(12)]), entries([names[n] for n in present], present))
    assert found.partners == {number: own for own, number in enumerate(present)}


@pytest.mark.parametrize("is_alphabetical", [False, True])
def test_an_array_follows_its_folder_in_the_order_that_the_pictures_show(is_alphabetical):
    names = [f"photo {3 * n}.png" for n in range(12)]
    order = sorted(range(12), key=names.__getitem__) if is_alphabetical else range(12)
    found = match(entries(names), entries([f"#{n}" for n in range(12)], order))
    assert found.partners == {number: own for own, number in enumerate(order)}


@pytest.mark.parametrize(
    "real", [[f"val_{n + 1:08}.JPEG" for n in range(12)], [f"{2 * n + 3}.jpg" for n in range(12)], [*"abcdefghijkl"]]
)
def test_files_that_only_count_up_follow_the_references_order_where_the_pictures_agree(real):
    order = sorted(range(12), key=str)
    names = [f"{n}.png" for n in order]
    assert match(entries(real), entries(names, order)).partners == {number: own for own, number in enumerate(order)}
    assert match(entries(real), entries(names, [(n + 5) % 12 for n in order])).rule == "by name"


def test_names_that_all_pair_are_never_overruled():
    names = [f"{n}.png" for n in range(12)]
    found = match(entries(names), entries(names, sorted(range(12), key=str)))
    assert found.partners == {n: n for n in range(12)}


@pytest.mark.parametrize("shift", [0, 1])
def test_a_films_frames_show_whether_their_samples_count_from_0(shift):
    start, end = pictures(2)
    frames = [outline_of((start * (1 - part) + end * part).astype(np.uint8)) for part in np.linspace(0, 1, 13)]
    reference = [Entry(n, f"{n + 1}.png", None, None, outline=frames[n + 1]) for n in range(12)]
    samples = [Entry(n, f"{n}.png", None, None, outline=frames[n + shift]) for n in range(12)]
    assert match(reference, samples).partners == {own + shift - 1: own for own in range(1 - shift, 12)}

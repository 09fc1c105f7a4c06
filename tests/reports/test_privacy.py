"""No private picture, and no copy of one, gets into a report."""

import base64
import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import reportgen
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.suites.privacy import Guard, PrivateSet
from reportgen.suites.scm.families import make_painter
from tests.support import pictures, write_folder

EDITS = {
    "none": lambda x: x,
    "noise": lambda x: (x + np.random.default_rng(0).normal(0, 3, x.shape)).clip(0, 255).astype(np.uint8),
    "mirror": lambda x: x[:, :, ::-1],
    "turn": lambda x: np.rot90(x, axes=(1, 2)),
    "shift": lambda x: np.roll(x, 1, axis=2),
    "crop": lambda x: x[:, 2:-2, 2:-2],
    "enlarge": lambda x: x.repeat(2, axis=1).repeat(2, axis=2),
}


def green(count, seed):
    """Pictures in a colour that nothing else in a report has."""
    return (pictures(count, seed, side=32) * [0.1, 0.3, 0.1] + [0, 190, 0]).astype(np.uint8)


def greyish(count, seed):
    return pictures(count, seed, side=32) // 2 + np.uint8(60)


def leaks(folder="report"):
    def is_green(pixels):
        red, own, blue = np.asarray(pixels).reshape(-1, 3).T
        return ((own > 170) & (red < 50) & (blue < 50)).sum() > 100

    found = []
    for path in Path(folder).rglob("*.*"):
        rasters = [path.read_bytes()] if path.suffix in (".png", ".jpg", ".webp", ".gif") else []
        if path.suffix in (".svg", ".html"):
            rasters = map(
                base64.b64decode, re.findall(rb"image/(?:png|jpeg|webp);base64,([\w+/=\s]+)", path.read_bytes())
            )
        arrays = [Image.open(io.BytesIO(data)).convert("RGB") for data in rasters]
        if path.suffix == ".npz":
            with np.load(path) as saved:
                arrays = [array for array in saved.values() if array.dtype == np.uint8 and array.shape[-1:] == (3,)]
        found += [path] * any(map(is_green, arrays))
    return found


@settings(max_examples=25)
@given(
    st.sampled_from(sorted(EDITS)),
    st.sampled_from(["reference", "training", "holdout"]),
    st.sampled_from(["fid", "vendi", "precision,kid", None]),
    st.integers(1, 30),
    st.booleans(),
)
def test_no_copy_of_any_sections_real_pictures_gets_out(edit, role, metrics, count, is_elsewhere):
    private = green(count, count)
    owner = {"reference": greyish(20, 100), "training": greyish(20, 101), role: private}
    copier = {"candidates": [{"name": "copier", "path": [EDITS[edit](private)]}], "metrics": metrics}
    other = {"reference": greyish(20, 102), "candidates": [greyish(20, 103)]}
    sections = [other | copier, other | owner] if is_elsewhere else [owner | copier]
    reportgen.run({"images": [section | {"encoders": "pixels"} for section in sections]}, site=False)
    assert leaks() == []


@pytest.mark.parametrize("show_sources", [False, True])
def test_galleries_targets_cards_and_handouts_obey_another_sections_privacy(show_sources, cli):
    private = green(12, 0)
    write_folder("photos", [private[0], greyish(1, 5)[0]], ".jpg")
    plan = {
        "gallery": {"candidates": "photos"},
        "synthesis": {"candidates": [private[:2]], "network": "pixel", "steps": 40},
    }
    reportgen.run(plan, site=False)  # Its cached sections must not serve the next plan.
    plan["images"] = {"reference": private, "candidates": [greyish(12, 1)], "encoders": "pixels"}
    reportgen.run(plan, show_sources=show_sources)
    assert cli("card").exit_code == cli("handout").exit_code == 0
    assert {"gallery", "synthesis"} <= {path.parent.name for path in leaks()} if show_sources else leaks() == []
    assert Path("report/site/assets/gallery/picture-1-2.jpg").exists()
    assert ("Pictures withheld from this page: 2" in Path("report/docs/synthesis.md").read_text()) != show_sources


@pytest.mark.parametrize(
    "receipt", ["Someone,All Rights Reserved.", "© Someone. All rights reserved,", "Someone,© 2020"]
)
def test_a_picture_whose_rights_are_reserved_is_withheld_wherever_it_appears(receipt, cli):
    write_folder("photos", [*green(1, 0), *greyish(1, 1)])
    Path("photos/receipts.csv").write_text(f"file,author,licence\n0000.png,{receipt}\n0001.png,Someone,CC0\n")
    write_folder("others", EDITS["mirror"](green(1, 0)), ".jpg")
    cli("gallery", "photos", "others")
    assert (cli("handout").exit_code, leaks()) == (0, [])
    assert Path("report/site/assets/gallery/picture-1-2.jpg").exists()
    cli("gallery", "photos", "others", "--show-sources", "--no-site")
    assert leaks()


def test_one_picture_with_two_credits_goes_to_review():
    write_folder("photos", greyish(1, 0).repeat(2, axis=0))
    for second, status in (("SOMEONE,CC BY 4.0", 0), (",", 0), ("Another,CC-BY-4.0", 1), ("Someone,CC0", 1)):
        Path("photos/receipts.csv").write_text(f"file,author,licence\n0000.png,Someone,CC-BY-4.0\n0001.png,{second}\n")
        assert reportgen.gallery("photos", out=None).exit_status == status


@pytest.mark.parametrize("kind", ["flags", "voronoi", "alphabet"])
def test_scm_shows_fresh_images_and_no_training_image(kind):
    paint, rng = make_painter(kind), np.random.default_rng(0)
    training, fresh = (np.stack([paint(rng) for _ in range(count)]) for count in (60, 4))
    reportgen.scm(kind, {"fresh": fresh, "copies": EDITS["mirror"](training[:4])}, reference=training, site=False)
    assert [path.name for path in Path("report/data/scm").glob("*-[01]*.webp")] == ["random-0.webp"]


def test_copied_training_points_keep_their_coordinates_private():
    training = np.random.default_rng(0).normal(1, 0.1, (5, 2))
    reportgen.coverage(np.r_[training, [[1, 1]]], training=training, site=False)
    with Path("report/tables/coverage/points.csv").open() as file, np.load("report/data/coverage/map-0.npz") as drawn:
        assert ([row["x"] for row in csv.DictReader(file)], len(drawn["dots"])) == ([""] * 5 + ["1.0"], 1)


def test_a_copy_is_known_among_many_near_versions_and_when_it_is_flat():
    frames = (greyish(1, 0) + np.random.default_rng(0).integers(0, 9, (31, 32, 32, 3))).astype(np.uint8)
    source = Source.of(np.r_[frames[1:], np.full((1, 32, 32, 3), 90, np.uint8)])
    guard = Guard(lambda: [PrivateSet(open_images(source), source.digest)])
    asked = [frames[0], np.full((32, 32, 3), 91, np.uint8), np.zeros((32, 32, 3), np.uint8), greyish(1, 1)[0]]
    assert guard.allows(asked) == [False, False, True, True]

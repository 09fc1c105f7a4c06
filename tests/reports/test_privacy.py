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
from PIL import Image, ImageOps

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


def painted(box, colour):
    return lambda image: image.paste(colour, box) or image


MARKS = {
    "corner label": painted((26, 28, 32, 32), "white"),
    "caption": painted((0, 0, 32, 7), "black"),
    "watermark": painted((8, 14, 24, 18), "white"),
    "border": lambda image: ImageOps.expand(ImageOps.crop(image, 1), 1, "white"),
    "bars": lambda image: ImageOps.expand(ImageOps.crop(image, (0, 4)), (0, 4)),
    "letterbox": lambda image: ImageOps.expand(image, (0, 9)),
    "padding": lambda image: ImageOps.expand(image, (3, 8, 6, 2), "white"),
    "tilt": lambda image: image.rotate(10, Image.Resampling.BICUBIC),
    "tilt in a larger frame": lambda image: image.rotate(-10, Image.Resampling.BICUBIC, expand=True),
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
    sets = {"fresh": fresh, "copies": EDITS["mirror"](training[:4])}
    held = reportgen.scm(kind, sets, reference=training, site=False).sections[0].samples
    assert (held["fresh"].shown, held["copies"].shown, [*Path("report/data/scm").glob("worst-1-*")]) == (4, 0, [])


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


@pytest.mark.parametrize("mark", MARKS)
def test_a_marked_copy_is_withheld_and_a_marked_stranger_is_not(mark):
    coarse = np.random.default_rng(0).integers(60, 190, (220, 8, 8, 3), np.uint8)
    images = [Image.fromarray(cells).resize((32, 32), Image.Resampling.BICUBIC) for cells in coarse]
    source = Source.of(np.stack(images[:200]))
    guard = Guard(lambda: [PrivateSet(open_images(source), source.digest)])
    assert guard.allows([np.asarray(MARKS[mark](image)) for image in images[180:]]) == [False] * 20 + [True] * 20


@pytest.mark.parametrize("choice", [{"path": "photos", "files": ["copy.png", "0001.png"]}, "photos/*[y1].png"])
def test_a_receipt_holds_for_a_picture_that_the_plan_leaves_out(choice):
    write_folder("photos", [*green(1, 0), *greyish(1, 1)])
    Path("photos/copy.png").write_bytes(Path("photos/0000.png").read_bytes())
    target = {"candidates": "photos/0000.png", "network": "pixel", "steps": 40}
    for licence, folders in (("CC0", {"gallery", "synthesis"}), ("All rights reserved", set())):
        Path("photos/receipts.csv").write_text(f"file,licence\n0000.png,{licence}\n")
        reportgen.run({"gallery": {"candidates": [choice]}, "synthesis": target}, site=False)
        assert {path.parent.name for path in leaks()} == folders


@pytest.mark.parametrize("place", ["rights", "Copyright", "notes"])
def test_a_notice_counts_outside_the_licence_column_unless_a_licence_is_granted(place):
    write_folder("photos", [*green(1, 0), *greyish(1, 1)])
    cell, credit = ("", {"notes": "All rights reserved"}) if place == "notes" else ("All rights reserved", None)
    Path("photos/receipts.csv").write_text(f"file,licence,{place}\n0000.png,,{cell}\n0001.png,CC0,{cell}\n")
    reportgen.run({"gallery": {"candidates": "photos", "credit": credit}}, site=False)
    assert [path.name for path in Path("report/data/gallery").glob("*.jpg")] == ["picture-1-2.jpg"]


@pytest.mark.parametrize("cause", ["show_sources", "receipt", "reference"])
def test_handouts_and_card_figures_go_when_a_picture_is_withdrawn_and_only_then(cause, cli, caplog):
    private = green(12, 0)
    write_folder("photos", [private[0], *greyish(2, 1)])
    receipts = Path("photos/receipts.csv")
    receipts.write_text("file,licence\n0002.png,ARR\n" + "0000.png,ARR\n" * (cause == "show_sources"))
    plan = {
        "gallery": {"candidates": "photos"},
        "synthesis": {"candidates": [private[:1]], "network": "pixel", "steps": 40},
        "show_sources": cause == "show_sources",
    }
    reportgen.run(plan, site=False)
    for command in (["card", "--candidate", "photos"], ["handout"], ["handout", "--seed", 1]):
        assert cli(*command).exit_code == 0
    edited, figures = Path("report/handout-1.html"), Path("report/card/reportgen-figures")
    edited.write_text(edited.read_text() + "My own words.")
    reportgen.run(plan | {"seeds": [1]}, site=False)
    assert Path("report/handout-0.html") in leaks() and list(figures.iterdir())
    if cause == "receipt":
        receipts.write_text("file,licence\n0000.png,ARR\n")
    if cause == "reference":
        plan["images"] = {"reference": private, "candidates": [greyish(12, 2)], "encoders": "pixels"}
    reportgen.run(plan | {"seeds": [1], "show_sources": False}, site=False)
    assert (leaks(), list(figures.iterdir())) == ([edited], [])
    assert Path("report/answers-0.html").exists() and Path("report/card/README.md").exists()
    assert re.search("removed.*handout-0.html", caplog.text) and "kept: handout-1.html" in caplog.text
    assert cli("card", "--candidate", "photos").exit_code == cli("handout", "--seed", 0).exit_code == 0


PANELS = {
    "beside its reconstruction": lambda x, _: np.concatenate([x, EDITS["noise"](x)], axis=2),
    "under another picture": lambda x, other: np.concatenate([other, x], axis=1),
    "last of three": lambda x, other: np.concatenate([other, other // 2, x], axis=2),
    "in a figure": lambda x, other: np.concatenate(
        [
            np.pad(own, ((0, 0), (30, 9), pad, (0, 0)), constant_values=255)
            for own, pad in ((other, (25, 6)), (x, (6, 9)))
        ],
        axis=2,
    ),
    "in a grid": lambda x, other: np.concatenate([np.concatenate([other, own], axis=2) for own in (other, x)], axis=1),
}


@pytest.mark.parametrize("layout", PANELS)
def test_a_private_picture_does_not_get_out_as_a_panel(layout):
    private, other = green(12, 0), greyish(12, 1)
    candidates = {"copier": PANELS[layout](private, other), "honest": PANELS[layout](greyish(12, 2), other)}
    results = reportgen.images(private, candidates, encoders="pixels", site=False)
    assert leaks() == []
    assert results.sections[0].samples["honest"].shown > 6

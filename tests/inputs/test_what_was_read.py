"""The line for each set, bad sets told together, and fitting the reference."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import reportgen
from reportgen import ReportgenError
from reportgen.suites.images.confounds import Profile, unfair_comparisons
from tests.inputs.packing import named, pack
from tests.support import pictures

REAL, MADE = pictures(24, 1), pictures(24, 2)
QUICK = {"encoders": "pixels", "metrics": "fid", "out": None}


def test_the_terminal_and_the_page_say_what_was_read_also_from_the_cache(cli):
    files = named("cat/{}.png", REAL[:12]) | named("dog/{}.png", REAL[12:]) | {"cat/0.txt": b"a cat", "log.json": b""}
    pack(files | named("grid.png", pictures(1, side=64)), "real")
    np.save("made.npy", (MADE / 255).astype("f4"))
    lines = [
        "real: 24 pictures from a folder; 16×16; PNG, 8-bit, 0 to 255; labels in 2 classes (cat, dog); prompts on 1; "
        "left out: grids and other pictures that are no samples (grid.png), other files (log.json)",
        "made.npy: 24 pictures from a .npy file; 16×16; float32, read as 0 to 1; no labels; no prompts; "
        "nothing left out",
    ]
    first = cli("images", "real", "made.npy", "--encoder", "pixels", "--metrics", "fid", "--no-site").output
    again = cli("images", "real", "made.npy", "--encoder", "pixels", "--metrics", "fid").output
    assert "unchanged since" in again
    assert all(line in output for line in lines for output in (first, again))
    assert "24 pictures from a folder" in Path("report/site/images.html").read_text()


def test_the_bad_sets_of_all_sections_are_told_before_any_encoding():
    np.save("dim.npy", REAL / 9000)
    Path("cut.tar").write_bytes(b"x" * 600)
    Path("points.csv").write_text("1,2,3,4\n")
    calls = []
    sound = {"reference": REAL, "candidates": [MADE], "encoders": lambda batch: calls.append(1) or batch[:, 0, 0]}
    plan = {
        "images": [sound, {"reference": "dim.npy", "candidates": "cut.tar", "encoders": "pixels"}],
        "coverage": {"candidates": "points.csv"},
    }
    with pytest.raises(ReportgenError, match=r"(?s)3 sets cannot be used.*dim.npy.*cut.tar.*points.csv"):
        reportgen.run(plan, out=None)
    assert not calls


def framed(images):
    """Each in the middle of a wider or taller picture."""
    margins = [
        ((0, 0), (n + 8, n + 8), (0, 0)) if n % 2 else ((n + 8, n + 8), (0, 0), (0, 0)) for n in range(len(images))
    ]
    return [np.pad(pixels, margin) for pixels, margin in zip(images, margins, strict=True)]


def test_fit_reference_crops_and_resizes_and_without_it_the_difference_is_told():
    real = pack(named("{}.png", framed(REAL)), "real")
    plain, fit = (reportgen.images(real, {"made": MADE}, fit_reference=flag, **QUICK) for flag in (False, True))
    assert "the reference: mixed sizes; made: 16×16" in (told := " ".join(plain.sections[0].cautions))
    assert "Unequal shapes" in told and "Unequal" not in " ".join(fit.sections[0].cautions)
    assert fit.value("made", "fid") == reportgen.images(REAL, {"made": MADE}, **QUICK).value("made", "fid")
    large = pictures(24, 3, side=40)
    small = np.stack([Image.fromarray(pixels).resize((16, 16), Image.Resampling.BICUBIC) for pixels in large])
    assert reportgen.images(large, {"made": small}, fit_reference=True, **QUICK).value("made", "reference_copies") == 1
    with pytest.raises(ReportgenError, match="samples of one size"):
        reportgen.images(REAL, MADE, large, fit_reference=True, **QUICK)


@pytest.mark.parametrize("is_drawn", [False, True])
def test_no_section_shows_a_fitted_reference_picture(is_drawn):
    candidate = {"generator": {"python": lambda count, seed: MADE[:count], "count": 16}} if is_drawn else MADE
    sections = [
        {"reference": pictures(24, 5), "candidates": [REAL]},
        {"reference": framed(REAL), "candidates": [candidate], "fit_reference": True},
    ]
    results = reportgen.run({"images": [keys | {"encoders": "pixels"} for keys in sections]}, site=False)
    assert results.sections[0].withheld >= 16 and not Path("report/data/images/draw-1.png").exists()


def test_no_picture_of_a_raw_reference_is_shown():
    real = np.concatenate([REAL, MADE], axis=3).astype("f4") * 40 - 1000
    encoder = {"python": lambda batch: batch.mean(axis=(1, 2)), "raw": True}
    reportgen.images(real, {"copy": real + 1}, encoders=encoder, site=False)
    assert not list(Path("report/data").rglob("*.png"))


def test_the_odd_one_among_many_is_named():
    usual = Profile(100, "32×32", "1:1", False)
    many = dict.fromkeys("abcdefghij", usual) | {"odd": Profile(50, "64×32", "2:1", True)}
    cautions = list(unfair_comparisons(usual, many))
    assert len(cautions) == 4 and all("odd: " in caution for caution in cautions)


def test_the_other_suites_take_globs_and_say_what_they_read():
    reportgen.scm_generate("flags", 3, "flags")
    pack(named("{}_a.png", REAL[:2]) | named("{}_b.png", MADE[:3]), "photos")
    Path("photos/receipts.csv").write_text("file,author\n0_a.png,A\n0_b.png,B\ngone.png,C\n")
    plan = {
        "scm": {"kind": "flags", "candidates": "flags/*[01].png"},
        "synthesis": {"candidates": "photos/*_b.png", "network": "pixel", "steps": 2, "size": 32},
        "gallery": {"candidates": "photos/*_a.png"},
    }
    results = reportgen.run(plan, out=None)
    lines = [line for section in results.sections for line in section.sets.values()]
    assert [line.split("; ")[:2] for line in lines] == [
        ["flags/*[01].png: 2 pictures from a glob", "256×256"],
        ["photos/*_b.png: 3 pictures from a glob", "16×16"],
        ["photos/*_a.png: 2 pictures", "16×16"],
    ]
    assert results.value("a", "missing_files") == 1

"""Whole runs: learning from a reference, odd files, messages and the page."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import reportgen
from reportgen.demo import scm_generators
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.suites.scm.alphabet.letters import built_in_letters
from reportgen.suites.scm.families import make_checker, make_painter
from reportgen.suites.scm.flags.patterns import built_in_masks
from reportgen.suites.scm.kinds import RULES
from tests.scm import by_the_rules as rules
from tests.support import saved

OUR_MASKS = built_in_masks().reshape(8, 16, 16)
OUR_LETTERS = dict(zip(rules.LETTERS, built_in_letters().reshape(8, 32, 32), strict=True))
PAINTERS = {
    "flags": partial(rules.flag, masks=OUR_MASKS),
    "alphabet": partial(rules.alphabet, tiles=OUR_LETTERS),
    "voronoi": partial(rules.voronoi, border=1),
}


@pytest.fixture
def random():
    return np.random.default_rng(2)


def many(paint, count, random, **options):
    return np.array([paint(random, **options) for _ in range(count)])


def rows(table):
    with Path("report/tables/scm", table).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("published", [False, pytest.param(True, marks=pytest.mark.real_data)])
def test_patterns_are_learnt_from_the_reference(published, request, random):
    folder = published and request.getfixturevalue("shared") / "scm-patterns"
    masks = rules.published_masks(folder) if published else OUR_MASKS
    letters = rules.published_letters(folder) if published else OUR_LETTERS
    for kind, paint, fault, expected in (
        ("flags", partial(rules.flag, masks=masks), "flipped-square", masks),
        ("alphabet", partial(rules.alphabet, tiles=letters), "broken-pair", letters),
    ):
        reference = np.concatenate([many(paint, 2, random, fault=fault), many(paint, 60, random)])
        checker = make_checker(kind, reference=open_images(Source.of(reference)))
        if kind == "flags":
            assert {mask.tobytes() for mask in checker.masks} == {mask.tobytes() for mask in expected}
        else:
            assert np.array_equal(checker.legend(), list(expected.values()))
        sets = {"fresh": many(paint, 20, random), "faulty": many(paint, 10, random, fault=fault)}
        results = reportgen.scm(kind, sets, reference=reference, out=None)
        assert (results.value("fresh", "valid"), results.value("faulty", "valid")) == (1, 0)


@pytest.mark.parametrize(("kind", "folder"), [("flags", "flags_masks"), ("alphabet", "letter_templates")])
def test_other_patterns_get_a_message_until_they_are_given(kind, folder, shared, random):
    patterns = shared / "scm-patterns"
    published = rules.published_masks(patterns) if kind == "flags" else rules.published_letters(patterns)
    images = many(PAINTERS[kind], 16, random, **{"masks" if kind == "flags" else "tiles": published})
    (caution,) = reportgen.scm(kind, images, out=None).sections[0].cautions
    assert "other patterns" in caution and "--patterns" in caution
    results = reportgen.scm(kind, images, patterns=patterns / folder, out=None)
    assert results.value("candidate", "valid") == 1 and not results.sections[0].cautions


def test_the_intensity_law_is_learnt(random):
    def dimmer(random):
        return rules.flag(random, OUR_MASKS) - 5

    fresh = many(dimmer, 10, random)
    assert reportgen.scm("flags", fresh, out=None).value("candidate", "intensity") == 0
    assert reportgen.scm("flags", fresh, reference=many(dimmer, 60, random), out=None).value("candidate", "valid") == 1


def test_tolerances_widen_for_the_bulk_of_a_reference_but_not_for_its_outliers(random):
    def noisy(random):
        return rules.degraded(rules.voronoi(random, 1, count=16), random, 7)

    fresh = many(noisy, 6, random)
    assert reportgen.scm("voronoi", fresh, out=None).value("candidate", "flat_shading") == 0
    assert (
        reportgen.scm("voronoi", fresh, reference=many(noisy, 30, random), out=None).value("candidate", "flat_shading")
        > 0.5
    )
    spoilt = np.concatenate([many(PAINTERS["voronoi"], 30, random), fresh[:2]])
    assert reportgen.scm("voronoi", fresh, reference=spoilt, out=None).value("candidate", "flat_shading") == 0


@pytest.mark.parametrize(
    ("kind", "reference", "message"),
    [
        ("flags", partial(PAINTERS["flags"], which=2), "only 1 of the 8"),
        ("flags", PAINTERS["voronoi"], "not a set of flags"),
        ("alphabet", PAINTERS["flags"], "not an alphabet set"),
        ("voronoi", lambda _: np.zeros((32, 32), np.uint8), "no readable image of 256×256"),
    ],
)
def test_a_useless_reference_is_refused(kind, reference, message, random):
    with pytest.raises(reportgen.ReportgenError, match=message):
        reportgen.scm(kind, many(PAINTERS[kind], 2, random), reference=many(reference, 10, random), out=None)


@pytest.mark.parametrize("kind", RULES)
def test_odd_files_are_read_or_named_and_stay_in_the_denominator(kind, cli, random, tmp_path):
    pixels = PAINTERS[kind](random)
    folder = rules.save(tmp_path / "set", [pixels])
    for mode in ("RGB", "RGBA", "P"):
        Image.fromarray(pixels).convert(mode).save(folder / f"{mode}.PNG")
    Image.fromarray(pixels.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray(pixels).resize((512, 512), Image.Resampling.NEAREST).save(folder / "large.png")
    (folder / "cut.png").write_bytes((folder / "00000.png").read_bytes()[:300])
    assert cli("scm", "check", kind, "set", "--no-site", "--gate", "valid == 5/7").exit_code == 1
    assert [(v["gate"], v["status"]) for v in saved()["verdicts"]] == [
        ("valid == 5/7", "pass"),
        ("unreadable", "review"),
    ]
    table = {row["image"]: row for row in rows("images-0.csv")}
    assert [name for name, row in table.items() if row["valid"] == "0"] == ["cut.png", "large.png"]
    assert "512×512, not 256×256" in table["large.png"]["problem"]
    assert [row["sample"] for row in rows("problems.csv")] == ["cut.png", "large.png"]


def test_prevalence_and_repeats(random):
    reference = np.array([rules.flag(random, OUR_MASKS, which=index % 8) for index in range(40)])
    sets = {"copies": reference, "one class": many(PAINTERS["flags"], 40, random, which=3)}
    results = reportgen.scm("flags", sets, reference=reference, site=False)
    assert [results.value("copies", key) for key in ("repeats", "prevalence_gap", "prevalence_p")] == [1, 0, 1]
    assert [results.value("one class", key) for key in ("repeats", "prevalence_gap")] == [0, 7 / 8]
    assert results.value("one class", "prevalence_p") < 1e-9
    assert all(row["repeats"] == row["image"] for row in rows("images-0.csv"))


@pytest.mark.parametrize(
    ("kind", "fault"), [("flags", "correlated"), ("voronoi", "gradient"), ("alphabet", "illegible-tile")]
)
def test_the_page(kind, fault, random):
    paint = PAINTERS[kind]
    results = reportgen.scm(
        kind,
        {'<b>"faulty"': many(paint, 5, random, fault=fault), "tiny": np.zeros((5, 8, 8), np.uint8)},
        {"name": "two draws", "path": [many(paint, 5, random), many(paint, 5, random)]},
        reference=many(paint, 50, random),
        fid=3,
        encoder="pixels",
    )
    page = Path("report/site/scm.html").read_text(encoding="utf-8")
    for text in (
        "The reference",
        "The worst images",
        "worst-0-0.webp",
        "mean of 2 draws",
        "Other images of the reference",
    ):
        assert text in page
    assert "<b>" not in page and "No image could be judged" in page
    assert results.value("tiny", "valid") == 0 and results.value("tiny", "prevalence_gap") is None
    assert results.value("two draws", "fid") > 0
    assert ("patterns.png" in page) == (kind == "flags")  # Learnt letters are the reference's own pixels.


def test_draws_that_share_images_are_charted_without_an_interval(random):
    images = many(PAINTERS["alphabet"], 6, random)
    reportgen.scm("alphabet", {"name": "overlapping", "path": [images[:4], images[2:]]})
    page = Path("report/docs/scm.md").read_text(encoding="utf-8")
    assert "give no interval" in page and "overview" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("flags", "--gate", "pairs >= 0.9"), "'pairs' is not measured for flags"),
        (("flags", "--gate", "repeats <= 0.1"), "repeats needs a 'reference' set"),
        (("flags", "--fid", "10"), "needs a 'reference'"),
        (("flags", "--encoder", "inception"), "did you mean"),
        (("voronoi", "--patterns", "set"), "no patterns"),
        (("flags", "--patterns", "set"), "holds 1 flag masks"),
    ],
)
def test_mistakes_get_one_message(arguments, message, cli, tmp_path):
    rules.save(tmp_path / "set", [np.zeros((256, 256), np.uint8)])
    result = cli("scm", "check", arguments[0], "set", *arguments[1:])
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize(
    ("kind", "learnt"), [("flags", "intensity"), ("voronoi", "flat_shading"), ("alphabet", "legible")]
)
def test_the_demos_generators_get_the_whole_set_right_and_single_images_wrong(kind, learnt, random):
    generator = getattr(scm_generators, f"fit_{kind}")(many(make_painter(kind), 120, random))
    results = reportgen.scm(kind, many(generator, 80, random), out=None)
    assert results.value("candidate", learnt) > 0.9
    assert results.value("candidate", "prevalence_gap") < 0.3
    assert results.value("candidate", "valid") < 0.95

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.suites.scm import reading
from reportgen.suites.scm.alphabet.letters import LETTERS, built_in_letters
from reportgen.suites.scm.alphabet.painting import arrange
from reportgen.suites.scm.checker import assemble
from reportgen.suites.scm.families import make_checker, make_painter
from reportgen.suites.scm.kinds import FAULTS


def faults_of(kind, pixels):
    checker = make_checker(kind)
    return [fault[:4] for fault in checker.read(pixels).faults(checker.limits)]


def numbers_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"-?\d+(?:,\d{3})*(?:\.\d+)?", text)]


@pytest.mark.parametrize("kind", FAULTS)
def test_every_broken_rule_has_a_fault_and_no_kept_one_has(kind):
    random, checker = np.random.default_rng(0), make_checker(kind)
    for fault in (None, *FAULTS[kind]):
        for noise in (0, 3, 9):
            pixels = make_painter(kind, fault=fault)(random) + random.normal(0, noise, (256, 256))
            found = checker.read(np.rint(pixels).clip(0, 255).astype(np.uint8))
            scores = zip(checker.limits.items(), found.values, strict=False)
            broken = {rule for (rule, limit), score in scores if score > limit}
            assert {fault.rule for fault in found.faults(checker.limits)} == broken


def test_a_flag_names_the_square_and_numbers_outside_the_range():
    random = np.random.default_rng(0)
    pixels = make_painter("flags")(random)
    row, column = np.argwhere(~make_checker("flags").masks.any(axis=0).reshape(16, 16))[2]
    pixels[16 * row :][:16, 16 * column :][:, :16] = 200
    where, found = f"row {row + 1}, column {column + 1}", faults_of("flags", pixels)
    assert ("forbidden", where, "bright, with a mean of 200", "dark, as in every flag") in found
    assert {rule for rule, place, *_ in found if place == where} == {"pattern", "forbidden", "texture"}
    for fault in ("gaussian", "correlated"):
        for _, _, value, required in faults_of("flags", make_painter("flags", fault=fault)(random)):
            low, high = numbers_in(required)
            assert not low < numbers_in(value)[0] < high


def test_a_changed_letter_is_found_by_its_partner_and_its_count():
    layout = arrange(np.random.default_rng(0))
    place = layout.tolist().index(LETTERS.index("Y"))
    layout[place] = LETTERS.index("H")
    assert faults_of("alphabet", assemble(built_in_letters()[layout])) == [
        ("letter_counts", "the whole image", "25 H", "24 H"),
        ("letter_counts", "the whole image", "7 Y", "8 Y"),
        ("pairs", f"row {place // 8 + 1}, column {place % 8}", "X with H to its right", "Y to its right"),
    ]


def test_cells_out_of_order_are_where_the_fault_says():
    pixels = make_painter("voronoi", fault="shuffled-shades", borders=False)(np.random.default_rng(0))
    found = faults_of("voronoi", pixels)
    assert found
    for _, where, sizes, _ in found:
        x, y, other_x, other_y = map(int, numbers_in(where))
        area, shade, other_area, other_shade = numbers_in(sizes)
        assert pixels[y, x] == shade < other_shade == pixels[other_y, other_x]
        assert area > other_area


@pytest.mark.parametrize(("most", "rows"), [(100, 12), (5, 6)])
def test_the_table_of_faults_holds_whole_images_up_to_its_limit(monkeypatch, empty_cache, most, rows):
    monkeypatch.setattr(reading, "MOST_FAULTS", most)
    random, paint = np.random.default_rng(0), make_painter("alphabet", fault="changed-letter")
    reportgen.scm("alphabet", {"model": np.stack([paint(random) for _ in range(6)])}, site=False)
    with Path("report/tables/scm/faults-0.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    assert (len(table), {row["required"] for row in table}) == (rows, {"24 H", "16 L"})


@pytest.mark.parametrize("most", [100, 1])
def test_the_explorer_boxes_each_fault_also_past_the_end_of_the_table(monkeypatch, empty_cache, most):
    monkeypatch.setattr(reading, "MOST_FAULTS", most)
    random = np.random.default_rng(0)
    layouts = [arrange(random) for _ in range(4)]
    corners = {}
    for number, layout in enumerate(layouts[1:], 1):
        place = layout.tolist().index(LETTERS.index("Y"))
        layout[place] = LETTERS.index("H")
        corners[f"#{number}"] = [[32 * (place % 8 - 1), 32 * (place // 8)]]
    images = np.stack([assemble(built_in_letters()[layout]) for layout in layouts])
    held = reportgen.scm("alphabet", {"model": images}, site=False).sections[0].samples["model"]
    assert [held.flagged[held.views[key].flag] for key in ("valid", "pairs", "legible")] == [3, 3, 0]
    listed, details = (
        json.loads(Path(f"report/data/scm/samples-1{end}.json").read_bytes()) for end in ("", "-details")
    )
    found = {name: [s["points"][0] for s in own["shapes"]] for name, own in zip(listed["names"], details, strict=True)}
    assert found == {"#0": [], **corners}

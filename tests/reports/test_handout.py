"""The handout can be solved from its own pages, and gives nothing away."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.report.handout import write_handout
from tests.support import pictures

STORED = Path(__file__).parent / "stored" / "0.2.0" / "report"
NAMES = [f"runs/2027/a-very-long-experiment-name-that-tells-all/best-model-{number:02}" for number in range(40)]


def written(seed=0, sections=()):
    """The handout and its key, without their styles and pictures' bytes."""
    pages = (path.read_text(encoding="utf-8") for path in write_handout(Path("report"), seed, sections))
    return [re.sub(r'(?s)<style>.*?</style>|base64,[^"]*', "", html.unescape(page)) for page in pages]


def exercises(page):
    found = re.findall(r"(?s)<strong>Exercise \d+\.</strong>(.*?)</div>", page)
    return [" ".join(re.sub("<.*?>", " ", text).split()) for text in found]


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


def run_features(sections=1, count=3):
    rng = np.random.default_rng(0)
    np.savez("real.npz", features=rng.normal(size=(120, 4)))
    for index in range(count):
        np.savez(f"{index}.npz", features=rng.normal(index / 20, 1 - index % 4 / 5, (120, 4)))
    candidates = [{"name": NAMES[i], "path": f"{i}.npz", "description": "A secret."} for i in range(count)]
    section = {"reference": "real.npz", "candidates": candidates, "gates": "recall >= 2/3"}
    return reportgen.run({"images": [section | {"name": f"part{i}"} for i in range(sections)]}, site=False)


@pytest.fixture
def stored():
    shutil.copytree(STORED, "report")


@pytest.mark.parametrize("count", [1, 40])
def test_the_key_follows_from_the_printed_table_which_names_nobody(count):
    results = run_features(count=count)
    leaders = set()
    for seed in range(4):
        handout, key = written(seed)
        assert not re.search("best-model|secret|★|Recommended|qualifies", handout)
        rows = re.findall(r"(?s)<tr>\s*<td[^>]*><strong>(.*?)</strong>(.*?)</tr>", handout)
        table = {label: numbers(" ".join(re.findall(r'right;">(.*?)<', cells))) for label, cells in rows}
        named = re.findall(r"best-model-(\d+)", key)[: min(count, 6)]
        assert table["FID"] == pytest.approx([results.value(NAMES[int(i)], "fid") for i in named], rel=1e-3)
        passing = {fid: "ABCDEF"[i] for i, fid in enumerate(table["FID"]) if table["Recall"][i] >= 200 / 3}
        assert f"Passing every gate: {', '.join(f'Set {letter}' for letter in passing.values())}." in key
        assert f"First by FID: Set {passing[min(passing)]}." in key
        leaders.add(passing[min(passing)])
    assert (len(leaders) > 1) == (count > 1)


def test_no_exercise_comes_twice_in_several_sections_of_a_suite():
    run_features(sections=3)
    for seed in range(3):
        handout, key = written(seed)
        openings = [re.sub(r"Set \w|[\d.,%]+|“.*?”", "", text)[:40] for text in exercises(handout)]
        assert len(set(openings)) == len(openings) == len(exercises(key))
        assert all(exercises(section) for section in handout.split("<section>")[1:])


def test_answers_follow_from_the_numbers_and_rules_in_their_questions(stored):
    def precision_and_recall(question):
        real, made = (
            np.array(numbers(part)) for part in re.search(r"lie at (.*) and .* at (.*?)\. ", question).groups()
        )

        def inside(points, others):
            radii = np.sort(abs(others[:, None] - others))[:, 1]
            return (abs(points[:, None] - others) <= radii).any(1).sum()

        return f"precision is {inside(made, real)} of 4", f"recall is {inside(real, made)} of 5"

    def orphan(question):
        grid = np.pad(np.reshape(question.split()[-24:], (3, 8)), 1, constant_values="H")
        partners = {"X": (0, 1, "Y"), "Y": (0, -1, "X"), "Z": (1, 0, "KVW")} | dict.fromkeys("KVW", (-1, 0, "Z"))
        ((row, column),) = (
            (row, column)
            for (row, column), letter in np.ndenumerate(grid)
            if (wanted := partners.get(letter)) and grid[row + wanted[0], column + wanted[1]] not in wanted[2]
        )
        return (f"row {row}, column {column},",)

    def ring_residual(question):
        points = np.array(re.findall(r"\((-?\d+), (-?\d+)\)", question.replace("−", "-")), int)
        distances = np.linalg.norm(points[3:, None] - points[:3], axis=2).min(1)
        return f"Accepted: {(distances <= 4).sum()} of 5", f"= {abs(distances - 2).mean():g}."

    def rule_of_three(question):
        *_, images, _, limit = numbers(question)
        return f"= {300 / images:g}%", f"{3 * limit:,.0f} images"

    solvers = {"have one feature": precision_and_recall, "lacks its partner": orphan}
    solvers |= {"smaller example": ring_residual, "about 3/n": rule_of_three}
    solved = set()
    for seed in range(6):
        for question, answer in zip(*map(exercises, written(seed, ["images", "scm", "coverage"])), strict=True):
            for mark in (mark for mark in solvers if mark in question):
                assert all(part in answer for part in solvers[mark](question)), (question, answer)
                solved.add(mark)
    assert solved == solvers.keys()


def test_every_section_opens_with_pictures_whose_names_tell_nothing(stored):
    handout, _ = written()
    sections = handout.split("<section>")[1:]
    assert len(sections) == 5
    assert all("<img" in section.partition("<table")[0] for section in sections)
    assert not re.search(r"narrow|draw-\d|\.png|\.webp|\.jpg", handout)


def test_the_teacher_chooses_the_sections(stored, cli):
    assert cli("handout", "--section", "SCM", "--section", "mode coverage", "--section", "scm").exit_code == 0
    for name in ("handout-0.html", "answers-0.html"):
        headings = re.findall(r"<h2>(\d.*?)</h2>", Path("report", name).read_text(encoding="utf-8"))
        assert headings == ["1. Context rules", "2. Mode coverage"]
    result = cli("handout", "--section", "galery")
    assert (result.exit_code, "did you mean 'gallery'" in result.output) == (2, True)


def test_it_prints_dark_on_two_a4_pages_a_section_also_from_dark_mode(stored, browser):
    page = browser.new_page(color_scheme="dark")
    page.goto(write_handout(Path("report"))[0].absolute().as_uri())
    pdf = page.pdf(prefer_css_page_size=True)
    assert page.evaluate("getComputedStyle(document.querySelector('td')).color") == "rgb(17, 17, 17)"
    page.close()
    assert re.search(rb"MediaBox \[0 0 59[45][\d.]* 84[12]", pdf)
    assert 5 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 11


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_samples_carry_their_class_and_the_key_says_why_the_report_holds_a_set():
    def labelled(seed):
        return list(zip(pictures(40, seed), ["heron", "otter"] * 20, strict=True))

    candidates = {"copier": labelled(0), "honest": labelled(1)}
    reportgen.images(labelled(0), candidates, encoders="pixels", title="Is FID < 30 & rising?", site=False)
    handout, key = written()
    assert "<small>heron</small>" in handout and "<title>Is FID < 30 & rising?: handout" in handout
    assert "passes by the table, but in the report it is held at review: of its samples, 40 of 40" in key

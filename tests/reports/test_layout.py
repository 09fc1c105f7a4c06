"""What a reader sees first, how long the pages are, and how they print."""

from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import reportgen
from reportgen.core.decisions import decide_all
from reportgen.report.brief import samples_link
from tests.reports.screens import HEIGHT, SCREENS, assert_first_screen_decides
from tests.support import pictures, write_project

pytestmark = pytest.mark.xdist_group("layout")
A4 = {"width": 688, "height": 1000}


@pytest.fixture(scope="module", params=["names", "sweep"])
def forty(request, tmp_path_factory, session_cache):
    folder = tmp_path_factory.mktemp("forty")
    pattern = "finetune_2026-11-03_large-batch_run-{run}_ema_final_samples.npy"
    for run in range(40):
        np.save(folder / pattern.format(run=run), pictures(50, run + 1, brightness=39 - run))
    given = {"sweep": str(folder / pattern)} if request.param == "sweep" else {}
    reportgen.images(
        pictures(100),
        *([] if given else sorted(folder.glob("*.npy"))),
        encoders="pixels",
        least_samples=50,
        gates=["precision >= 0.7", "recall >= 0.5"],
        out=folder / "report",
        **given,
    )
    return folder / "report"


def test_forty_candidates_fit(forty, visit):
    winner = decide_all(reportgen.load(forty))[0].choice
    with visit(forty) as page:
        for screen in SCREENS:
            assert_first_screen_decides(page, screen)
            assert winner in page.locator(".rg-hero").inner_text()
        page.set_viewport_size(SCREENS[0])
        assert page.evaluate(HEIGHT) < 3200
        page.goto("images.html")
        assert page.evaluate(HEIGHT) < 12_000
        expect(page.locator(".rg-pair img").first).to_be_in_viewport()
        ranking = page.locator("table:has(.rg-bar)").first
        expect(ranking.locator("tbody tr")).to_have_count(40)
        expect(ranking.locator("tbody tr").first).to_contain_text("recommended")
        assert all(row.locator("a[href*='samples.html']").count() for row in page.locator("td:has(.rg-fail)").all()[:3])
        tabs = page.locator(".tabbed-set").first
        for place in (20, 39, 0):
            tabs.locator("label").nth(place).click()
            expect(tabs.locator(".tabbed-block:visible")).to_have_count(1)
            expect(tabs.locator(".tabbed-block").nth(place).locator("img").first).to_be_visible()


@pytest.fixture
def small(cli):
    write_project()
    cli("run")
    return Path("report").absolute()


def status(word, value):
    return f'<span class="rg-status rg-{word}">{word}</span> <small>{value}</small>'


COLUMNS = [
    ["-3", "2.5e-05", "0.5", "900", "1,200", "undefined"],
    ["0.5%", "9% <small>n = 900</small>", "10% <small>n = 5</small>", "100%", "not measured"],
    ["10 of 1,000", "1 of 8", "3/4", "2 of 2", ""],
    ["-12 to 3", "-2 to 1", "-2 to 10", "0.5 to 0.75", "undefined"],
    [status("pass", "9%"), status("pass", "10%"), status("review", "1"), status("fail", "2"), status("fail", "10")],
    ["cfg=-2", "cfg=1e-05", "cfg=1.25", "cfg=1.5", "cfg=10"],
]


def test_every_kind_of_column_sorts_by_value(small, visit):
    fill = """(table, cells) => table.tBodies[0].innerHTML = cells.map(
        ([place, cell]) => `<tr><td>${place}</td><td style="text-align: right">${cell}</td></tr>`).join("")"""
    with visit(small) as page:
        page.goto("images.html")
        for cells in COLUMNS:
            table, places = page.locator(".rg-page table").first, list(range(len(cells)))
            table.evaluate(fill, [[int(at), cells[at]] for at in np.random.default_rng(0).permutation(places)])
            valued = len(cells) - (cells[-1] in ("undefined", "not measured", ""))
            for expected in (places, places[:valued][::-1] + places[valued:]):
                table.locator("th button").nth(1).click()
                assert table.locator("td:first-child").all_text_contents() == [*map(str, expected)], cells


def test_a_dark_page_passes_axe_and_prints_whole_in_dark_ink(small, visit):
    with visit(small, color_scheme="dark", viewport=A4) as page:
        for name in ("index.html", "images.html", "protocol.html"):
            page.emulate_media(media="screen")
            page.goto(name)
            page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            violations = Axe().run(page).response["violations"]
            assert [v["id"] for v in violations if v["impact"] in ("serious", "critical")] == [], name
            page.goto(name)
            page.emulate_media(media="print")
            page.wait_for_function("!document.getAnimations().length")
            assert page.locator("img[src$='#only-dark']:visible").count() == 0
            assert page.evaluate(
                """[...document.querySelectorAll(".rg-page :is(table, img[src$='#only-light'], .tabbed-block)")].every(
                    part => part.checkVisibility() && part.getBoundingClientRect().right <= innerWidth)"""
            ), name
            palest = page.evaluate(
                r"""Math.max(...[...document.querySelectorAll("article :is(h1, p, td, small, a, summary)")].map(
                    part => Math.min(...getComputedStyle(part).color.match(/\d+/g).slice(0, 3))))"""
            )
            assert palest < 100, name


def test_templates_that_know_only_the_earlier_frame_lose_nothing(cli):
    write_project("templates: mine\n")
    Path("mine").mkdir()
    Path("mine/suite.md.j2").write_text(
        "# Ours\n{% block introduction %}{% endblock %}\n{% block evidence %}{% endblock %}"
    )
    cli("run")
    page = Path("report/docs/images.md").read_text()
    assert all(text in page for text in ("# Ours", "## The samples", "## Realism against variety"))


@pytest.mark.parametrize(
    ("gate", "words"), [("duplicates <= 1%", "See the samples at fault"), ("duplicates >= 90%", "See its samples")]
)
def test_a_failed_gate_links_to_flagged_samples_only_where_they_are_its_cause(gate, words):
    repeated = np.concatenate([pictures(20, 1)] * 2)
    results = reportgen.images(pictures(40), repeated, encoders="pixels", gates=gate, site=False)
    (verdict,) = results.verdicts
    assert samples_link(results.sections[0], verdict).startswith(f"[{words}](images.samples.md?")

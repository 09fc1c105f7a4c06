import shutil
from pathlib import Path
from urllib.parse import urldefrag

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.reports.screens import HEIGHT, SCREENS, assert_first_screen_decides

pytestmark = pytest.mark.xdist_group("demo")
PHONE = {"width": 390, "height": 800}


def pages_of(report):
    return [f"{path.stem}.html" for path in sorted((report / "docs").glob("*.md"))]


def test_every_page_fits_a_phone_and_has_no_broken_link_or_figure(demo, visit):
    with visit(demo, viewport=PHONE) as page:
        links = set()
        for name in pages_of(demo):
            page.goto(name)
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
            page.evaluate("Promise.all([...document.images].map(image => (image.loading = 'eager', image.decode())))")
            assert page.evaluate(
                "[...document.images].every(image => image.naturalWidth > 0 && image.alt.length > 3)"
            ), name
            text = page.locator("article").text_content()
            assert not [mark for mark in ("**", "|:--", "![", "&#", "<span", "{{", '=== "', "e+0") if mark in text], (
                name
            )
            links |= set(page.evaluate("[...document.links].map(link => link.href)"))
        for url, anchor in map(urldefrag, links):
            if url.startswith("http://127.0.0.1"):
                target = demo / "site" / url.split("/", 3)[3].partition("?")[0]
                assert target.is_file(), url
                assert not anchor or f'id="{anchor}"' in target.read_text(), (url, anchor)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_serious_accessibility_finding(demo, visit, scheme):
    with visit(demo, color_scheme=scheme) as page:
        for name in pages_of(demo):
            page.goto(name)
            assert page.locator("body").get_attribute("data-md-color-scheme") == (
                "slate" if scheme == "dark" else "default"
            )
            # The dark scheme changes only colours.
            rules = {"runOnly": ["cat.color"]} if scheme == "dark" else {}
            violations = Axe().run(page, options={"resultTypes": ["violations"], **rules}).response["violations"]
            serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
            assert serious == [], name


def test_navigation_search_tabs_and_formulas(demo, visit):
    with visit(demo) as page:
        page.goto("index.html")
        page.get_by_role("textbox", name="Search").press_sequentially("Fréchet")
        expect(page.locator(".md-search-result__link").first).to_be_visible(timeout=30_000)
        page.keyboard.press("Escape")
        page.locator(".md-nav--primary a[href$='images.html']").click()
        expect(page.locator("h1")).to_have_text("Digits: quality and variety")
        sheet = page.get_by_alt_text("Random samples of one-per-class")
        expect(sheet).to_be_hidden()
        page.locator(".tabbed-labels label", has_text="one-per-class").first.click()
        expect(sheet).to_be_visible()
        page.locator("summary", has_text="What the metrics mean").click()
        numerator, denominator = (part.bounding_box() for part in page.locator("math mfrac").first.locator("> *").all())
        assert numerator["y"] < denominator["y"]


def test_the_brief_decides_at_once_and_fits_four_screens_with_a_picture_for_each_suite(demo, visit):
    with visit(demo) as page:
        for screen in reversed(SCREENS):
            assert_first_screen_decides(page, screen)
        assert page.evaluate(HEIGHT) <= 4 * SCREENS[0]["height"]
        assert page.locator(".rg-card").count() >= 5
        assert all(card.locator("img:visible").count() for card in page.locator(".rg-card").all())


def test_the_handout_is_self_contained_and_prints(demo, browser, cli):
    shutil.copytree(demo, "report", ignore=shutil.ignore_patterns("site"))
    cli("handout")
    for name in ("handout-0.html", "answers-0.html"):
        page, requests = browser.new_page(viewport={"width": 680, "height": 900}), []
        page.on("request", lambda request, requests=requests: requests.append(request.url))
        page.goto(Path("report", name).absolute().as_uri())
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 680
        assert page.pdf().startswith(b"%PDF")
        page.close()

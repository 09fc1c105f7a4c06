import io
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from tests.study.simulated import file_of, make_study
from tests.support import HOSTILE, pictures, write_folder

REFUSE_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('refused') }})"


@contextmanager
def opened(browser, path, script="", **options):
    """An error, or a request for anything but the page, fails the test."""
    with browser.new_context(**options) as context:
        page, faults, address = context.new_page(), [], Path(path).absolute().as_uri()
        page.add_init_script(script)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        yield page
    assert faults == []


def brightness(page):
    addresses = page.evaluate("[...document.images].map(image => image.src)")
    return [np.mean(Image.open(io.BytesIO(file_of(address)))) for address in addresses]


def test_the_whole_loop_by_keyboard(measure, cli, browser):
    assert cli("study", "report", "--out", "study", "--trials", "6").exit_code == 0
    with opened(browser, "study/index.html") as page:
        for rater in range(6):
            page.keyboard.press("Enter")
            for trial in range(6):
                right, wrong = ("ArrowLeft", "ArrowRight")[:: -1 if np.argmax(brightness(page)) else 1]
                if rater == 0 and trial in (2, 5):
                    page.keyboard.press(wrong)
                    page.reload()
                    page.keyboard.press("Backspace")
                    assert page.inner_text("#progress") == f"{trial + 1} of 6"
                page.keyboard.press(right)
            with page.expect_download() as download:
                page.keyboard.press("Enter")
            download.value.save_as(saved := Path("votes", download.value.suggested_filename))
            assert saved.read_text().strip() == page.input_value("#text")
            page.get_by_role("button", name="Next person").press("Enter")
    options = "--encoder", "pixels", "--metrics", "fid", "--votes", "votes", "--gate", "preferred >= 0.5 @ 95%"
    done = cli("images", "real.npz", "dark", "bright.npy", *options)
    assert done.exit_code == 1, done.output
    results = measure(votes="votes", gates="preferred >= 0.5 @ 95%", out=None)
    assert {(v.candidate, v.value, v.status) for v in results.verdicts} == {("bright", 1, "pass"), ("dark", 0, "fail")}
    assert "6 anonymous raters gave 36 votes" in Path("report/site/images.html").read_text(encoding="utf-8")


def test_a_rater_without_storage_is_told_and_survives_a_reload(measure, browser):
    with opened(browser, make_study(candidates="bright").page, REFUSE_STORAGE, has_touch=True) as page:
        assert "lost if you close the tab" in page.inner_text("main")
        page.get_by_role("button", name="Start").tap()
        for _ in range(16):
            page.get_by_role("button", name="Real" if brightness(page)[0] < 150 else "Generated").dispatch_event(
                "click"
            )
        page.reload()
        assert page.inner_text("#progress") == "17 of 60"
        page.get_by_role("button", name="Stop early").tap()
        Path("pasted.txt").write_text(page.input_value("#text").replace(", ", ",\r\n"))
    (found,) = measure(votes="pasted.txt").select("bright", "fooled")
    assert (found.value, found.n) == (0, 16)


@pytest.mark.parametrize(("ask", "scheme"), [("real", "dark"), ("better", "light")])
def test_every_view_passes_axe_and_fits_a_phone(measure, browser, ask, scheme):
    for seed, name in enumerate("ab"):
        for path in list(write_folder(name, pictures(4, seed, side=160)).iterdir()):
            path.with_suffix(".txt").write_text(HOSTILE)
    measure("a", "b")
    with opened(browser, make_study(ask=ask).page, viewport={"width": 390, "height": 720}, color_scheme=scheme) as page:
        for step in ("#start", ".answer >> nth=0", "#stop", "#resume"):
            assert [found["id"] for found in Axe().run(page).response["violations"]] == []
            assert page.evaluate("[document.documentElement].map(e => [e.scrollWidth, e.scrollHeight])") == [[390, 720]]
            page.click(step)
        assert page.text_content("#caption") == (HOSTILE if ask == "better" else "")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0) && !window.hacked")


def test_a_double_click_answers_once(measure, browser):
    with opened(browser, make_study().page) as page:
        page.click("#start")
        page.clock.set_fixed_time(0)
        page.dblclick(".answer >> nth=0")
        assert page.inner_text("#progress") == "2 of 60"
        page.click(".answer >> nth=0")
        assert page.inner_text("#progress") == "3 of 60"

"""What the sample explorer holds, and how its page behaves in Chromium."""

import json
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import reportgen
from reportgen.core.results import CandidateRecord, Section
from reportgen.inputs.outlines import grey_square, outline_of, stacked
from reportgen.metrics import resemblance
from reportgen.report.explorer import explorer_link
from reportgen.suites import explorer_saving
from reportgen.suites.explorer import Details, Order, Samples, Shape
from reportgen.suites.recorder import Recorder
from tests.reports.test_privacy import EDITS, green, greyish, leaks
from tests.support import HOSTILE, pictures


def record(samples, candidates=1, **options):
    records = [CandidateRecord(name=str(number)) for number in range(candidates)]
    section = Section(name="s", suite="images", title="", candidates=records, gates=[], rank_by="", metrics={})
    recorder = Recorder(section, Path(), [0], None, **options)
    recorder.samples("0", samples)
    return section


def rows_of(name="samples-1"):
    return json.loads(Path(f"data/s/{name}.json").read_bytes())


def numbered(count):
    return [f"#{row}" for row in range(count)]


def test_it_holds_a_draw_the_rare_flags_and_the_extremes_and_counts_the_rest():
    rows = np.arange(20_000)
    columns = {"common": rows % 2 == 0, "rare": rows % 400 == 1, "never": rows < 0, "score": rows / 10}
    failing = {"a": "rare", "b": Order("score"), "c": "never"}
    section = record(Samples(numbered(20_000), columns=columns, failing=failing))
    held, names = section.samples["0"], rows_of()["names"]
    assert (held.total, held.drawn, held.held) == (20_000, 1000, len(set(names)))
    assert 2000 < held.held <= 2024
    assert (held.flagged["rare"], held.flagged_held["rare"], held.flagged["common"]) == (50, 50, 10_000)
    assert {"#0", "#19999"} <= set(names)
    assert explorer_link(section, "0", "a") == "s.samples.md?candidate=0&flag=rare"
    assert explorer_link(section, "0", "b") == "s.samples.md?candidate=0&sort=score&order=descending"
    assert [explorer_link(section, *view) for view in (("0", "c"), ("0", "d"), ("1",))] == [None] * 3

    record(Samples(numbered(20_000)[::-1]))
    assert rows_of()["names"] == names[:1000]


@pytest.mark.parametrize(("candidates", "side"), [(1, 512), (40, 256), (200, 32)])
def test_even_noise_stays_within_the_budget(candidates, side, monkeypatch):
    monkeypatch.setattr(explorer_saving, "EXPLORER_ROWS", 4000)
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    samples = Samples(numbered(100), lambda rows: ((row, np.roll(noise, row, 1)) for row in rows))
    held = record(samples, candidates, budget=6_400_000).samples["0"]
    assert held.shown == held.held == min(100, 4000 // candidates)
    assert sum(path.stat().st_size for path in Path("data/s").iterdir()) <= 6_400_000 / candidates


def test_small_pictures_keep_their_pixels_and_their_shapes():
    given = pictures(40, side=28)
    details = Details([("rule", "text")], [Shape("box", [(1, 2), (np.int64(3), 4)])])
    record(Samples(numbered(40), lambda rows: zip(rows, given, strict=True), details=lambda rows: [details] * 40))
    saved = rows_of()
    for name, (strip, top, width, height) in zip(saved["names"], saved["layers"][0]["places"], strict=True):
        pixels = np.asarray(Image.open(f"data/s/samples-1-{strip}.webp"))[top : top + height, :width]
        assert np.array_equal(pixels, given[int(name[1:])])
    assert rows_of("samples-1-details")[0]["size"] == [28, 28]


def test_nothing_is_read_when_no_report_is_written():
    assert record(Samples(["a"], lambda _: pytest.fail("read")), is_kept=False).samples == {}


def test_the_guards_shortlist_finds_copies_among_thousands():
    private = pictures(3000, side=32)
    outlines = stacked([outline_of(picture) for picture in private])
    copies = [grey_square(picture, 64) for edit in EDITS.values() for picture in edit(private[::300])]
    strangers = [grey_square(picture, 64) for picture in pictures(100, 1, side=32)]
    assert resemblance.Originals(outlines).resemble(np.stack(copies)).all()
    assert resemblance.Originals(outlines).resemble(np.stack(strangers)).mean() < 0.1


def test_few_plain_pictures_pass_for_copies_of_a_small_set():
    plain = [grey_square(cells, 64) for cells in np.random.default_rng(0).integers(0, 256, (203, 3, 3), np.uint8)]
    found = resemblance.Originals(stacked([outline_of(picture) for picture in plain[:3]])).resemble(np.stack(plain))
    assert found[:3].all()
    assert found[3:].mean() < 0.1


@settings(max_examples=3)
@given(st.sampled_from(sorted(EDITS)), st.sampled_from(["reference", "training", "holdout"]))
def test_a_lone_copy_keeps_its_row_and_reaches_no_file(edit, role):
    copy = np.asarray(Image.fromarray(EDITS[edit](green(5, 1))[0]).resize((32, 32)))
    sets = {"reference": greyish(20, 100), "training": greyish(20, 101)}
    sets[role] = np.concatenate([green(5, 1), greyish(20, 102)])
    samples = np.concatenate([greyish(150, 3), copy[None]])
    results = reportgen.run({"images": sets | {"candidates": [samples], "encoders": "pixels", "metrics": "vendi"}})
    [held] = results.sections[0].samples.values()
    assert (held.held, held.shown + held.withheld) == (151, 151)
    assert 1 <= held.withheld < 30
    assert leaks() == []


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, session_cache):
    """Noisy pictures, which compress badly. The first five of each candidate come twice."""
    folder = tmp_path_factory.mktemp("explorer")
    noise = np.random.default_rng(0).integers(0, 50, (400, 64, 64, 3), np.uint8)
    candidates = []
    for step, name in enumerate(["early", HOSTILE]):
        made = pictures(400, step + 1, 64) // 2 + noise
        made[-5:] = made[:5]
        np.savez(folder / f"{step}.npz", made, np.arange(400) % 4)
        candidates.append({"name": name[:60].strip(), "path": str(folder / f"{step}.npz"), "params": {"step": step}})
    real = {"reference": pictures(50, 0, 64), "training": pictures(20, 9, 64)}
    section = real | {"candidates": candidates, "encoders": "pixels", "metrics": "precision"}
    reportgen.run({"images": section, "show_sources": True}, out=folder / "report")
    return folder / "report"


def test_filter_sort_compare_slide_and_enlarge_from_a_file(sweep, browser):
    page = browser.new_page()
    page.goto((sweep / "site" / "images.samples.html").as_uri() + "?candidate=early")
    status, tiles = page.get_by_role("status"), page.locator("button.rg-tile")
    expect(status).to_have_text("400 samples.")
    page.locator("[name=flag]").select_option("duplicate")
    page.locator("[name=sort]").select_option("name")
    expect(tiles.locator(".rg-name > span")).to_have_text(numbered(400)[-5:])
    page.locator("[name='is.class']").select_option("3")
    expect(tiles.locator(".rg-name > span")).to_have_text(["#395", "#399"])
    page.locator("[name=sweep]").press("End")
    expect(page.locator(".rg-step")).to_have_text("step = 1")
    page.locator("[name=candidate]").last.select_option("early")
    expect(tiles.locator(".rg-name > span")).to_have_text(["#395", "#395", "#399", "#399"])

    for key in ("ArrowRight", "Enter"):
        tiles.first.press(key) if key != "Enter" else page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text("#395")
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog h2")).to_have_text("#399")
    page.reload()
    expect(page.locator("dialog h3")).to_have_text([f"{HOSTILE[:60].strip()}: #399", "early: #399"])
    expect(page.get_by_role("img", name="Nearest training image")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(tiles.nth(2)).to_be_focused()
    page.locator("[name=find]").fill("395")
    expect(status).to_contain_text("2 of 800 samples match.")
    assert page.evaluate("window.hacked") is None
    page.close()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_sorted_view_loads_little_before_scrolling_and_passes_axe(sweep, visit, scheme):
    with visit(sweep, color_scheme=scheme, viewport={"width": 1440, "height": 790}) as page:
        paths = set()
        page.on("request", lambda request: paths.add(urlparse(request.url).path[1:]))
        page.goto("images.samples.html?sort=distance+ratio")
        expect(page.locator("canvas").first).to_be_visible()
        page.wait_for_timeout(1500)
        assert sum(path.endswith(".webp") for path in paths) > 10
        assert sum((sweep / "site" / path).stat().st_size for path in paths) <= 1_500_000
        page.locator("[name=flag]").select_option("*")
        for view in ("#rg-explorer", "dialog"):
            expect(page.locator(view)).to_be_visible()
            assert Axe().run(page, ".rg-explorer").response["violations"] == []
            page.locator("button.rg-tile").first.dispatch_event("click")


def test_the_page_reads_without_javascript(sweep, visit):
    with visit(sweep, java_script_enabled=False) as page:
        page.goto("images.samples.html")
        expect(page.locator(".rg-preview img").first).to_be_visible()
        expect(page.locator(".rg-held table")).to_contain_text("duplicate: 5")


def test_back_closes_the_large_view_and_then_leaves(sweep, visit):
    with visit(sweep) as page:
        page.goto("index.html")
        page.locator(".md-nav--primary").get_by_role("link", name="Samples").click()
        for close in (page.go_back, lambda: page.keyboard.press("Escape")):
            page.locator("button.rg-tile").first.click()
            expect(page.locator("dialog")).to_be_visible()
            page.keyboard.press("ArrowRight")
            close()
            expect(page.locator("dialog")).to_be_hidden()
            page.wait_for_function("!history.state && !location.search")
        page.go_back()
        assert page.url.endswith("index.html")


def test_it_opens_on_the_leader_and_each_slider_moves_one_parameter(visit):
    grid = [
        {"name": f"{step}-{cfg}", "path": [pictures(30, step, brightness=far)], "params": {"step": step, "cfg": cfg}}
        for step, cfg, far in [(9, 1, 90), (9, 2, 60), (10, 1, 30), (10, 2, 0)]
    ]
    reportgen.run({"images": {"reference": pictures(30), "candidates": grid, "encoders": "pixels", "metrics": "fid"}})
    with visit(Path("report").absolute()) as page:
        page.goto("images.samples.html")
        chosen = page.locator("[name=candidate]").first
        expect(chosen).to_have_value("10-2")
        for parameter, name in (("step", "9-2"), ("cfg", "9-1")):
            page.get_by_label(f"Sweep: {parameter}").press("ArrowLeft")
            expect(chosen).to_have_value(name)


def flagged_names(flag):
    rows = json.loads(Path("report/data/images/samples-1.json").read_bytes())
    cells = next(column["cells"] for column in rows["columns"] if column["name"] == flag)
    return [name for name, cell in zip(rows["names"], cells, strict=True) if cell]


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
@pytest.mark.parametrize("copies", [0, 10])
def test_faults_of_a_later_draw_are_held_and_its_copies_hide_the_first(copies):
    real, second = pictures(60, 0), pictures(40, 2)
    draws = {"name": "model", "path": [pictures(45, 1), np.concatenate([second, second[:5], real[:copies]])]}
    section = reportgen.images(real, draws, encoders="pixels", site=False).sections[0]
    held = section.samples["model"]
    assert (held.total, held.drawn, held.held) == (90 + copies, 45, 50 + copies)
    assert flagged_names("duplicate") == [name for name in flagged_names("duplicate") if name.startswith("draw 2: ")]
    assert held.flagged["duplicate"] == held.flagged_held["duplicate"] == 5
    assert "flag=duplicate" in explorer_link(section, "model", "duplicates")
    assert bool(held.preview) == Path("report/data/images/draw-1.png").exists() == (not copies)


def test_flagged_samples_outside_a_subset_are_held():
    made = pictures(100, 1)
    results = reportgen.images(pictures(60), {"model": made[[*range(100), *range(20)]]}, encoders="pixels", samples=30)
    held = results.sections[0].samples["model"]
    assert (held.total, held.drawn, len(flagged_names("duplicate"))) == (120, 30, 20)


def test_a_slider_finds_its_way_back_across_a_gap_in_the_sweep(visit):
    points = [(step, cfg) for step in (1, 2) for cfg in (1, 3, 7) if (step, cfg) != (1, 7)]
    grid = [
        {"name": f"{step}-{cfg}", "path": pictures(20, step * 10 + cfg), "params": {"step": step, "cfg": cfg}}
        for step, cfg in points
    ]
    reportgen.images(pictures(20), *grid, encoders="pixels", metrics="fid")
    with visit(Path("report")) as page:
        page.goto("images.samples.html?candidate=2-7")
        for key, name in (("ArrowLeft", "1-3"), ("ArrowRight", "2-7")):
            page.get_by_label("Sweep: step").press(key)
            expect(page.locator("[name=candidate]").first).to_have_value(name)

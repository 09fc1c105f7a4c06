import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import reportgen
from reportgen.core.cache import cache_folder
from reportgen.core.hashing import file_digest
from reportgen.demo import write_demo_plan
from reportgen.inputs.receipts import Receipt
from reportgen.suites.gallery import collector, folders, oxford_pets
from reportgen.suites.gallery.subjects import class_names, classes_of
from tests.support import snapshot

COURSE_FILES = ("beagle_107", "keeshond_119", "pug_112", "saint_bernard_117", "Persian_106")


def missed(results):
    return {(v.candidate, v.gate.removeprefix("review: ").split()[0]) for v in results.verdicts if v.status != "pass"}


def test_class_names_are_torchvisions_and_each_can_be_required():
    from torchvision.models import ResNet18_Weights

    assert class_names() == ResNet18_Weights.DEFAULT.meta["categories"]
    # The carpenter's plane gives way to aircraft, and is still there by its number.
    assert [name for index, name in enumerate(class_names()) if index not in classes_of(name)] == ["plane"]
    assert classes_of("726") == {726}


def test_groups():
    assert len(classes_of("Dogs")) == 118
    assert {class_names()[index] for index in classes_of("cat")} == {
        "tabby",
        "tiger cat",
        "Persian cat",
        "Siamese cat",
        "Egyptian cat",
    }
    assert classes_of("golden_retriever") < classes_of("retrievers") < classes_of("dog") < classes_of("animal")
    assert classes_of("butterflies") < classes_of("insect")


def test_the_pets_are_33_sources_and_the_dogs_are_found(shared, table):
    results = reportgen.gallery(shared / "oxford-pets", require="dog", site=False)
    assert results.value("oxford-pets", "sources") == 33
    assert sum((row["matches"] == "True") == row["file"][0].islower() for row in table()) >= 32


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["photos", "--require", "dgo"], "'dog'"),
        (["photos", "--require", "labrador"], "did you mean 'labrador retriever'"),
        (["photos", "--gate", "content >= 1"], "content needs 'require' to be set"),
        (["photos", "--use", "selling"], "'commercial'"),
        (["photos", "--receipts", "gone.csv"], "does not exist"),
        (["photos", "--trust-anchors", "notes/a.txt"], "PEM"),
        (["photos", "--trust-anchors", "notes"], "PEM"),
        (["photos/cat.jpg"], "not a folder of pictures"),
        (["torchvision:MNIST"], "not a folder of pictures"),
        (["notes"], "holds no pictures"),
    ],
)
def test_bad_input_gets_one_message(cli, folder, flags, message):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("no pictures here")
    result = cli("gallery", *flags)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not Path("report").exists()


def test_a_misspelt_file_and_too_many_files_are_refused(folder, monkeypatch):
    with pytest.raises(reportgen.ReportgenError, match=r"did you mean 'coffee\.jpg'"):
        reportgen.gallery({"path": folder, "files": ["cofee.jpg"]})
    monkeypatch.setattr(folders, "MAX_PICTURES", 1)
    with pytest.raises(reportgen.ReportgenError, match="the limit for a gallery is 1"):
        reportgen.gallery(folder)


def test_unreadable_files_stay_in_every_denominator(folder):
    (folder / "broken.png").write_bytes(b"not a picture")
    (folder / "cut.jpg").write_bytes((folder / "cat.jpg").read_bytes()[:2000])
    (folder / "link.jpg").symlink_to("gone.jpg")
    Path("broken").mkdir()
    Path("broken/empty.jpg").touch()
    results = reportgen.gallery(folder, "broken", require="cat", gates=["sources >= 2"])
    assert [results.value("photos", key) for key in ("files", "sources", "content", "unreadable")] == [5, 2, 0.2, 0.6]
    assert results.value("broken", "sources") == 0
    assert [verdict.status for verdict in results.verdicts] == ["review", "fail", "review", "review"]
    assert len(results.sections[0].problems) == 4


def test_receipts_stay_text_and_sources_are_untouched(cli, folder):
    hostile = '<script>alert(1)</script> [x](https://example.org) | {: onclick="y"}'
    receipt = dict.fromkeys(("author", "licence", "alt_text", "label", "transformations", "collection"), hostile)
    receipts = [receipt | {"file": "cat.jpg", "source": str(Path.cwd() / "original.jpg")}]
    (folder / "receipts.json").write_text(json.dumps(receipts))
    before = {path: file_digest(path) for path in folder.iterdir()}
    assert cli("gallery", folder, "--require", "cat", "--gate", "content >= 1").exit_code == 1
    assert before == {path: file_digest(path) for path in folder.iterdir()}
    page = Path("report/site/gallery.html").read_text()
    assert "alert(1)" in page
    assert not any(live in page for live in ("<script>alert", 'href="https://example.org', 'onclick="y"'))
    assert str(Path.cwd()) not in page + Path("report/tables/gallery/credits-1.csv").read_text()


@pytest.mark.parametrize(
    "place",
    ["/home/alice/a", '"C:\\Users\\alice\\a"', "file://localhost/Users/alice/a/", "~alice/a", "\\\\nas\\alice\\a"],
)
def test_a_path_given_as_a_source_is_cut_to_its_name(place):
    assert re.fullmatch(r"a \(folder [0-9a-f]{8}\)", Receipt(file="a.jpg", source=place).source)


@pytest.mark.parametrize("place", ["https://example.org/a/b", "File:Dog.jpg", "Flickr / a lab"])
def test_other_sources_are_published_whole(place):
    assert Receipt(file="a.jpg", source=place).source == place


def test_receipts_in_the_plan_publish_no_path(cli, folder):
    files = [{"file": name, "source": f"/home/alice/{name}/original.jpg"} for name in ("cat.jpg", "coffee.jpg")]
    results = reportgen.gallery({"path": folder, "files": files}, credit={"collection": "/home/alice/pictures"})
    assert results.value("photos", "sources") == 2
    assert [name for name, content in snapshot("report").items() if b"alice" in content] == []
    assert cli("verify", "report", "--recompute").exit_code == 0


def test_a_large_gallery_shows_a_draw_and_lists_every_file(monkeypatch, table):
    monkeypatch.setattr(collector, "CARDS_DRAWN", 4)
    Path("many").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (3, 16, 16), np.uint8)
    for index in range(90):
        Image.fromarray(noise[index % 3]).save(f"many/{index}.png")
    results = reportgen.gallery("many")
    assert (results.value("many", "sources"), len(table()), len(table("joins-1"))) == (3, 90, 87)
    assert "A seeded random draw of 4 of its 90 files" in Path("report/docs/gallery.md").read_text()


def test_the_handout_says_when_it_shows_part_of_a_small_gallery(monkeypatch, cli):
    monkeypatch.setattr(collector, "CARDS_DRAWN", 1)
    Path("few").mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (5, 16, 16), np.uint8)):
        Image.fromarray(pixels).save(f"few/{index}.png")
    reportgen.gallery("few", site=False)
    assert cli("handout", "report").exit_code == 0
    assert "1 of 5 files" in Path("report/handout-0.html").read_text(encoding="utf-8")


def test_the_demo_teaches_its_lesson():
    assert missed(reportgen.run(write_demo_plan(0, ("gallery",)), out=None)) == {
        ("one cat three times", "sources"),
        ("two and an astronaut", "content"),
        ("doubtful paperwork", "licensed"),
        ("doubtful paperwork", "hash_ok"),
        ("doubtful paperwork", "origin_conflicts"),
    }


@pytest.fixture
def downloaded():
    """The folder for photographs in a download as torchvision leaves it, so that it fetches nothing."""
    root = cache_folder("datasets") / "oxford-iiit-pet"
    for name in ("images", "annotations"):
        (root / name).mkdir(parents=True)
    (root / "annotations" / "trainval.txt").write_text("beagle_107 5 2 4\npug_112 26 2 17\n")
    yield root / "images"
    shutil.rmtree(root)


def test_torchvisions_download_comes_with_its_credit(cli, downloaded, photograph):
    stand_ins = ("coffee.png", "camera.png", "rocket.jpg", "astronaut.png", "chelsea.png")
    for name, stand_in in zip(COURSE_FILES, stand_ins, strict=True):
        photograph(stand_in).save(downloaded / f"{name}.jpg")
    split = reportgen.gallery({"name": "split", "path": "torchvision:OxfordIIITPet/trainval"}, out=None)
    assert (split.value("split", "files"), split.value("split", "licensed")) == (2, 1)
    cli("init", "--for", "course")
    written = yaml.safe_load(Path("reportgen.yml").read_text())["gallery"]["candidates"]
    assert all(candidate["credit"] == oxford_pets.CREDIT for candidate in written)
    results = reportgen.run(out=None)
    assert results.sections[0].details["notes"] == split.sections[0].details["notes"] == oxford_pets.CREDIT["notes"]
    assert [results.value(candidate["name"], "sources") for candidate in written] == [4, 1, 4]


@pytest.mark.parametrize("is_local", [False, True])
def test_the_course_plan(cli, shared, downloaded, is_local):
    cli("init", "--for", "course")
    plan = Path("reportgen.yml")
    if is_local:
        plan.write_text(plan.read_text().replace("torchvision:OxfordIIITPet", str(shared / "oxford-pets"), 1))
    else:
        for name in COURSE_FILES:
            shutil.copy(shared / "oxford-pets" / f"{name}.jpg", downloaded)
    results = reportgen.run()
    assert missed(results) == {("one dog four times", "sources"), ("three dogs and a cat", "content")}
    assert results.exit_status == 0
    page = Path("report/site/gallery.html").read_text()
    assert all(words in page for words in ("Parkhi", "CC-BY-SA-4.0", "research purposes only"))

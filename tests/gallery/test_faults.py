import csv
import html
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import reportgen
from reportgen.core.hashing import file_digest
from reportgen.suites.gallery.evidence import FAULTS
from reportgen.suites.gallery.suite import SUITE
from tests.support import write_folder


@pytest.fixture
def spoilt():
    """Twenty pictures, of which each from the tenth to the eighteenth has its own fault."""
    noise = np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3), np.uint8)
    noise[14] = noise[13]
    folder = write_folder("photos", noise)
    settings = PngInfo()
    settings.add_text("parameters", "a cat\nSteps: 20, Sampler: Euler, CFG scale: 7, Seed: 1")
    Image.fromarray(noise[15]).save(folder / "0015.png", pnginfo=settings)
    (folder / "0016.png").write_bytes(b"no picture")
    sound = {"author": "A lab", "licence": "CC-BY-4.0", "alt_text": "Noise", "origin": "real"}
    rows = [{"file": path.name, **sound, "sha256": file_digest(path)} for path in sorted(folder.iterdir())]
    changes = {9: {"author": ""}, 10: {"licence": ""}, 11: {"sha256": "0" * 64}, 12: {"alt_text": ""}}
    for number, change in (changes | {17: {"licence": "CC-BY-NC-4.0"}}).items():
        rows[number] |= change
    with (folder / "receipts.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([*rows, {"file": "0099.png"}])
    return folder


def named_first():
    """By the metric's label, the numbers of the files that the page blames, and its words on them."""
    page = html.unescape(Path("report/docs/gallery.md").read_text(encoding="utf-8"))
    blocks = page.partition("## The pictures at fault")[2].partition("## The galleries")[0].split("**photos** ")[1:]
    return {
        re.search("“(.+?)”", block)[1]: ([int(n) for n in re.findall(r"(?:\*\*|\| )(\d{4})\.png", block)], block)
        for block in blocks
    }


def test_each_failed_gate_names_and_shows_the_files_at_fault(spoilt):
    at_most = ["missing_alt_text", "missing_files", "origin_conflicts", "generator_metadata", "unreadable"]
    gates = ["licensed >= 1", "hash_ok == 1", "variety >= 1", "files >= 21", *(f"{key} <= 0" for key in at_most)]
    held = reportgen.gallery(spoilt, use="commercial", gates=gates).sections[0].samples["photos"]
    flagged = [held.flagged[held.views[key].flag] for key in ("licensed", "hash_ok", "variety", "licence_conflicts")]
    assert flagged == [2, 1, 3, 2]
    found = named_first()
    assert {label: numbers for label, (numbers, _) in found.items()} == {
        "Licensed and credited": [9, 10],
        "Hash matches": [11],
        "Variety": [13, 14, 16],
        "Missing alt text": [12],
        "Receipts without a file": [99],
        "Origin conflicts": [15],
        "Generator metadata": [15],
        "Unreadable": [16],
        "Licences to review": [10, 17],
        "Files": [],
    }
    words = found["Licensed and credited"][1]
    for text in ("0009.png**: no author is named", "0010.png**: no licence is stated", "picture-1-10.jpg", "A lab"):
        assert text in words
    assert "No single file is at fault" in found["Files"][1]


def test_a_gate_the_other_way_blames_the_other_files(spoilt):
    reportgen.gallery(spoilt, require="dog", gates=["generator_metadata >= 20", "content >= 1"])
    found = named_first()
    assert found["Generator metadata"][0] == [number for number in range(20) if number != 15]
    assert "the classifier sees" in found["Required content"][1]


def test_every_metric_but_the_count_of_files_has_its_files_at_fault():
    explained = {key for kind in FAULTS.values() for key in kind.metrics}
    assert {metric.key for metric in SUITE.metrics} - explained == {"files"}

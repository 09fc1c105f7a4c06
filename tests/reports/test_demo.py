"""The demo is also the contract that every suite must keep."""

import getpass
import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from PIL import Image

from reportgen.core.cache import cache_root
from reportgen.core.store import load_results
from reportgen.suites import suite_names
from tests.support import REPORTGEN, ROOT, saved, snapshot

pytestmark = pytest.mark.xdist_group("demo")


def test_all_five_suites_report(demo):
    results = load_results(demo)
    assert sorted({section.suite for section in results.sections if section.status == "complete"}) == suite_names()
    for section in results.sections:
        assert section.protocol
        assert "overview.svg" in (demo / "docs" / f"{section.name}.md").read_text()
        for candidate in section.candidates:
            assert candidate.origin != "unstated"
            assert next(results.select(candidate.name, section=section.name))
    for found in results.measurements:
        assert (found.value is None) == bool(found.reason)
        assert results.section(found.section).metrics[found.metric].kind != "share" or 0 <= (found.value or 0) <= 1


def test_the_constructed_digit_sets_fool_what_they_were_built_to(demo):
    results = load_results(demo)
    assert results.value("training-copies", "fid") < results.value("autoencoder", "fid")
    assert results.value("training-copies", "near_copies") == 1 > 0.05 >= results.value("autoencoder", "near_copies")
    assert results.value("one-per-class", "is", "digit-classifier") > results.value(
        "autoencoder", "is", "digit-classifier"
    )
    assert results.value("one-per-class", "recall", "inception-tv") < 0.05
    assert results.value("one-per-class", "class_accuracy") > results.value("autoencoder", "class_accuracy") > 0.7


def test_the_digit_model_improves_over_its_checkpoints(demo):
    results = load_results(demo)
    assert [c.params["step"] for c in results.section("checkpoints").candidates] == [50, 100, 150, 200, 300, 400, 700]
    assert results.value("step=700", "fid") < results.value("step=200", "fid") < results.value("step=100", "fid")
    assert "sweep-1.svg" in (demo / "docs" / "checkpoints.md").read_text()


def test_results_are_strict_json_that_fits_the_published_schemas(demo):
    results = json.loads((demo / "results.json").read_bytes(), parse_constant=pytest.fail)
    for document, name in ((results, "results"), (results["plan"], "plan")):
        jsonschema.validate(document, json.loads((ROOT / "docs" / "reference" / f"{name}.schema.json").read_bytes()))


def test_a_second_run_measures_nothing(demo):
    subprocess.run([*REPORTGEN, "demo", "--no-site"], capture_output=True, check=True)
    assert all(section["reused"] for section in saved()["sections"])
    assert saved()["measurements"] == saved(demo)["measurements"]


def test_render_gives_the_same_bytes_without_torch(demo):
    shutil.copytree(demo, "report")
    shutil.rmtree("report/docs")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *REPORTGEN[1:], "render"], capture_output=True, text=True, check=True
    )
    assert not re.search(r"\| +(torch|onnxruntime)$", done.stderr, re.MULTILINE)
    again, first = snapshot("report"), snapshot(demo)
    assert [name for name in first | again if first.get(name) != again.get(name)] == []


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *REPORTGEN[1:], "--help"], capture_output=True, text=True, check=True
    )
    assert not re.search(r"\| +(torch|numpy|pydantic|rich)$", done.stderr, re.MULTILINE)


def test_nothing_private_is_published(demo, cli):
    shutil.copytree(demo, "report")
    assert cli("card").exit_code == cli("handout").exit_code == 0
    private = [str(demo.parent), str(cache_root()), str(ROOT), f"{Path.home()}/", f"/{getpass.getuser()}/"]
    private += [socket.gethostname()] * (len(socket.gethostname()) > 9)
    for name, data in snapshot("report").items():
        assert not [text for text in private if text.encode() in data], name
        if name.endswith((".png", ".jpg", ".webp", ".gif")):
            with Image.open(Path("report") / name) as image:
                assert not image.getexif(), name


def test_the_demo_verifies(demo, cli):
    project = next((cache_root() / "demo").glob("*-seed0"))
    assert cli("verify", demo, "--project", project).exit_code == 0


@pytest.mark.parametrize("builder", ["mkdocs", "zensical"])
def test_the_site_builds_strictly(demo, builder):
    shutil.copytree(demo, "report", ignore=shutil.ignore_patterns("site"))
    done = subprocess.run(
        [sys.executable, "-m", builder, "build", "--strict"], cwd="report", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "rg-decision" in Path("report/site/index.html").read_text()

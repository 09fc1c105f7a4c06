"""The manual's commands and examples run, and its reference matches the code."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import reportgen
from reportgen.cli import main
from reportgen.inputs.digits import mnist_digits
from reportgen.plan import build_plan
from reportgen.suites import suite_names
from reportgen.suites.images import opening
from tests.support import ROOT, git, pictures, write_folder

PAGES = sorted(path for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")] if "demo" not in path.parts[-2:])
# Sizes and sections that the examples give for real use.
SMALLER = {"-n 10000": "-n 200", "--optimizer sgd": "--optimizer sgd --steps 3", "--size 128": "--size 32"}
SMALLER |= {"--section scm-flags --section gallery": "--section images", "--section scm ": "--section images "}
SMALLER |= {"--prompts prompts.txt": "--prompts prompts.txt --samples 6"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line for block in blocks(page, "console") for line in block.splitlines())
    return [line for line in lines if line.startswith("reportgen ")]


@pytest.fixture
def project(monkeypatch, in_empty_folder):
    """Small files under every name that the examples use. Averaged pixels play the default encoder."""
    plain = opening.load_encoder
    monkeypatch.setattr(opening, "load_encoder", lambda name, *rest, **keys: plain(name or "pixels", *rest, **keys))
    for seed, name in enumerate(("real", "train", "samples", "data/real", "data/train")):
        write_folder(name, pictures(45, seed))
    write_folder("photos", pictures(2, side=64))
    np.savez("other-samples.npz", pictures(45, 9))
    Path("ckpt").mkdir()
    for step in (100, 1000):
        np.savez(f"ckpt/step-{step}.npz", pictures(45, step))
    points = np.random.default_rng(0).normal(size=(30, 2))
    for name in ("model.csv", "train.csv", "held-out.csv"):
        np.savetxt(name, points, delimiter=",")
    for name in ("gan", "diffusion", "train", "held-out", "seed0", "seed1", "seed2"):
        np.save(name, points)
    digits, labels = mnist_digits()
    shutil.copy(write_folder("eights", digits[labels == 8][:2]) / "0000.png", "eight.png")
    Image.fromarray(pictures(1, side=40)[0]).save("photo.jpg")
    reportgen.scm_generate("flags", 3, "outputs")
    Path("prompts.txt").write_text("a blur\na rainbow\nfog\n" * 15)
    Path("README.md").write_text("# My model\n")
    reportgen.images("real", "samples", site=False)
    for command in ("init", "config user.name Tester", "config user.email tester@example.org", "init --bare remote.git",
                    "remote add origin remote.git", "commit --allow-empty -m Start"):  # fmt: skip
        git(*command.split())


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.stem)
def test_examples_run(page, project, cli, request):
    for line in commands(page):
        for real, small in SMALLER.items():
            line = line.replace(real, small)
        arguments = shlex.split(line, comments=True)[1:]
        if arguments[0] in ("demo", "serve"):  # One is slow and the other never ends; both have tests of their own.
            assert main.commands[arguments[0]].make_context(arguments[0], arguments[1:])
            continue
        if arguments[0] == "cache":
            request.getfixturevalue("empty_cache")
        if arguments[0] == "synthesis":
            arguments += ["--network", "vgg16", "--steps", "3"]
        result = cli(*arguments)
        if "cannot download" in result.output:
            pytest.skip(result.output.splitlines()[-1])
        may_miss_a_gate = arguments[0] in ("run", *suite_names())
        assert result.exit_code in (0, int(may_miss_a_gate)), f"{line}\n{result.output}"
    for block in blocks(page, "python"):
        samples = np.load("gan.npy") if page.stem == "coverage" else pictures(20)
        exec(block, {"reportgen": reportgen, "samples": samples})


def test_example_plans_are_valid(project):
    Path("training").symlink_to("outputs")
    plans = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]
    checked = [build_plan(plan, Path.cwd()) for plan in plans if set(plan) & set(suite_names())]
    assert {section.suite for plan in checked for section in plan.sections} == set(suite_names())


def test_the_generated_reference_is_current():
    def words(text):
        return re.sub(r"</?m\w+[^>]*>", "", text).split()  # Each version of latex2mathml picks its own tags.

    folder = ROOT / "docs" / "reference"
    for name, text in runpy.run_path(str(folder / "generate.py"))["reference_files"]().items():
        saved = (folder / name).read_text(encoding="utf-8")
        assert words(saved) == words(text), "run: python docs/reference/generate.py"


def test_the_manual_builds_strictly_and_the_readme_links_hold(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path / "site"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, "does not contain an anchor" in done.stderr) == (0, False), done.stderr
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert links and all((ROOT / link).exists() for link in links)

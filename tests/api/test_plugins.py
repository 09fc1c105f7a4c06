"""Another package adds a metric and a suite through entry points."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import REPORTGEN, pictures, saved

PLAN = """
images: {reference: real.npy, candidates: steps.npy, encoders: pixels, metrics: width, gates: [contrast <= 0]}
lighting: {candidates: steps.npy, level: 90, gates: [lit >= 3/4]}
"""


def command(*arguments, installed=True):
    path = [*([str(Path("packages").absolute())] * installed), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    return subprocess.run([*REPORTGEN, *arguments], capture_output=True, text=True, env=environment, check=False)


@pytest.fixture(autouse=True)
def project(in_empty_folder):
    shutil.copytree(Path(__file__).with_name("plugin"), "packages")
    np.save("real.npy", pictures(20))
    np.save("steps.npy", np.stack([np.full((16, 16, 3), level, np.uint8) for level in (10, 100, 150, 200)]))
    Path("reportgen.yml").write_text(PLAN)


def value_of(key):
    return next(found["value"] for found in saved()["measurements"] if found["metric"] == key)


def test_its_metric_and_its_suite_are_measured_gated_and_shown():
    done = command("run")
    assert done.returncode == 0, done.stderr
    assert (value_of("contrast"), value_of("width"), value_of("lit")) == (0, 16, 0.75)
    assert [verdict["status"] for verdict in saved()["verdicts"]] == ["pass", "pass"]
    assert "The darkest has a mean of 10" in Path("report/site/lighting.html").read_text(encoding="utf-8")
    assert "Contrast" in Path("report/site/images.html").read_text(encoding="utf-8")

    table = command("table", "report", "--format", "markdown", installed=False)
    assert "Lit pictures" in table.stdout, table.stderr

    source = Path("packages/lighting/suite.py")
    source.write_text(source.read_text().replace(">= settings.level", "> 2 * settings.level"))
    assert (command("run", "--no-site").returncode, value_of("lit")) == (1, 0.25)


def test_a_broken_package_is_named():
    Path("packages/lighting/metrics.py").write_text("import absent_package\n")
    done = command("run")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "the plugin 'contrast'" in done.stderr and "absent_package" in done.stderr

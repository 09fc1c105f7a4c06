"""What every metric and every suite must do. A new suite needs its inputs added here."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.inputs.digits import mnist_digits
from reportgen.report.markdown import formula
from reportgen.suites import suite_named, suite_names
from tests.support import pictures, snapshot, write_folder

METRICS = [
    pytest.param(name, own, id=f"{name}-{own.key}") for name in suite_names() for own in suite_named(name).metrics
]


def small_section(suite):
    """Inputs that take a suite a second or two."""
    points = np.random.default_rng(0).normal(size=(3, 60, 2))
    digits, labels = mnist_digits()
    return {
        "coverage": lambda: {
            "candidates": [points[0]],
            "training": points[1],
            "development": points[2],
            "centers": [[0, 0], [1, 1]],
            "radius": 0.5,
        },
        "gallery": lambda: {"candidates": write_folder("folder", pictures(3, side=64))},
        "images": lambda: {
            "candidates": [pictures(70, 1)],
            "reference": pictures(70, 2),
            "training": pictures(70, 3),
            "holdout": pictures(70, 4),
            "encoders": "pixels",
            "metrics": "all",
        },
        "scm": lambda: {"kind": "flags", "candidates": reportgen.scm_generate("flags", 3, "flags")},
        "synthesis": lambda: {
            "candidates": write_folder("digit", digits[labels == 3][:1]),
            "network": "pixel",
            "steps": 2,
        },
    }[suite]()


@pytest.mark.parametrize(("suite", "metric"), METRICS)
def test_a_metric_explains_itself_and_can_be_gated(suite, metric):
    about, settings = metric.about, suite_named(suite).settings
    assert re.fullmatch(r"[a-z][a-z0-9_]*", metric.key)
    assert about.label and about.meaning.endswith(".") and about.blind_spot.endswith(".")
    assert not about.formula or "<math" in str(formula(about.formula))
    assert settings.read_gates(f"{metric.key} <= 1", settings.metrics_known({}))[0].metric == metric.key
    assert [own.key for own in suite_named(suite).metrics].count(metric.key) == 1
    for preset in filter(None, metric.presets.values()):
        assert dict(metric.parameters.model_validate(dict(metric.parameters) | preset)).items() >= preset.items()


@pytest.mark.parametrize("suite", suite_names())
def test_a_suite_measures_saves_and_renders(suite, cli):
    parts, plan = suite_named(suite), {suite: small_section(suite), "device": "cpu"}
    results = reportgen.run(plan)
    (section,) = results.sections
    assert not section.error and parts.settings.suite == suite
    assert parts.evidence.model_validate(section.details).model_dump(mode="json") == section.details
    assert any(found.value is not None for found in results.select(metric=section.rank_by))
    for found in results.measurements:
        if found.value is None:
            assert found.reason, found.metric
        else:
            assert math.isfinite(found.value), found.metric
            assert section.metrics[found.metric].clamp(found.value) == pytest.approx(found.value), found.metric
    assert reportgen.load().measurements == results.measurements
    assert Path(f"report/site/{suite}.html").exists()
    assert not any(str(Path.cwd()).encode() in content for content in snapshot("report").values())
    assert cli("card", "report").exit_code == 0
    assert reportgen.run(plan, out=None).measurements == results.measurements


def test_every_images_metric_gives_a_number_or_lacks_a_network():
    results = reportgen.run({"images": small_section("images")}, out=None)
    measured = {found.metric for found in results.measurements if found.value is not None}
    networks = {"votes", "paired", "logits", "spatial", "text", "labels"}
    assert measured == {own.key for own in suite_named("images").metrics if networks.isdisjoint(own.needs)}

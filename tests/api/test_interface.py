"""The keywords of the Python functions, and results at a prompt or in a notebook."""

import inspect
import math
from pathlib import Path

import pytest

import reportgen
from reportgen.plan import Plan
from reportgen.suites import suite_named, suite_names
from tests.support import HOSTILE, ROOT, pictures

TOP_LEVEL = {*Plan.model_fields, "seed", "site"} - {"schema_version"}


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters)
    assert all(parameter.annotation is not parameter.empty for parameter in parameters if parameter.name != "self")
    return {parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_POSITIONAL} - {"self"}


@pytest.mark.parametrize("suite", suite_names())
def test_a_suites_function_takes_every_key_of_its_plan(suite):
    assert keywords(getattr(reportgen, suite)) == {*suite_named(suite).settings.model_fields, *TOP_LEVEL}


def test_run_and_the_evaluator_take_the_plans_keys():
    assert keywords(reportgen.run) == {*TOP_LEVEL, "plan", "allow_code", "gates"}
    assert keywords(reportgen.Evaluator) | keywords(reportgen.Evaluator.report) <= keywords(reportgen.images)


def test_every_public_name_is_there_for_an_editor():
    assert all(getattr(reportgen, name) for name in dir(reportgen))
    assert Path(reportgen.__file__).with_name("py.typed").exists()
    assert not hasattr(reportgen, "evaluate")


@pytest.fixture
def results():
    candidates = [
        {"name": HOSTILE, "path": pictures(100, 1), "params": {"step": 1, "value": "a"}},
        {"name": "single", "path": pictures(1, 2)},
    ]
    return reportgen.images(pictures(120), candidates, encoders="pixels", metrics="fid", gates="fid <= 3", site=False)


def test_the_frame_has_a_row_for_each_measurement(results):
    frame = reportgen.load("report").to_frame()
    assert frame.equals(results.to_frame()) and len(frame) == len(results.measurements)
    first, single = frame.query("metric == 'fid'").to_dict("records")
    assert first["low"] < first["value"] == results.value(HOSTILE, "fid") < first["high"]
    assert (first["step"], first["params.value"], first["n"]) == (1, "a", 100)
    assert math.isnan(single["value"]) and "at least 2" in single["reason"]


def test_results_print_as_a_short_table(results):
    text, page = repr(results), results._repr_html_()
    assert len(text.splitlines()) < 20 and "..." not in text
    for form in (text, page):
        assert f"{results.value(HOSTILE, 'fid'):.4g}" in form and "undefined" in form and "pass" in form
    assert "<script" not in page and "&lt;script" in page


def test_every_checkpoint_is_printed():
    samples = {f"checkpoint {step}": pictures(10, step) for step in range(1, 26)}
    text = repr(reportgen.images(pictures(20), samples, encoders="pixels", metrics="fid", out=None))
    assert all(name in text for name in samples)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/reports/stored").rglob("results.json")), ids=lambda p: p.parts[-3]
)
def test_a_stored_report_loads(path):
    results = reportgen.load(path.parent)
    assert len(results.to_frame()) == len(results.measurements) > 0
    assert all(section.title in repr(results) for section in results.sections)


def test_a_missing_report_is_named():
    with pytest.raises(reportgen.ReportgenError, match="nowhere"):
        reportgen.load("nowhere")

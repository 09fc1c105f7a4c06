"""Reports of earlier releases open whole, and their plans still give their numbers."""

import shutil
from pathlib import Path

import pytest

from reportgen.plan import build_plan
from reportgen.suites.synthesis.settings import Settings
from tests.support import pictures, saved

RELEASES = ("schema-1", "0.2.0")


@pytest.fixture(params=RELEASES)
def stored(request, monkeypatch, in_empty_folder):
    shutil.copytree(Path(__file__).parent / "stored", ".", dirs_exist_ok=True)
    monkeypatch.chdir(request.param)
    return saved()


def test_a_stored_report_opens_unchanged_and_stays_signed(stored, cli):
    for command in ("render", "card", "handout", "verify"):
        result = cli(command)
        assert result.exit_code == 0, result.output
    assert saved() == stored
    assert "Signed by" in Path("report/docs/index.md").read_text()


def test_a_stored_plan_is_as_declared_and_gives_the_stored_numbers(stored, cli):
    def numbers(results):
        return {
            (m["section"], m["candidate"], m["metric"], m["encoder"], field): m[field]
            for m in results["measurements"]
            for field in ("value", "n", "count", "total", "standard_error")
            if m["metric"] != "seconds" and m[field] is not None
        }

    assert cli("run", "--out", "again", "--no-site").exit_code in (0, 1)
    assert saved("again")["declaration"]["changes"] == []
    pinned, now = numbers(stored), numbers(saved("again"))
    assert {key: now[key] for key in pinned} == pytest.approx(pinned, rel=1e-4, abs=1e-7)


def test_a_synthesis_from_before_the_blur_is_repeated_as_it_ran():
    saved_keys = {
        "candidates": [pictures(1)],
        "network": "vgg16",
        "layers": [],
        "compare": [{"network": "siamese", "layers": []}],
    }
    settings = build_plan({"synthesis": Settings.as_it_ran(saved_keys)}, Path.cwd(), {}).sections[0]
    assert [(method.layers, method.is_smoothed) for method in settings.methods()] == [((9,), False), ((8,), False)]
    assert settings.method_names() == ["VGG-16", "Siamese"]

from pathlib import Path

import numpy as np

import reportgen
from reportgen import suites

SIXTH = Path(__file__).parent / "sixth"


def test_a_suite_is_one_folder_and_one_template(monkeypatch):
    monkeypatch.setattr(suites, "__path__", [*suites.__path__, str(SIXTH)])
    pictures = np.stack([np.full((8, 8), level, np.uint8) for level in (10, 100, 150, 200)])
    section = {"candidates": [{"name": "steps", "path": pictures}], "gates": ["lit >= 3/4"]}
    results = reportgen.run({"brightness": section, "templates": SIXTH / "templates"})
    assert results.value("steps", "lit") == 0.75
    assert [verdict.status for verdict in results.verdicts] == ["pass"]
    assert "Recommended: steps" in Path("report/site/index.html").read_text()
    assert "overview.svg" in Path("report/site/brightness.html").read_text()

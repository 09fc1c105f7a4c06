import json
from pathlib import Path

import numpy as np

import reportgen


def test_the_explorer_holds_the_rare_faults_of_a_large_set_and_no_training_point():
    random = np.random.default_rng(0)
    training, points = random.normal(1, 0.05, (50, 2)), random.normal(1, 0.05, (20_000, 2))
    points[[7000, 9000, 11_000, 19_999]] = [(0, 0), (np.nan, 1), training[0], points[0]]
    results = reportgen.coverage({"model": points}, training=training, site=False)
    held = results.sections[0].samples["model"]
    assert (held.total, held.drawn) == (20_000, 1000)
    for key in ("failed", "near_training", "exact_copies"):
        assert held.flagged[held.views[key].flag] == round(20_000 * results.value("model", key))
    listed = json.loads(Path("report/data/coverage/samples-1.json").read_bytes())
    cells = {column["name"]: dict(zip(listed["names"], column["cells"], strict=True)) for column in listed["columns"]}

    def flagged(key):
        return {name for name, is_flagged in cells[held.views[key].flag].items() if is_flagged}

    assert flagged("accepted") == {"point 7001", "point 9001"}
    assert (flagged("distinct"), flagged("exact_copies")) == ({"point 20000"}, {"point 11001"})
    assert (cells["x"]["point 11001"], cells["x"]["point 7001"]) == (None, 0)


def test_a_missed_mode_leads_to_the_points_that_crowd_another():
    points = np.array([(1, 1.2), (1.2, 1), (1, 0.8), (-1, 1.2), (0, 0)])
    views = reportgen.coverage({"model": points}, site=False).sections[0].samples["model"].views
    listed = json.loads(Path("report/data/coverage/samples-1.json").read_bytes())
    [shares] = [column["cells"] for column in listed["columns"] if column["name"] == views["modes"].sort]
    assert [share for _, share in sorted(zip(listed["names"], shares, strict=True))] == [0.75, 0.75, 0.75, 0.25, None]
    assert views["balance"] == views["modes"]

from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.decisions import decide_all
from reportgen.metrics import Gaussian, frechet_distance
from reportgen.metrics.racing import fid_estimate, race
from reportgen.report.decisions import decisions_of

WIDTH, SIZE = 96, 2000


def draw(seed, shift=0.0, scale=1.0, n=SIZE, width=WIDTH):
    return (np.random.default_rng(seed).normal(size=(n, width)) * scale + shift).astype(np.float32)


def search(candidates, **keys):
    keys = {"metrics": "fid", "find_best": True, "out": None} | keys
    return reportgen.images(draw(0), candidates, **keys)


def fids(results):
    return {found.candidate: (found.value, found.n) for found in results.select(metric="fid")}


SWEEP = {"far": draw(1, 0.8), "best": draw(2, 0.1), "close": draw(3, 0.1), "middling": draw(4, 0.3)}


@pytest.mark.parametrize("rank_by", ["fid", "fid_excess", "kid"])
def test_the_winner_has_the_numbers_of_a_full_run_and_the_losers_pass_no_gate(rank_by):
    keys = {"gates": ["fid <= 1000"], "rank_by": rank_by}
    found, full = search(SWEEP, **keys), search(SWEEP, find_best=False, **keys)
    assert {c.name for c in found.sections[0].candidates if c.dropped} == {"far", "middling"}
    assert [fids(found)[name] for name in ("best", "close")] == [fids(full)[name] for name in ("best", "close")]
    assert fids(found)["far"][1] == 250
    assert {v.candidate for v in found.verdicts if v.status == "pass"} == {"best", "close"}
    assert (decide_all(found)[0].choice, found.exit_status) == (decide_all(full)[0].choice, 0)
    assert "Dropped early, having clearly lost: far and middling." in decisions_of(found)[0].reasons


def test_a_loss_to_a_candidate_that_fails_a_gate_does_not_count():
    candidates = {"narrow": draw(1, scale=0.7), "shifted": draw(2, 0.45), "far": draw(3, 1.0)}
    found = search(candidates, gates=["recall >= 0.05"])
    assert fids(found)["narrow"] < fids(found)["shifted"]
    assert (decide_all(found)[0].choice, fids(found)["shifted"][1], fids(found)["far"][1]) == ("shifted", SIZE, 250)


def test_a_copy_of_the_reference_drops_nobody():
    found = search({"copy": draw(0), "model": draw(1, 0.4)}, gates=["fid <= 1000"])
    assert decide_all(found)[0].choice == "model"


def test_when_the_leader_misses_the_threshold_nobody_is_measured_further():
    found = search(SWEEP, gates=["fid <= 0.1"])
    assert (decide_all(found)[0].outcome, fids(found)["far"][1], found.exit_status) == ("none", 250, 1)


def test_a_generator_that_has_lost_is_spared_its_sampling():
    drawn = {0: 0, 120: 0}

    def generator(brightness):
        def sample(count, seed):
            drawn[brightness] += count
            return np.random.default_rng(seed).integers(brightness, brightness + 128, (count, 5, 5, 3), np.uint8)

        return {"generator": {"python": sample, "count": 1200, "batch_size": 50}}

    reference = np.random.default_rng(0).integers(0, 128, (600, 5, 5, 3), np.uint8)
    candidates = [{"name": f"b{brightness}", **generator(brightness)} for brightness in drawn]
    found = reportgen.images(reference, candidates, encoders="pixels", metrics="fid", find_best=True, out=None)
    assert drawn == {0: 1200, 120: 250}
    assert [n for _, n in fids(found).values()] == [1200, 250]


def test_a_narrow_model_that_leads_at_small_n_does_not_knock_out_the_winner():
    reference = Gaussian.fit(draw(0, n=4000, width=256))
    for seed in range(5):
        sets = {"narrow": draw(seed + 10, scale=0.8, width=256), "true": draw(seed + 20, width=256)}
        early, final = (
            {k: frechet_distance(reference, Gaussian.fit(v[:n])) for k, v in sets.items()} for n in (250, SIZE)
        )
        assert early["narrow"] < early["true"] and final["true"] < final["narrow"]
        losses = race(
            dict.fromkeys(sets, SIZE), lambda name, n, sets=sets: fid_estimate(reference, sets[name][:n], SIZE)
        )
        assert "true" not in losses


def test_a_sweep_passes_when_its_choice_does_and_the_choice_is_called_optimistic():
    swept = [{"name": name, "path": rows, "params": {"step": step}} for step, (name, rows) in enumerate(SWEEP.items())]
    keys = {"find_best": False, "gates": ["fid <= 6"]}
    results = search(swept, **keys)
    assert (results.exit_status, search(SWEEP, **keys).exit_status) == (0, 1)
    assert search([*swept, {"name": "release", "path": draw(9, 1.0)}], **keys).exit_status == 1
    assert any("chosen from 4" in reason and "optimistic" in reason for reason in decisions_of(results)[0].reasons)


def test_there_is_no_clear_lead_where_fid_and_its_excess_disagree():
    candidates = {"narrow": draw(1, scale=0.8, n=250, width=256), "true": draw(2, n=250, width=256)}
    results = reportgen.images(draw(0, width=256), candidates, metrics="fid,fid_excess", out=None)
    assert decisions_of(results)[0].reasons[0].startswith("There is no clear lead: narrow has the better FID")
    assert "but true has the better FID excess" in decisions_of(results)[0].reasons[0]


def test_sections_that_share_candidates_are_still_decided_together():
    good, bad = draw(1), draw(2, 1.0)
    sections = [
        {"reference": draw(0), "candidates": [{"name": "x", "path": x}, {"name": "y", "path": y}]}
        | {"metrics": "fid", "gates": "fid <= 9", "find_best": True}
        for x, y in ((good, bad), (bad, good))
    ]
    results = reportgen.run({"images": sections}, out=None)
    assert ([decision.outcome for decision in decide_all(results)], results.exit_status) == (["none"], 1)


def test_sets_of_unequal_size_are_decided_as_in_a_full_run():
    found = search({"small": draw(1, n=400), "large": draw(2, 0.15)}, gates=["fid <= 6"])
    assert (decide_all(found)[0].choice, found.sections[0].dropped) == ("large", [])


def test_a_dropped_candidate_is_marked_and_decides_nothing_later(cli):
    full, found = search(SWEEP, find_best=False, out="full", site=False), search(SWEEP, out="found", site=False)
    assert found.sections[0].comparisons == full.sections[0].comparisons[:1]
    rows = [line for line in cli("table", "found", "--format", "markdown").output.splitlines() if "dropped at" in line]
    assert (len(rows), any("**" in row for row in rows)) == (2, False)
    assert cli("diff", "full", "found", "--fail-on-worse").exit_code == 4
    with pytest.raises(reportgen.ReportgenError, match="was dropped early"):
        search(SWEEP, baseline="found::far", gates=["fid <= baseline"])
    assert cli("card", "found").exit_code == 0
    assert "chosen from 4" in Path("found/card/README.md").read_text()

"""The CLIP score for each picture and prompt, the win rate, and their page."""

import csv
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import diffusers
import numpy as np
import pytest
from PIL import ImageColor
from scipy.stats import norm

import reportgen
from reportgen.core.intervals import error_interval
from reportgen.metrics.prompt_scores import error_over_prompts
from reportgen.networks.encoders import load_encoder
from reportgen.review.verifying import verify
from reportgen.suites.images import opening
from reportgen.suites.images.prompts import scores
from reportgen.suites.images.prompts.collector import win_rate
from tests.images.test_diffusion import write_stable_diffusion
from tests.support import HOSTILE, pictures, write_folder

COLOURS = ["red", "green", "blue", "yellow", "orange", "purple", "brown", "cyan", "magenta", "navy", "lime", "gray"]
PROMPTS = [f"a plain {colour} wall" for colour in COLOURS]


def walls(colours, noise=20, seed=0):
    plain = np.array([ImageColor.getrgb(colour) for colour in colours])[:, None, None]
    grain = np.random.default_rng(seed).normal(0, noise, (len(colours), 16, 16, 3))
    return (plain + grain).clip(0, 255).astype(np.uint8)


@pytest.fixture
def colour_clip(monkeypatch, in_empty_folder, empty_cache):
    """In CLIP's place, a network that sees a picture's mean colour, and reads a prompt's colour word."""

    def read(_, texts, device):
        named = (next((word for word in text.split() if word in COLOURS), "white") for text in texts)
        return np.array([ImageColor.getrgb(colour) for colour in named], np.float32) - 100

    keys = {"name": "clip", "text_length": 77}
    clip = replace(load_encoder("pixels"), function=lambda batch: batch.mean(axis=(1, 2)) - 100, **keys)
    monkeypatch.setattr(
        opening, "load_encoder", lambda name, *more, **keys: clip if name == "clip" else load_encoder(name)
    )
    monkeypatch.setattr(scores, "prompt_features", read)
    monkeypatch.setattr(scores, "cut_prompts", lambda _, texts: [len(text) > 77 for text in texts])


def judged(*candidates, **keys):
    defaults = {"encoders": "pixels", "metrics": "fid", "prompts": PROMPTS, "out": None}
    return reportgen.images(pictures(30), *candidates, **defaults | keys)


def table(name):
    with Path(f"report/tables/images/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_prompts_alone_give_the_real_clip_score_beside_the_usual_fid(in_empty_folder):
    np.save("right.npy", walls(COLOURS[:3]))
    np.save("wrong.npy", walls(COLOURS[:3])[[1, 2, 0]])
    results = judged("right.npy", "wrong.npy", prompts=PROMPTS[:3])
    assert results.value("right", "clip_score") > results.value("wrong", "clip_score") + 3
    assert [found.encoder for found in results.select("right", "fid")] == ["pixels"]
    assert [weights.network for weights in results.sections[0].weights] == ["clip"]


def test_the_page_shows_the_worst_prompts_and_the_win_rate(colour_clip):
    write_folder("good", walls(COLOURS, noise=0))
    np.save("fair.npy", walls(["blue", *COLOURS[1:]], noise=0))
    np.save("shifted.npy", walls(np.roll(COLOURS, 1)))
    prompts = [f"red {HOSTILE}", *PROMPTS[1:]]
    results = judged("good", "fair.npy", "shifted.npy", prompts=prompts, out="report")
    evidence, rows = results.sections[0].details["prompts"], table("samples-2")
    assert [(row["prompt"], float(row["CLIP score"])) for row in rows] == list(
        zip(prompts, [0] + [100] * 11, strict=True)
    )
    found = next(results.select("fair", "clip_score"))
    assert (found.value, found.standard_error) == pytest.approx((100 * 11 / 12, 100 / 12), rel=1e-5)
    assert evidence["candidates"]["fair"]["worst"][0] == {"prompt": prompts[0], "scores": [0], "is_cut": True}
    rate = evidence["win_rates"]["fair"]
    assert (evidence["leader"], rate["won"], rate["tied"], rate["rate"]) == ("good", 1, 11, 6.5 / 12)
    assert evidence["side_by_side"]["examples"][0]["scores"] == pytest.approx([100, 0], abs=1e-3)
    cautions, page = " ".join(results.sections[0].cautions), Path("report/docs/images.md").read_text()
    assert "cut 1 of 12 prompts" in cautions
    assert holds(results) == [("shifted", "ignores_prompts")]
    assert "prompt-rival-1.png" in page
    assert "<script>window" not in page


def test_encoders_and_containers_change_no_score(colour_clip):
    write_folder("folder", walls(COLOURS))
    np.save("array.npy", walls(COLOURS))
    seen = []
    for candidate, encoders in (("folder", "pixels"), ("array.npy", "clip"), ("folder", ["pixels", "clip"])):
        results = judged(candidate, encoders=encoders, out="report", site=False)
        (found,) = results.select(metric="clip_score")
        assert found.encoder == (None if encoders == "pixels" else "clip")
        seen.append((found.value, [row["CLIP score"] for row in table("samples-1")]))
    assert seen[0] == seen[1] == seen[2]


def test_other_prompts_are_not_taken_from_the_cache(colour_clip):
    write_folder("good", walls(COLOURS))
    assert judged("good").value("good", "clip_score") > 95
    assert judged("good", prompts=PROMPTS[::-1]).value("good", "clip_score") < 50


def test_shards_go_by_their_numbers_and_a_contradicted_order_is_refused(colour_clip):
    Path("shards").mkdir()
    for number, colour in enumerate(COLOURS):
        np.save(f"shards/batch_{number}.npy", walls([colour] * 2))
    assert judged("shards", prompts=np.repeat(PROMPTS, 2).tolist()).value("shards", "clip_score") > 95
    write_folder("own", walls(COLOURS)).joinpath("0000.txt").write_text("something else")
    with pytest.raises(reportgen.ReportgenError, match=r"0000\.png has the prompt 'something else' already"):
        judged("own")


def test_the_sections_prompts_feed_a_generator_without_its_own(colour_clip):
    Path("tiny").mkdir()
    write_stable_diffusion(diffusers.DDIMScheduler(steps_offset=1, clip_sample=False))
    keys = {"folder": "tiny", "steps": 2, "count": 4}
    fed, own = {"name": "fed", "generator": keys}, {"name": "own", "generator": keys | {"prompts": "b"}}
    judged(fed, own, prompts=["a", "a b"], out="report", site=False)
    assert [row["prompt"] for row in table("samples-1")] == ["a", "a b", "a", "a b"]
    assert {row["prompt"] for row in table("samples-2")} == {"b"}


def test_a_copy_of_the_reference_is_never_shown(colour_clip):
    np.save("copy.npy", pictures(30)[:12])
    np.save("other.npy", pictures(30)[12:24])
    judged("copy.npy", "other.npy", out="report", site=False)
    assert len(table("prompts")) == 12
    assert not list(Path("report").rglob("prompt-*[0-9].png"))


def test_forty_candidates_make_a_short_page(colour_clip):
    candidates = [{"name": f"m{seed}", "path": walls(COLOURS, 3 * seed, seed)} for seed in range(40)]
    evidence = judged(*candidates, metrics="clip_score").sections[0].details["prompts"]
    assert (evidence["count"], len(evidence["candidates"]), len(evidence["win_rates"])) == (40, 6, 5)


@pytest.mark.parametrize("prompts", [10, 50])
def test_the_scores_interval_covers_where_pictures_share_prompts(prompts):
    rng, hits = np.random.default_rng(0), []
    for _ in range(1000):
        groups = np.repeat(np.arange(prompts), rng.integers(1, 9, prompts))
        values = 30 + rng.normal(0, 3, prompts)[groups] + rng.normal(0, 2, len(groups))
        low, high = error_interval(values.mean(), error_over_prompts(values, groups), prompts - 1)
        hits.append(low <= 30 <= high)
    assert 0.93 <= np.mean(hits) <= 0.975


@pytest.mark.parametrize(("count", "prompts", "gap"), [(2, 20, 0), (2, 100, 0.5), (6, 40, 0), (6, 40, 0.2)])
def test_the_win_rates_intervals_cover_together(count, prompts, gap):
    rng, hits, skill = np.random.default_rng(0), [], gap * np.arange(count)
    for _ in range(600):
        values = rng.normal(30, 3, prompts) + skill[:, None] + rng.normal(0, 1, (count, prompts))
        sides, leader = [SimpleNamespace(by_prompt=dict(enumerate(row))) for row in values], values.mean(1).argmax()
        truths = {rival: norm.cdf((skill[leader] - skill[rival]) / 2**0.5) for rival in range(count) if rival != leader}
        intervals = {rival: win_rate(sides[leader], sides[rival], count).interval for rival in truths}
        hits.append(all(low <= truths[rival] <= high for rival, (low, high) in intervals.items()))
    assert 0.93 <= np.mean(hits) <= 0.995


def test_a_subset_keeps_each_picture_with_its_prompt(colour_clip):
    real, rebuilt = walls(COLOURS, seed=1), walls(COLOURS, noise=0)
    for paired in (False, True):
        keys = {"encoders": "pixels", "metrics": "fid", "samples": 5, "paired": paired, "out": None}
        (found,) = reportgen.images(real, rebuilt, prompts=PROMPTS, **keys).select(metric="clip_score")
        assert (found.value, found.n) == (pytest.approx(100, abs=1e-3), 5)


@pytest.mark.usefixtures("colour_clip")
def test_a_list_in_the_plan_serves_verify_and_a_study_that_loads_no_clip(monkeypatch):
    reportgen.images(
        write_folder("real", pictures(30)),
        write_folder("made", walls(COLOURS)),
        prompts=PROMPTS,
        encoders="pixels",
        metrics="fid",
        site=False,
    )
    found = verify(Path("report"), recompute=True)
    assert (found.missing, found.differences) == ([], [])
    monkeypatch.setattr(opening, "_added_clip", lambda *_: pytest.fail("CLIP was loaded"))
    reportgen.study("report", out="study", trials=4)
    assert list(Path("study").glob("*.html"))


def test_a_file_is_not_sampled_as_a_generators_prompt():
    with pytest.raises(reportgen.ReportgenError, match=r"give the file prompts\.txt as the section's"):
        judged({"name": "model", "generator": {"model": "some/tiny", "count": 2, "prompts": "prompts.txt"}})


def holds(results):
    return [(hold.candidate, hold.check) for hold in results.sections[0].holds]


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_a_model_that_ignores_its_prompts_is_held_where_a_rival_follows_them(colour_clip):
    good, deaf = walls(COLOURS * 3), walls(["white"] * 36, seed=1)
    assert holds(judged({"good": good, "deaf": deaf}, prompts=PROMPTS * 3)) == [("deaf", "ignores_prompts")]
    alone = judged({"deaf": deaf}, prompts=PROMPTS * 3)
    assert not holds(alone) and any("no better than each other's" in text for text in alone.sections[0].cautions)


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
@pytest.mark.parametrize(("kept", "is_held"), [(slice(3, None), True), (slice(9), False)])
def test_leaving_out_the_hard_prompts_wins_nothing(colour_clip, kept, is_held):
    drawn = list(zip(walls(["white"] * 3 + COLOURS[3:]), [-1] * 12, PROMPTS, strict=True))
    results = judged({"all": drawn, "some": drawn[kept]})
    assert holds(results) == [("some", "omits_prompts")] * is_held
    assert any("3 of the 12 prompts" in text for text in results.sections[0].cautions) != is_held


@pytest.mark.parametrize("line", ["{}\t{}", "{}. {}", "{}) {}", "{}, {}", "[{}] {}", "{} - {}"])
def test_a_lists_numbers_are_no_part_of_its_prompts(colour_clip, line):
    write_folder("good", walls(COLOURS))
    Path("list.txt").write_text("\n".join(line.format(*numbered) for numbered in enumerate(PROMPTS)))
    judged("good", prompts="list.txt", out="report", site=False)
    assert [row["prompt"] for row in table("samples-1")] == PROMPTS


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_later_draws_are_checked_and_other_prompts_do_not_compare_with_a_baseline(colour_clip):
    def drawn(colours, prompts, seed=0):
        return list(zip(walls(colours, seed=seed), [-1] * len(prompts), prompts, strict=True))

    draws = {"name": "model", "path": [drawn(COLOURS * 3, PROMPTS * 3), drawn(["white"] * 36, PROMPTS * 3, 1)]}
    assert holds(judged(draws)) == [("model", "ignores_prompts")]
    keys = {"prompts": None, "metrics": "clip_score", "site": False}
    judged({"model": drawn(COLOURS[:6], PROMPTS[:6])}, out="old", **keys)
    for half, status in ((slice(6), "pass"), (slice(6, 12), "unmeasured")):
        gated = {"baseline": "old", "gates": "clip_score >= baseline - 5", "least_samples": 1}
        results = judged({"model": drawn(COLOURS[half], PROMPTS[half], 2)}, **keys | gated)
        assert results.verdicts[0].status == status
